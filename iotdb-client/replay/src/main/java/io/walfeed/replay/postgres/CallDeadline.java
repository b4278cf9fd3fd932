package io.walfeed.replay.postgres;

import org.jspecify.annotations.Nullable;

/** Decides when to give up on one call to PostgreSQL. The caller passes in the time. */
final class CallDeadline {
  /** What a second connection can see of a backend. */
  enum BackendState {
    WORKING,
    /** It runs a statement, which waits for another session or for a standby. */
    BLOCKED,
    /** It is idle, gone or unreachable, although it owes an answer. */
    SILENT
  }

  /**
   * A timeout that doubles each time a call reaches it, so that a call that is merely slow succeeds
   * in the end. It is reset when no call has reached it for a long time.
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

    /** Several calls that began with the same length double it only once. */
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

  CallDeadline(long call, long nowMs, Limit silent, Limit busy) {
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
  @Nullable String timeoutReason(BackendState state, long nowMs) {
    if (state != BackendState.SILENT) {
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
