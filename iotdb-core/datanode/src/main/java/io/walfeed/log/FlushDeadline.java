package io.walfeed.log;

import java.util.concurrent.TimeUnit;

/**
 * Decides how long IoTDB may keep gathering a WAL batch. By itself it flushes only after a second
 * without writes, so slow and steady writes can stay in memory for hours.
 *
 * <p>Each flush costs an fsync. Under light load the disk has time for that; under heavy load it
 * would slow the writers. So the wait grows with the rate of entries. Only IoTDB's serializing
 * thread calls this.
 */
final class FlushDeadline {
  /** Long enough for the separator entry that follows a write to join the same batch. */
  private static final long SHORTEST_NANOS = 300_000;

  /** From this many entries a second on, the wait is the longest allowed. */
  private static final double BUSY_RATE = 4000;

  private static final double QUIET_RATE = 500;
  private static final double SMOOTHING_NANOS = 200e6;

  /** When no consumer waits at the tail, the wait is this many times the longest. */
  private static final int UNFOLLOWED_FACTOR = 5;

  private final long longestNanos;
  private double entriesPerSecond;
  private long batchStartNanos;
  private long entriesBefore;
  private long waitNanos;

  FlushDeadline(long longestMs) {
    longestNanos = TimeUnit.MILLISECONDS.toNanos(longestMs);
  }

  /** Starts a batch; {@code entries} counts all that the region has accepted so far. */
  void batchStarted(long nowNanos, long entries, boolean followed) {
    double elapsed = Math.max(1, nowNanos - batchStartNanos);
    double weight = 1 - Math.exp(-elapsed / SMOOTHING_NANOS);
    entriesPerSecond += weight * ((entries - entriesBefore) * 1e9 / elapsed - entriesPerSecond);
    batchStartNanos = nowNanos;
    entriesBefore = entries;
    double load = Math.min(1, (entriesPerSecond - QUIET_RATE) / (BUSY_RATE - QUIET_RATE));
    waitNanos =
        followed
            ? Math.min(longestNanos, Math.max(SHORTEST_NANOS, (long) (load * longestNanos)))
            : UNFOLLOWED_FACTOR * longestNanos;
  }

  long remainingNanos(long nowNanos) {
    return Math.max(0, batchStartNanos + waitNanos - nowNanos);
  }
}
