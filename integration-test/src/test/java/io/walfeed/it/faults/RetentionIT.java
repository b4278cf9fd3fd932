package io.walfeed.it.faults;

import static io.walfeed.it.faults.FaultSandbox.PREFIX;
import static io.walfeed.it.faults.FaultSandbox.WAL_FILE_BYTES;
import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.official.OfficialConsumer;
import java.util.List;
import java.util.Map;
import org.apache.tsfile.write.record.Tablet;
import org.junit.ClassRule;
import org.junit.FixMethodOrder;
import org.junit.Rule;
import org.junit.Test;
import org.junit.runners.MethodSorters;

/** Which WAL is kept, and for how long. The names order the tests to need few restarts. */
@FixMethodOrder(MethodSorters.NAME_ASCENDING)
public class RetentionIT {
  private static final long CAP_BYTES = 24L * WAL_FILE_BYTES;
  private static final Map<String, String> CAPPED =
      Map.of(
          PREFIX + "retention_max_size_in_bytes",
          Long.toString(CAP_BYTES),
          // Were retained files counted towards this, writes would fail well before the cap.
          "wal_throttle_threshold_in_byte",
          Long.toString(CAP_BYTES * 3 / 4));

  @ClassRule public static final FaultSandbox SANDBOX = new FaultSandbox("retention");
  @Rule public final Iotdb iotdb = new Iotdb(SANDBOX);
  private final String group = Names.unique("g");

  @Test
  public void keptOnlyWhileAGroupNeedsIt() throws Exception {
    SANDBOX.runWith(CAPPED);
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**', 'retention.bytes'='0'");
    Backlog.write(SANDBOX, iotdb.tree(), db, 0, 1);
    assertEquals(List.of(), SANDBOX.retained(db));

    iotdb.subscribe(group, topic).close();
    Cells written = Backlog.write(SANDBOX, iotdb.tree(), db, 1, 5);
    Backlog.awaitHostDeletion(SANDBOX, iotdb.tree(), db);
    OfficialConsumer consumer = iotdb.subscribe(group, topic);
    new Feed().drain(consumer, written).assertNoRepeats();
    Await.until("committed files are gone", () -> SANDBOX.retainedBytes(db) < WAL_FILE_BYTES);

    consumer.close();
    Backlog.write(SANDBOX, iotdb.tree(), db, 5, 7);
    iotdb.treeSql("DROP TOPIC " + topic);
    Await.until("the topic's files are gone", () -> SANDBOX.retained(db).isEmpty());
  }

  @Test
  public void keptForRewindingUpToTheTopicsLimit() throws Exception {
    SANDBOX.runWith(CAPPED);
    String db = iotdb.treeDatabase();
    long limit = 4L * WAL_FILE_BYTES;
    String topic = iotdb.treeTopic("'path'='" + db + ".**', 'retention.bytes'='" + limit + "'");
    OfficialConsumer consumer = iotdb.subscribe(group, topic);

    new Feed().drain(consumer, Backlog.write(SANDBOX, iotdb.tree(), db, 0, 10));

    Await.until("the excess is gone", () -> SANDBOX.retainedBytes(db) < limit + 2 * WAL_FILE_BYTES);
    assertTrue(SANDBOX.retainedBytes(db) > limit / 2);
  }

  @Test
  public void keptForRewindingUpToTheTopicsAge() throws Exception {
    SANDBOX.runWith(CAPPED);
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**', 'retention.ms'='1'");
    iotdb.subscribe(group, topic).close();
    Cells written = Backlog.write(SANDBOX, iotdb.tree(), db, 0, 4);
    Backlog.awaitHostDeletion(SANDBOX, iotdb.tree(), db);

    // Age takes nothing that is not committed.
    new Feed().drain(iotdb.subscribe(group, topic), written);
    Await.until("committed files are gone", () -> SANDBOX.retainedBytes(db) < WAL_FILE_BYTES);
  }

  @Test
  public void keptThroughDropDatabaseOnEveryWalFolder() throws Exception {
    SANDBOX.runWith(CAPPED);
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    iotdb.subscribe(group, topic).close();
    for (int device = 0; device < 8; device++) {
      Rows.write(iotdb.tree(), db + ".d" + device, 0, 10);
    }
    Cells expected = Cells.selectTree(iotdb.tree(), db);
    assertEquals(
        2, SANDBOX.retained(db).stream().map(f -> f.getParent().getParent()).distinct().count());

    iotdb.treeSql("DROP DATABASE " + db);
    Await.until("the host has deleted the regions", () -> SANDBOX.hostWal(db).isEmpty());
    iotdb.treeSql("CREATE DATABASE " + db);
    Rows.write(iotdb.tree(), db + ".d0", 10, 20);
    expected.addAll(Cells.selectTree(iotdb.tree(), db));

    new Feed().drain(iotdb.subscribe(group, topic), expected).assertNoRepeats();
  }

  @Test
  public void memtableSnapshotsAreNotDeliveredAsWrites() throws Exception {
    SANDBOX.runWith(CAPPED);
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    OfficialConsumer following = iotdb.subscribe(Names.unique("g"), topic);
    iotdb.subscribe(group, topic).close();

    // A small memtable pins many files, which a flushed one of out-of-order rows has filled.
    Cells written = Backlog.write(SANDBOX, iotdb.tree(), db, 100, 101);
    iotdb.treeSql("FLUSH " + db);
    Tablet small = Rows.blobs(db + ".d", 101, 102, 1);
    iotdb.tree().insertTablet(small);
    written.add(small).addAll(Backlog.write(SANDBOX, iotdb.tree(), db, 0, 8));
    iotdb.treeSql("FLUSH " + db + " FALSE");
    Await.until(
        "the host has logged a snapshot",
        () ->
            SANDBOX.node().log().lines().anyMatch(l -> l.contains(db) && l.contains("snapshots")));
    written.addAll(Backlog.write(SANDBOX, iotdb.tree(), db, 102, 103));

    new Feed().drain(following, written).assertNoRepeats();
    new Feed().drain(iotdb.subscribe(group, topic), written).assertNoRepeats();
  }

  @Test
  public void pastTheCapTheSlowestGroupLosesAndIsTold() throws Exception {
    SANDBOX.runWith(CAPPED);
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    iotdb.subscribe(group, topic).close();
    OfficialConsumer healthy = iotdb.subscribe(Names.unique("g"), topic);

    for (int from = 0; from < 36; from += 12) {
      new Feed().drain(healthy, Backlog.write(SANDBOX, iotdb.tree(), db, from, from + 12));
      Backlog.awaitHostDeletion(SANDBOX, iotdb.tree(), db);
    }

    Await.until("the cap holds", () -> SANDBOX.retainedBytes(db) <= CAP_BYTES);
    OfficialConsumer slow = iotdb.subscribe(group, topic);
    assertRefused(() -> slow.poll(Await.TIMEOUT), "lost", db, "reset");
    assertRefused(() -> slow.poll(Await.TIMEOUT), "lost");
    new Feed().drain(healthy, Backlog.write(SANDBOX, iotdb.tree(), db, 36, 37));

    SANDBOX.resetToEnd(topic, group);
    new Feed().drain(slow, Rows.write(iotdb.tree(), db + ".e", 0, 5));
  }

  @Test
  public void underTheFreeDiskFloorWritersGoOn() throws Exception {
    // No disk has this much room, so to the agent it is full.
    SANDBOX.runWith(Map.of(PREFIX + "retention_min_free_disk_in_bytes", Long.toString(1L << 60)));
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    iotdb.subscribe(group, topic).close();

    Cells written = Backlog.write(SANDBOX, iotdb.tree(), db, 0, 4);
    // The agent gives up no file that the host still has, since that would free nothing.
    Backlog.awaitHostDeletion(SANDBOX, iotdb.tree(), db);

    Await.until("the files are given up", () -> SANDBOX.retainedBytes(db) < WAL_FILE_BYTES);
    Cells.selectTree(iotdb.tree(), db).assertEquals(written);
    assertRefused(() -> iotdb.subscribe(group, topic).poll(Await.TIMEOUT), "lost", db, "reset");
    new Feed()
        .drain(
            iotdb.subscribe(Names.unique("g"), topic), Rows.write(iotdb.tree(), db + ".e", 0, 5));
  }
}
