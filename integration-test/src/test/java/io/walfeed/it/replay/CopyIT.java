package io.walfeed.it.replay;

import static org.junit.Assert.assertEquals;
import static org.junit.Assume.assumeTrue;

import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.sandbox.Sandbox;
import java.util.List;
import org.apache.tsfile.enums.TSDataType;
import org.junit.Rule;
import org.junit.Test;

/** The copy and {@code verify} read exactly what the feed selects, whatever its size. */
public class CopyIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();

  @Test
  public void aDeviceOfManyLargeValuesIsCopied() throws Exception {
    String database = iotdb.treeDatabase();
    for (int time = 0; time < 1500; time += 100) {
      iotdb.tree().insertTablet(Rows.blobs(database + ".d", time, time + 100, 50_000));
    }
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    replays.catchUp("--copy-existing");
    db.assertRows(
        "SELECT count(DISTINCT time), sum(length(v)) FROM " + database.substring("root.".length()),
        "1500|75000000");
    replays.assertEqual(1500);
  }

  @Test
  public void aRowThatIsLargerThanThriftsLimitsIsCopied() throws Exception {
    String database = iotdb.treeDatabase();
    String text = "x".repeat(10_000_000);
    for (int series = 0; series < 11; series++) {
      iotdb
          .tree()
          .insertRecord(
              database + ".d",
              1,
              List.of("s" + series),
              List.of(TSDataType.TEXT),
              List.<Object>of(text));
    }
    iotdb.treeSql(
        "INSERT INTO " + database + ".d(time, s3, n) VALUES (0, 'a', null), (2, null, 5)");
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    replays.catchUp("--copy-existing");
    db.assertRows(
        "SELECT length(s0), length(s3), length(s10), n FROM "
            + database.substring("root.".length())
            + " ORDER BY time",
        "null|1|null|null",
        "10000000|10000000|10000000|null",
        "null|null|null|5");
    replays.assertEqual(13);
  }

  @Test
  public void tagValuesAreNotPatterns() throws Exception {
    String database = iotdb.tableDatabase();
    iotdb.tableSql("CREATE TABLE t (k STRING TAG, j STRING TAG, v INT32 FIELD)");
    Oracle oracle = Oracle.ofTable("k", "j");
    int value = 0;
    for (String k : List.of("*", "**", "a*", "(*", "ab", "a.b", "a-b", "`a`", "a", "%")) {
      for (String j : new String[] {"*", "z", null}) {
        String literal = j == null ? "null" : "'" + j + "'";
        iotdb.tableSql(
            "INSERT INTO t(time, k, j, v) VALUES (1, '%s', %s, %d)".formatted(k, literal, ++value));
        oracle.wrote(Oracle.device(k, j), 1, "v", value);
      }
    }
    Replays replays =
        new Replays(iotdb, iotdb.tableTopic("'database'='" + database + "'"), db.url());
    replays.catchUp("--copy-existing");
    oracle.assertHeldBy(db, "t");
    replays.assertEqual(value);
  }

  @Test
  public void theSystemDatabaseIsCopiedAsItIsFed() throws Exception {
    String device = "root.__system." + Names.unique("d");
    iotdb.closeLater(() -> iotdb.treeSql("DELETE TIMESERIES " + device + ".v"));
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + device + ".v'"), db.url());
    for (int time = 0; time < 2; time++) {
      Rows.write(iotdb.tree(), device, time, time + 1);
      replays.catchUp("--copy-existing");
    }
    assertEquals(2, db.count("__system"));
    replays.assertEqual(2);
  }

  @Test
  public void aPrefixSelectsTheSameByCopyAndByFeed() throws Exception {
    String database = iotdb.treeDatabase();
    Replays replays =
        new Replays(iotdb, iotdb.treeTopic("'pattern'='" + database + ".a.b'"), db.url());
    Oracle oracle = Oracle.ofTree();
    for (int time = 0; time < 2; time++) {
      for (String device : List.of(".a", ".a.bb", ".a.c", ".ab")) {
        iotdb.treeSql(
            "INSERT INTO %s%s(time, b1, c1) VALUES (%d, 'x', 'y')"
                .formatted(database, device, time));
      }
      oracle.wrote(Oracle.device(database + ".a"), time, "b1", "x");
      oracle.wrote(Oracle.device(database + ".a.bb"), time, "b1", "x");
      oracle.wrote(Oracle.device(database + ".a.bb"), time, "c1", "y");
      replays.catchUp("--copy-existing");
    }
    oracle.assertHeldBy(db, database.substring("root.".length()));
    replays.assertEqual(6);
  }

  @Test
  public void aViewIsInNeitherTheFeedNorTheCopy() throws Exception {
    assumeTrue("This IoTDB has no table views", Host.IOTDB.hasStatement("CreateTableView"));
    String series = iotdb.treeDatabase();
    Rows.write(iotdb.tree(), series + ".d", 0, 3);
    String database = iotdb.tableDatabase();
    iotdb.tableSql("CREATE VIEW shown (k STRING TAG, v INT64 FIELD) AS " + series + ".**");
    iotdb.tableSql("CREATE TABLE t (k STRING TAG, v INT32 FIELD)");
    iotdb.tableSql("INSERT INTO t(time, k, v) VALUES (1, 'a', 1)");
    String topic = iotdb.tableTopic("'database'='" + database + "'");
    Replays replays = new Replays(iotdb, topic, db.url(), Sandbox.USER);
    replays.catchUp("--copy-existing");
    db.assertRows("SELECT DISTINCT source_table FROM _walfeed.tables", "t");
    replays.assertEqual(1);
  }

  @Test
  public void aTimeColumnMayHaveAnotherNameAndPlace() throws Exception {
    assumeTrue(
        "This IoTDB's time column is always called time",
        Host.IOTDB.mentions(
            "org.apache.iotdb.db.queryengine.plan.execution.config.TableConfigTaskVisitor",
            "validateAndGenerateTimeColumn"));
    String database = iotdb.tableDatabase();
    iotdb.tableSql("CREATE TABLE t (k STRING TAG, taken TIMESTAMP TIME, v INT32 FIELD)");
    String topic = iotdb.tableTopic("'database'='" + database + "', 'start-time'='1'");
    Replays replays = new Replays(iotdb, topic, db.url());
    for (int time = 1; time <= 2; time++) {
      iotdb.tableSql("INSERT INTO t(k, taken, v) VALUES ('a', %d, %1$d)".formatted(time));
      replays.catchUp("--copy-existing");
    }
    db.assertRows(
        "SELECT k, (extract(epoch FROM time) * 1000)::int, v FROM t ORDER BY v", "a|1|1", "a|2|2");
    replays.assertEqual(2);
  }
}
