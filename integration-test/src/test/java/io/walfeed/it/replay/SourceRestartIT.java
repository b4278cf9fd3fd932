package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;

import io.walfeed.client.SeekTarget;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.Sandbox;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.Rule;
import org.junit.Test;

/** A second IoTDB, which counts nanoseconds, retains little and may be killed. */
public class SourceRestartIT {
  private static final long NOW = 1_700_000_000_000_000_001L;

  private static Sandbox sandbox;

  @Rule public final Iotdb iotdb = new Iotdb(() -> sandbox);
  @Rule public final Iotdb other = new Iotdb();
  @Rule public final Database db = new Database();

  @BeforeClass
  public static void start() {
    sandbox =
        SharedSandbox.builder("replay")
            .set("timestamp_precision", "ns")
            .set("wal_file_size_threshold_in_byte", "100000")
            .set("subscription_consensus_retention_max_size_in_bytes", "1MB")
            .start();
  }

  @AfterClass
  public static void stop() {
    sandbox.close();
  }

  @Test
  public void lostWalStopsTheReplayUntilAResetAndACopy() throws Exception {
    String database = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + database + ".**'");
    Replays replays = new Replays(iotdb, topic, db.url());
    replays.catchUp();
    for (int time = 0; time < 40; time++) {
      iotdb.tree().insertTablet(Rows.blobs(database + ".d", time, time + 1, 100_000));
      iotdb.treeSql("FLUSH " + database);
    }
    try (WalfeedAdmin admin = replays.admin()) {
      Await.until(
          "retention passes the group",
          () ->
              admin.describe(topic, topic).streams().stream()
                  .anyMatch(range -> range.committed().isBefore(range.beginning())));
      assertMentions(replays.run(6, "replay"), "--copy-existing");
      admin.reset(topic, topic, SeekTarget.end());
    }
    assertMentions(replays.run(1, "replay"), "was moved past", "--copy-existing");
    replays.catchUp("--copy-existing");
    replays.assertEqual(40);
  }

  @Test
  public void aReplayOutlivesItsDataNodeAndKeepsNanoseconds() throws Exception {
    String database = iotdb.treeDatabase();
    String table = database.substring("root.".length());
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='root.**'"), db.url());
    Rows.write(iotdb.tree(), database + ".d", NOW, NOW + 10);
    Replays.Child replay = replays.start("--copy-existing");
    Await.until("the copy is done", () -> replay.isAlive() && db.count(table) == 10);
    Rows.write(iotdb.tree(), database + ".d", NOW + 10, NOW + 20);
    Await.until("the write arrives", () -> replay.isAlive() && db.count(table) == 20);

    iotdb.node().kill();
    replay.awaitOutput("missing DataNodes");
    iotdb.node().start();
    iotdb.reconnect();
    Rows.write(iotdb.tree(), database + ".d", NOW + 20, NOW + 30);
    Await.until("it follows again", () -> replay.isAlive() && db.count(table) == 30);
    replay.stopCleanly();
    db.assertRows("SELECT min(time), max(time) FROM " + table, NOW + "|" + (NOW + 29));
    replays.assertEqual(30);

    Replays elsewhere = new Replays(other, other.treeTopic("'path'='root.none.**'"), db.url());
    assertMentions(elsewhere.run(1, "replay", "--name", replays.topic()), "another source");
  }
}
