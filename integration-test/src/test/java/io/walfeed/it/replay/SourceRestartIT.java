package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.SeekTarget;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.replay.Replay;
import io.walfeed.replay.ReplayOptions;
import io.walfeed.sandbox.Sandbox;
import java.io.File;
import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** A second IoTDB, which counts nanoseconds, retains little and may be killed. */
public class SourceRestartIT {
  private static final long NOW = 1_700_000_000_000_000_001L;

  private static Sandbox sandbox;

  @Rule public final Iotdb iotdb = new Iotdb(() -> sandbox);
  @Rule public final Iotdb other = new Iotdb();
  @Rule public final Database db = new Database();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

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
  public void aRestoredTargetHasAGapWhereRetentionHasDroppedTheWal() throws Exception {
    String database = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + database + ".**', 'retention.bytes'='0'");
    Replays replays = new Replays(iotdb, topic, db.url());
    replays.catchUp();
    Replays.Backup backup = Replays.backUp(db);
    for (int time = 0; time < 3; time++) {
      iotdb.tree().insertTablet(Rows.blobs(database + ".d", time, time + 1, 120_000));
      iotdb.treeSql("FLUSH " + database);
    }
    replays.catchUp();
    try (WalfeedAdmin admin = replays.admin()) {
      Await.until(
          "committed WAL is dropped",
          () ->
              admin.describe(topic).streams().stream()
                  .anyMatch(range -> range.beginning().sortKey()[0] > 0));
    }
    backup.restore();
    for (int run = 0; run < 2; run++) {
      assertMentions(replays.run(1, "replay"), "their WAL is gone", database, "--copy-existing");
    }
    replays.catchUp("--copy-existing");
    assertEquals(3, db.count(database.substring("root.".length())));
  }

  @Test
  public void aDataNodeThatWasRestoredFromABackupIsAGap() throws Exception {
    String database = iotdb.treeDatabase();
    String table = database.substring("root.".length());
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    replays.catchUp();
    Rows.write(iotdb.tree(), database + ".d", NOW, NOW + 10);
    replays.catchUp();
    File data = iotdb.node().dir().resolve("data").toFile();
    File backup = new File(folder.getRoot(), "data");
    restart(() -> run("cp", "-a", data.toString(), backup.toString()));
    Rows.write(iotdb.tree(), database + ".d", NOW + 10, NOW + 20);
    replays.catchUp();
    restart(
        () -> {
          run("rm", "-r", data.toString());
          run("cp", "-a", backup.toString(), data.toString());
        });

    // As long as the write that was lost, so that no position tells the two apart.
    Rows.write(iotdb.tree(), database + ".d", NOW + 20, NOW + 30);
    for (int run = 0; run < 2; run++) {
      assertMentions(
          replays.run(1, "replay", "--until-caught-up"), "restore from a backup", database);
    }
    assertMentions(replays.catchUp("--copy-existing"), "Left 10 rows");
    assertEquals(30, db.count(table));
  }

  private void restart(Await.Action meanwhile) throws Exception {
    iotdb.node().stop();
    meanwhile.run();
    iotdb.node().start();
    iotdb.reconnect();
  }

  private static void run(String... command) throws Exception {
    assertEquals(0, new ProcessBuilder(command).start().waitFor());
  }

  @Test
  public void aCopyShowsItsLagAndOutlivesAFrozenDataNode() throws Exception {
    String database = iotdb.treeDatabase();
    String table = database.substring("root.".length());
    String topic = iotdb.treeTopic("'path'='" + database + ".**'");
    Rows.write(iotdb.tree(), database + ".d", 0, 80_000);
    db.prepare(
        "CREATE TABLE "
            + table
            + " (device text, time bigint, v bigint, _region integer, PRIMARY KEY (device, time))");
    Source source =
        Source.of(
                Sandbox.HOST + ":" + iotdb.port(),
                new Replays(iotdb, topic, db.url()).user(),
                Sandbox.PASSWORD)
            .withTimeout(Duration.ofSeconds(3));
    Queue<String> log = new ConcurrentLinkedQueue<>();
    Replay replay =
        new Replay(
            new ReplayOptions(source, topic, db.url())
                .copyExisting(true)
                .untilCaughtUp(true)
                .log(log::add));
    iotdb.closeLater(replay::stop);
    FutureTask<Boolean> running = new FutureTask<>(replay::run);
    String pid = Long.toString(iotdb.node().pid());
    try (Connection holder = db.connect();
        Statement lock = holder.createStatement()) {
      lock.execute("BEGIN; LOCK " + table + " IN SHARE MODE");
      new Thread(running).start();
      Await.until(
          "the copy waits for the table",
          () -> replay.stall().filter(s -> s.cause().startsWith("PostgreSQL")).isPresent());
      assertTrue(replay.progress().lag().toMillis() > 0);
      run("kill", "-STOP", pid);
      try {
        lock.execute("COMMIT");
        Await.until(
            "the query is given up", () -> log.toString().contains("did not answer in time"));
      } finally {
        run("kill", "-CONT", pid);
      }
    }
    assertTrue(log.toString(), running.get(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
    assertEquals(80_000, db.count(table));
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
