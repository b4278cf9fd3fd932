package io.walfeed.replay.backfill;

import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.schedule.WorkerPool;
import io.walfeed.replay.source.IotdbConnector;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.support.ClusterHealth;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayContext;
import io.walfeed.replay.support.ReplayCounters;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.write.EraseCounts;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;

/** Keeps the queue of backfills in step with the target, runs the due ones, and reports on them. */
public final class BackfillRunner {
  /** Carries out one pass: {@link Backfiller}, or a simulation of it in tests. */
  public interface PassExecutor {
    /** Resumes each device after the time in its progress. It returns early if the replay stops. */
    EraseCounts run(Backfill backfill, Map<UUID, Long> progress)
        throws SQLException, InterruptedException;
  }

  public final BackfillQueue queue;
  private final ReplayContext context;
  private final ReplayCounters counters;
  private final TargetState target;
  private final RecentDeletes deletes;
  private final WorkerPool pool;
  private final PassExecutor executor;

  /** Whether a pass has ended since the last {@link #coverDeletes}. */
  private boolean hasCopied;

  /** Loads the backfills that earlier attempts left, and commits. */
  public BackfillRunner(
      ReplayContext context,
      TargetState target,
      RecentDeletes deletes,
      WorkerPool pool,
      PassExecutor executor)
      throws SQLException {
    this.context = context;
    this.counters = context.counters();
    this.target = target;
    this.deletes = deletes;
    this.pool = pool;
    this.executor = executor;
    queue = new BackfillQueue(target.backfills());
    target.commit();
    updateLag();
  }

  /** Queues and stores the backfills, in the caller's transaction. */
  public void add(List<Backfill> requested) throws SQLException {
    for (Backfill backfill : requested) {
      target.saveBackfill(queue.add(backfill, context.nowMs()));
    }
    updateLag();
  }

  /**
   * Notes the deletes, in the caller's transaction. While leaders change, or replicas are behind
   * after an outage, it lets a backfill erase what a replica's answer may have brought back.
   */
  public void coverDeletes(List<Backfill> replicatedDeletes) throws SQLException {
    boolean settled = context.health().isSettled();
    if (settled) {
      deletes.forgetBefore(context.nowMs() - ClusterHealth.REPLICA_LAG_MS);
    }
    deletes.add(replicatedDeletes, context.nowMs());
    if (hasCopied || (!replicatedDeletes.isEmpty() && !queue.isEmpty())) {
      for (Backfill range : deletes.merged()) {
        Backfill widened = queue.widen(range);
        if (widened != null) {
          target.saveBackfill(widened);
        } else if (hasCopied && !settled) {
          add(List.of(range));
        }
      }
    }
    hasCopied = false;
  }

  private void updateLag() {
    long sinceMs = Math.min(counters.backfillWaitingSinceMs, System.currentTimeMillis());
    counters.backfillWaitingSinceMs = queue.hasUnread() ? sinceMs : ReplayCounters.NEVER;
  }

  /** None is due while a replica that has just returned could answer with old values. */
  public List<Backfill> due() {
    queue.resumePostponed(this::canTrustReplicas, context.nowMs());
    return context.health().isReplicaCatchingUp() ? List.of() : queue.due(context.nowMs());
  }

  /** Nothing corrects the pass that confirms, so it counts only if no replica should be behind. */
  private boolean canTrustReplicas(Backfill backfill) {
    ClusterHealth health = context.health();
    return backfill.onlyConfirms() ? health.isSettled() : health.hasEveryReplica();
  }

  /** Runs one pass. The worker pool must be paused and idle. */
  public void run(Backfill backfill) throws SQLException, InterruptedException {
    if (backfill.pass() == 0) {
      context.log("Copying " + backfill);
    }
    counters.backfilling = true;
    try {
      long copiedBefore = counters.copiedRows.sum();
      Map<UUID, Long> progress = target.backfillProgress();
      target.commit();
      boolean trustedBefore = canTrustReplicas(backfill);
      EraseCounts counts = execute(backfill, progress);
      boolean mayBeStale = !trustedBefore || !canTrustReplicas(backfill);
      if (backfill.pass() == 0 || counts.awaitingReplica() > 0) {
        counters.leftRows.add(counts.left());
        report("Left", counts.left(), backfill, ": " + counts.describeLeft());
      }
      if (!context.isStopped()) {
        savePass(
            backfill,
            counts.awaitingReplica() > 0 || (mayBeStale && backfill.needsEveryReplica()),
            counters.copiedRows.sum() > copiedBefore || !progress.isEmpty());
      }
    } finally {
      counters.backfilling = false;
    }
  }

  private EraseCounts execute(Backfill backfill, Map<UUID, Long> progress)
      throws SQLException, InterruptedException {
    long erasedBefore = counters.erasedRows.sum();
    try {
      return executor.run(backfill, progress);
    } catch (FatalException | RetryableException e) {
      if (IotdbConnector.castsDoubtOnEarlierRows(e)) {
        // Devices that IoTDB has hidden meanwhile, or returned in part, would count as done.
        target.deleteBackfillProgress();
        target.commit();
      }
      throw e;
    } finally {
      // Also after a failure, since the chunks before it are committed.
      report("Erased", counters.erasedRows.sum() - erasedBefore, backfill, "");
    }
  }

  private void report(String verb, long rows, Backfill backfill, String why) {
    if (rows > 0) {
      String count = String.format(Locale.ROOT, " %,d %s of ", rows, rows == 1 ? "row" : "rows");
      context.log(verb + count + backfill.describeScope() + " that IoTDB does not return" + why);
    }
  }

  private void savePass(Backfill backfill, boolean repeat, boolean wroteRows) throws SQLException {
    hasCopied = true;
    if (wroteRows) {
      long nowMs = System.currentTimeMillis();
      target.saveLastBackfillMs(nowMs);
      pool.setLastBackfillMs(nowMs);
    }
    if (repeat) {
      target.deleteBackfillProgress();
      queue.postpone(backfill, context.nowMs());
    } else {
      target.saveBackfill(queue.completePass(backfill, context.nowMs()));
    }
    target.commit();
    counters.advances.increment();
  }
}
