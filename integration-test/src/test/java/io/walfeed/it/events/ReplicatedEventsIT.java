package io.walfeed.it.events;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertEquals;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.ClassArchive;
import io.walfeed.it.support.Disk;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.LoadableFile;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.write.record.Tablet;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** With two replicas, each delete, load and drop comes once. Every database has one region. */
public class ReplicatedEventsIT {
  private static Sandbox sandbox;

  @Rule public final Iotdb iotdb = new Iotdb(() -> sandbox);
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @BeforeClass
  public static void start() {
    sandbox =
        SharedSandbox.builder("replicated-events")
            .dataNodes(2)
            .replicas(2)
            .heap("512m")
            .set("default_data_region_group_num_per_database", "1")
            .jvmFlag("-XX:TieredStopAtLevel=1")
            .jvmFlag("-XX:+UseSerialGC")
            .jvmFlag(ClassArchive.jvmFlag())
            .start();
  }

  @AfterClass
  public static void stop() {
    sandbox.close();
  }

  private static List<Path> retained(DataNode node, String database, String suffix) {
    return Disk.files(node.walDir().resolveSibling("walfeed")).stream()
        .filter(file -> file.toString().contains(database) && file.toString().endsWith(suffix))
        .toList();
  }

  /** Once both WALs hold the text, the replica has applied all that came before it. */
  private static void awaitReplicated(String database, String text) throws Exception {
    for (DataNode node : sandbox.dataNodes()) {
      Await.until(node.name() + " has " + text, () -> holds(node, database, text));
    }
  }

  private static boolean holds(DataNode node, String database, String text) throws IOException {
    for (Path file : retained(node, database, ".wal")) {
      if (Files.readString(file, ISO_8859_1).contains(text)) {
        return true;
      }
    }
    return false;
  }

  @Test
  public void treeDeletesAndTheDropOfTheDatabase() throws Exception {
    String db = iotdb.treeDatabase();
    Changes changes = new Changes(iotdb, iotdb.treeTopic("'path'='" + db + ".**'"));
    String marker = Names.unique("marker");
    for (String statement :
        List.of(
            "INSERT INTO DB.d (time, v, w) VALUES (1, 1, 1)",
            "DELETE FROM DB.d.v WHERE time = 1",
            "DELETE TIMESERIES DB.d.w",
            "INSERT INTO DB.d (time, v, " + marker + ") VALUES (1, 2, 2)")) {
      iotdb.treeSql(statement.replace("DB", db));
    }
    awaitReplicated(db, marker);
    iotdb.treeSql("DROP DATABASE " + db);
    for (DataNode node : sandbox.dataNodes()) {
      Await.until(
          node.name() + " has deleted the region",
          () -> Disk.files(node.walDir()).stream().noneMatch(f -> f.toString().contains(db)));
    }
    List<String> expected =
        new ArrayList<>(
            List.of(
                "insert of 1 row into DB.d", "delete from DB.d.v, from time 1, through time 1"));
    expected.addAll(Collections.nCopies(Host.deletesOfADroppedSeries(2), "delete from DB.d.w"));
    expected.addAll(List.of("insert of 1 row into DB.d", "drop of database DB"));
    assertEquals(expected, changes.nextAsText(db));
  }

  @Test
  public void tableDeletesAndDroppedColumns() throws Exception {
    String db = iotdb.tableDatabase();
    iotdb.tableSql(
        "CREATE TABLE m (site STRING TAG, owner STRING ATTRIBUTE, v INT32 FIELD, w INT32 FIELD)");
    Changes changes = new Changes(iotdb, iotdb.tableTopic("'database'='" + db + "'"));
    String marker = Names.unique("marker");
    for (String statement :
        List.of(
            "INSERT INTO m (time, site, owner, v, w) VALUES (1, 'a', 'ann', 1, 1)",
            "DELETE FROM m WHERE site = 'a'",
            "ALTER TABLE m DROP COLUMN w",
            "ALTER TABLE m DROP COLUMN owner",
            "INSERT INTO m (time, site, v) VALUES (1, '" + marker + "', 2)")) {
      iotdb.tableSql(statement);
    }
    awaitReplicated(db, marker);
    assertEquals(
        List.of(
            "delete from DB.m of owner",
            "delete from DB.m of w",
            "delete from DB.m where site = 'a'",
            "insert of 1 row into DB.m",
            "insert of 1 row into DB.m"),
        changes.nextAsText(db).stream().sorted().toList());
  }

  @Test
  public void aLoadIsReportedByTheDataNodeThatTookIt() throws Exception {
    String db = iotdb.treeDatabase();
    Changes changes = new Changes(iotdb, iotdb.treeTopic("'path'='" + db + ".**'"));
    for (DataNode taker : sandbox.dataNodes()) {
      Tablet tablet = Rows.tablet(db + ".d", 100, 200);
      Path file = LoadableFile.of(db, tablet, folder.newFolder().toPath());
      try (Session session = taker.session()) {
        session.executeNonQueryStatement("LOAD '" + file + "'");
      }
      for (DataNode node : sandbox.dataNodes()) {
        assertEquals("no notice is held back", List.of(), retained(node, db, ".intent"));
      }
      assertEquals(
          List.of(
              taker.id() + ": TsFile loaded into " + db + ".d.*, from time 100, through time 199"),
          changes.next().stream().map(change -> change.stream().node() + ": " + change).toList());
    }
  }
}
