package io.walfeed.replay.attempt;

import io.walfeed.client.WalfeedException;
import io.walfeed.replay.attempt.AttemptStarter.Start;
import io.walfeed.replay.backfill.BackfillRunner;
import io.walfeed.replay.backfill.BackfillRunner.PassExecutor;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.schedule.Scheduler;
import io.walfeed.replay.schedule.WorkerPool;
import io.walfeed.replay.source.NodeReturnedException;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.ReplayContext;
import io.walfeed.replay.support.ReplayThreads;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides an attempt's next step: to checkpoint, to pause the feed for a backfill, or to end. It
 * has no thread of its own, so tests can step it.
 */
public final class Coordinator {
  private static final long STOP_WAIT_MS = 10_000;
  private static final long TARGET_REFRESH_MS = 2_000;
  private static final long MISSING_NODE_WAIT_MS = 30_000;

  /** How an attempt ends, if not by a failure. */
  public enum Outcome {
    CAUGHT_UP,
    STOPPED,
    /** A DataNode has returned, left or been restored, and the next attempt must look for a gap. */
    CLUSTER_CHANGED
  }

  private final BackfillRunner backfills;
  private final ReplayContext context;
  private final Start start;
  private final WorkerPool pool;
  private final Checkpointer checkpointer;
  private long targetRefreshedMs;
  private long progressedMs;
  private boolean awaitsReplicas;
  private long replicasAskedMs;

  /** Whether the attempt has ended with no transaction running. */
  boolean workersIdle;

  Coordinator(ReplayContext context, Start start, WorkerPool pool, PassExecutor backfiller)
      throws SQLException {
    this.context = context;
    this.start = start;
    this.pool = pool;
    backfills = new BackfillRunner(context, start.target(), start.deletes(), pool, backfiller);
    backfills.queue.restartDelays(context.nowMs() - waitedMs());
    checkpointer = new Checkpointer(context, start, backfills);
    targetRefreshedMs = context.nowMs();
    progressedMs = context.nowMs();
    context.counters().oldestArrivalMs = pool::oldestArrivalMs;
  }

  /**
   * How much of their delay the stored backfills have behind them. A new attempt cannot know of an
   * outage just before it, so it waits in full. A run that ends by itself cannot, or a series of
   * those would never make a last pass.
   */
  private long waitedMs() {
    ReplayConfig config = context.config();
    boolean endsByItself = config.untilCaughtUp || config.requestsOnly;
    return endsByItself && !start.isRetry()
        ? Math.max(0, System.currentTimeMillis() - start.row().lastBackfillMs())
        : 0;
  }

  /** Waits about that long for the workers, and then checkpoints. Null means to go on. */
  @Nullable Outcome step(long waitMs) throws SQLException, InterruptedException {
    if (context.isStopped() || pool.failure() != null) {
      return finish(Outcome.STOPPED);
    }
    context.health().setUnreadNodes(start.source().missingNodes());
    boolean untilCaughtUp = context.config().untilCaughtUp;
    List<Backfill> due = backfills.due();
    pool.setPaused(!due.isEmpty());
    if (due.isEmpty()) {
      boolean mayEnd =
          untilCaughtUp
              && !awaitsReplicas
              && backfills.queue.isComplete()
              && start.group().missingNodes().isEmpty()
              && checkpointer.areAllConfirmed();
      pool.await(s -> mayEnd && start.catchUp().awaitedNodes(s.checkpoints()).isEmpty(), waitMs);
    } else if (pool.await(Scheduler::isIdle, waitMs)) {
      backfills.run(due.get(0));
    }
    checkpoint();
    context.counters().outageEnded();
    if (context.config().requestsOnly) {
      return backfills.queue.isCompleteOrPostponed() ? finish(Outcome.CAUGHT_UP) : null;
    }
    if (!untilCaughtUp || !hasCaughtUp()) {
      return null;
    }
    // The catch-up target ignores a DataNode that has left, which may mean a gap.
    return finish(checkpointer.hasLostNode() ? Outcome.CLUSTER_CHANGED : Outcome.CAUGHT_UP);
  }

  void checkpoint() throws SQLException {
    checkpointer.save(pool.withScheduler(Scheduler::snapshot));
  }

  private Outcome finish(Outcome outcome) throws SQLException, InterruptedException {
    workersIdle = pool.shutDown(STOP_WAIT_MS);
    Throwable failure = pool.failure();
    if (failure instanceof SQLException e) {
      throw e;
    }
    checkpoint();
    if (failure instanceof Scheduler.StreamRewrittenException rewritten) {
      checkpointer.rewind(rewritten);
      return Outcome.CLUSTER_CHANGED;
    }
    if (failure instanceof NodeReturnedException) {
      context.log(String.valueOf(failure.getMessage()));
      return Outcome.CLUSTER_CHANGED;
    }
    if (failure != null && outcome == Outcome.STOPPED) {
      if (failure instanceof WalfeedException e
          && e.kind() == WalfeedException.Kind.STREAM_FAILED
          && checkpointer.hasLostNode()) {
        return Outcome.CLUSTER_CHANGED;
      }
      ReplayThreads.rethrow(failure, SQLException.class);
    }
    return outcome;
  }

  /** Throws if all that is left to wait for is on DataNodes that stay down. */
  private boolean hasCaughtUp() {
    Set<Integer> awaited = start.catchUp().awaitedNodes(checkpointer.confirmedCheckpoints());
    awaited.addAll(start.group().missingNodes());
    if (awaited.isEmpty() && backfills.queue.isComplete()) {
      if (!awaitsReplicas || context.nowMs() - replicasAskedMs > TARGET_REFRESH_MS) {
        awaitsReplicas = start.source().awaitsReplicas();
        replicasAskedMs = context.nowMs();
      }
      progressedMs = context.nowMs();
      return !awaitsReplicas;
    }
    boolean onlyDownNodes = start.source().missingNodes().containsAll(awaited);
    if (!onlyDownNodes || !backfills.queue.isCompleteOrPostponed()) {
      progressedMs = context.nowMs();
    } else if (context.nowMs() - progressedMs > MISSING_NODE_WAIT_MS) {
      awaited.addAll(context.health().unavailable());
      throw new FatalException(
          "not caught up: DataNodes " + awaited + " are down. The others' writes are applied");
    }
    if (context.nowMs() - targetRefreshedMs > TARGET_REFRESH_MS && !onlyDownNodes) {
      start.catchUp().update(start.source().describe());
      targetRefreshedMs = context.nowMs();
    }
    return false;
  }
}
