package io.walfeed.replay;

import io.walfeed.client.WalfeedException;
import io.walfeed.protocol.StreamId;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A run's steady state: checkpoints, with the feed held back whenever a copy is due. It has no
 * thread of its own.
 */
final class Coordinator {
  private static final long STOP_WAIT_MS = 10_000;
  private static final long GOAL_REFRESH_MS = 2_000;
  private static final long MISSING_NODE_WAIT_MS = 30_000;

  /** How a run ends, if not by a failure. */
  enum Outcome {
    CAUGHT_UP,
    STOPPED,
    /** A DataNode has returned or left, and the next run must look for a gap. */
    CLUSTER_CHANGED
  }

  /** Carries out one pass of a copy; see {@link Copier#run}. */
  interface Copying {
    SurplusCount run(Copy copy, Map<UUID, Long> progress) throws SQLException, InterruptedException;
  }

  /**
   * What all the runs of a process have in common.
   *
   * @param clockMs monotonic
   */
  record Shared(
      ReplayOptions options,
      Counters counters,
      Goal goal,
      ClusterHealth health,
      BooleanSupplier stopped,
      LongSupplier clockMs) {}

  private final Shared shared;
  private final ReplayOptions options;
  private final Counters counters;
  private final SourceGroup source;
  private final TargetState target;
  private final Pipeline pipeline;
  private final Copying copier;
  private final TtlHistory ttls;
  private final Agenda agenda;
  private final Map<StreamId, Mark> stored;
  private final Set<Integer> knownNodes;
  private final Set<Integer> uncheckedNodes;
  private final Set<StreamId> unconfirmed;
  private long goalRefreshedMs;
  private long progressedMs;
  private boolean advanced;
  private boolean workersIdle;
  private volatile boolean copying;

  Coordinator(
      Shared shared,
      SourceGroup source,
      TargetState target,
      Startup.Start start,
      Pipeline pipeline,
      Copying copier,
      TtlHistory ttls)
      throws SQLException {
    this.shared = shared;
    this.source = source;
    this.target = target;
    this.pipeline = pipeline;
    this.copier = copier;
    this.ttls = ttls;
    options = shared.options;
    counters = shared.counters;
    agenda = new Agenda(target.copies());
    if (start.again()) {
      agenda.restartDelays(nowMs());
    }
    target.commit();
    stored = new HashMap<>(start.marks());
    knownNodes = new HashSet<>(start.nodes());
    uncheckedNodes = start.uncheckedNodes();
    unconfirmed = new HashSet<>(start.repeats().keySet());
    goalRefreshedMs = nowMs();
    progressedMs = nowMs();
    counters.oldestArrivalMs = pipeline::oldestArrivalMs;
    noteOwedCopies();
  }

  /** Waits for the workers for about that long, and stores the progress. Null means go on. */
  @Nullable Outcome step(long waitMs) throws SQLException, InterruptedException {
    if (shared.stopped.getAsBoolean() || pipeline.failure() != null) {
      return finish(Outcome.STOPPED);
    }
    shared.health.notRead(source.missingNodes());
    if (shared.health.hasEveryReplica()) {
      agenda.resume(nowMs());
    }
    List<Copy> due = shared.health.isSettling() ? List.of() : agenda.due(nowMs());
    pipeline.setPaused(!due.isEmpty());
    if (due.isEmpty()) {
      boolean ending =
          options.untilCaughtUp
              && agenda.isSettled()
              && uncheckedNodes.isEmpty()
              && unconfirmed.isEmpty();
      pipeline.await(s -> ending && shared.goal.awaitedNodes(s.marks()).isEmpty(), waitMs);
    } else if (pipeline.await(Scheduler::isIdle, waitMs)) {
      copy(due.get(0));
    }
    checkpoint();
    counters.resumed();
    if (!options.untilCaughtUp || !hasReachedGoal()) {
      return null;
    }
    // The goal says nothing of a DataNode that has left.
    return finish(hasLostNode() ? Outcome.CLUSTER_CHANGED : Outcome.CAUGHT_UP);
  }

  private Outcome finish(Outcome outcome) throws SQLException, InterruptedException {
    workersIdle = pipeline.finish(STOP_WAIT_MS);
    Throwable failure = pipeline.failure();
    if (failure instanceof SQLException e) {
      throw e;
    }
    checkpoint();
    if (failure instanceof Scheduler.Rewritten rewritten) {
      recordGap(rewritten);
      return Outcome.CLUSTER_CHANGED;
    }
    if (failure instanceof NodeReturned) {
      options.log.accept(String.valueOf(failure.getMessage()));
      return Outcome.CLUSTER_CHANGED;
    }
    if (failure == null || outcome != Outcome.STOPPED) {
      return outcome;
    }
    if (failure instanceof WalfeedException e
        && e.kind() == WalfeedException.Kind.STREAM_FAILED
        && hasLostNode()) {
      return Outcome.CLUSTER_CHANGED;
    }
    Copier.rethrow(failure);
    return outcome;
  }

  private void recordGap(Scheduler.Rewritten rewritten) throws SQLException {
    StreamId stream = rewritten.origin.stream();
    Mark mark = stored.getOrDefault(stream, new Mark(rewritten.origin.position(), 0, 0));
    target.add(Resumption.restored(stream, rewritten.database, rewritten.origin.position()));
    target.discardReceipts(stream);
    target.advance(stream, new Mark(rewritten.origin.position(), mark.epoch(), mark.arrivalMs()));
    target.commit();
  }

  private boolean hasLostNode() {
    return !source.nodes().registered().containsAll(knownNodes);
  }

  /** Stores the contiguous progress, with the copies that it calls for, and then acknowledges. */
  void checkpoint() throws SQLException {
    Scheduler.Snapshot snapshot = pipeline.inspect(Scheduler::snapshot);
    Map<StreamId, Mark> moved = new HashMap<>(snapshot.marks());
    moved.entrySet().removeAll(stored.entrySet());
    try (Waits.Wait wait = counters.waits.begin("PostgreSQL")) {
      for (Map.Entry<StreamId, Mark> mark : moved.entrySet()) {
        target.advance(mark.getKey(), mark.getValue());
      }
      for (Copy copy : snapshot.copies()) {
        target.save(agenda.add(copy, nowMs()));
        target.forgetCopyProgress();
      }
      noteOwedCopies();
      saveObservations(moved.keySet());
      target.commit();
    }
    stored.putAll(moved);
    advanced |= !moved.isEmpty();
    for (StreamId stream : Set.copyOf(unconfirmed)) {
      if (!snapshot.unconfirmed().contains(stream)) {
        unconfirmed.remove(stream);
        moved.put(stream, stored.get(stream));
      }
    }
    if (!moved.isEmpty()) {
      try (Waits.Wait wait = counters.waits.begin("IoTDB")) {
        source.acknowledge(moved);
      }
    }
  }

  private void saveObservations(Set<StreamId> streams) throws SQLException {
    Set<Integer> nodes = new HashSet<>(shared.health.registered());
    streams.forEach(stream -> nodes.add(stream.node()));
    for (int node : nodes) {
      if (knownNodes.add(node)) {
        target.save(node, TargetState.NodeState.FOLLOWED);
      }
    }
    TtlHistory.Stored changed = ttls.takeChanges();
    if (changed != null) {
      target.save(changed);
    }
  }

  private void noteOwedCopies() {
    counters.copyOwedSinceMs =
        agenda.hasUnread()
            ? Math.min(counters.copyOwedSinceMs, System.currentTimeMillis())
            : Counters.NEVER;
  }

  /** Runs while the workers are idle. */
  private void copy(Copy copy) throws SQLException, InterruptedException {
    if (copy.pass() == 0) {
      options.log.accept("Copying " + copy);
    }
    copying = true;
    try {
      long copiedBefore = counters.copiedRows.sum();
      long erasedBefore = counters.erasedRows.sum();
      Map<UUID, Long> progress = target.copyProgress();
      target.commit();
      SurplusCount surplus;
      try {
        surplus = copier.run(copy, progress);
      } catch (ReplayException e) {
        if (IotdbReader.isDenial(e)) {
          // Devices that were hidden meanwhile would count as copied.
          target.forgetCopyProgress();
          target.commit();
        }
        throw e;
      } finally {
        // Also after a failure, since the chunks before it are committed.
        say(counters.erasedRows.sum() - erasedBefore, "Erased", copy, "");
      }
      if (copy.pass() == 0 || surplus.awaitingReplica() > 0) {
        counters.leftRows.add(surplus.left());
        say(surplus.left(), "Left", copy, ": " + surplus.describeLeft());
      }
      if (!shared.stopped.getAsBoolean()) {
        passed(copy, surplus, counters.copiedRows.sum() > copiedBefore || !progress.isEmpty());
      }
    } finally {
      copying = false;
    }
  }

  private void say(long rows, String verb, Copy copy, String more) {
    if (rows > 0) {
      options.log.accept(
          String.format(
              Locale.ROOT,
              "%s %,d %s of %s that IoTDB does not return%s",
              verb,
              rows,
              rows == 1 ? "row" : "rows",
              copy.place(),
              more));
    }
  }

  private void passed(Copy copy, SurplusCount surplus, boolean copiedRows) throws SQLException {
    if (copiedRows) {
      long now = System.currentTimeMillis();
      target.copiedUntil(now);
      pipeline.copiedUntil(now);
    }
    target.forgetCopyProgress();
    if (surplus.awaitingReplica() > 0) {
      agenda.postpone(copy, nowMs());
    } else {
      target.save(agenda.passed(copy, nowMs()));
    }
    target.commit();
    advanced = true;
  }

  private boolean hasReachedGoal() {
    Map<StreamId, Mark> confirmed = new HashMap<>(stored);
    confirmed.keySet().removeAll(unconfirmed);
    Set<Integer> awaited = new TreeSet<>(shared.goal.awaitedNodes(confirmed));
    awaited.addAll(uncheckedNodes);
    if (awaited.isEmpty() && agenda.isSettled()) {
      return true;
    }
    boolean onlyDownNodes = source.missingNodes().containsAll(awaited);
    if (!onlyDownNodes || !agenda.isIdle()) {
      progressedMs = nowMs();
    } else if (nowMs() - progressedMs > MISSING_NODE_WAIT_MS) {
      awaited.addAll(shared.health.unavailable());
      throw new ReplayException(
          "not caught up: DataNodes " + awaited + " are down. The others' writes are applied");
    }
    if (nowMs() - goalRefreshedMs > GOAL_REFRESH_MS && !onlyDownNodes) {
      shared.goal.update(source.describe());
      goalRefreshedMs = nowMs();
    }
    return false;
  }

  boolean hasAdvanced() {
    return advanced;
  }

  boolean isCopying() {
    return copying;
  }

  /** Whether the run has ended with no transaction under way. */
  boolean areWorkersIdle() {
    return workersIdle;
  }

  private long nowMs() {
    return shared.clockMs.getAsLong();
  }
}
