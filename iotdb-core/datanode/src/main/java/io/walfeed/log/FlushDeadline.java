package io.walfeed.log;

import java.util.concurrent.TimeUnit;

/**
 * Decides how long IoTDB may keep gathering a WAL batch. By itself it flushes only after a second
 * without writes, so slow and steady writes can stay in memory for hours.
 *
 * <p>Each flush costs an fsync. Under light load the disk has time for that; under heavy load it
 * would slow the writers. So the wait grows with the rate of entries or of bytes, whichever is
 * nearer to busy. Only IoTDB's serializing thread calls this.
 */
final class FlushDeadline {
  /** Long enough for the separator entry that follows a write to join the same batch. */
  private static final long SHORTEST_NANOS = 300_000;

  private static final double SMOOTHING_NANOS = 200e6;

  /** When no consumer waits at the tail, the wait is this many times the longest. */
  private static final int UNFOLLOWED_FACTOR = 5;

  private final long longestNanos;
  private final Rate entryRate = new Rate(500, 4000);
  private final Rate byteRate = new Rate(16e6, 48e6);
  private long batchStartNanos;
  private long waitNanos;

  /** A smoothed rate a second. Up to quiet the wait is the shortest, and from busy the longest. */
  private static final class Rate {
    private final double quiet;
    private final double busy;
    private double perSecond;
    private long totalBefore;

    Rate(double quiet, double busy) {
      this.quiet = quiet;
      this.busy = busy;
    }

    /** Takes in a new total, and returns 0 for the quiet rate and 1 for the busy one. */
    double load(long total, double elapsedNanos) {
      double weight = 1 - Math.exp(-elapsedNanos / SMOOTHING_NANOS);
      perSecond += weight * ((total - totalBefore) * 1e9 / elapsedNanos - perSecond);
      totalBefore = total;
      return (perSecond - quiet) / (busy - quiet);
    }
  }

  FlushDeadline(long longestMs) {
    longestNanos = TimeUnit.MILLISECONDS.toNanos(longestMs);
  }

  /** Starts a batch; the counts are all entries accepted, and all bytes written, so far. */
  void batchStarted(long nowNanos, long entries, long bytes, boolean followed) {
    double elapsed = Math.max(1, nowNanos - batchStartNanos);
    batchStartNanos = nowNanos;
    double load =
        Math.min(1, Math.max(entryRate.load(entries, elapsed), byteRate.load(bytes, elapsed)));
    waitNanos =
        followed
            ? Math.min(longestNanos, Math.max(SHORTEST_NANOS, (long) (load * longestNanos)))
            : UNFOLLOWED_FACTOR * longestNanos;
  }

  long remainingNanos(long nowNanos) {
    return Math.max(0, batchStartNanos + waitNanos - nowNanos);
  }
}
