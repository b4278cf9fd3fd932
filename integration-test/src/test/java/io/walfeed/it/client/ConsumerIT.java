package io.walfeed.it.client;

import static io.walfeed.it.client.Clients.assertFails;
import static io.walfeed.it.client.Clients.assertPollFails;
import static io.walfeed.it.client.Clients.cells;
import static io.walfeed.it.client.Clients.drain;
import static io.walfeed.it.client.Clients.inserts;
import static io.walfeed.it.client.Clients.times;
import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import io.walfeed.client.Position;
import io.walfeed.client.SeekTarget;
import io.walfeed.client.Source;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.tsfile.enums.TSDataType;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;

public class ConsumerIT {
  @Rule public final Iotdb iotdb = new Iotdb();

  private final Clients clients = new Clients(iotdb);
  private final String group = Names.unique("group");
  private String database;
  private String device;
  private String topic;

  @Before
  public void createTopic() throws Exception {
    database = iotdb.treeDatabase();
    device = database + ".d";
    topic = iotdb.treeTopic("'path'='" + device + ".**'");
  }

  /** A write for each time. */
  private void write(long from, long to) throws Exception {
    for (long time = from; time < to; time++) {
      Rows.write(iotdb.tree(), device, time, time + 1);
    }
  }

  private static List<Position> positionsOf(List<Change> changes) {
    return changes.stream().map(Change::position).toList();
  }

  @Test
  public void everyTreeTypeArrives() throws Exception {
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    iotdb.treeSql(
        "CREATE ALIGNED TIMESERIES "
            + device
            + "(b BOOLEAN, i INT32, l INT64, f FLOAT, d DOUBLE, t TEXT, s STRING, x BLOB,"
            + " ts TIMESTAMP, dt DATE)");
    iotdb.treeSql(
        "INSERT INTO "
            + device
            + "(time, b, i, l, f, d, t, s, x, ts, dt) ALIGNED VALUES"
            + " (1, true, -7, 9223372036854775807, 1.5, -2.25, 'süd', '', X'00ff', 5, '2024-02-29'),"
            + " (2, null, 8, null, null, 0.5, null, 'two', null, null, null)");
    List<Change> changes = drain(consumer);
    Cells stored = new Cells();
    // One at a time: this session mixes up the aligned series of a query that IoTDB 1.3 answers.
    for (String series : "b i l f d t s x ts dt".split(" ")) {
      stored.addAll(Cells.queryTree(iotdb.tree(), "SELECT " + series + " FROM " + device));
    }
    cells(changes).assertEquals(stored);
    assertEquals(13, cells(changes).written());
    assertEquals(device, inserts(changes).get(0).target());
    assertEquals(database, changes.get(0).database());
    assertEquals(iotdb.node().id(), changes.get(0).stream().node());
  }

  @Test
  public void aFleetOfSeveralKindsArrivesWholeWithAndWithoutCompression() throws Exception {
    WalfeedConsumer plain = clients.subscribe(group, topic);
    WalfeedConsumer compressed =
        clients.subscribe(WalfeedConsumer.builder(clients.root().withCompression(true)), topic);
    List<List<String>> kinds =
        List.of(List.of("speed", "state"), List.of("speed"), List.of("load", "state"));
    List<String> written = new ArrayList<>();
    for (int round = 0; round < 100; round++) {
      List<String> devices = new ArrayList<>();
      List<List<String>> names = new ArrayList<>();
      List<List<TSDataType>> types = new ArrayList<>();
      List<List<Object>> values = new ArrayList<>();
      for (int i = 0; i < 300; i++) {
        List<String> kind = kinds.get(i % kinds.size());
        devices.add(device + ".m" + i);
        names.add(kind);
        types.add(List.of(TSDataType.DOUBLE, TSDataType.TEXT).subList(0, kind.size()));
        values.add(List.<Object>of(round + i / 8.0, "step " + round).subList(0, kind.size()));
        written.add(devices.get(i) + " " + round + " " + kind + " " + values.get(i));
      }
      iotdb
          .tree()
          .insertRecords(devices, Collections.nCopies(300, (long) round), names, types, values);
    }

    for (WalfeedConsumer consumer : List.of(plain, compressed)) {
      List<String> read =
          new ArrayList<>(inserts(drain(consumer)).stream().map(ConsumerIT::onlyRow).toList());
      // Regions have no order between them. The sort is stable, and so keeps each device's.
      Comparator<String> byDevice = Comparator.comparing(row -> row.substring(0, row.indexOf(' ')));
      read.sort(byDevice);
      assertEquals(written.stream().sorted(byDevice).toList(), read);
    }
  }

  private static String onlyRow(Insert insert) {
    assertEquals(1, insert.rowCount());
    List<Object> values =
        insert.columns().stream()
            .<Object>map(
                one -> one.type() == TSDataType.DOUBLE ? one.getDouble(0) : one.getString(0))
            .toList();
    return insert.target()
        + " "
        + insert.time(0)
        + " "
        + insert.columns().stream().map(Column::name).toList()
        + " "
        + values;
  }

  @Test
  public void everyTableTypeArrives() throws Exception {
    String tables = iotdb.tableDatabase();
    iotdb.tableSql(
        "CREATE TABLE m (site STRING TAG, unit STRING TAG, model STRING ATTRIBUTE, b BOOLEAN FIELD,"
            + " i INT32 FIELD, l INT64 FIELD, f FLOAT FIELD, d DOUBLE FIELD, t TEXT FIELD,"
            + " s STRING FIELD, x BLOB FIELD, ts TIMESTAMP FIELD, dt DATE FIELD)");
    WalfeedConsumer consumer =
        clients.subscribe(group, iotdb.tableTopic("'database'='" + tables + "'"));
    iotdb.tableSql(
        "INSERT INTO m (time, site, unit, model, b, i, l, f, d, t, s, x, ts, dt) VALUES"
            + " (1, 'a', 'u', 'X1', true, -7, 9, 1.5, -2.25, 'süd', '', X'00ff', 5, '2024-02-29'),"
            + " (1, 'b', null, null, null, 8, null, null, 0.5, null, 'two', null, null, null)");
    List<Change> changes = drain(consumer);
    boolean logged = Host.IOTDB.logsAttributes();
    assertEquals(logged, clients.admin().releases().get(iotdb.node().id()).logsAttributes());
    assertEquals(logged, inserts(changes).stream().anyMatch(i -> i.column("model") != null));
    if (!logged) {
      // So that the query has only what the feed can have.
      iotdb.tableSql("ALTER TABLE m DROP COLUMN model");
    }
    cells(changes).assertEquals(Cells.selectTables(iotdb.table(), tables));
    assertEquals(logged ? 14 : 13, cells(changes).written());
    assertTrue(changes.get(0).isTableModel() && consumer.describe().tableModel());
    assertEquals(tables, changes.get(0).database());
  }

  @Test
  public void whatIsNotCommittedComesAgainAtTheSamePositions() throws Exception {
    WalfeedConsumer first = clients.subscribe(group, topic);
    write(0, 6);
    List<Change> changes = drain(first);
    assertEquals(Rows.times(0, 6), times(changes));
    assertTrue(first.commit(List.of(changes.get(1).nextPosition())));
    assertFalse(
        first.committed().get(changes.get(1).stream()).isBefore(changes.get(1).nextPosition()));
    first.close();

    List<Change> again = drain(clients.subscribe(group, topic));
    assertEquals(positionsOf(changes.subList(2, 6)), positionsOf(again));
    assertEquals(changes.get(5).arrivalTime(), again.get(3).arrivalTime());
  }

  @Test
  public void aLargeWriteIsCutAndResumesInsideItFromAStoredString() throws Exception {
    WalfeedConsumer.Builder cramped =
        WalfeedConsumer.builder(clients.root()).group(group).fetchAheadBytes(1);
    WalfeedConsumer first = clients.subscribe(cramped, topic);
    iotdb.tree().insertTablet(Rows.blobs(device, 0, 400, 10_000));
    List<Change> pieces = drain(first);
    assertTrue(pieces.size() > 2);
    cells(pieces).assertEquals(new Cells().add(Rows.blobs(device, 0, 400, 10_000)));
    String stored = pieces.get(0).nextPosition().toString();
    first.commit();
    first.close();

    WalfeedConsumer second = clients.subscribe(group, topic);
    second.seek(Position.parse(stored));
    assertEquals(Rows.times(inserts(pieces).get(0).rowCount(), 400), times(drain(second)));
  }

  @Test
  public void seeksGoToTheBeginningTheEndAndATime() throws Exception {
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    write(0, 3);
    Instant between = Instant.ofEpochMilli(System.currentTimeMillis() + 2);
    Await.until("the clock moves on", () -> Instant.now().isAfter(between));
    write(3, 6);
    List<Change> changes = drain(consumer);

    consumer.seekToTime(between);
    assertFalse(
        "a commit from before a seek", consumer.commit(List.of(changes.get(5).nextPosition())));
    assertEquals(Rows.times(3, 6), times(drain(consumer)));
    consumer.seekToBeginning();
    assertEquals(positionsOf(changes), positionsOf(drain(consumer)));
    write(6, 8);
    consumer.seekToEnd();
    write(8, 9);
    assertEquals(List.of(8L), times(drain(consumer)));
  }

  @Test
  public void aSeekOutsideWhatIsRetainedGivesTheRangeAndMovesNothing() throws Exception {
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    write(0, 2);
    Position last = drain(consumer).get(1).position();
    Position beyond = Position.of(last.stream(), 1_000_000, 0, 0);
    assertMentions(assertFails(Kind.OUT_OF_RANGE, () -> consumer.seek(beyond)), "retain");
    write(2, 3);
    assertEquals(List.of(2L), times(drain(consumer)));
  }

  @Test
  public void positionsAdvanceOverWhatTheTopicDoesNotSelect() throws Exception {
    write(0, 1);
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    for (int other = 0; other < 8; other++) {
      Rows.write(iotdb.tree(), database + ".other" + other, 0, 5);
    }
    assertEquals(List.of(), drain(consumer));
    assertTrue(consumer.commit());
    TopicInfo info = consumer.describe();
    assertFalse(info.streams().isEmpty());
    info.streams().forEach(range -> assertEquals(range.end(), range.committed()));
    assertEquals(TimeUnit.MILLISECONDS, info.timePrecision());
    assertEquals(device + ".**", info.attributes().get("path"));
    assertEquals(Set.of(), info.missingNodes());
  }

  @Test
  public void aCommitAndAWakeUpReachAPollThatIsWaiting() throws Exception {
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    write(0, 1);
    Position next = drain(consumer).get(0).nextPosition();
    CompletableFuture<List<Change>> waiting = new CompletableFuture<>();
    Thread poller = new Thread(() -> waiting.complete(consumer.poll(Duration.ofDays(1))));
    poller.start();
    Await.until("the poll waits", () -> poller.getState() == Thread.State.TIMED_WAITING);
    assertTrue(consumer.commit(List.of(next)));
    assertFalse(consumer.committed().get(next.stream()).isBefore(next));
    assertFalse(waiting.isDone());
    consumer.wakeup();
    assertEquals(List.of(), waiting.get(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
  }

  @Test
  public void membersShareTheStreamsAndTakeOverFromOneThatLeaves() throws Exception {
    String all = iotdb.treeTopic("'path'='" + database + ".**'");
    WalfeedConsumer stays = clients.subscribe(group, all);
    WalfeedConsumer leaves = clients.subscribe(group, all);
    Cells expected = new Cells();
    for (int i = 0; i < 16; i++) {
      expected.addAll(Rows.write(iotdb.tree(), device + i, 0, 5));
    }
    List<Change> kept = new ArrayList<>();
    List<Change> abandoned = new ArrayList<>();
    Await.until(
        "both members have changes",
        () -> {
          kept.addAll(stays.poll(Clients.POLL));
          abandoned.addAll(leaves.poll(Clients.POLL));
          return !kept.isEmpty() && !abandoned.isEmpty();
        });
    leaves.close();
    kept.addAll(drain(stays));
    cells(kept).assertEquals(expected);
    assertEquals(expected.size(), cells(kept).written());
  }

  @Test
  public void aMemberThatComesAndGoesWithoutPollingCostsTheOtherNothing() throws Exception {
    WalfeedConsumer.Builder builder = WalfeedConsumer.builder(clients.root()).group(group);
    WalfeedConsumer stays = clients.subscribe(builder.name("z"), topic);
    stays.poll(Duration.ZERO);
    Cells expected = new Cells();
    for (int i = 0; i < 16; i++) {
      expected.addAll(Rows.write(iotdb.tree(), device + ".e" + i, 0, 5));
    }
    WalfeedAdmin admin = clients.admin();
    Await.until(
        "both streams are fetched ahead",
        () ->
            admin.status().groups().stream()
                    .filter(found -> found.group().equals(group))
                    .flatMap(found -> found.streams().stream())
                    .filter(stream -> stream.inFlight() > 0)
                    .count()
                == 2);
    WalfeedConsumer visitor = clients.subscribe(builder.name("a"), topic);
    Await.until("a stream goes to the visitor", () -> stays.positions().size() == 1);
    visitor.close();
    cells(drain(stays)).assertEquals(expected);
  }

  @Test
  public void nothingIsLostWhileMembersComeAndGo() throws Exception {
    Random random = new Random(5);
    WalfeedConsumer.Builder builder = WalfeedConsumer.builder(clients.root()).group(group);
    List<WalfeedConsumer> members = new ArrayList<>(List.of(clients.subscribe(builder, topic)));
    Cells expected = new Cells();
    List<Change> read = new ArrayList<>();
    for (int step = 0; step < 80; step++) {
      expected.addAll(Rows.write(iotdb.tree(), device + ".e" + step % 8, step, step + 1));
      WalfeedConsumer member = members.get(random.nextInt(members.size()));
      int dice = random.nextInt(10);
      if (dice == 0) {
        members.add(clients.subscribe(builder.name("m" + random.nextInt(100)), topic));
      } else if (dice == 1 && members.size() > 1) {
        members.remove(member);
        member.close();
      } else if (dice < 5) {
        member.commit();
      } else {
        read.addAll(member.poll(Duration.ofMillis(10)));
      }
    }
    members.subList(1, members.size()).forEach(WalfeedConsumer::close);
    read.addAll(drain(members.get(0)));
    cells(read).assertEquals(expected);
  }

  @Test
  public void aRunningConsumerFollowsAnOperatorsReset() throws Exception {
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    write(0, 3);
    drain(consumer);
    consumer.commit();
    clients.admin().reset(topic, group, SeekTarget.beginning());
    List<Change> again = new ArrayList<>();
    Await.until(
        "all comes again", () -> again.addAll(consumer.poll(Clients.POLL)) && again.size() >= 3);
    assertEquals(Rows.times(0, 3), times(again));
  }

  @Test
  public void whatIsNotThereIsNamed() throws Exception {
    assertMentions(assertFails(Kind.UNKNOWN_TOPIC, () -> clients.subscribe(group, "nope")), "nope");
    WalfeedAdmin admin = clients.admin();
    assertFails(Kind.UNKNOWN_GROUP, () -> admin.reset(topic, group, SeekTarget.end()));
    assertFails(Kind.UNKNOWN_GROUP, () -> admin.deleteGroup(topic, group));
  }

  @Test
  public void aDroppedTopicFailsThePoll() throws Exception {
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    iotdb.treeSql("DROP TOPIC " + topic);
    assertMentions(assertPollFails(Kind.UNKNOWN_TOPIC, consumer), topic);
  }

  @Test
  public void everyRequestObeysTheAccessRules() throws Exception {
    String user = Names.unique("user");
    iotdb.treeSql("CREATE USER " + user + " 'secret'");
    iotdb.closeLater(() -> iotdb.treeSql("DROP USER " + user));
    Source source = Source.of(clients.address(), user, "secret");
    WalfeedConsumer.Builder own = WalfeedConsumer.builder(source).group(Names.unique("own"));
    WalfeedAdmin admin = iotdb.closeLater(WalfeedAdmin.connect(source));
    clients.subscribe(group, topic).close();

    assertFails(Kind.DENIED, () -> WalfeedAdmin.connect(Source.of(clients.address(), user, "no")));
    assertFails(
        Kind.DENIED, () -> WalfeedAdmin.connect(Source.of(clients.address(), "nobody", "no")));
    assertFails(Kind.DENIED, () -> clients.subscribe(own, topic));
    assertFails(Kind.DENIED, () -> clients.subscribe(WalfeedConsumer.builder(source), topic));
    assertFails(Kind.DENIED, () -> admin.describe(topic));

    iotdb.treeSql("GRANT READ_DATA ON " + database + ".** TO USER " + user);
    assertFails(
        Kind.DENIED, () -> clients.subscribe(WalfeedConsumer.builder(source).group(group), topic));
    assertFails(Kind.DENIED, () -> admin.describe(topic, group));
    assertFails(Kind.DENIED, () -> admin.reset(topic, group, SeekTarget.end()));
    assertFails(Kind.DENIED, () -> admin.deleteGroup(topic, group));
    WalfeedConsumer consumer = clients.subscribe(own, topic);
    assertEquals(List.of(user), admin.status().groups().stream().map(g -> g.owner()).toList());
    write(0, 1);
    assertEquals(List.of(0L), times(drain(consumer)));

    iotdb.treeSql("REVOKE READ_DATA ON " + database + ".** FROM USER " + user);
    assertFails(Kind.DENIED, consumer::commit);
    assertPollFails(Kind.DENIED, consumer);
    write(1, 2);
    iotdb.treeSql("GRANT READ_DATA ON " + database + ".** TO USER " + user);
    Await.until("the consumer is back", () -> consumer.missingNodes().isEmpty());
    Await.untilAsserted(
        () -> assertEquals("a reconnect repeats nothing", List.of(1L), times(drain(consumer))));
  }
}
