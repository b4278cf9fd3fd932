package io.walfeed.replay.postgres;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class CallDeadlineTest {
  private final CallDeadline.Limit silent = new CallDeadline.Limit(20_000);
  private final CallDeadline.Limit busy = new CallDeadline.Limit(600_000);

  private CallDeadline start(long second) {
    return new CallDeadline(1, 1000 * second, silent, busy);
  }

  /** The second at which it gives up. */
  private static long giveUp(CallDeadline wait, long second, CallDeadline.BackendState state) {
    long now = second;
    while (wait.timeoutReason(state, 1000 * now) == null) {
      now++;
    }
    return now;
  }

  @Test
  public void silenceCountsFromWhenTheBackendWasLastSeenWorking() {
    CallDeadline wait = start(0);
    assertEquals(null, wait.timeoutReason(CallDeadline.BackendState.WORKING, 100_000));
    assertEquals(120, giveUp(wait, 100, CallDeadline.BackendState.SILENT));
  }

  @Test
  public void aStatementThatNeverEndsIsGivenTwiceAsLongEachTime() {
    assertEquals(600, giveUp(start(0), 0, CallDeadline.BackendState.WORKING));
    assertEquals(600 + 1200, giveUp(start(600), 600, CallDeadline.BackendState.BLOCKED));
  }

  @Test
  public void callsThatTimeOutTogetherDoubleTheLimitOnceAndItRecovers() {
    CallDeadline second = start(0);
    assertEquals(20, giveUp(start(0), 0, CallDeadline.BackendState.SILENT));
    assertEquals(20, giveUp(second, 0, CallDeadline.BackendState.SILENT));
    assertEquals(30 + 40, giveUp(start(30), 30, CallDeadline.BackendState.SILENT));
    assertEquals(1000 + 20, giveUp(start(1000), 1000, CallDeadline.BackendState.SILENT));
  }
}
