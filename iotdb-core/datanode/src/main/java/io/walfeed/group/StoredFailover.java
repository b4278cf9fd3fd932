package io.walfeed.group;

import io.walfeed.common.StoredAs;
import io.walfeed.io.StoredPosition;
import io.walfeed.log.WriteOrigin;
import io.walfeed.queue.StreamScope;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The parts of a progress file that concern failover. The first release stored none. */
final class StoredFailover {
  private StoredFailover() {}

  /** A {@link StreamScope}, with the incarnation of its log. */
  record StoredScope(
      @StoredAs("log") long log,
      @StoredAs("origin") int origin,
      @StoredAs("rescue") boolean rescue,
      @StoredAs("skipped") List<StoredPosition> skipped,
      @StoredAs("repeatsUntil") StoredPosition repeatsUntil,
      @StoredAs("rewinds") long rewinds,
      @StoredAs("lastIndex") long lastIndex) {
    StoredScope {
      RangeLists.ofStored(skipped);
      Objects.requireNonNull(repeatsUntil, "repeatsUntil is missing");
    }

    /** Null for a stream that failover has not touched. */
    static @Nullable StoredScope of(long log, StreamScope scope) {
      return scope.equals(StreamScope.own(log))
          ? null
          : new StoredScope(
              log,
              scope.origin(),
              scope.kind() == StreamScope.Kind.RESCUE,
              RangeLists.stored(scope.skipped()),
              StoredPosition.of(scope.repeatsUntil()),
              scope.rewinds(),
              scope.lastIndex());
    }

    StreamScope toScope(long incarnation) {
      StreamScope.Kind ofReplica = rescue ? StreamScope.Kind.RESCUE : StreamScope.Kind.TAKEOVER;
      return new StreamScope(
          origin == WriteOrigin.LOCAL ? StreamScope.Kind.OWN : ofReplica,
          origin,
          incarnation,
          RangeLists.ofStored(skipped),
          repeatsUntil.toPosition(),
          rewinds,
          lastIndex);
    }
  }

  /** A {@link CopyProgress}. */
  record StoredCopy(
      @StoredAs("log") long log,
      @StoredAs("origin") int origin,
      @StoredAs("originLog") long originLog,
      @StoredAs("run") long run,
      @StoredAs("rewinds") long rewinds,
      @StoredAs("since") StoredPosition since,
      @StoredAs("committedIndex") long committedIndex,
      @StoredAs("served") List<Long> served,
      @StoredAs("offeredIndex") long offeredIndex,
      @StoredAs("settled") List<StoredPosition> settled,
      @StoredAs("complete") boolean complete) {
    StoredCopy {
      Objects.requireNonNull(since, "since is missing");
      RangeLists.ranges(served);
      RangeLists.ofStored(settled);
    }

    static StoredCopy of(CopyProgress copy) {
      CopyProgress.OriginLog of = copy.originLog();
      return new StoredCopy(
          copy.log(),
          copy.origin(),
          of.incarnation(),
          of.run(),
          of.rewinds(),
          StoredPosition.of(copy.since()),
          copy.committedIndex(),
          RangeLists.ends(copy.served()),
          copy.offeredIndex(),
          RangeLists.stored(copy.settled()),
          copy.complete());
    }

    CopyProgress toProgress() {
      return new CopyProgress(
          log,
          origin,
          new CopyProgress.OriginLog(originLog, run, rewinds),
          since.toPosition(),
          committedIndex,
          RangeLists.ranges(served),
          offeredIndex,
          RangeLists.ofStored(settled),
          complete);
    }
  }

  /** A {@link ReplicaProgress}. */
  record StoredReplica(
      @StoredAs("copies") List<StoredCopy> copies,
      @StoredAs("lostLogs") Map<Integer, Set<Long>> lostLogs) {
    StoredReplica {
      copies = List.copyOf(copies);
      lostLogs = Map.copyOf(lostLogs);
    }

    static @Nullable StoredReplica of(ReplicaProgress progress) {
      return progress.equals(ReplicaProgress.NONE)
          ? null
          : new StoredReplica(
              progress.copies().stream().map(StoredCopy::of).toList(), progress.lostLogs());
    }

    ReplicaProgress toProgress() {
      return new ReplicaProgress(copies.stream().map(StoredCopy::toProgress).toList(), lostLogs);
    }
  }
}
