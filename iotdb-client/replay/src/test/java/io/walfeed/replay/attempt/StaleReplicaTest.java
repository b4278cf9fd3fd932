package io.walfeed.replay.attempt;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.source.FakeSource;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.Test;

/** A backfill can read from a replica that is behind, and bring old or deleted points back. */
public class StaleReplicaTest {
  private static final String DATABASE = "root.db1";

  private final FakeSource source = new FakeSource();
  private final FakeTarget target = new FakeTarget();
  private final FakeSource.Log leader = source.addRegion(1);
  private SteppedReplay replay = new SteppedReplay(source, target, new Random(1));

  private void start(boolean replicated) throws Exception {
    if (replicated) {
      source.addReplica(leader, 2);
    }
    replay.config.untilCaughtUp = false;
    replay.open();
    run(1);
  }

  private void run(int seconds) throws Exception {
    for (int step = 0; step < 10 * seconds; step++) {
      replay.step();
    }
  }

  /** Has the feed deliver that event, of one time. */
  private PointSet deliver(FeedItem.RangeEvent.Kind kind, long time) throws Exception {
    PointSet points =
        new PointSet(List.of(DATABASE + ".d.v"), List.of(), List.of(), time, time, List.of());
    int at = leader.writes.size();
    source.write(leader, false);
    ChangeOrigin origin = new ChangeOrigin(leader.at(at), leader.at(at + 1), source.nowMs);
    replay.pool.withScheduler(
        scheduler -> {
          scheduler.admit(new FeedItem.RangeEvent(origin, kind, DATABASE, false, null, points));
          return true;
        });
    run(1);
    return points;
  }

  private PointSet deleteAndThenCopy(boolean inOutage) throws Exception {
    PointSet deleted = deliver(FeedItem.RangeEvent.Kind.DELETE, 5);
    if (inOutage) {
      source.down.add(2);
    }
    deliver(FeedItem.RangeEvent.Kind.LOAD, 5);
    run(200);
    return deleted;
  }

  private boolean mayErase() {
    return replay.copied.stream().anyMatch(pass -> !pass.erasable().isEmpty());
  }

  @Test
  public void whatACopyInAnOutageMayHaveBroughtBackIsErasedWhenAllAreUp() throws Exception {
    start(true);
    PointSet deleted = deleteAndThenCopy(true);
    assertEquals(
        List.of(List.of(deleted)),
        target.data.backfills.values().stream()
            .filter(one -> one.id().kind() == Backfill.Kind.CROSSED)
            .map(Backfill::erasable)
            .toList());

    source.down.clear();
    run(70);
    replay.copied.clear();
    run(200);
    assertEquals(List.of(deleted), replay.copied.get(replay.copied.size() - 1).erasable());
    assertTrue(target.data.backfills.isEmpty());
  }

  /** Leaves the stored backfill of a crossed change, with that many passes done. */
  private void storeCrossed(int passes) throws Exception {
    start(true);
    Backfill crossed = Backfill.ofDatabase(Backfill.Kind.CROSSED, DATABASE);
    for (int pass = 0; pass < passes; pass++) {
      crossed = crossed.nextPass();
    }
    target.data.backfills.put(crossed.id(), crossed);
  }

  private void restart(boolean untilCaughtUp) throws Exception {
    replay = new SteppedReplay(source, target, new Random(1));
    replay.config.untilCaughtUp = untilCaughtUp;
    replay.open();
  }

  private List<Integer> storedPasses() {
    return target.data.backfills.values().stream().map(Backfill::pass).toList();
  }

  @Test
  public void restartsInARowDoNotUseUpTheLaterPasses() throws Exception {
    storeCrossed(0);
    for (int restart = 0; restart < 3; restart++) {
      restart(false);
      run(1);
    }
    assertEquals(List.of(1), storedPasses());
    run(70);
    assertEquals(List.of(), storedPasses());
  }

  @Test
  public void aRunUntilCaughtUpMakesTheLastPassOnceItsDelayHasPassed() throws Exception {
    storeCrossed(2);
    target.lastBackfillMs = System.currentTimeMillis();
    restart(true);
    replay.goOn();
    assertEquals(List.of(2), storedPasses());

    target.lastBackfillMs -= 61_000;
    restart(true);
    replay.goOn();
    assertEquals(List.of(), storedPasses());
  }

  @Test
  public void theLastPassIsRepeatedIfItCameSoonAfterAnOutage() throws Exception {
    storeCrossed(2);
    restart(false);
    run(5);
    // Too short for the consumer to notice, so no new attempt starts the delay again.
    replay.health.setUnreadNodes(Set.of(2));
    run(60);
    assertEquals(List.of(1, List.of(2)), List.of(replay.copied.size(), storedPasses()));
    run(15);
    assertEquals(List.of(2, List.of()), List.of(replay.copied.size(), storedPasses()));
  }

  @Test
  public void withNoOutageADeleteLetsNoBackfillErase() throws Exception {
    start(true);
    deleteAndThenCopy(false);
    assertEquals(List.of(1, false), List.of(replay.copied.size(), mayErase()));
  }

  @Test
  public void norDoesItInARegionWithoutReplicas() throws Exception {
    start(false);
    deleteAndThenCopy(true);
    assertEquals(List.of(1, false), List.of(replay.copied.size(), mayErase()));
  }

  @Test
  public void steadyDeletesInALongOutageDoNotKeepTheReplayCopying() throws Exception {
    start(true);
    deleteAndThenCopy(true);
    replay.copied.clear();
    for (int time = 10; time < 200; time++) {
      deliver(FeedItem.RangeEvent.Kind.DELETE, time);
    }
    assertEquals(List.of(), replay.copied);
  }
}
