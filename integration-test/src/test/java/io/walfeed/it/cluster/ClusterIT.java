package io.walfeed.it.cluster;

import static io.walfeed.it.support.Errors.assertMentions;
import static io.walfeed.it.support.Errors.assertRefused;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.RegionStream;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.conformance.ClientRelease;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.Before;
import org.junit.ClassRule;
import org.junit.FixMethodOrder;
import org.junit.Rule;
import org.junit.Test;
import org.junit.runners.MethodSorters;

/**
 * Leader changes, outages, migrations and removals in a real cluster. Each test has its own topic
 * and groups, and runs alone too. The order only saves time: the steps that reshape the cluster
 * come last.
 *
 * <p>The live groups have a member throughout a test. The absent ones get one only when the test
 * says so.
 */
@FixMethodOrder(MethodSorters.NAME_ASCENDING)
public class ClusterIT {
  @ClassRule public static final SharedCluster CLUSTER = new SharedCluster();

  /** A restarted node replicates again from its last checkpoint, which is made this often. */
  private static final int REPLICATION_CHECKPOINT_WRITES = 500;

  private static final ClientRelease OLD = ClientRelease.V2_0_1_BETA;
  private static final ClientRelease NEW = hostsOwnOr(ClientRelease.V2_0_7);

  private OfficialReader liveOld;
  private OfficialReader liveNew;
  private ClientReader liveClient;
  private ReplayReader liveReplay;
  private OfficialReader absentOld;
  private ClientReader absentClient;
  private ReplayReader absentReplay;
  private List<Reader> live;
  private List<Reader> absent;
  private List<Reader> all;
  private Writer writer;
  private Topology topology;

  @Rule(order = 1)
  public final Rig rig = new Rig(CLUSTER);

  @Rule(order = 2)
  public final Iotdb iotdb = new Iotdb(() -> rig.sandbox);

  static ClientRelease hostsOwnOr(ClientRelease published) {
    return Host.IOTDB.home().isPresent() ? ClientRelease.OF_THE_HOST : published;
  }

  @Before
  public void setUp() {
    writer = rig.writer;
    topology = rig.topology;
  }

  private void createGroups() throws Exception {
    liveOld = rig.official(OLD, "live_old");
    liveNew = rig.official(NEW, "live_new");
    liveClient = rig.client("live_client");
    liveReplay = rig.replay("live_replay");
    absentOld = rig.official(OLD, "absent_old");
    absentClient = rig.client("absent_client");
    absentReplay = rig.replay("absent_replay");
    live = List.of(liveOld, liveNew, liveClient, liveReplay);
    absent = List.of(absentOld, absentClient, absentReplay);
    all = Stream.concat(live.stream(), absent.stream()).toList();
    rig.each(all, Reader::connect);
    rig.each(absent, Reader::disconnect);
    writer.round();
  }

  @Test
  public void step1EveryWriteComesOnceWhileLeadersChange() throws Exception {
    createGroups();
    writer.during(
        () -> {
          for (DataNode node : List.of(rig.sandbox.dataNode(1), rig.sandbox.dataNode(3))) {
            topology.withoutLeaders(
                node,
                () -> {
                  writer.round();
                  rig.each(live, Reader::read);
                });
          }
        });

    catchUpAll();
    Map<Integer, Set<Integer>> origins =
        liveClient.inserts().stream()
            .map(Change::stream)
            .collect(groupingBy(RegionStream::region, mapping(RegionStream::node, toSet())));
    assertEquals("regions", 3, origins.size());
    assertTrue("no leader has moved", origins.values().stream().anyMatch(n -> n.size() == 2));
    assertEachNodeKeepsOrder(liveOld);
    assertEachNodeKeepsOrder(liveNew);
  }

  @Test
  public void step1HistoryAndAChangeOfTheTopicCoverEveryDataNode() throws Exception {
    Cells expected = writer.round();
    try (WalfeedConsumer consumer =
        WalfeedConsumer.builder(topology.source()).group("history").fromHistory().build()) {
      consumer.subscribe(rig.topic);
      Cells read = new Cells();
      Await.until("history is read", () -> fold(consumer, read).historyProgress().finished());
      expected.addAll(writer.round());
      rig.walfeed(0, "topic alter --topic " + rig.topic + " --set value-filter=time<0");
      writer.round();
      rig.walfeed(0, "topic alter --topic " + rig.topic + " --unset value-filter");
      expected.addAll(writer.round());
      Await.until(
          "the last writes have come",
          () -> fold(consumer, read).historyProgress().finished() && read.containsAll(expected));
      read.assertEquals(expected);
    }
  }

  private static WalfeedConsumer fold(WalfeedConsumer consumer, Cells into) {
    for (Change change : consumer.poll(Duration.ofMillis(50))) {
      if (change instanceof Insert insert) {
        into.add(insert.toTablet());
      }
    }
    return consumer;
  }

  private static void assertEachDeviceKeepsOrder(OfficialReader reader) {
    assertOrder(reader.deliveries(), delivery -> delivery.tablet().getDeviceId());
  }

  private static void assertEachNodeKeepsOrder(OfficialReader reader) {
    assertOrder(
        reader.deliveries(), one -> one.tablet().getDeviceId() + " from DataNode " + one.node());
  }

  private static void assertOrder(
      List<OfficialReader.Delivery> deliveries,
      Function<OfficialReader.Delivery, String> streamOf) {
    Map<String, Long> latest = new HashMap<>();
    for (OfficialReader.Delivery delivery : deliveries) {
      String stream = streamOf.apply(delivery);
      for (int row = 0; row < delivery.tablet().getRowSize(); row++) {
        long time = delivery.tablet().getTimestamp(row);
        Long previous = latest.put(stream, time);
        assertTrue(stream + " went back to " + time, previous == null || previous < time);
      }
    }
  }

  @Test
  public void step2AnOldConsumerThatIsNotRootGetsAllFromItsSeed() throws Exception {
    createGroups();
    topology.execute("CREATE USER reader 'reader_password'");
    topology.execute("GRANT READ_DATA ON " + SharedCluster.DATABASE + ".** TO USER reader");
    OfficialReader older = asUser(OLD, "user_old", 1);
    OfficialReader newer = asUser(hostsOwnOr(ClientRelease.V2_0_5), "user_new", 1);
    rig.each(List.of(older, newer), Reader::connect);
    topology.awaitBalance();

    Cells added = writer.round();

    for (OfficialReader reader : List.of(older, newer)) {
      reader.readUntilItHas(added);
      Await.until(
          "it has committed on every DataNode",
          () ->
              reader.read() != null
                  && rig.streamsOf(reader).stream().allMatch(stream -> stream.lagBytes() == 0));
      assertEquals(added.size(), reader.points());
      assertEachDeviceKeepsOrder(reader);
    }
    older.sentBy(1).assertEquals(added);

    for (Reader reader : List.of(older, newer)) {
      reader.disconnect();
      rig.walfeed(0, "group delete --topic " + rig.topic + " --group " + reader.group());
    }
    assertFalse(rig.walfeed(0, "status").contains("user_"));
    rig.catchUpOnce(live);
  }

  private OfficialReader asUser(ClientRelease release, String group, int seed) {
    return rig.official(release, group, seed, "reader", "reader_password");
  }

  @Test
  public void step3OthersGoOnWhileANodeIsDownAndItsWritesFollow() throws Exception {
    createGroups();
    DataNode victim = rig.sandbox.dataNode(1);
    int id = victim.id();
    long overwritten = writer.overwrittenTime();
    topology.awaitBalance();
    writer.overwrite(overwritten);
    String itsDevice = deviceLedBy(victim);
    // Otherwise IoTDB would replicate the old value again, and its own replicas would differ.
    for (int i = 0; i <= REPLICATION_CHECKPOINT_WRITES; i++) {
      writer.append(itsDevice);
    }
    rig.catchUpOnce(live);
    Cells undelivered = writer.round();
    rig.awaitWal();

    victim.kill();
    try {
      Cells meanwhile = writer.round().addAll(writer.overwrite(overwritten));
      assertMentions(rig.walfeed(0, "status"), "DataNode " + id + " is missing");
      topology.awaitNoticedDown(id);
      assertRefused(rig.client("too_new")::connect, "DataNode");
      Reader official = rig.official(NEW, absentOld.group(), 2, Sandbox.USER, Sandbox.PASSWORD);
      if (configNodeTakesARetryForSuccess()) {
        official.connect();
        official.disconnect();
      } else {
        assertRefused(official::connect, "no available subscription providers");
      }
      List<Reader> starting = List.of(absentClient, absentReplay);
      rig.each(starting, Reader::connect);
      rig.each(live, reader -> reader.readUntilItHas(meanwhile));
      rig.each(starting, reader -> reader.readUntilItHas(meanwhile));
      assertEquals(Set.of(id), absentClient.missingNodes());
      assertEquals(Set.of(id), liveClient.missingNodes());
      Await.until("the replay misses it", () -> absentReplay.missingNodes().equals(Set.of(id)));
      for (Reader reader : List.of(liveOld, liveNew, absentClient)) {
        assertFalse(reader.group(), reader.read().containsAll(undelivered));
      }
    } finally {
      victim.start();
    }

    rig.excuseRepeats(List.of(liveOld, liveNew, liveClient));
    rig.catchUpOnce(List.of(liveReplay, absentClient, absentReplay));
    List<Insert> crossed =
        absentClient.inserts().stream()
            .filter(insert -> insert.target().equals(itsDevice) && insert.time(0) == overwritten)
            .toList();
    assertEquals(List.of(false, true), crossed.stream().map(Change::isLate).toList());
    assertEquals("the older write", id, crossed.get(1).stream().node());
    rig.each(absent, Reader::disconnect);
  }

  /** Some ConfigNodes end a procedure, as a success, when a step that failed names no next one. */
  private static boolean configNodeTakesARetryForSuccess() {
    String procedures = "org.apache.iotdb.confignode.procedure.impl.";
    return Host.IOTDB.mentions(procedures + "StateMachineProcedure", "not set next state")
        && !Host.IOTDB.mentions(
            procedures + "subscription.AbstractOperateSubscriptionProcedure", "getCurrentState");
  }

  /** Found by where its newest write went. */
  private String deviceLedBy(DataNode node) throws Exception {
    rig.catchUpOnce(List.of(liveClient));
    Map<String, Integer> origins = new HashMap<>();
    liveClient.inserts().forEach(insert -> origins.put(insert.target(), insert.stream().node()));
    int id = node.id();
    return origins.keySet().stream().filter(d -> origins.get(d) == id).findFirst().orElseThrow();
  }

  @Test
  public void step4ABacklogOfOverwritesIsMergedInOrder() throws Exception {
    createGroups();
    long overwritten = writer.overwrittenTime();
    List<Reader> mirrors = List.of(absentClient, absentReplay);
    int before = absentClient.inserts().size();
    topology.awaitBalance();
    writer.overwrite(overwritten);
    // Each overwrite waits until the new leader has the one before, or IoTDB itself could reorder.
    Await.Action overwrite =
        () -> {
          writer.truth();
          writer.overwrite(overwritten);
        };
    topology.withoutLeaders(rig.sandbox.dataNode(1), overwrite);
    topology.awaitBalance();
    overwrite.run();

    rig.each(mirrors, Reader::connect);
    rig.catchUpOnce(mirrors);

    List<Insert> backlog = absentClient.inserts().subList(before, absentClient.inserts().size());
    assertEquals(List.of(), backlog.stream().filter(Change::isLate).toList());
    Map<String, Set<RegionStream>> streamsOfDevice =
        backlog.stream()
            .filter(insert -> insert.time(0) == overwritten)
            .collect(groupingBy(Insert::target, mapping(Change::stream, toSet())));
    assertTrue("no write has moved", streamsOfDevice.values().stream().anyMatch(s -> s.size() > 1));
    rig.each(mirrors, Reader::disconnect);
  }

  @Test
  public void step5IdleNodesDoNotHoldUpABusyOne() throws Exception {
    BusyNode busy = new BusyNode(iotdb, topology);
    // An official consumer would sleep at an idle node that answered with nothing.
    assertTrue("an idle node has had nothing", busy.drainWithOfficialConsumer() <= 1);
    // Ours must get on even if the region's other replica says nothing at all.
    topology.frozen(busy.idleReplica(), busy::drainWithOurClient);
  }

  @Test
  public void step5bTheOthersAnswerWhileTheFirstSeedIsFrozen() throws Exception {
    createGroups();
    DataNode frozen = rig.sandbox.dataNode(1);
    int id = frozen.id();
    Source onlySeed = Source.of(Sandbox.HOST + ":" + frozen.port(), Sandbox.USER, Sandbox.PASSWORD);
    WalfeedAdmin admin = iotdb.closeLater(WalfeedAdmin.connect(onlySeed));
    String tail = "tail --until-caught-up --topic " + rig.topic;
    List<Await.Action> checks =
        List.of(
            () -> assertEquals(Set.of(id), admin.describe(rig.topic).missingNodes()),
            () ->
                assertMentions(
                    rig.walfeed(0, "status", frozen, rig.steadyNode()),
                    "DataNode " + id + " is missing",
                    "live_client"),
            () -> assertMentions(rig.walfeed(1, "doctor"), "timed out"),
            () -> assertMentions(rig.walfeed(3, tail), "[" + id + "] are down"),
            () -> {
              try (WalfeedConsumer consumer =
                  WalfeedConsumer.builder(onlySeed).group(absentClient.group()).build()) {
                consumer.subscribe(rig.topic);
                assertEquals(Set.of(id), consumer.missingNodes());
              }
            },
            () -> Await.until("a member misses it", () -> liveClient.missingNodes().contains(id)));
    topology.frozen(frozen, () -> rig.together(checks));
    writer.round();
    rig.catchUpOnce(live);
  }

  @Test
  public void step5cReplicasDoNotRepeatADeleteALoadOrADrop() throws Exception {
    new ReplicatedEvents(iotdb, topology, rig.sandbox).assertEachComesOnce();
  }

  @Test
  public void step6AMigrationToANewNodeLosesNothing() throws Exception {
    createGroups();
    int from = rig.sandbox.dataNode(1).id();
    int region = topology.regionOn(from);
    topology.ledBy(region, from, writer::round);
    DataNode added = addNode();

    writer.during(() -> topology.migrate(region, from, added.id()));
    topology.ledBy(region, added.id(), writer::round);

    assertTrue(
        "the stream that left is not kept for the absent group",
        rig.streamsOf(absentOld).stream()
            .anyMatch(
                s ->
                    s.stream().node() == from
                        && s.stream().region() == region
                        && s.lagBytes() > 0));
    catchUpAll();
    assertTrue(absentOld.deliveries().stream().anyMatch(d -> d.node() == added.id()));
    Await.until(
        "the stream that left is forgotten, now that every group has read it",
        () -> {
          rig.each(live, Reader::read);
          return rig.streamsOf(liveClient).stream()
              .noneMatch(s -> s.stream().node() == from && s.stream().region() == region);
        });
  }

  @Test
  public void step7ANodeThatIsRemovedUndrainedLeavesItsWritesToItsReplica() throws Exception {
    createGroups();
    // The fourth node has one region. IoTDB can trip over moving several at the same time.
    if (rig.sandbox.dataNodes().size() < 4) {
      int from = rig.sandbox.dataNode(1).id();
      topology.migrate(topology.regionOn(from), from, addNode().id());
    }
    DataNode leaving = rig.sandbox.dataNode(4);
    int id = leaving.id();
    topology.ledBy(topology.regionOn(id), id, writer::round);

    topology.setStatus(leaving, "ReadOnly");
    topology.awaitNoLeaders(leaving);
    rig.catchUpOnce(live);
    assertTrue(
        rig.streamsOf(absentReplay).stream()
            .anyMatch(stream -> stream.stream().node() == id && stream.lagBytes() > 0));
    int logged = leaving.log().length();
    topology.startRemoving(leaving);
    Await.until(
        "the node stops serving",
        () -> {
          writer.round();
          rig.each(live, Reader::read);
          return leaving.log().contains("closing RPC ServerService");
        });

    String warnings =
        leaving
            .log()
            .substring(logged)
            .lines()
            .filter(line -> line.matches(".* ERROR .*Walfeed: .*"))
            .collect(joining("\n"));
    assertMentions(warnings, "absent_old", "absent_client", "absent_replay");
    assertFalse(warnings, warnings.contains("live_"));
    writer.round();
    Await.untilAsserted(() -> assertFalse(rig.walfeed(0, "status").contains("is missing")));
    rig.catchUpOnce(live);
    Await.until(
        "our client forgets the node, with no error",
        () -> liveClient.read() != null && liveClient.missingNodes().isEmpty());
    rig.each(absent, Reader::connect);
    rig.catchUp(absent);
    assertTrue(absentClient.inserts().stream().anyMatch(Change::isPossibleRepeat));
    absentClient.disconnect();
    rig.walfeed(
        0, "tail --until-caught-up --topic " + rig.topic + " --group " + absentClient.group());
  }

  @Test
  public void step8ANodeWithoutTheAgentIsReported() throws Exception {
    createGroups();
    rig.discardClusterAfterwards();
    DataNode stock = rig.sandbox.addDataNode().agent(false);
    stock.start();

    String complaint = stock.port() + " runs without the Walfeed agent";
    Await.untilAsserted(() -> assertMentions(rig.walfeed(1, "doctor"), complaint));
    assertMentions(rig.walfeed(0, "status"), "DataNode " + stock.id(), complaint);
    assertRefused(rig.client("refused")::connect, complaint);
    Await.until("its peers say so", () -> rig.steadyNode().log().contains(complaint));
    for (Reader reader : List.of(liveClient, liveReplay)) {
      assertRefused(() -> Await.until("it fails", () -> reader.read() == null), complaint);
    }
  }

  private DataNode addNode() throws Exception {
    DataNode added = rig.sandbox.addDataNode();
    added.start();
    return added;
  }

  private void catchUpAll() throws Exception {
    rig.each(absent, Reader::connect);
    rig.catchUpOnce(all);
    rig.each(absent, Reader::disconnect);
  }
}
