package io.walfeed.it.client;

import static io.walfeed.it.client.Clients.drain;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Change;
import io.walfeed.client.Delete;
import io.walfeed.client.Notice;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Disk;
import io.walfeed.it.support.HostTsFile;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.tsfile.write.record.Tablet;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Each test writes one device, and looks at that device's stream. */
public class DeletesIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private final Clients clients = new Clients(iotdb);
  private String database;
  private WalfeedConsumer consumer;

  private void subscribeToTree(String pattern, String more) throws Exception {
    database = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + database + pattern + "'" + more);
    consumer = clients.subscribe(Names.unique("group"), topic);
  }

  private void subscribeToTable() throws Exception {
    database = iotdb.tableDatabase();
    for (String table : List.of("m", "other")) {
      iotdb.tableSql(
          "CREATE TABLE "
              + table
              + " (site STRING TAG, unit STRING TAG, v INT32 FIELD, w INT32 FIELD)");
    }
    String topic = iotdb.tableTopic("'database'='" + database + "', 'table'='m'");
    consumer = clients.subscribe(Names.unique("group"), topic);
  }

  private void tree(String... statements) throws Exception {
    for (String statement : statements) {
      iotdb.treeSql(statement.replace("DB", database));
    }
  }

  private void table(String... statements) throws Exception {
    for (String statement : statements) {
      iotdb.tableSql(statement);
    }
  }

  private static String row(int time) {
    return "INSERT INTO m (time, site, v, w) VALUES (" + time + ", 'a', 1, 2)";
  }

  /** Also checks that a second reading gives the same changes at the same positions. */
  private void assertStory(String... expected) throws Exception {
    List<Change> changes = ofTheDevice(drain(consumer));
    assertEquals(
        List.of(expected),
        changes.stream().map(c -> c.toString().replace(database, "DB")).toList());
    consumer.seekToBeginning();
    assertEquals(
        changes.stream().map(Change::position).toList(),
        ofTheDevice(drain(consumer)).stream().map(Change::position).toList());
  }

  private static List<Change> ofTheDevice(List<Change> changes) {
    Change insert = Clients.inserts(changes).get(0);
    return changes.stream().filter(change -> change.stream().equals(insert.stream())).toList();
  }

  @Test
  public void treeDeletesAndDroppedSeriesComeInOrder() throws Exception {
    subscribeToTree(".**", "");
    tree(
        "INSERT INTO DB.d (time, v, w) VALUES (1, 1, 1)",
        "DELETE FROM DB.d.v WHERE time >= 1 AND time < 5",
        "INSERT INTO DB.d (time, v) VALUES (2, 1)",
        "FLUSH DB",
        "DELETE FROM DB.d.*",
        "INSERT INTO DB.d (time, w) VALUES (3, 1)",
        "DELETE TIMESERIES DB.d.w");
    assertStory(
        "insert of 1 row into DB.d",
        "delete from DB.d.v, from time 1, through time 4",
        "insert of 1 row into DB.d",
        "delete from DB.d.*",
        "insert of 1 row into DB.d",
        "delete from DB.d.w");
  }

  @Test
  public void aDeactivatedTemplateIsADelete() throws Exception {
    subscribeToTree(".**", "");
    String template = Names.unique("template");
    tree(
        "CREATE DEVICE TEMPLATE " + template + " (v INT32)",
        "SET DEVICE TEMPLATE " + template + " TO DB.d",
        "INSERT INTO DB.d (time, v) VALUES (1, 1)",
        "DEACTIVATE DEVICE TEMPLATE " + template + " FROM DB.d");
    assertStory("insert of 1 row into DB.d", "delete from DB.d.v");
  }

  @Test
  public void aDeleteOutsideTheTopicIsLeftOut() throws Exception {
    subscribeToTree(".d.v", ", 'start-time'='0', 'end-time'='100'");
    tree(
        "INSERT INTO DB.d (time, v, w) VALUES (1, 1, 1)",
        "DELETE FROM DB.d.w",
        "DELETE FROM DB.d.v WHERE time > 100",
        "INSERT INTO DB.d (time, v) VALUES (2, 1)");
    assertStory("insert of 1 row into DB.d", "insert of 1 row into DB.d");
  }

  @Test
  public void tableDeletesComeInOrderAlsoWhenTheyTouchOnlySealedFiles() throws Exception {
    subscribeToTable();
    table(
        row(1),
        "DELETE FROM m WHERE site = 'a' AND time <= 1",
        row(2),
        "FLUSH",
        "DELETE FROM m WHERE site = 'a' AND unit IS NULL AND time >= 2",
        "DELETE FROM other",
        "DELETE FROM m WHERE site = 'b' OR unit = 'c'",
        row(3));
    assertStory(
        "insert of 1 row into DB.m",
        "delete from DB.m where site = 'a', through time 1",
        "insert of 1 row into DB.m",
        "delete from DB.m where site = 'a' and unit is null, from time 2",
        "delete from DB.m where site = 'b'",
        "delete from DB.m where unit = 'c'",
        "insert of 1 row into DB.m");
  }

  @Test
  public void droppedColumnsDevicesAndTablesAreDeletes() throws Exception {
    subscribeToTable();
    table(
        row(1),
        "ALTER TABLE m DROP COLUMN w",
        "DELETE DEVICES FROM m WHERE site = 'a'",
        "INSERT INTO m (time, site, v) VALUES (2, 'a', 1)",
        "DROP TABLE m");
    assertStory(
        "insert of 1 row into DB.m",
        "delete from DB.m of w",
        "delete from DB.m where site = 'a'",
        "insert of 1 row into DB.m",
        "delete from DB.m");
  }

  @Test
  public void aDroppedTreeDatabaseComesAfterItsUnreadWrites() throws Exception {
    subscribeToTree(".**", "");
    tree("INSERT INTO DB.d (time, v) VALUES (1, 1)", "DROP DATABASE DB");
    assertEndsWithTheDrop();
  }

  @Test
  public void aDroppedTableDatabaseComesAfterItsUnreadWrites() throws Exception {
    subscribeToTable();
    table(row(1), "DROP DATABASE " + database);
    assertEndsWithTheDrop();
  }

  private void assertEndsWithTheDrop() throws Exception {
    List<Change> changes = new ArrayList<>();
    Await.until(
        "the drop follows the insert",
        () -> {
          changes.addAll(consumer.poll(Clients.POLL));
          return !Clients.inserts(changes).isEmpty() && ofTheDevice(changes).size() > 1;
        });
    assertTrue(((Delete) ofTheDevice(changes).get(1)).dropsDatabase());
    Await.until(
        "the streams go, once they are committed",
        () -> {
          consumer.poll(Clients.POLL);
          consumer.commit();
          return consumer.describe().streams().isEmpty();
        });
  }

  @Test
  public void aLoadedFileIsANoticeThatCoversItsRows() throws Exception {
    subscribeToTree(".**", "");
    Tablet tablet = Rows.tablet(database + ".d", 100, 200);
    Path file = HostTsFile.of(iotdb, database, tablet, folder.getRoot().toPath());
    consumer.seekToEnd();
    Rows.write(iotdb.tree(), database + ".d", 0, 1);
    iotdb.treeSql("LOAD '" + file + "'");
    Rows.write(iotdb.tree(), database + ".d", 1, 2);
    List<Change> changes = ofTheDevice(drain(consumer));
    assertEquals(changes.toString(), 3, changes.size());
    Notice notice = (Notice) changes.get(1);
    assertEquals(Notice.Kind.LOAD, notice.kind());
    assertTrue(notice.toString(), notice.startTime() <= 100 && notice.endTime() >= 199);
    assertTrue(notice.toString(), notice.paths().get(0).startsWith(database + "."));
  }

  @Test
  public void aFileLoadedIntoATableIsANoticeThatNamesIt() throws Exception {
    subscribeToTable();
    table(row(7), "FLUSH");
    File copy = new File(folder.getRoot(), "1-1-0-0.tsfile");
    Files.copy(
        Disk.files(iotdb.node().dir()).stream()
            .filter(file -> file.toString().matches(".*" + database + ".*\\.tsfile"))
            .findFirst()
            .orElseThrow(),
        copy.toPath());
    table("LOAD '" + copy + "' WITH ('database-name'='" + database + "')");
    assertStory(
        "insert of 1 row into DB.m", "TsFile loaded into DB.m, from time 7, through time 7");
  }
}
