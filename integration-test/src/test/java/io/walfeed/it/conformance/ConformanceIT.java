package io.walfeed.it.conformance;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.GroupStatus;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.conformance.OfficialConsumer.Received;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Sql;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.read.TsFileReader;
import org.apache.tsfile.read.TsFileSequenceReader;
import org.apache.tsfile.read.common.Field;
import org.apache.tsfile.read.common.RowRecord;
import org.apache.tsfile.read.expression.QueryExpression;
import org.apache.tsfile.read.query.dataset.QueryDataSet;
import org.apache.tsfile.write.record.Tablet;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * One suite for every release of IoTDB's client. All the consumers are opened first, so that they
 * share the wait for their heartbeats and endpoint syncs. Half the data is written before it, and
 * half after.
 */
@RunWith(Parameterized.class)
public class ConformanceIT {
  @ClassRule public static final Iotdb IOTDB = new Iotdb();
  @ClassRule public static final TemporaryFolder FILES = new TemporaryFolder();

  private static final Map<Case, Subscriber> SUBSCRIBERS = new HashMap<>();
  private static String treeDatabase;
  private static String tableDatabase;

  /** Who serves the topic, and in what form. */
  enum Topic {
    INCREMENTAL("'mode'='incremental'"),
    STOCK("'mode'='live'"),
    STOCK_TSFILE("'mode'='live', 'format'='TsFileHandler'");

    final String attributes;

    Topic(String attributes) {
      this.attributes = attributes;
    }
  }

  record Case(ClientRelease release, Topic topic, boolean table, boolean push) {
    @Override
    public String toString() {
      return "%s %s %s %s"
          .formatted(release, topic, table ? "table" : "tree", push ? "push" : "pull");
    }
  }

  private record Subscriber(String group, OfficialConsumer consumer) {}

  private final Case tested;
  private final Cells cells = new Cells();

  public ConformanceIT(Case tested) {
    this.tested = tested;
  }

  @Parameterized.Parameters(name = "{0}")
  public static List<Case> cases() {
    List<Case> cases = new ArrayList<>();
    for (ClientRelease release : ClientRelease.values()) {
      for (Topic topic : List.of(Topic.INCREMENTAL, Topic.STOCK)) {
        for (boolean table : List.of(false, true)) {
          cases.add(new Case(release, topic, table, false));
          cases.add(new Case(release, topic, table, true));
        }
      }
      cases.add(new Case(release, Topic.STOCK_TSFILE, false, false));
    }
    return cases;
  }

  @BeforeClass
  public static void subscribeAndWrite() throws Exception {
    treeDatabase = IOTDB.treeDatabase();
    tableDatabase = IOTDB.tableDatabase();
    IOTDB.tableSql(Samples.CREATE_TABLE);
    Map<List<Object>, String> topics = new HashMap<>();
    for (Case each : cases()) {
      List<Object> key = List.of(each.topic, each.table);
      if (!topics.containsKey(key)) {
        topics.put(key, createTopic(each));
      }
      SUBSCRIBERS.put(each, subscribe(each, topics.get(key)));
    }
    write(0);
    // Each consumer's first sync comes at a random time within the interval.
    Thread.sleep(2 * OfficialConsumer.ENDPOINT_SYNC_MS);
    write(1);
  }

  private static String createTopic(Case each) throws Exception {
    String selection =
        each.table ? "'database'='" + tableDatabase + "'" : "'path'='" + treeDatabase + ".**'";
    return IOTDB.topic(
        each.table ? IOTDB.table() : IOTDB.tree(), each.topic.attributes + ", " + selection);
  }

  private static Subscriber subscribe(Case each, String topic) throws Exception {
    String group = Names.unique("conformance");
    OfficialConsumer.Options options =
        new OfficialConsumer.Options(
            IOTDB.port(),
            Sandbox.USER,
            Sandbox.PASSWORD,
            group,
            topic,
            each.table,
            each.push,
            FILES.getRoot().toPath());
    return new Subscriber(group, IOTDB.closeLater(each.release.subscribe(options)));
  }

  private static void write(int half) throws Exception {
    Samples.writeTree(IOTDB.tree(), treeDatabase, half);
    Samples.writeTable(IOTDB.table(), half);
    // A stock topic gets only sealed TsFiles.
    IOTDB.treeSql("FLUSH");
  }

  @Test
  public void receivesWhatSelectReturns() throws Exception {
    assertEquals(
        "iotdb-session-" + tested.release + ".jar", tested.release.jarOf(Session.class.getName()));
    Cells expected =
        tested.table
            ? Cells.selectTables(IOTDB.table(), tableDatabase)
            : Cells.selectTree(IOTDB.tree(), treeDatabase);
    assertTrue(expected.size() > Samples.ROWS);
    Subscriber subscriber = SUBSCRIBERS.get(tested);

    Await.until(
        "all has come",
        () -> {
          for (Received received : subscriber.consumer.poll()) {
            add(received);
          }
          return cells.size() >= expected.size();
        });

    cells.assertEquals(expected);
    if (tested.topic == Topic.INCREMENTAL) {
      assertCommittedWithoutRedelivery(subscriber.group);
    }
    List<String> warnings = new ArrayList<>(ClientWarnings.mentioning(subscriber.group));
    // The host sends a message in pieces. If a slow machine runs out of time, it starts again.
    warnings.removeIf(w -> tested.topic != Topic.INCREMENTAL && w.contains("timeout while poll"));
    assertEquals(List.of(), warnings);
    assertTrue(subscribedGroups().contains(subscriber.group));
    subscriber.consumer.close();
    assertFalse(subscribedGroups().contains(subscriber.group));
  }

  private static List<String> subscribedGroups() throws Exception {
    return Sql.column(IOTDB.tree(), "SHOW SUBSCRIPTIONS", "ConsumerGroupName");
  }

  private void add(Received received) throws IOException {
    assertEquals(tested.topic == Topic.STOCK_TSFILE, received instanceof OfficialConsumer.TsFile);
    if (received instanceof OfficialConsumer.Rows rows) {
      Tablet tablet = Tablet.deserialize(ByteBuffer.wrap(rows.tablet()));
      cells.add(tablet);
      assertEquals("rows of the data set", tablet.getRowSize(), rows.rows());
      boolean named = tested.table && tested.release.hasDialects();
      assertEquals(named ? tableDatabase : null, rows.database());
    } else {
      addTsFile(((OfficialConsumer.TsFile) received).path());
    }
  }

  private void addTsFile(Path path) throws IOException {
    try (TsFileSequenceReader file = new TsFileSequenceReader(path.toString())) {
      for (var series : file.getAllPaths()) {
        if (series.getMeasurement().isEmpty()) {
          // An aligned device's time column.
          continue;
        }
        TSDataType type = file.getChunkMetadataList(series).get(0).getDataType();
        QueryDataSet points =
            new TsFileReader(file).query(QueryExpression.create(List.of(series), null));
        while (points.hasNext()) {
          RowRecord point = points.next();
          Field field = point.getFields().get(0);
          if (field != null && field.getDataType() != null) {
            cells.put(series.getFullPath(), point.getTimestamp(), type, valueOf(field, type));
          }
        }
      }
    }
  }

  /** The file's reader gives each value in the type that it is stored as. */
  private static Object valueOf(Field field, TSDataType type) {
    return type.isBinary() ? field.getBinaryV() : field.getObjectValue(type);
  }

  private static void assertCommittedWithoutRedelivery(String group) throws Exception {
    Source source = Source.of(Sandbox.HOST + ":" + IOTDB.port(), Sandbox.USER, Sandbox.PASSWORD);
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source)) {
      Await.untilAsserted(
          () -> {
            List<GroupStatus.Progress> streams =
                admin.status().groups().stream()
                    .filter(status -> status.group().equals(group))
                    .flatMap(status -> status.streams().stream())
                    .toList();
            assertFalse(streams.isEmpty());
            for (GroupStatus.Progress stream : streams) {
              assertEquals(stream.toString(), 0, stream.lagBytes() + stream.redeliveries());
            }
          });
    }
  }
}
