package io.walfeed.replay;

import static org.junit.Assert.assertEquals;

import io.walfeed.it.replay.Database;
import io.walfeed.replay.ErasePolicy.Verdict;
import java.util.UUID;
import org.junit.Rule;
import org.junit.Test;

/** A copy's chunk against the rows that the target has. */
public class SurplusIT {
  private static final String DEVICE = "root.p.d";
  private static final TableId PLANT = TableId.tree("root.p");

  @Rule public final Database db = new Database();

  private final Script script = new Script(1);

  private static SurplusCount copy(Rig rig, Rows returned, ErasePolicy policy) throws Exception {
    return rig.applier.apply(
        new Applier.Chunk(
            PLANT,
            Key.device(DEVICE),
            Long.MIN_VALUE,
            Long.MAX_VALUE,
            returned,
            true,
            new UUID(0, 0)),
        policy);
  }

  @Test
  public void aRowLosesOnlyTheValuesThatThePolicyAllows() throws Exception {
    try (Rig rig = new Rig(db.url())) {
      rig.apply(
          script.tree(DEVICE, 1, "v", 1, "w", 1),
          script.tree(DEVICE, 2, "v", 2, "w", 2),
          script.tree(DEVICE, 3, "v", 3),
          script.tree("root.p.other", 3, "v", 4));
      assertEquals(
          new SurplusCount(2, 0, 2, 0),
          copy(
              rig,
              Script.run(DEVICE, 2, 1, 20),
              (name, time) -> name.equals("v") ? Verdict.ERASE : Verdict.UNEXPLAINED));
      assertEquals(2, rig.counters.erasedRows.sum());
      db.assertRows("SELECT v, w FROM p ORDER BY time", "null|1", "20|2", "4|null");

      rig.apply(script.delete("root.p.*.v", 0, 9));
      assertEquals(2, rig.counters.deletedRows.sum());
    }
  }

  @Test
  public void everyPageOfALongDeviceIsJudged() throws Exception {
    judgeALongDevice(false);
  }

  @Test
  public void everyPageOfALongDeviceIsJudgedInTheNarrowLayout() throws Exception {
    judgeALongDevice(true);
  }

  private void judgeALongDevice(boolean narrow) throws Exception {
    try (Rig rig = new Rig(db.url(), setup -> setup.narrow = narrow)) {
      rig.apply(script.insert(PLANT, Script.run(DEVICE, 0, 20_000, 1)));
      ErasePolicy evenTimes = (name, time) -> time % 2 == 0 ? Verdict.ERASE : Verdict.PAST_TTL;
      assertEquals(
          new SurplusCount(9_995, 9_995, 0, 0),
          copy(rig, Script.run(DEVICE, 100, 10, 1), evenTimes));
    }
    assertEquals(10_005, db.count("p"));
  }
}
