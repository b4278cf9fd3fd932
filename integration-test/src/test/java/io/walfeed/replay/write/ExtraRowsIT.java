package io.walfeed.replay.write;

import static org.junit.Assert.assertEquals;

import io.walfeed.it.replay.Database;
import io.walfeed.replay.ScriptedStream;
import io.walfeed.replay.TargetFixture;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.write.ErasePolicy.Decision;
import org.junit.Rule;
import org.junit.Test;

/** A backfill's chunk against the rows that the target has. */
public class ExtraRowsIT {
  private static final String DEVICE = "root.p.d";
  private static final TableId PLANT = TableId.tree("root.p");

  @Rule public final Database db = new Database();

  private final ScriptedStream script = new ScriptedStream(1);

  private static EraseCounts backfill(
      TargetFixture fixture, SourceRows returned, ErasePolicy policy) throws Exception {
    return fixture.backfill(PLANT, returned, Long.MIN_VALUE, Long.MAX_VALUE, policy);
  }

  @Test
  public void aRowLosesOnlyTheValuesThatThePolicyAllows() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(
          script.tree(DEVICE, 1, "v", 1, "w", 1),
          script.tree(DEVICE, 2, "v", 2, "w", 2),
          script.tree(DEVICE, 3, "v", 3),
          script.tree("root.p.other", 3, "v", 4));
      assertEquals(
          new EraseCounts(2, 0, 2, 0),
          backfill(
              fixture,
              ScriptedStream.timeSeries(DEVICE, 2, 1, 20),
              (name, time) -> name.equals("v") ? Decision.ERASE : Decision.UNEXPLAINED));
      assertEquals(2, fixture.counters.erasedRows.sum());
      db.assertRows("SELECT v, w FROM p ORDER BY time", "null|1", "20|2", "4|null");

      fixture.apply(script.delete("root.p.*.v", 0, 9));
      assertEquals(2, fixture.counters.deletedRows.sum());
    }
  }

  @Test
  public void aRowWithoutAnyValueIsErasedOnlyIfIotdbLacksIt() throws Exception {
    try (TargetFixture fixture = new TargetFixture(db.url())) {
      fixture.apply(script.insert(PLANT, ScriptedStream.timeSeries(DEVICE, 1, 3, 1)));
      db.execute("UPDATE p SET v = NULL");
      ErasePolicy sparesTimeThree = (name, time) -> time == 3 ? Decision.PAST_TTL : Decision.ERASE;
      assertEquals(
          new EraseCounts(1, 1, 0, 0),
          backfill(fixture, ScriptedStream.timeSeries(DEVICE, 2, 1, 20), sparesTimeThree));
    }
    db.assertRows("SELECT v FROM p ORDER BY time", "20", "null");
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
    try (TargetFixture fixture = new TargetFixture(db.url(), setup -> setup.narrow = narrow)) {
      fixture.apply(script.insert(PLANT, ScriptedStream.timeSeries(DEVICE, 0, 20_000, 1)));
      ErasePolicy evenTimes = (name, time) -> time % 2 == 0 ? Decision.ERASE : Decision.PAST_TTL;
      assertEquals(
          new EraseCounts(9_995, 9_995, 0, 0),
          backfill(fixture, ScriptedStream.timeSeries(DEVICE, 100, 10, 1), evenTimes));
    }
    assertEquals(10_005, db.count("p"));
  }
}
