package io.walfeed.it.replay;

import static org.junit.Assert.assertEquals;

import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.tsfile.enums.TSDataType;
import org.junit.Rule;
import org.junit.Test;

/** The copy and {@code verify} read many devices with one query, and still tell them apart. */
public class ManyDevicesIT {
  private static final int DEVICES = 60;

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();

  private final Oracle tree = Oracle.ofTree();
  private int points;

  private void write(String device, int time, String series, Object value, boolean aligned)
      throws Exception {
    List<TSDataType> types = List.of(value instanceof String ? TSDataType.TEXT : TSDataType.INT32);
    if (aligned) {
      iotdb.tree().insertAlignedRecord(device, time, List.of(series), types, List.of(value));
    } else {
      iotdb.tree().insertRecord(device, time, List.of(series), types, List.of(value));
    }
    tree.wrote(Oracle.device(device), time, series, value);
    points++;
  }

  private static String tableOf(String database) {
    return database.substring("root.".length());
  }

  @Test
  public void treeDevicesOfSeveralKinds() throws Exception {
    String database = iotdb.treeDatabase();
    for (int i = 0; i < DEVICES; i++) {
      // Some devices lie below others, and some names need quotes.
      String device = database + (i % 5 == 0 ? ".d1.`a.%d`" : ".d%d").formatted(i);
      write(device, 1, "v", i, i % 2 == 0);
      write(device, 2 + i % 3, i % 4 == 0 ? "w" : "v", -i, i % 2 == 0);
      if (i % 7 == 0) {
        write(device, 1, "note", "text " + i, i % 2 == 0);
      }
    }
    write(database + ".odd1", 1, "Device", "x", false);
    write(database + ".odd2", 1, "Device", "y", false);
    iotdb.treeSql("CREATE TIMESERIES " + database + ".empty.v INT32");

    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    replays.catchUp("--copy-existing");
    tree.assertHeldBy(db, tableOf(database));
    replays.assertEqual(points);
  }

  @Test
  public void devicesOfATemplateAndATopicOfOneSeries() throws Exception {
    String database = iotdb.treeDatabase();
    String template = Names.unique("template");
    iotdb.treeSql("CREATE DEVICE TEMPLATE " + template + " ALIGNED (v INT32, other INT32)");
    iotdb.treeSql("SET DEVICE TEMPLATE " + template + " TO " + database);
    for (int i = 0; i < DEVICES; i++) {
      write(database + ".d" + i, 1, "v", i, true);
      iotdb.treeSql("INSERT INTO %s.d%d(time, other) ALIGNED VALUES (2, 7)".formatted(database, i));
    }

    Replays replays =
        new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".*.v'"), db.url());
    replays.catchUp("--copy-existing");
    tree.assertHeldBy(db, tableOf(database));
    replays.assertEqual(DEVICES);
  }

  @Test
  public void verifyNamesTheDevicesThatDifferAndARepairMendsThem() throws Exception {
    String database = iotdb.treeDatabase();
    for (int i = 0; i < DEVICES; i++) {
      write(database + ".d" + i, 1, "v", i, false);
      write(database + ".d" + i, 2, "v", i, false);
    }
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    replays.catchUp("--copy-existing");
    String table = tableOf(database);
    db.execute("UPDATE " + table + " SET v = 99 WHERE v = 11");
    db.execute("DELETE FROM " + table + " WHERE v = 22");
    db.execute(
        "INSERT INTO " + table + " (device, time, v) VALUES ('" + database + ".d33', 'epoch', 1)");

    String report = replays.run(1, "verify");
    List<String> named =
        Pattern.compile(database + "\\.(d\\d+)")
            .matcher(report)
            .results()
            .map(found -> found.group(1))
            .sorted()
            .toList();
    assertEquals(report, List.of("d11", "d22", "d33"), named);

    replays.orderRepair(db, database, "");
    replays.catchUp("--allow-erase");
    tree.assertHeldBy(db, table);
    replays.assertEqual(points);
  }

  @Test
  public void tableDevicesWithNullAndOddTags() throws Exception {
    String database = iotdb.tableDatabase();
    iotdb.tableSql("CREATE TABLE t (k STRING TAG, j STRING TAG, v INT32 FIELD)");
    Oracle oracle = Oracle.ofTable("k", "j");
    List<String> rows = new ArrayList<>();
    for (int i = 0; i < DEVICES / 3; i++) {
      for (String j : new String[] {"z", "it's", "*", null}) {
        for (int time = 1; time <= 2; time++) {
          String literal = j == null ? "null" : "'" + j.replace("'", "''") + "'";
          rows.add("(%d, 'k%d', %s, %d)".formatted(time, i, literal, rows.size()));
          oracle.wrote(Oracle.device("k" + i, j), time, "v", rows.size() - 1);
        }
      }
    }
    iotdb.tableSql("INSERT INTO t(time, k, j, v) VALUES " + String.join(", ", rows));

    Replays replays =
        new Replays(iotdb, iotdb.tableTopic("'database'='" + database + "'"), db.url());
    replays.catchUp("--copy-existing");
    oracle.assertHeldBy(db, "t");
    replays.assertEqual(rows.size());
  }
}
