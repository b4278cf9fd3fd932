package io.walfeed.it.replay;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import org.junit.Rule;
import org.junit.Test;

/**
 * Random changes in two regions, while a replay copies and follows. {@code -Dwalfeed.seed=N} tries
 * other changes.
 */
public class RandomChangesIT {
  private static final int STEPS = 100;
  private static final long SEED = Long.getLong("walfeed.seed", 1);

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();

  @Test
  public void treeModel() throws Exception {
    converges(RandomChanges.ofTree(iotdb, SEED));
  }

  @Test
  public void tableModel() throws Exception {
    converges(RandomChanges.ofTable(iotdb, SEED));
  }

  private void converges(RandomChanges changes) throws Exception {
    Replays replays = new Replays(iotdb, changes.topic, db.url());
    // A replay that never copies has no chance to mend a delete that it has misapplied.
    String[] feedOnly = {"--name", "feed", "--schema", "feed", "--layout", "narrow"};
    replays.catchUp(feedOnly);
    changes.make(STEPS);
    Replays.Child replay = replays.start("--copy-existing", "--latest");
    Await.until(
        "the copy has ended",
        () -> {
          changes.make(1);
          return !replay.isAlive() || replay.output().contains("following");
        });
    changes.make(STEPS);
    replay.kill();
    changes.make(STEPS);
    replays.catchUp("--batch-writes", "3");
    changes.oracle.assertHeldBy(db, changes.table);
    changes.oracle.assertNewestHeldBy(db, changes.table + "_latest");
    replays.assertEqual(changes.oracle.points());
    replays.catchUp(feedOnly);
    changes.oracle.assertHeldBy(db, "feed." + changes.table);
    replays.assertEqual(changes.oracle.points(), "--name", "feed");
  }
}
