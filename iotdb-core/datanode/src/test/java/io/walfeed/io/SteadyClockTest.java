package io.walfeed.io;

import static org.junit.Assert.assertEquals;

import io.walfeed.wal.FakeClock;
import org.junit.Test;

public class SteadyClockTest {
  private static final long DAYS_8 = 8 * 86_400_000L;

  private final FakeClock machine = new FakeClock();
  private final FakeClock monotonic = new FakeClock();
  private final SteadyClock clock = new SteadyClock(machine, monotonic);

  private long pass(long ms) {
    machine.advance(ms);
    return monotonic.advance(ms);
  }

  @Test
  public void aBriefJumpEitherWayLeavesNoTrace() {
    for (long jump : new long[] {DAYS_8, -DAYS_8, 5000}) {
      machine.advance(jump);
      assertEquals(pass(0), clock.millis());
      assertEquals(pass(SteadyClock.ACCEPTED_AFTER_MS - 1), clock.millis());
      machine.advance(-jump);
      assertEquals(pass(10), clock.millis());
    }
  }

  @Test
  public void aLastingJumpOrASmallCorrectionIsFollowed() {
    machine.advance(-200);
    assertEquals(machine.millis(), clock.millis());
    machine.advance(DAYS_8);
    clock.millis();
    pass(SteadyClock.ACCEPTED_AFTER_MS);
    assertEquals(machine.millis(), clock.millis());
  }
}
