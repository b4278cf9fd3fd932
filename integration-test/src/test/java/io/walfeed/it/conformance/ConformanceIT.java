package io.walfeed.it.conformance;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.GroupStatus;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.it.support.Sql;
import io.walfeed.official.Message;
import io.walfeed.official.OfficialClient;
import io.walfeed.official.OfficialException;
import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.read.TsFileReader;
import org.apache.tsfile.read.TsFileSequenceReader;
import org.apache.tsfile.read.common.Field;
import org.apache.tsfile.read.common.RowRecord;
import org.apache.tsfile.read.expression.QueryExpression;
import org.apache.tsfile.read.query.dataset.QueryDataSet;
import org.jspecify.annotations.Nullable;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * One suite for every release of IoTDB's client: each pairing with the host either delivers what
 * SELECT returns, or is refused with the reason. docs/consuming.md has the same matrix.
 *
 * <p>All the consumers are opened first, so that they share the wait for their heartbeats and
 * endpoint syncs. Half the data is written before it, and half after.
 */
@RunWith(Parameterized.class)
public class ConformanceIT {
  @ClassRule public static final Iotdb AS_SHIPPED = new Iotdb();
  @ClassRule public static final Iotdb SWITCHED_ON = new Iotdb(SharedSandbox::withStockTopics);
  @ClassRule public static final TemporaryFolder FILES = new TemporaryFolder();

  private static final Map<Case, Member> MEMBERS = new HashMap<>();
  private static final Map<Iotdb, Databases> DATABASES = new HashMap<>();
  private static final Map<List<Object>, String> TOPICS = new HashMap<>();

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

  /** The three kinds of client, which each read other bytes. A host is of its own client's kind. */
  enum Generation {
    V1_3,
    BETA,
    LATER;

    static Generation of(OfficialClient client) {
      return client.hasDialects() ? LATER : client.hasTables() ? BETA : V1_3;
    }
  }

  record Case(ClientRelease release, Topic topic, boolean table, boolean push) {
    boolean hostHasIt() {
      return (!table || Host.IOTDB.hasTableModel())
          && (topic == Topic.INCREMENTAL || Host.canHaveStockTopics());
    }

    /** The matrix. What does not work must be refused. */
    boolean works() {
      Generation client = Generation.of(release.client());
      Generation host = Generation.of(OfficialClient.of(Host.IOTDB));
      if (topic == Topic.INCREMENTAL && !table) {
        return true;
      }
      return client == host || (client == Generation.LATER && host == Generation.BETA);
    }

    Iotdb iotdb() {
      boolean needsSetting = Host.IOTDB.stockTopics() == IotdbInstallation.StockTopics.BY_SETTING;
      return topic != Topic.INCREMENTAL && needsSetting ? SWITCHED_ON : AS_SHIPPED;
    }

    @Override
    public String toString() {
      return "%s %s %s %s"
          .formatted(release, topic, table ? "table" : "tree", push ? "push" : "pull");
    }
  }

  private record Databases(String tree, @Nullable String table) {}

  /** A subscriber, or why there is none. One pairing's failure must not hide the others. */
  private record Member(String group, FutureTask<Subscriber> subscriber) {}

  private final Case tested;
  private final Cells cells = new Cells();

  public ConformanceIT(Case tested) {
    this.tested = tested;
  }

  @Parameterized.Parameters(name = "{0}")
  public static List<Case> cases() {
    List<Case> cases = new ArrayList<>();
    for (ClientRelease release : ClientRelease.available()) {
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
    for (Case each : cases().stream().filter(Case::hostHasIt).toList()) {
      if (!DATABASES.containsKey(each.iotdb())) {
        DATABASES.put(each.iotdb(), createDatabases(each.iotdb()));
      }
      String topic = topicOf(each);
      if (each.works()) {
        String group = Names.unique("conformance");
        FutureTask<Subscriber> subscriber = new FutureTask<>(() -> subscribe(each, group, topic));
        subscriber.run();
        MEMBERS.put(each, new Member(group, subscriber));
      }
    }
    write(0);
    for (Member member : MEMBERS.values()) {
      try {
        member.subscriber.get().runTimers();
      } catch (ExecutionException e) {
        // The subscribe failed, which the member's own case reports.
      }
    }
    write(1);
  }

  private static Databases createDatabases(Iotdb iotdb) throws Exception {
    if (!Host.IOTDB.hasTableModel()) {
      return new Databases(iotdb.treeDatabase(), null);
    }
    Databases databases = new Databases(iotdb.treeDatabase(), iotdb.tableDatabase());
    iotdb.tableSql(Samples.CREATE_TABLE);
    return databases;
  }

  private static String topicOf(Case each) throws Exception {
    List<Object> key = List.of(each.topic, each.table);
    if (!TOPICS.containsKey(key)) {
      Iotdb iotdb = each.iotdb();
      Databases in = DATABASES.get(iotdb);
      String selection =
          each.table ? "'database'='" + in.table + "'" : "'path'='" + in.tree + ".**'";
      Session session = each.table ? iotdb.table() : iotdb.tree();
      TOPICS.put(key, iotdb.topic(session, each.topic.attributes + ", " + selection));
    }
    return TOPICS.get(key);
  }

  private static Subscriber subscribe(Case each, String group, String topic) {
    Subscriber.Options options =
        new Subscriber.Options(
            each.iotdb().port(),
            Sandbox.USER,
            Sandbox.PASSWORD,
            group,
            topic,
            each.table,
            each.push,
            FILES.getRoot().toPath());
    return each.iotdb().closeLater(new Subscriber(each.release, options));
  }

  private static void write(int half) throws Exception {
    for (Iotdb iotdb : DATABASES.keySet()) {
      Samples.writeTree(iotdb.tree(), DATABASES.get(iotdb).tree, half);
      if (Host.IOTDB.hasTableModel()) {
        Samples.writeTable(iotdb.table(), half);
        iotdb.tableSql("FLUSH");
      }
      // A stock topic gets only sealed TsFiles.
      iotdb.treeSql("FLUSH");
    }
  }

  @Test
  public void receivesWhatSelectReturnsOrIsToldWhyNot() throws Exception {
    if (tested.table) {
      Host.assumeTableModel();
    }
    if (tested.topic != Topic.INCREMENTAL) {
      Host.assumeStockTopics();
    }
    assertEquals(tested.release.folder(), tested.release.client().jar().getParent());
    if (tested.works()) {
      assertReceivesWhatSelectReturns(MEMBERS.get(tested));
    } else {
      assertRefusedWithTheReason();
    }
  }

  /** The clients keep the cause out of their exceptions, but they log it. */
  private void assertRefusedWithTheReason() throws Exception {
    String group = Names.unique("refused");
    String topic = topicOf(tested);
    assertThrows(OfficialException.class, () -> subscribe(tested, group, topic));
    assertMentions(String.join("\n", ClientWarnings.mentioning(group)), "Walfeed", "consumer");
    assertFalse(subscribedGroups().contains(group));
  }

  private void assertReceivesWhatSelectReturns(Member member) throws Exception {
    Iotdb iotdb = tested.iotdb();
    Cells expected =
        tested.table
            ? Cells.selectTables(iotdb.table(), DATABASES.get(iotdb).table)
            : Cells.selectTree(iotdb.tree(), DATABASES.get(iotdb).tree);
    assertTrue(expected.size() > Samples.ROWS);
    Subscriber subscriber = member.subscriber.get();

    Await.until(
        "all has come",
        () -> {
          for (Subscriber.Received received : subscriber.poll()) {
            add(received);
          }
          return cells.size() >= expected.size();
        });

    cells.assertEquals(expected);
    if (tested.topic == Topic.INCREMENTAL) {
      assertCommittedWithoutRedelivery(member.group);
    }
    List<String> warnings = new ArrayList<>(ClientWarnings.mentioning(member.group));
    // The host sends a message in pieces. If a slow machine runs out of time, it starts again.
    warnings.removeIf(w -> tested.topic != Topic.INCREMENTAL && w.contains("timeout while poll"));
    assertEquals(List.of(), warnings);
    assertTrue(subscribedGroups().contains(member.group));
    subscriber.close();
    assertFalse(subscribedGroups().contains(member.group));
  }

  private List<String> subscribedGroups() throws Exception {
    // A later host lists a subscription only in its topic's dialect.
    boolean apart = tested.table && OfficialClient.of(Host.IOTDB).hasDialects();
    Session session = apart ? tested.iotdb().table() : tested.iotdb().tree();
    return Sql.column(session, "SHOW SUBSCRIPTIONS", "ConsumerGroupName");
  }

  private void add(Subscriber.Received received) throws IOException {
    assertEquals(tested.topic == Topic.STOCK_TSFILE, received instanceof Subscriber.TsFile);
    if (received instanceof Subscriber.Rows rows) {
      Message.DataSet dataSet = rows.dataSet();
      cells.add(dataSet.tablet());
      assertEquals("rows of the data set", dataSet.tablet().getRowSize(), dataSet.rows());
      boolean named = tested.table && tested.release.client().hasDialects();
      assertEquals(named ? DATABASES.get(tested.iotdb()).table : null, dataSet.database());
    } else {
      addTsFile(((Subscriber.TsFile) received).path());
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
    Source source =
        Source.of(Sandbox.HOST + ":" + AS_SHIPPED.port(), Sandbox.USER, Sandbox.PASSWORD);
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
