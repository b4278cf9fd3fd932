package io.walfeed.io;

import java.time.Instant;
import java.time.InstantSource;

/**
 * The machine's clock, except that it follows a jump only once that has lasted a minute. Arrival
 * times never go back, so a brief jump into the future would otherwise stay in them.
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
    return sinceAnchor >= 0 && sinceAnchor < TOLERANCE_MS && jumpSeenMs == NO_JUMP ? now : check();
  }

  private synchronized long check() {
    long now = machine.millis();
    long steadyNow = monotonic.millis();
    long expected = anchorMs + steadyNow - monotonicAtAnchorMs;
    if (Math.abs(now - expected) > TOLERANCE_MS) {
      jumpSeenMs = Math.min(jumpSeenMs, steadyNow);
      if (steadyNow - jumpSeenMs < ACCEPTED_AFTER_MS) {
        return expected;
      }
    }
    monotonicAtAnchorMs = steadyNow;
    anchorMs = now;
    jumpSeenMs = NO_JUMP;
    return now;
  }

  @Override
  public Instant instant() {
    return Instant.ofEpochMilli(millis());
  }
}
