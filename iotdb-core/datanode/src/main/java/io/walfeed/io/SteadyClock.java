package io.walfeed.io;

import java.time.Instant;
import java.time.InstantSource;

/**
 * The machine's clock, except that it follows a jump only once that has lasted a minute. Arrival
 * times never go back, so after a brief jump into the future they would otherwise stay there.
 */
final class SteadyClock implements InstantSource {
  static final long ACCEPTED_AFTER_MS = 60_000;
  private static final long TOLERANCE_MS = 1000;
  private static final long NO_JUMP = Long.MAX_VALUE;

  private final InstantSource machine;
  private final InstantSource monotonic;
  private volatile long anchorMs;
  private volatile long jumpSeenMs = NO_JUMP;
  private long monotonicAtAnchorMs;

  SteadyClock(InstantSource machine, InstantSource monotonic) {
    this.machine = machine;
    this.monotonic = monotonic;
    anchorMs = machine.millis();
    monotonicAtAnchorMs = monotonic.millis();
  }

  @Override
  public long millis() {
    // Writers call this for every entry, so the usual case reads one clock and takes no lock.
    long now = machine.millis();
    long sinceAnchor = now - anchorMs;
    return sinceAnchor >= 0 && sinceAnchor < TOLERANCE_MS && jumpSeenMs == NO_JUMP
        ? now
        : checkForJump();
  }

  private synchronized long checkForJump() {
    long now = machine.millis();
    long monotonicNow = monotonic.millis();
    long expected = anchorMs + monotonicNow - monotonicAtAnchorMs;
    if (Math.abs(now - expected) > TOLERANCE_MS) {
      jumpSeenMs = Math.min(jumpSeenMs, monotonicNow);
      if (monotonicNow - jumpSeenMs < ACCEPTED_AFTER_MS) {
        return expected;
      }
    }
    monotonicAtAnchorMs = monotonicNow;
    anchorMs = now;
    jumpSeenMs = NO_JUMP;
    return now;
  }

  @Override
  public Instant instant() {
    return Instant.ofEpochMilli(millis());
  }
}
