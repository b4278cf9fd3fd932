package io.walfeed.it.kafka;

import static io.walfeed.it.kafka.SharedIotdb.DATABASE;
import static io.walfeed.it.kafka.TaskDriver.GROUP;
import static io.walfeed.it.kafka.TaskDriver.poll;
import static io.walfeed.it.kafka.TaskDriver.pollOnce;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import io.walfeed.client.Position;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Errors;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.Sql;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iotdb.session.Session;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;
import org.junit.Rule;
import org.junit.Test;

/** What a task does with offsets, against real DataNodes. */
public class TaskIT {
  @Rule public final Iotdb iotdb = new Iotdb(SharedIotdb::get);

  private final String path = DATABASE + "." + Names.unique("t");
  private final String device = path + ".d";
  private String topic;

  private TaskDriver driver(String attributes) throws Exception {
    topic = iotdb.treeTopic(attributes);
    return iotdb.closeLater(new TaskDriver(topic));
  }

  private TaskDriver driver() throws Exception {
    return driver("'path'='" + path + ".**'");
  }

  private void write(String to, long from, long until) throws Exception {
    iotdb.tree().insertTablet(Rows.tablet(to, from, until));
  }

  private static List<Long> times(List<SourceRecord> records) {
    return records.stream().map(record -> ((Struct) record.value()).getInt64("_time")).toList();
  }

  private static Position position(SourceRecord record) {
    return Position.parse((String) record.sourceOffset().get("position"));
  }

  private boolean hasMember() {
    try (WalfeedAdmin admin = SharedIotdb.admin()) {
      return admin.members().stream().anyMatch(member -> member.topic().equals(topic));
    }
  }

  private void awaitAllCommitted() throws Exception {
    SharedIotdb.awaitAllCommitted(topic, GROUP);
  }

  @Test
  public void onlyStoredOffsetsAreCommittedAndARestartGoesOnAtTheNextRow() throws Exception {
    TaskDriver driver = driver();
    SourceTask aborted = driver.start();
    write(device, 0, 10);
    List<SourceRecord> sent = poll(aborted, 10);
    driver.store(sent.subList(0, 4));
    aborted.commit();
    driver.awaitLookAtOffsets();
    assertTrue(
        SharedIotdb.ranges(topic, GROUP).stream()
            .filter(range -> range.stream().equals(position(sent.get(9)).stream()))
            .allMatch(range -> range.committed().isBefore(position(sent.get(9)))));
    aborted.stop();

    List<SourceRecord> again = poll(driver.start(), 6);
    assertEquals(Rows.times(4, 10), times(again));
    driver.store(again);
    awaitAllCommitted();
  }

  @Test
  public void aTaskTakesItsStreamsBackFromAZombieRepeatsNothingAndHoldsNoWal() throws Exception {
    TaskDriver driver = driver("'path'='" + device + ".*', 'end-time'='99'");
    SourceTask task = driver.start();
    write(device, 0, 5);
    List<SourceRecord> sent = poll(task, 5);
    assertEquals(Rows.times(0, 5), times(sent));
    // Not selected, and from now on read together with the rows before it.
    write(device, 100, 101);
    SourceTask zombie = driver.start();
    assertEquals(Rows.times(0, 5), times(poll(zombie, 5)));
    zombie.stop();
    for (boolean member : List.of(false, true)) {
      Await.until(
          "the task has left, and joined again",
          () -> {
            assertEquals(List.of(), pollOnce(task));
            return hasMember() == member;
          });
    }
    driver.store(sent);
    Await.until(
        "all is committed",
        () -> {
          assertEquals(List.of(), pollOnce(task));
          return SharedIotdb.uncommitted(topic, GROUP).isEmpty();
        });

    write(device, 5, 8);
    assertEquals(Rows.times(5, 8), times(poll(task, 3)));
  }

  @Test
  public void theFeedWaitsUntilEveryTasksHistoryIsStored() throws Exception {
    List<String> devices = new ArrayList<>();
    for (int i = 0; i < 12; i++) {
      // The same names in every run, since their hashes decide which task reads them.
      devices.add(DATABASE + ".history.d" + i);
      write(devices.get(i), 0, 3);
    }
    TaskDriver driver = driver("'path'='" + DATABASE + ".history.**'");
    driver.config.put("from.history", "true");
    SourceTask dying = driver.start(0, 2);
    driver.store(poll(dying, 1).subList(0, 1));
    dying.stop();

    List<SourceTask> tasks = List.of(driver.start(0, 2), driver.start(1, 2));
    List<SourceRecord> records = new ArrayList<>();
    pollUntil(tasks, records, 35);
    for (String one : devices) {
      iotdb.treeSql("DELETE FROM " + one + ".* WHERE time = 0");
      write(one, 3, 4);
    }
    driver.awaitLookAtOffsets();
    for (SourceTask task : tasks) {
      assertEquals(List.of(), pollOnce(task));
    }
    assertEquals(35, records.size());
    assertEquals(11, times(records).stream().filter(time -> time == 0).count());

    driver.store(records);
    Set<Object> live = new HashSet<>();
    Await.until(
        "the feed follows",
        () -> {
          for (SourceTask task : tasks) {
            pollOnce(task).stream()
                .filter(one -> one.topic().equals(topic))
                .forEach(one -> live.add(one.key()));
          }
          return live.equals(Set.copyOf(devices));
        });
  }

  private static void pollUntil(List<SourceTask> tasks, List<SourceRecord> records, int count)
      throws Exception {
    Await.until(
        count + " records have come",
        () -> {
          for (SourceTask task : tasks) {
            records.addAll(pollOnce(task));
          }
          return records.size() >= count;
        });
  }

  /** Writes what the topic does not select, until the WAL at that position has been deleted. */
  private void awaitFreed(Position position) throws Exception {
    long[] time = {0};
    Await.until(
        "the WAL is freed",
        () -> {
          iotdb.tree().insertTablet(Rows.blobs(device, time[0], time[0] += 10, 8_000));
          iotdb.treeSql("FLUSH " + DATABASE);
          Thread.sleep(200);
          return SharedIotdb.ranges(topic, GROUP).stream()
              .filter(range -> range.stream().equals(position.stream()))
              .allMatch(range -> position.isBefore(range.beginning()));
        });
  }

  @Test
  public void aNarrowTopicFreesItsWalAndOnlyAMissedChangeIsAGap() throws Exception {
    TaskDriver driver = driver("'path'='" + device + ".rare', 'retention.bytes'='0'");
    SourceTask task = driver.start();
    iotdb.treeSql("INSERT INTO " + device + "(time, rare) VALUES (1, 1)");
    List<SourceRecord> sent = poll(task, 1);
    driver.store(sent);
    SharedIotdb.awaitAllCommitted(topic, GROUP);
    awaitFreed(position(sent.get(0)));
    task.stop();

    SourceTask restarted = driver.start();
    iotdb.treeSql("INSERT INTO " + device + "(time, rare) VALUES (2, 2)");
    assertEquals(List.of(2L), times(poll(restarted, 1)));
    restarted.stop();

    driver.offsets.clear();
    Errors.assertRefused(
        () -> poll(driver.start(), 1),
        position(sent.get(0)).stream().toString(),
        "retained",
        "DELETE /connectors/driven/offsets",
        "walfeed group delete --topic " + topic + " --group " + GROUP);

    try (WalfeedAdmin admin = SharedIotdb.admin()) {
      Await.untilAsserted(() -> admin.deleteGroup(topic, GROUP));
    }
    driver.config.put("from.history", "true");
    assertEquals(List.of(1L, 2L), times(poll(driver.start(), 2)));
  }

  @Test
  public void aMigratedRegionIsFollowed() throws Exception {
    assumeTrue(SharedIotdb.SLOW_TESTS && !SharedIotdb.ONE_NODE);
    TaskDriver driver = driver();
    SourceTask task = driver.start();
    write(device, 0, 5);
    List<SourceRecord> records = poll(task, 5);
    driver.store(records);
    int region = position(records.get(0)).stream().region();
    List<String> before = nodesOf(region);
    String to =
        Stream.of("1", "2", "3").filter(node -> !before.contains(node)).findAny().orElseThrow();
    iotdb.treeSql("MIGRATE REGION %d FROM %s TO %s".formatted(region, before.get(0), to));
    Await.until("the region has left", () -> !nodesOf(region).contains(before.get(0)));

    // IoTDB takes the lead from a node that is read-only.
    try (Session other = SharedIotdb.get().dataNode(Integer.parseInt(before.get(1))).session()) {
      other.executeNonQueryStatement("SET SYSTEM TO READONLY ON LOCAL");
      try {
        Await.untilAsserted(() -> write(device, 5, 10));
      } finally {
        other.executeNonQueryStatement("SET SYSTEM TO RUNNING ON LOCAL");
      }
    }
    List<SourceRecord> next = poll(task, 5);
    assertEquals(Rows.times(5, 10), times(next));
    assertEquals(Integer.parseInt(to), position(next.get(0)).stream().node());
    driver.store(next);
    awaitAllCommitted();
    task.stop();

    SourceTask restarted = driver.start();
    Await.untilAsserted(() -> write(device, 10, 11));
    assertEquals(List.of(10L), times(poll(restarted, 1)));
  }

  private List<String> nodesOf(int region) throws Exception {
    List<String> nodes = new ArrayList<>();
    for (Map<String, String> row : Sql.rows(iotdb.tree(), "SHOW DATA REGIONS")) {
      if (row.get("RegionId").equals(Integer.toString(region))) {
        nodes.add(row.get("DataNodeId"));
      }
    }
    return nodes;
  }
}
