package io.walfeed.replay;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class WaitTest {
  private final Wait.Limit silent = new Wait.Limit(20_000);
  private final Wait.Limit busy = new Wait.Limit(600_000);

  private Wait start(long second) {
    return new Wait(1, 1000 * second, silent, busy);
  }

  /** The second at which it gives up. */
  private static long giveUp(Wait wait, long second, Wait.Sight sight) {
    long now = second;
    while (wait.observe(sight, 1000 * now) == null) {
      now++;
    }
    return now;
  }

  @Test
  public void silenceCountsFromWhenTheBackendWasLastSeenWorking() {
    Wait wait = start(0);
    assertEquals(null, wait.observe(Wait.Sight.WORKING, 100_000));
    assertEquals(120, giveUp(wait, 100, Wait.Sight.SILENT));
  }

  @Test
  public void aStatementThatNeverEndsIsGivenTwiceAsLongEachTime() {
    assertEquals(600, giveUp(start(0), 0, Wait.Sight.WORKING));
    assertEquals(600 + 1200, giveUp(start(600), 600, Wait.Sight.BLOCKED));
  }

  @Test
  public void callsThatTimeOutTogetherDoubleTheLimitOnceAndItRecovers() {
    Wait second = start(0);
    assertEquals(20, giveUp(start(0), 0, Wait.Sight.SILENT));
    assertEquals(20, giveUp(second, 0, Wait.Sight.SILENT));
    assertEquals(30 + 40, giveUp(start(30), 30, Wait.Sight.SILENT));
    assertEquals(1000 + 20, giveUp(start(1000), 1000, Wait.Sight.SILENT));
  }
}
