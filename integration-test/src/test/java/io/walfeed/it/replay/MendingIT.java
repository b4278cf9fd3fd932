package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.replay.Replay;
import io.walfeed.replay.ReplayOptions;
import java.sql.Connection;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

/** The commands that show, check and mend a replay, while it runs and while it does not. */
public class MendingIT {
  private static final String ROWS =
      "SELECT right(device, 1), round(extract(epoch FROM time)), v FROM t ORDER BY 1, 2";

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();

  private String database;
  private Replays replays;

  @Before
  public void createTopic() throws Exception {
    database = iotdb.treeDatabase();
    replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    sql("CREATE TIMESERIES DB.a.v INT32", "CREATE TIMESERIES DB.b.v FLOAT ENCODING=PLAIN");
    sql(
        "INSERT INTO DB.a(time, v) VALUES (1000, 1), (2000, 2), (3000, 3)",
        "INSERT INTO DB.b(time, v) VALUES (1000, 0.5)");
  }

  private void sql(String... statements) throws Exception {
    for (String statement : statements) {
      iotdb.treeSql(statement.replace("DB", database));
    }
  }

  private String copyExisting(String... flags) throws Exception {
    List<String> all =
        new ArrayList<>(List.of("--copy-existing", "--workers=2", "--map=root.** as t"));
    all.addAll(List.of(flags));
    return replays.catchUp(all.toArray(String[]::new));
  }

  private String verify(int exitCode, String... flags) throws Exception {
    return replays.run(
        exitCode,
        "verify",
        Stream.concat(Stream.of("--range=1s"), Stream.of(flags)).toArray(String[]::new));
  }

  @Test
  public void aStoppedReplayIsCopiedAgainRepairedAndForgotten() throws Exception {
    copyExisting();
    db.execute(
        "UPDATE t SET v = 9; INSERT INTO t VALUES ('" + database + ".b', to_timestamp(7), 7)");
    replays.run(
        0,
        "replays copy",
        "--devices",
        database + ".a",
        "--from",
        "1970-01-01T00:00:02Z",
        "--until",
        "1970-01-01T00:00:03Z");
    db.assertRows(ROWS, "a|1|9", "a|2|2", "a|3|9", "b|1|9", "b|7|7");
    assertMentions(
        verify(0, "--from=1970-01-01T00:00:01.001Z", "--until=1970-01-01T00:00:03Z"),
        "Equal: 1 points");

    // The repair leaves the feed alone, and the feed's rows are no difference.
    sql("INSERT INTO DB.a(time, v) VALUES (3500, 4), (9000, 5)");
    assertMentions(
        verify(1, "--repair"),
        "After the repair, " + database + ".b from 1970-01-01T00:00:07Z",
        "1 time range differs");
    assertMentions(
        verify(0, "--repair", "--allow-erase"),
        "after repairing 1 time range",
        "has not applied yet");
    db.assertRows(ROWS, "a|1|1", "a|2|2", "a|3|3", "a|4|4", "b|1|0.5");

    assertMentions(
        replays.run(0, "replays status"),
        ": stopped",
        "--map 'root.** as t'",
        "\"public\".\"t_series\"");
    assertMentions(replays.run(2, "replays copy", "--devices", "plant"), "begins with root");
    assertMentions(
        replays.run(2, "replays copy", "--devices", database + ".typo"), "has no device in");
    assertMentions(
        replays.run(5, "replays status", "--name", "x"),
        "no replay named x, only " + replays.topic());
    db.prepare("CREATE VIEW report AS SELECT v FROM t");
    assertMentions(replays.run(1, "replays forget", "--drop-tables"), "depend");
    assertTrue(replays.hasGroup());
    replays.run(0, "replays forget");
    assertFalse(replays.hasGroup());
    copyExisting("--latest");
    replays.assertEqual(6);
    db.prepare("DROP VIEW report");
    replays.run(0, "replays forget", "--drop-tables", "--keep-group");
    assertTrue(replays.hasGroup());
    db.assertRows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
  }

  @Test
  public void aRetryAppliesWhatIotdbHasNowAndKeepsTheOtherRejects() throws Exception {
    db.prepare(
        "CREATE TABLE t (device text, time timestamptz, v numeric(3,1) CONSTRAINT small CHECK (v < 1))");
    // The first value decides which type a numeric column is meant for, so b must come after a.
    sql("DELETE TIMESERIES DB.b.v");
    assertMentions(copyExisting("--rejects"), "3 rejected", "WARNING: 3 rows were rejected");
    sql(
        "CREATE TIMESERIES DB.b.v FLOAT ENCODING=PLAIN",
        "INSERT INTO DB.b(time, v) VALUES (1000, 0.5)");
    replays.catchUp();
    assertMentions(replays.run(0, "rejects list"), database + ".a", "2000", "small");
    assertMentions(
        replays.run(0, "rejects list", "--json", "--limit=1"), "\"time\":3000", "\"text\":\"3\"");
    sql(
        "INSERT INTO DB.a(time, v) VALUES (1000, 20), (2000, 500)",
        "DELETE FROM DB.a.v WHERE time = 3000");
    db.prepare("ALTER TABLE t DROP CONSTRAINT small");

    assertMentions(replays.run(1, "rejects retry"), "2 of 3 rejects remain");
    db.assertRows(ROWS, "a|1|20.0", "b|1|0.5");
    db.assertRows(
        "SELECT source_row->>'time', cause LIKE '%numeric(3,1)%' FROM _walfeed.rejects ORDER BY 1",
        "2000|t", "3000|f");
    assertMentions(
        replays.run(0, "replays status", "--json"), "\"rejects\":2", "\"running\":false");
    replays.run(0, "rejects discard", db.rows("SELECT min(id) FROM _walfeed.rejects").get(0));
    assertEquals(1, db.count("_walfeed.rejects"));
    replays.run(0, "rejects discard", "--all");

    db.prepare("ALTER TABLE t ALTER v TYPE numeric");
    replays.catchUp();
    replays.assertEqual(3);
    db.execute("UPDATE t SET v = v + 0.25 WHERE v IN (20, 0.5)");
    assertMentions(verify(1), "2 time ranges differ");
  }

  @Test
  public void aLiveTopicVerifiesAndTheRunningReplayRepairsIt() throws Exception {
    copyExisting();
    ReplayOptions options =
        new ReplayOptions(replays.source(), replays.topic(), db.url()).workers(2);
    Replay replay = new Replay(options);
    FutureTask<Boolean> running = new FutureTask<>(replay::run);
    new Thread(running).start();
    try (Connection blocker = db.connect();
        Statement lock = blocker.createStatement()) {
      Await.until("it follows", () -> replay.progress().state() == Replay.State.FOLLOWING);
      assertMentions(replays.run(1, "replays forget"), "is running");
      db.execute("UPDATE t SET v = 9 WHERE v = 1");
      blocker.setAutoCommit(false);
      lock.execute("LOCK t IN SHARE MODE");
      sql(
          "INSERT INTO DB.a(time, v) VALUES (1500, 7), (2000, 8)",
          "INSERT INTO DB.c(time, w) VALUES (1, 'x')",
          "DELETE FROM DB.b.v");

      // Of four ranges with unapplied changes, one differs before its first.
      assertMentions(
          verify(1),
          ".a from 1970-01-01T00:00:01Z until 1970-01-01T00:00:02Z: 1 points",
          "1 time range differs");
      Await.until("the backlog shows", () -> replay.workload().backlogBytes() > 0);
      blocker.commit();
      assertMentions(verify(0, "--repair"), "Waiting for the running replay", "after repairing");
      Await.untilAsserted(() -> replays.assertEqual(5));
    } finally {
      replay.stop();
      running.get();
    }
  }

  @Test
  public void anArchiveLosesNothingAndVerifiesIfItHasEveryPoint() throws Exception {
    copyExisting("--keep-deleted");
    sql(
        "INSERT INTO DB.a(time, v) VALUES (1500, 7)",
        "DELETE FROM DB.a.v WHERE time <= 1000",
        "DELETE TIMESERIES DB.b.v");
    replays.catchUp();
    replays.run(0, "replays copy");
    assertEquals(5, db.count("t"));
    assertEquals(2, db.count("t_series"));
    assertMentions(
        replays.run(0, "replays status"), "--keep-deleted", "recorded in _walfeed.deletes");
    assertMentions(replays.run(1, "replays copy", "--allow-erase"), "is an archive");
    replays.assertEqual(3);
    db.execute("DELETE FROM t WHERE v = 7");
    assertMentions(replays.run(1, "verify"), "3 points in IoTDB, 2 in PostgreSQL");
  }
}
