package io.walfeed.replay.support;

import java.time.Duration;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** What the replay has done over all its attempts, and how far behind it is. */
public final class ReplayCounters {
  /** The value of a time below when there is nothing to wait for. */
  public static final long NEVER = Long.MAX_VALUE;

  public final LongAdder rows = new LongAdder();
  public final LongAdder copiedRows = new LongAdder();
  public final LongAdder rejectedRows = new LongAdder();
  public final LongAdder deletedRows = new LongAdder();
  public final LongAdder erasedRows = new LongAdder();
  public final LongAdder leftRows = new LongAdder();
  public final LongAdder commits = new LongAdder();
  public final LongAdder retries = new LongAdder();
  public final StallTracker stalls;

  /** Counts the saves that moved a checkpoint or ended a backfill's pass. */
  public final LongAdder advances = new LongAdder();

  public volatile boolean backfilling;

  // The progress of the running backfill.
  public volatile long devicesToCopy;
  public final LongAdder copiedDevices = new LongAdder();

  public volatile long backlogBytes;

  /** A supplier, so that the lag also grows while the coordinator is stuck. */
  public volatile LongSupplier oldestArrivalMs = () -> NEVER;

  /** Since when a backfill has been waiting for its first pass. */
  public volatile long backfillWaitingSinceMs = NEVER;

  /** Between a failure and the next attempt, the target is up to date only until this time. */
  private volatile long outageSinceMs = NEVER;

  public ReplayCounters(Consumer<String> log) {
    stalls = new StallTracker(ReplayThreads::monotonicMs, log);
  }

  public void outageBegan(long nowMs) {
    outageSinceMs = Math.min(outageSinceMs, Math.min(nowMs, oldestArrivalMs.getAsLong()));
    oldestArrivalMs = () -> NEVER;
  }

  public void outageEnded() {
    outageSinceMs = NEVER;
  }

  /** Another process has taken over, and reports the lag. */
  public void forgetLag() {
    outageSinceMs = NEVER;
    oldestArrivalMs = () -> NEVER;
    backfillWaitingSinceMs = NEVER;
    backlogBytes = 0;
  }

  public Duration lag(long nowMs) {
    long oldestMs =
        Math.min(oldestArrivalMs.getAsLong(), Math.min(backfillWaitingSinceMs, outageSinceMs));
    return Duration.ofMillis(nowMs - Math.min(nowMs, oldestMs));
  }
}
