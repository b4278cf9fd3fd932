package io.walfeed.it.kafka;

import static io.walfeed.it.kafka.SharedIotdb.DATABASE;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.connect.KafkaSandbox;
import io.walfeed.connect.TopicReader;
import io.walfeed.connect.Worker;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.BackgroundWrites;
import io.walfeed.it.support.Errors;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Sql;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Ports;
import io.walfeed.sandbox.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.FixMethodOrder;
import org.junit.Rule;
import org.junit.Test;
import org.junit.runners.MethodSorters;

/** The built archive in real workers. The tests that kill a worker come last by name. */
@FixMethodOrder(MethodSorters.NAME_ASCENDING)
public class ConnectIT {
  private static final Duration WRITE_EVERY = Duration.ofMillis(10);

  private static KafkaSandbox kafka;
  private static Worker first;
  private static Worker second;
  private static Worker atLeastOnce;

  @Rule public final Iotdb iotdb = new Iotdb(SharedIotdb::get);

  private final String name = Names.unique("c");
  private final String path = DATABASE + "." + name;
  private final List<ConsumerRecord<String, String>> records = new ArrayList<>();
  private final Set<Load.Row> rows = new HashSet<>();

  @BeforeClass
  public static void start() throws Exception {
    Path logs =
        Files.createDirectories(Checkout.root().resolve("integration-test/target/sandboxes"));
    kafka = KafkaSandbox.in(Files.createTempDirectory(logs, "kafka-"), KafkaSandbox.SMALL_JVM);
    first = kafka.startWorker("exactly", true);
    second = kafka.startWorker("exactly", true);
    atLeastOnce = kafka.startWorker("atleast", false);
    SharedIotdb.get();
    for (Worker worker : List.of(first, second, atLeastOnce)) {
      worker.awaitReady();
    }
  }

  @AfterClass
  public static void stop() {
    if (kafka != null) {
      kafka.close();
    }
  }

  private static JsonObject json(String text) {
    return JsonParser.parseString(text).getAsJsonObject();
  }

  private static Load.Row row(ConsumerRecord<String, String> record) {
    JsonObject value = json(record.value());
    return new Load.Row(record.key(), value.get("_time").getAsLong(), value.get("v").getAsLong());
  }

  private List<ConsumerRecord<String, String>> read(String topic, int count) throws Exception {
    List<ConsumerRecord<String, String>> found = new ArrayList<>();
    try (TopicReader reader = new TopicReader(kafka, topic)) {
      Await.until(
          count + " records are in " + topic,
          () -> {
            found.addAll(reader.poll());
            return found.size() >= count;
          });
    }
    return found;
  }

  @Test
  public void aWrongPasswordOrTopicIsRefusedAtOnce() {
    Map<String, String> config = Worker.walfeedConfig(iotdb.node(), "absent_topic");
    Errors.assertRefused(
        () -> first.create(name, config), "configuration is invalid", "absent_topic");
    config.put("iotdb.password", "not-this-one");
    String refusal = Errors.assertRefused(() -> first.create(name, config), "password");
    assertFalse(refusal, refusal.contains("not-this-one"));
  }

  @Test
  public void flatRowsAndDeletesArriveAtLeastOnceAndDroppedOnesAreCommittedToo() throws Exception {
    String topic = iotdb.treeTopic("'path'='" + path + ".**'");
    Map<String, String> config = Worker.walfeedConfig(iotdb.node(), topic);
    config.put("record.format", "flat");
    config.put("iotdb.compress", "true");
    String unused = Sandbox.HOST + ":" + Ports.claim(SharedIotdb.get().dir());
    config.put("iotdb.address.map", unused + "=" + config.put("iotdb.addresses", unused));
    config.put("kafka.topic", "{target}");
    config.put("transforms", "drop");
    config.put("transforms.drop.type", "org.apache.kafka.connect.transforms.Filter");
    config.put("transforms.drop.predicate", "noise");
    config.put("predicates", "noise");
    config.put(
        "predicates.noise.type", "org.apache.kafka.connect.transforms.predicates.TopicNameMatches");
    config.put("predicates.noise.pattern", ".*noise");
    atLeastOnce.create(name, config);

    iotdb.treeSql("INSERT INTO " + path + ".d(time, a, b) VALUES (1, 1.5, 'x'), (2, null, 'y')");
    assertEquals(
        List.of(
            json("{_device:'%s.d', _time:1, a:1.5, b:'x'}".formatted(path)),
            json("{_device:'%s.d', _time:2, b:'y'}".formatted(path))),
        read(path + ".d", 2).stream().map(record -> json(record.value())).toList());

    iotdb.treeSql("DELETE FROM " + path + ".d.a WHERE time <= 1");
    JsonObject delete = json(read(topic + "-events", 1).get(0).value());
    assertTrue(delete.remove("region").getAsInt() >= 0);
    assertEquals(
        json(
            "{_type:'delete', database:'%s', paths:['%s.d.a'], end_time:1}"
                .formatted(DATABASE, path)),
        delete);

    iotdb.treeSql("INSERT INTO " + path + ".noise(time, a) VALUES (1, 1.5)");
    SharedIotdb.awaitAllCommitted(topic, "connect-" + name);
    assertTrue(
        read(topic + "-events", 2).stream()
            .anyMatch(one -> json(one.value()).equals(json("{_type:'heartbeat'}"))));
    atLeastOnce.delete(name);
  }

  /** Waits until more is acknowledged, and then until Kafka has all that was by then. */
  private void awaitProgress(Load load, TopicReader reader, Worker worker) throws Exception {
    int before = load.acknowledged.size();
    Await.until("IoTDB takes writes", () -> load.acknowledged.size() >= before + 1_000);
    awaitAcknowledged(load, reader, worker);
  }

  private void awaitAcknowledged(Load load, TopicReader reader, Worker worker) throws Exception {
    Set<Load.Row> wanted = Set.copyOf(load.acknowledged);
    Await.until(
        "Kafka has every acknowledged row",
        () -> {
          worker.runningTasks(name);
          readMore(reader);
          return rows.containsAll(wanted);
        });
  }

  private void readMore(TopicReader reader) {
    for (ConsumerRecord<String, String> record : reader.poll()) {
      records.add(record);
      rows.add(row(record));
    }
  }

  /** The node that leads a region, and then the others. */
  private List<DataNode> leaderFirst() throws Exception {
    int leader =
        Sql.rows(iotdb.tree(), "SHOW DATA REGIONS").stream()
            .filter(row -> row.get("Database").equals(DATABASE) && row.get("Role").equals("Leader"))
            .mapToInt(row -> Integer.parseInt(row.get("DataNodeId")))
            .max()
            .orElseThrow();
    List<DataNode> nodes = new ArrayList<>(SharedIotdb.get().dataNodes());
    Collections.swap(nodes, 0, leader - 1);
    return nodes;
  }

  @Test
  public void killedWorkerAndDataNodeLeaveEachRowOnceAndInOrder() throws Exception {
    String later = "root." + name;
    Load history = new Load(List.of(iotdb.node()));
    history.addDevicesUnder(path + ".old");
    for (int i = 0; i < 12; i++) {
      history.writeNext();
    }
    String topic = iotdb.treeTopic("'path'='" + path + ".**," + later + ".**'");
    Map<String, String> config = Worker.walfeedConfig(iotdb.node(), topic);
    config.put("tasks.max", "2");
    config.put("from.history", "true");
    config.put("exactly.once.support", "required");
    // So that a transaction is open, with records in it, when its worker dies.
    config.put("transaction.boundary", "interval");
    config.put("transaction.boundary.interval.ms", "700");
    first.create(name, config);
    List<DataNode> nodes = leaderFirst();
    Load load = new Load(nodes);
    load.addDevicesUnder(path);
    try (TopicReader reader = new TopicReader(kafka, topic)) {
      awaitAcknowledged(history, reader, first);
      load.acknowledged.addAll(history.acknowledged);
      try (BackgroundWrites writes = new BackgroundWrites(WRITE_EVERY, load::writeNext)) {
        // Its regions do not exist yet.
        load.addDevicesUnder(later);
        awaitProgress(load, reader, first);

        boolean secondHasTask = first.runningTasks(name).contains(second.id());
        Worker survivor = secondHasTask ? first : second;
        (secondHasTask ? second : first).kill();
        awaitProgress(load, reader, survivor);

        nodes.get(0).kill();
        nodes.get(0).start();
        iotdb.reconnect();
        awaitProgress(load, reader, survivor);
        first = survivor;
      }
      awaitAcknowledged(load, reader, first);
      SharedIotdb.awaitAllCommitted(topic, "connect-" + name);
      records.addAll(reader.poll());
    }
    first.delete(name);
    assertOnceAndInOrder(load);
  }

  @Test
  public void aFailoverLosesNoRowAndMarksItsRepeats() throws Exception {
    assumeTrue(SharedIotdb.SLOW_TESTS && !SharedIotdb.ONE_NODE);
    // A region has a leader only once something is written.
    Load earlier = new Load(List.of(iotdb.node()));
    earlier.addDevicesUnder(path + ".old");
    earlier.writeNext();
    String topic = iotdb.treeTopic("'path'='" + path + ".**'");
    Map<String, String> config = Worker.walfeedConfig(iotdb.node(), topic);
    config.put("exactly.once.support", "required");
    first.create(name, config);
    List<DataNode> nodes = leaderFirst();
    Load load = new Load(nodes);
    load.addDevicesUnder(path);
    int victim = nodes.get(0).id();
    try (TopicReader reader = new TopicReader(kafka, topic);
        WalfeedAdmin admin =
            WalfeedAdmin.connect(
                Source.of(
                    Sandbox.HOST + ":" + nodes.get(1).port(), Sandbox.USER, Sandbox.PASSWORD))) {
      SharedIotdb.awaitAllCommitted(topic, "connect-" + name);
      try (BackgroundWrites writes = new BackgroundWrites(WRITE_EVERY, load::writeNext)) {
        awaitProgress(load, reader, first);
        nodes.get(0).kill();
        try {
          Await.untilAsserted(() -> admin.retire(victim));
          Await.until(
              "a replica has delivered",
              () -> {
                readMore(reader);
                return records.stream().anyMatch(ConnectIT::isMarked);
              });
        } finally {
          nodes.get(0).start();
          iotdb.reconnect();
        }
        awaitProgress(load, reader, first);
      }
      awaitAcknowledged(load, reader, first);
    }
    first.delete(name);
    Set<Load.Row> seen = new HashSet<>();
    for (ConsumerRecord<String, String> record : records) {
      assertTrue("twice, unmarked: " + row(record), isMarked(record) || seen.add(row(record)));
    }
  }

  private static boolean isMarked(ConsumerRecord<String, String> record) {
    return record.headers().lastHeader("walfeed.possible-repeat") != null;
  }

  private void assertOnceAndInOrder(Load load) {
    Set<Load.Row> seen = new HashSet<>();
    Map<String, Long> latest = new HashMap<>();
    for (ConsumerRecord<String, String> record : records) {
      Load.Row row = row(record);
      assertTrue("twice: " + row, seen.add(row));
      assertEquals(
          row.device().contains(".old."), record.headers().lastHeader("walfeed.history") != null);
      // With a replica, newer rows pass those that wait on the DataNode that is down.
      boolean excused =
          !SharedIotdb.ONE_NODE && record.headers().lastHeader("walfeed.late") != null;
      if (!load.acknowledged.contains(row)) {
        assertTrue("never written: " + row, load.inDoubt.contains(row));
      } else if (!excused) {
        assertTrue("out of order: " + row, latest.getOrDefault(row.device(), -1L) < row.time());
        latest.put(row.device(), row.time());
      }
    }
  }

  @Test
  public void killedWorkerWithoutTransactionsLosesNothing() throws Exception {
    assumeTrue(SharedIotdb.SLOW_TESTS);
    String topic = iotdb.treeTopic("'path'='" + path + ".**'");
    atLeastOnce.create(name, Worker.walfeedConfig(iotdb.node(), topic));
    Load load = new Load(List.of(iotdb.node()));
    load.addDevicesUnder(path);
    try (TopicReader reader = new TopicReader(kafka, topic)) {
      try (BackgroundWrites writes = new BackgroundWrites(WRITE_EVERY, load::writeNext)) {
        awaitProgress(load, reader, atLeastOnce);
        atLeastOnce.kill();
        atLeastOnce = kafka.startWorker("atleast", false);
        awaitProgress(load, reader, atLeastOnce);
      }
      awaitAcknowledged(load, reader, atLeastOnce);
    }
    rows.removeAll(load.inDoubt);
    assertEquals(load.acknowledged, rows);
  }
}
