package io.walfeed.it.replay;

import static org.junit.Assert.assertEquals;
import static org.junit.Assume.assumeTrue;

import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import java.util.List;
import org.junit.BeforeClass;
import org.junit.Rule;
import org.junit.Test;

/** IoTDB alters the type of a series or a column that a replay already holds values of. */
public class AlteredTypesIT {
  private static final String[] NARROW = {"--name", "n", "--schema", "n", "--layout", "narrow"};

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();

  @BeforeClass
  public static void assumeTheStatement() {
    assumeTrue(
        "This IoTDB cannot alter a type",
        Host.IOTDB.hasClass(
            "org.apache.iotdb.db.relational.grammar.sql.RelationalSqlParser$AlterColumnDataTypeContext"));
  }

  /** Device a had 1 and 2 as INT32, and then 2.5 in place of the 2, and 3.5. */
  private void assertBothLayoutsGoOn(Replays replays, String table, String ofA) throws Exception {

    replays.catchUp("--latest");
    replays.catchUp(NARROW);
    String wide = "SELECT v FROM %s WHERE %s ORDER BY time".formatted(table, ofA);
    String narrow =
        "SELECT value_int32, value_double FROM n.%s WHERE %s ORDER BY time".formatted(table, ofA);
    db.assertRows(wide, "1", "2.5", "3.5");
    db.assertRows(narrow, "1|null", "null|2.5", "null|3.5");
    db.assertRows(
        "SELECT value_int32, value_double FROM " + table + "_latest WHERE " + ofA, "null|3.5");
    replays.assertEqual(4);
    replays.assertEqual(4, "--name", "n");

    // A copy brings the older values in the new type, and counts none of them as erased.
    replays.deleteGroup();
    String copied = replays.catchUp("--copy-existing");
    assertEquals(
        copied, List.of(), copied.lines().filter(l -> l.matches(".*(Left|Erased) .*")).toList());
    db.assertRows(wide, "1", "2.5", "3.5");
    replays.assertEqual(4);

    db.execute("UPDATE n." + table + " SET value_int32 = 7 WHERE value_int32 = 1");
    replays.run(1, "verify", "--name", "n");
  }

  @Test
  public void aSeries() throws Exception {
    String database = iotdb.treeDatabase();
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    replays.catchUp();
    replays.catchUp(NARROW);
    for (String statement :
        List.of(
            "CREATE TIMESERIES DB.a.v INT32",
            "CREATE TIMESERIES DB.b.v INT32",
            "INSERT INTO DB.a(time, v) VALUES (1, 1), (2, 2)",
            "ALTER TIMESERIES DB.a.v SET DATA TYPE DOUBLE",
            "INSERT INTO DB.a(time, v) VALUES (2, 2.5), (3, 3.5)",
            "INSERT INTO DB.b(time, v) VALUES (1, 9)")) {
      iotdb.treeSql(statement.replace("DB", database));
    }
    String table = database.substring("root.".length());
    assertBothLayoutsGoOn(replays, table, "device LIKE '%.a'");
    db.assertRows("SELECT v FROM " + table + " WHERE device LIKE '%.b'", "9");
  }

  @Test
  public void aColumn() throws Exception {
    String database = iotdb.tableDatabase();
    iotdb.tableSql("CREATE TABLE t (k STRING TAG, v INT32 FIELD)");
    Replays replays =
        new Replays(iotdb, iotdb.tableTopic("'database'='" + database + "'"), db.url());
    replays.catchUp();
    replays.catchUp(NARROW);
    iotdb.tableSql("INSERT INTO t(time, k, v) VALUES (1, 'a', 1), (2, 'a', 2), (1, 'b', 9)");
    iotdb.tableSql("ALTER TABLE t ALTER COLUMN v SET DATA TYPE DOUBLE");
    iotdb.tableSql("INSERT INTO t(time, k, v) VALUES (2, 'a', 2.5), (3, 'a', 3.5)");
    assertBothLayoutsGoOn(replays, "t", "k = 'a'");
  }

  @Test
  public void verifyConvertsOlderValuesAsIotdbDoes() throws Exception {
    String[][] alterations = {
      {"INT32", "16777217", "INT64 FLOAT DOUBLE TIMESTAMP TEXT"},
      {"INT64", "-9007199254740993", "DOUBLE TIMESTAMP STRING"},
      {"TIMESTAMP", "5", "INT64 DOUBLE TEXT"},
      {"FLOAT", "0.1", "DOUBLE TEXT"},
      {"DOUBLE", "1e-300", "TEXT"},
      {"BOOLEAN", "true", "TEXT"},
      {"DATE", "'2024-02-09'", "TEXT"},
      {"TEXT", "'é'", "BLOB STRING"},
      {"BLOB", "X'41'", "TEXT"}
    };
    String database = iotdb.tableDatabase();
    iotdb.tableSql("CREATE TABLE t (k STRING TAG)");
    Replays replays =
        new Replays(iotdb, iotdb.tableTopic("'database'='" + database + "'"), db.url());
    replays.catchUp();
    int points = 0;
    for (String[] from : alterations) {
      for (String to : from[2].split(" ")) {
        String column = from[0] + "_" + to;
        iotdb.tableSql("ALTER TABLE t ADD COLUMN " + column + " " + from[0] + " FIELD");
        iotdb.tableSql(
            "INSERT INTO t(time, k, %s) VALUES (1, '%1$s', %s)".formatted(column, from[1]));
        iotdb.tableSql("ALTER TABLE t ALTER COLUMN " + column + " SET DATA TYPE " + to);
        points++;
      }
    }
    replays.catchUp();
    replays.assertEqual(points);
  }
}
