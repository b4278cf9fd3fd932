package io.walfeed.group;

import io.walfeed.common.StoredAs;
import io.walfeed.group.StoredFailover.StoredReplica;
import io.walfeed.group.StoredFailover.StoredScope;
import io.walfeed.io.StoredPosition;
import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.StreamScope;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A {@link GroupProgress} as a progress file stores it. */
record StoredProgress(
    @StoredAs("registration") StoredRegistration registration,
    @StoredAs("idleMs") long idleMs,
    @StoredAs("expired") boolean expired,
    @StoredAs("streams") List<StoredStream> streams,
    @StoredAs("missedSinceMs") long missedSinceMs,
    @StoredAs("untoldGap") @Nullable String untoldGap,
    @StoredAs("history") @Nullable List<StoredPart> history,
    @StoredAs("replica") @Nullable StoredReplica replica) {
  /** A {@link HistoryPart}. */
  record StoredPart(
      @StoredAs("part") int part,
      @StoredAs("epoch") long epoch,
      @StoredAs("position") StoredPosition position,
      @StoredAs("rowsEnd") StoredPosition rowsEnd) {
    StoredPart {
      new HistoryPart(part, epoch, position.toPosition(), rowsEnd.toPosition());
    }

    static StoredPart of(HistoryPart part) {
      return new StoredPart(
          part.part(),
          part.epoch(),
          StoredPosition.of(part.position()),
          StoredPosition.of(part.rowsEnd()));
    }

    HistoryPart toPart() {
      return new HistoryPart(part, epoch, position.toPosition(), rowsEnd.toPosition());
    }
  }

  /** A {@link StreamProgress}. The first release stored only the first four components. */
  record StoredStream(
      @StoredAs("region") int region,
      @StoredAs("incarnation") long incarnation,
      @StoredAs("epoch") long epoch,
      @StoredAs("position") StoredPosition position,
      @StoredAs("database") @Nullable String database,
      @StoredAs("start") @Nullable StoredPosition start,
      @StoredAs("selectedEnd") @Nullable StoredPosition selectedEnd,
      @StoredAs("gone") boolean gone,
      @StoredAs("scope") @Nullable StoredScope scope) {
    StoredStream {
      Objects.requireNonNull(position, "position is missing");
    }

    static StoredStream of(StreamProgress stream) {
      CommitState.Progress committed = stream.committed();
      return new StoredStream(
          stream.region(),
          stream.incarnation(),
          committed.epoch(),
          StoredPosition.of(committed.position()),
          stream.database(),
          StoredPosition.of(stream.start()),
          StoredPosition.of(committed.selectedEnd()),
          stream.gone(),
          StoredScope.of(stream.log(), stream.scope()));
    }

    StreamProgress toProgress() {
      LogPosition selected = Objects.requireNonNullElse(selectedEnd, position).toPosition();
      return new StreamProgress(
          region,
          scope == null ? incarnation : scope.log(),
          scope == null ? StreamScope.own(incarnation) : scope.toScope(incarnation),
          Objects.requireNonNullElse(database, ""),
          start == null ? LogPosition.ZERO : start.toPosition(),
          new CommitState.Progress(epoch, position.toPosition(), selected),
          gone);
    }
  }

  StoredProgress {
    Objects.requireNonNull(registration, "registration is missing");
    streams = List.copyOf(streams);
  }

  static StoredProgress of(GroupProgress progress) {
    return new StoredProgress(
        StoredRegistration.of(progress.registration()),
        progress.idleMs(),
        progress.expired(),
        progress.streams().stream().map(StoredStream::of).toList(),
        progress.missedSinceMs(),
        progress.unreportedGap(),
        progress.history().isEmpty()
            ? null
            : progress.history().stream().map(StoredPart::of).toList(),
        StoredReplica.of(progress.replica()));
  }

  GroupProgress toProgress() {
    return new GroupProgress(
        registration.toRegistration(),
        idleMs,
        expired,
        streams.stream().map(StoredStream::toProgress).toList(),
        missedSinceMs,
        untoldGap,
        history == null ? List.of() : history.stream().map(StoredPart::toPart).toList(),
        replica == null ? ReplicaProgress.NONE : replica.toProgress());
  }
}
