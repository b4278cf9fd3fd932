package io.walfeed.replay;

import org.jspecify.annotations.Nullable;

/** One call to PostgreSQL that has had no answer yet. It has no clock: the times are given. */
final class Wait {
  /** What a second connection can see of a backend. */
  enum Sight {
    WORKING,
    /** It is in a statement, and waits for another session or a standby. */
    BLOCKED,
    /** It is idle, gone or out of sight, although it owes an answer. */
    SILENT
  }

  /**
   * A limit that doubles when a call runs into it, so that a call that is merely slow gets through
   * in the end. It returns to its first length after a quiet time.
   */
  static final class Limit {
    private static final int QUIET_LENGTHS = 10;

    private final long firstMs;
    private long lengthMs;
    private long reachedAtMs;

    Limit(long firstMs) {
      this.firstMs = firstMs;
      lengthMs = firstMs;
    }

    long lengthMs(long nowMs) {
      if (nowMs - reachedAtMs > QUIET_LENGTHS * lengthMs) {
        lengthMs = firstMs;
      }
      return lengthMs;
    }

    /** Calls that began together double it once. */
    void reached(long usedMs, long nowMs) {
      lengthMs = Math.max(lengthMs, 2 * usedMs);
      reachedAtMs = nowMs;
    }
  }

  final long call;

  private final long startMs;
  private final Limit silent;
  private final Limit busy;
  private final long silentMs;
  private final long busyMs;
  private long lastWorkingMs;

  Wait(long call, long nowMs, Limit silent, Limit busy) {
    this.call = call;
    this.silent = silent;
    this.busy = busy;
    startMs = nowMs;
    lastWorkingMs = nowMs;
    silentMs = silent.lengthMs(nowMs);
    busyMs = busy.lengthMs(nowMs);
  }

  long ageMs(long nowMs) {
    return nowMs - startMs;
  }

  /** Returns why to give up, or null to go on waiting. */
  @Nullable String observe(Sight sight, long nowMs) {
    if (sight != Sight.SILENT) {
      lastWorkingMs = nowMs;
    }
    if (nowMs - lastWorkingMs >= silentMs) {
      silent.reached(silentMs, nowMs);
      return "timed out after " + ageMs(nowMs) / 1000 + " s without an answer";
    }
    if (ageMs(nowMs) >= busyMs) {
      busy.reached(busyMs, nowMs);
      return "timed out after " + ageMs(nowMs) / 1000 + " s in one statement";
    }
    return null;
  }
}
