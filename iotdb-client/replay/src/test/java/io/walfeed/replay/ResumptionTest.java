package io.walfeed.replay;

import static org.junit.Assert.assertEquals;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.util.List;
import java.util.Map;
import org.junit.Test;

/** The target stands at file 5 in epoch 1, and the group somewhere. */
public class ResumptionTest {
  private static final StreamId STREAM = new StreamId(1, 1, 7);
  private static final Map<StreamId, Mark> STORED =
      Map.of(STREAM, new Mark(LogPosition.at(5, 0), 1, 0));

  private static List<Resumption.Standing> group(long retainedFrom, long committed, long epoch) {
    return List.of(
        new Resumption.Standing(
            STREAM, LogPosition.at(retainedFrom, 0), LogPosition.at(committed, 0), epoch));
  }

  private static void assertGoesOn(String expected, Resumption resumption) {
    assertEquals(
        expected,
        "at "
            + resumption.marks.get(STREAM).position().file()
            + (resumption.seeks.isEmpty() ? "" : " by seek")
            + (resumption.gaps.isEmpty() ? "" : " after a gap"));
  }

  @Test
  public void aGroupThatIsBehindFollowsTheTarget() {
    assertGoesOn("at 5", new Resumption(STORED, group(0, 3, 1), false, false));
    assertGoesOn("at 5", new Resumption(STORED, group(0, 0, 2), false, false));
  }

  @Test
  public void aGroupThatIsAheadIsMovedBackWhileTheWalIsThere() {
    assertGoesOn("at 5 by seek", new Resumption(STORED, group(0, 9, 1), false, true));
    assertGoesOn("at 5 by seek", new Resumption(STORED, group(0, 9, 2), false, false));
  }

  @Test
  public void aResetThatSkippedChangesIsAGap() {
    assertGoesOn("at 9 after a gap", new Resumption(STORED, group(7, 9, 2), false, false));
    assertGoesOn("at 9 after a gap", new Resumption(STORED, group(0, 9, 2), false, true));
    assertGoesOn("at 9 after a gap", new Resumption(Map.of(), group(0, 9, 1), false, false));
  }

  @Test
  public void whatTheAgentPassedOverIsNoGap() {
    assertGoesOn("at 9", new Resumption(STORED, group(7, 9, 1), false, false));
    assertGoesOn("at 0", new Resumption(Map.of(), group(0, 0, 0), false, false));
  }

  @Test
  public void aNewReplayStartsWhereTheGroupIs() {
    assertGoesOn("at 9 by seek", new Resumption(Map.of(), group(0, 9, 4), true, false));
  }
}
