package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.HostTsFile;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import io.walfeed.sandbox.Ports;
import java.nio.file.Path;
import org.apache.tsfile.write.record.Tablet;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** The commands, from a real IoTDB to a real PostgreSQL. */
public class ReplayIT {
  private static final String FIELDS =
      "b BOOLEAN, i INT32, l INT64, f FLOAT, d DOUBLE, t TEXT, s STRING, x BLOB, ts TIMESTAMP, dt DATE";
  private static final String NAMES = "b, i, l, f, d, t, s, x, ts, dt";
  private static final String VALUES =
      "true, -1, 9223372036854775807, 0.1, 1e-300, 'é''s', '', X'00ff', 1, '2024-02-29'";
  private static final String VALUES_THERE =
      "t|-1|9223372036854775807|0.1|1e-300|é's||\\x00ff|1970-01-01 00:00:00.001+00|2024-02-29";
  private static final String MS = "(extract(epoch FROM time) * 1000)::bigint";

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private String database;
  private String table;

  private Replays treeTopic(String filter) throws Exception {
    database = iotdb.treeDatabase();
    table = database.substring("root.".length());
    return new Replays(iotdb, iotdb.treeTopic(filter.replace("DB", database)), db.url());
  }

  private Replays treeTopic() throws Exception {
    return treeTopic("'path'='DB.**'");
  }

  private Replays tableTopic() throws Exception {
    database = iotdb.tableDatabase();
    return new Replays(iotdb, iotdb.tableTopic("'database'='" + database + "'"), db.url());
  }

  private void tree(String... statements) throws Exception {
    for (String statement : statements) {
      iotdb.treeSql(statement.replace("DB", database));
    }
  }

  private void table(String... statements) throws Exception {
    for (String statement : statements) {
      iotdb.tableSql(statement.replace("DB", database));
    }
  }

  private void write(String device, long from, long to) throws Exception {
    Rows.write(iotdb.tree(), database + "." + device, from, to);
  }

  @Test
  public void treeValuesAndNamesAreTheSameByCopyAndByFeed() throws Exception {
    Replays replays = treeTopic();
    tree("CREATE ALIGNED TIMESERIES DB.d(" + FIELDS + ")");
    for (int time : new int[] {-1, 1}) {
      tree(
          "INSERT INTO DB.d(time, " + NAMES + ") ALIGNED VALUES (" + time + ", " + VALUES + ")",
          "INSERT INTO DB.`a.b`.`1`(time, `x y`, `c``d`, `device`) VALUES (" + time + ", 1, 2, 3)",
          "INSERT INTO DB(time, top) VALUES (" + time + ", 4)");
      assertMentions(
          replays.catchUp("--copy-existing"),
          time < 0 ? "Caught up: 0 rows applied, 3 copied" : "Caught up: 3 rows applied\n");
    }
    db.assertRows("SELECT " + NAMES + " FROM " + table + " WHERE b", VALUES_THERE, VALUES_THERE);
    db.assertRows(
        "SELECT device, \"x y\", \"c`d\", count(*) FROM "
            + table
            + " WHERE \"x y\" > 0 GROUP BY 1, 2, 3",
        database + ".`a.b`.`1`|1|2|2");
    replays.assertEqual(28);
  }

  @Test
  public void tableRowsAreTheSameByCopyAndByFeedInBothLayouts() throws Exception {
    Replays replays = tableTopic();
    table(
        "CREATE TABLE t (site STRING TAG, \"line no\" STRING TAG, model STRING ATTRIBUTE, "
            + FIELDS.replace(",", " FIELD,")
            + " FIELD)",
        "CREATE TABLE untagged (v INT32 FIELD)");
    for (int time = 1; time <= 2; time++) {
      table(
          "INSERT INTO t(time, site, model, "
              + NAMES
              + ") VALUES ("
              + time
              + ", 'o''k', 'm', "
              + VALUES
              + ")",
          "INSERT INTO t(time, site, \"line no\", i) VALUES (%1$d, null, 'x', 1), (%1$d, '', 'x', 2), (%1$d, null, null, 3)"
              .formatted(time),
          "INSERT INTO untagged(time, v) VALUES (" + time + ", 5)");
      replays.catchUp("--copy-existing");
      replays.catchUp("--copy-existing", "--name", "n", "--schema", "n", "--layout", "narrow");
    }
    db.assertRows("SELECT " + NAMES + " FROM t WHERE b", VALUES_THERE, VALUES_THERE);
    boolean logged = Host.IOTDB.logsAttributes();
    if (logged) {
      db.assertRows("SELECT model FROM t WHERE b", "m", "m");
    } else {
      db.assertRows(
          "SELECT table_schema FROM information_schema.columns WHERE column_name = 'model'"
              + " AND table_name NOT LIKE '%devices'");
    }
    assertEquals(!logged, replays.catchUp().contains("ATTRIBUTE columns are not replayed"));
    assertEquals(!logged, replays.run(0, "verify").contains("neither replayed nor compared"));
    db.assertRows(
        "SELECT site, \"line no\", i, count(*) FROM t GROUP BY 1, 2, 3 ORDER BY i",
        "o'k|null|-1|2",
        "null|x|1|2",
        "|x|2|2",
        "null|null|3|2");
    replays.assertEqual(28);
    replays.assertEqual(28, "--name", "n");
  }

  @Test
  public void theCopyAndVerifySelectWhatTheFeedSelects() throws Exception {
    Replays replays = treeTopic("'path'='DB.in*.a', 'start-time'='10', 'end-time'='21'");
    for (int[] times : new int[][] {{9, 10}, {21, 22}}) {
      for (String device : new String[] {"in1", "out"}) {
        tree(
            "INSERT INTO DB.%s(time, a, b) VALUES (%d, 1, 1), (%d, 2, 2)"
                .formatted(device, times[0], times[1]));
      }
      replays.catchUp("--copy-existing");
    }
    db.assertRows("SELECT " + MS + ", a FROM " + table + " ORDER BY 1", "10|2", "21|1");
    replays.assertEqual(2);
  }

  @Test
  public void treeDeletesAndADroppedDatabaseAreFollowed() throws Exception {
    Replays replays = treeTopic();
    assertMentions(replays.catchUp("--latest"), "is new and starts now");
    for (int device = 0; device < 8; device++) {
      write("d" + device, 0, 10);
    }
    tree("DELETE FROM DB.** WHERE time >= 5", "DELETE TIMESERIES DB.d7.v");
    for (int device = 0; device < 6; device++) {
      write("d" + device, 6, 7);
    }
    assertFalse(replays.catchUp().contains("Copying"));
    replays.assertEqual(7 * 5 + 6);
    assertEquals(2, db.number("SELECT count(DISTINCT _region) FROM " + table));
    String newest = "SELECT " + MS + ", count(*) FROM " + table + "_latest GROUP BY 1 ORDER BY 1";
    db.assertRows(newest, "4|1", "6|6");

    tree("DROP DATABASE DB", "CREATE DATABASE DB", "INSERT INTO DB.d0(time, w) VALUES (1, 1)");
    replays.catchUp();
    replays.assertEqual(1);
    db.assertRows(newest, "1|1");
  }

  @Test
  public void tableDeletesAndDropsAreFollowed() throws Exception {
    Replays replays = tableTopic();
    replays.catchUp();
    for (String name : new String[] {"t", "u"}) {
      table(
          "CREATE TABLE " + name + " (k STRING TAG, v INT32 FIELD, w INT32 FIELD)",
          "INSERT INTO "
              + name
              + "(time, k, v, w) VALUES (1, 'a', 1, 1), (2, 'a', 2, 2), (1, 'b', 3, 3), (1, null, 4, 4)");
    }
    table(
        "DELETE FROM t WHERE k = 'a' AND time < 2",
        "ALTER TABLE t DROP COLUMN w",
        "DROP TABLE u",
        "CREATE TABLE u (k STRING TAG, w INT32 FIELD)",
        "INSERT INTO u(time, k, w) VALUES (1, 'a', 9)");
    replays.catchUp();
    db.assertRows("SELECT k, v, w FROM t ORDER BY v", "a|2|null", "b|3|null", "null|4|null");
    db.assertRows("SELECT k, v, w FROM u", "a|null|9");
    replays.assertEqual(4);
  }

  @Test
  public void aLoadedFileIsReadFromIotdb() throws Exception {
    Replays replays = treeTopic();
    Tablet tablet = Rows.tablet(database + ".d", 100, 200);
    tablet.addValue(0, 0, -1L);
    Path file = HostTsFile.of(iotdb, database, tablet, folder.getRoot().toPath());
    replays.catchUp();
    write("d", 0, 110);
    iotdb.treeSql("LOAD '" + file + "'");
    assertMentions(replays.catchUp(), "because a TsFile was loaded");
    replays.assertEqual(200);
  }

  @Test
  public void verifyNamesTheRangesThatDiffer() throws Exception {
    Replays replays = treeTopic();
    write("d", 0, 9000);
    assertMentions(replays.run(1, "verify"), "has no replay named");
    replays.catchUp("--copy-existing");
    db.execute(
        """
        DELETE FROM %1$s WHERE %2$s = 1500;
        UPDATE %1$s SET v = v + 1 WHERE %2$s IN (5999, 6000);
        INSERT INTO %1$s (device, time, v) VALUES ('%3$s.stray', 'epoch', 1)
        """
            .formatted(table, MS, database));
    assertEquals(
        """
        DB.d from 1970-01-01T00:00:01Z until 1970-01-01T00:00:02Z: 1,000 points in IoTDB, 999 in PostgreSQL
        DB.d from 1970-01-01T00:00:05Z until 1970-01-01T00:00:07Z: 2,000 points in IoTDB, and as many in PostgreSQL, but not the same
        DB.stray from 1970-01-01T00:00:00Z until 1970-01-01T00:00:01Z: 0 points in IoTDB, 1 in PostgreSQL
        """
            .lines()
            .toList(),
        replays
            .run(1, "verify", "--range", "1s")
            .replace(database, "DB")
            .lines()
            .filter(line -> line.startsWith("DB"))
            .toList());
  }

  @Test
  public void aValueThatCannotBeHeldStopsEveryRunUntilItIsRejected() throws Exception {
    Replays replays = treeTopic();
    replays.catchUp();
    tree("INSERT INTO DB.d(time, s) VALUES (1, 'a'), (2, 'b\0'), (3, 'c')");
    for (int run = 0; run < 2; run++) {
      assertMentions(replays.run(1, "replay"), "DataNode", "offset", "0x00", "--rejects");
    }
    assertMentions(replays.catchUp("--rejects"), "1 rejected");
    db.assertRows("SELECT s FROM " + table + " ORDER BY time", "a", "c");
    db.assertRows("SELECT source_row->'values'->'s'->>'hex' FROM _walfeed.rejects", "6200");
  }

  @Test
  public void aSecondReplayOrAnotherTopicIsRefused() throws Exception {
    Replays replays = treeTopic();
    Replays.Child first = replays.start();
    first.awaitOutput("following");
    assertMentions(replays.run(1, "replay", "--no-standby"), "another replay named", "is running");
    String elsewhere = SharedPostgres.get().url(SharedPostgres.get().createDatabase());
    assertMentions(new Replays(iotdb, replays.topic(), elsewhere).run(1, "replay"), "is in use by");
    first.stopCleanly();

    assertMentions(replays.run(1, "replay", "--layout", "narrow"), "began with", "wide");
    assertMentions(treeTopic().run(1, "replay", "--name", replays.topic()), "another topic");
  }

  @Test
  public void aLostGroupStopsTheReplayUntilACopyMakesUpForIt() throws Exception {
    Replays replays = treeTopic();
    replays.catchUp();
    write("d", 0, 10);
    replays.catchUp();
    try (WalfeedAdmin admin = replays.admin()) {
      admin.deleteGroup(replays.topic(), replays.topic());
    }
    write("d", 10, 20);
    tree("DELETE FROM DB.d.v WHERE time < 3");
    assertMentions(replays.run(1, "replay"), "no longer has group", "--copy-existing");
    assertMentions(replays.catchUp("--copy-existing"), "Left 3 rows", "--allow-erase", ", 3 left");
    assertEquals(20, db.count(table));
    assertMentions(replays.catchUp("--copy-existing"), "--copy-existing copies nothing");
    assertMentions(replays.catchUp("--copy-existing", "--allow-erase"), "Erased 3", ", 3 erased");
    replays.assertEqual(17);
  }

  @Test
  public void mistakesAreNamedAtOnce() throws Exception {
    Replays replays = treeTopic();
    String topic = replays.topic();
    String closed = "postgresql://u@127.0.0.1:" + Ports.claim(folder.getRoot().toPath()) + "/d";
    assertMentions(new Replays(iotdb, topic, closed).run(3, "replay"), "PostgreSQL at", "refused");
    assertMentions(new Replays(iotdb, topic, db.url() + "x").run(1, "replay"), "does not exist");
    assertMentions(new Replays(iotdb, topic, "host/db").run(2, "replay"), "postgresql://USER");
    assertMentions(new Replays(iotdb, "absent", db.url()).run(5, "replay"), "absent");
    assertMentions(replays.run(2, "replay", "--workers", "0"), "workers must be");
    assertMentions(
        replays.run(2, "replay", "--batch-bytes", "lots"), "--batch-bytes must be a size");
    assertMentions(replays.run(2, "verify", "--range", "0s"), "from 1 s");
  }
}
