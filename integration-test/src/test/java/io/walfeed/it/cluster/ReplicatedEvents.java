package io.walfeed.it.cluster;

import static org.junit.Assert.assertEquals;

import io.walfeed.client.Change;
import io.walfeed.client.Delete;
import io.walfeed.client.Insert;
import io.walfeed.client.Notice;
import io.walfeed.client.Position;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.LoadableFile;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.Sql;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.tsfile.write.record.Tablet;

/** Each kind of change other than an insert, in one region that has two replicas. */
final class ReplicatedEvents {
  private final Iotdb iotdb;
  private final Topology topology;
  private final Sandbox sandbox;
  private final String database;
  private final String device;
  private final WalfeedConsumer consumer;
  private final List<Change> changes = new ArrayList<>();

  ReplicatedEvents(Iotdb iotdb, Topology topology, Sandbox sandbox) throws Exception {
    this.iotdb = iotdb;
    this.topology = topology;
    this.sandbox = sandbox;
    database = iotdb.treeDatabase();
    device = database + ".d";
    String topic = iotdb.treeTopic("'path'='" + database + ".**'");
    consumer = iotdb.closeLater(WalfeedConsumer.builder(topology.source()).group("events").build());
    consumer.subscribe(topic);
  }

  void assertEachComesOnce() throws Exception {
    insert("a", 1);
    iotdb.treeSql("DELETE FROM " + device + ".a WHERE time = 1");
    insert("a", 2);
    insert("b", 3);
    iotdb.treeSql("DELETE TIMESERIES " + device + ".b");
    load();
    insert("a", 4);
    readToTheEnd();
    Change last = changes.stream().filter(Insert.class::isInstance).reduce((a, b) -> b).get();
    int region = last.stream().region();
    // A replica applies in order, so once it shows the last write it has had all that came before.
    DataNode origin = sandbox.dataNode(last.stream().node());
    topology.withoutLeaders(origin, () -> Await.untilAsserted(this::assertLastWriteShows));
    readToTheEnd();
    iotdb.treeSql("DROP DATABASE " + database);
    Await.until(
        "every stream has ended",
        () -> {
          read();
          return consumer.describe().streams().isEmpty();
        });

    List<String> expected = new ArrayList<>(List.of("a=1", "delete a", "a=2", "b=3"));
    expected.addAll(Collections.nCopies(Host.deletesOfADroppedSeries(2), "delete b"));
    expected.addAll(List.of("LOAD", "a=4", "drop"));
    assertEquals(
        expected,
        changes.stream().filter(c -> c.stream().region() == region).map(this::summary).toList());
  }

  private void insert(String measurement, int value) throws Exception {
    iotdb.treeSql("INSERT INTO %s(time, %s) VALUES (1, %d)".formatted(device, measurement, value));
  }

  private void load() throws Exception {
    Tablet tablet = Rows.tablet(device, 100, 110);
    iotdb.treeSql("LOAD '" + LoadableFile.of(database, tablet, sandbox.dir()) + "'");
  }

  private void assertLastWriteShows() throws Exception {
    assertEquals(
        List.of("4.0"), Sql.column(iotdb.tree(), "SELECT a FROM " + device, device + ".a"));
  }

  private void read() {
    changes.addAll(consumer.poll(Duration.ofMillis(100)));
    consumer.commit();
  }

  private void readToTheEnd() throws Exception {
    for (TopicInfo.Range range : consumer.describe().streams()) {
      Await.until(
          "the consumer reaches " + range,
          () -> {
            read();
            Position position = consumer.positions().get(range.stream());
            return position != null && !position.isBefore(range.end());
          });
    }
  }

  private String summary(Change change) {
    if (change instanceof Insert insert) {
      return insert.columns().get(0).name() + "=" + (int) insert.columns().get(0).getDouble(0);
    }
    if (change instanceof Delete delete) {
      return delete.dropsDatabase()
          ? "drop"
          : "delete " + String.join(",", delete.paths()).replace(device + ".", "");
    }
    return ((Notice) change).kind().name();
  }
}
