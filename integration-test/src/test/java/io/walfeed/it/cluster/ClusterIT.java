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
import java.util.stream.Stream;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.FixMethodOrder;
import org.junit.Rule;
import org.junit.Test;
import org.junit.runners.MethodSorters;

/**
 * The life of one cluster, step by step, because a cluster is slow to start. Step 7 needs step 6;
 * any other can be run alone.
 *
 * <p>The live groups have a member throughout. The absent ones get one only when a step says so.
 */
@FixMethodOrder(MethodSorters.NAME_ASCENDING)
public class ClusterIT {
  @ClassRule public static final Rig RIG = new Rig();

  /** A restarted node replicates again from its last checkpoint, which is made this often. */
  private static final int REPLICATION_CHECKPOINT_WRITES = 500;

  private static final ClientRelease OLD = ClientRelease.V2_0_1_BETA;
  private static final ClientRelease NEW = hostsOwnOr(ClientRelease.V2_0_7);

  private static OfficialReader liveOld;
  private static OfficialReader liveNew;
  private static ClientReader liveClient;
  private static ReplayReader liveReplay;
  private static OfficialReader absentOld;
  private static ClientReader absentClient;
  private static ReplayReader absentReplay;
  private static List<Reader> live;
  private static List<Reader> absent;
  private static List<Reader> all;
  private static Writer writer;
  private static Topology topology;

  @Rule public final Iotdb iotdb = new Iotdb(() -> RIG.sandbox);

  private static ClientRelease hostsOwnOr(ClientRelease published) {
    return Host.IOTDB.home().isPresent() ? ClientRelease.OF_THE_HOST : published;
  }

  @BeforeClass
  public static void createGroups() throws Exception {
    writer = RIG.writer;
    topology = RIG.topology;
    liveOld = RIG.official(OLD, "live_old");
    liveNew = RIG.official(NEW, "live_new");
    liveClient = RIG.client("live_client");
    liveReplay = RIG.replay("live_replay");
    absentOld = RIG.official(OLD, "absent_old");
    absentClient = RIG.client("absent_client");
    absentReplay = RIG.replay("absent_replay");
    live = List.of(liveOld, liveNew, liveClient, liveReplay);
    absent = List.of(absentOld, absentClient, absentReplay);
    all = Stream.concat(live.stream(), absent.stream()).toList();
    RIG.each(all, Reader::connect);
    RIG.each(absent, Reader::disconnect);
    writer.round();
  }

  @Test
  public void step1EveryWriteComesOnceWhileLeadersChange() throws Exception {
    writer.during(
        () -> {
          for (DataNode node : List.of(RIG.sandbox.dataNode(1), RIG.sandbox.dataNode(3))) {
            topology.withoutLeaders(
                node,
                () -> {
                  writer.round();
                  RIG.each(live, Reader::read);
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

  private static void assertEachNodeKeepsOrder(OfficialReader reader) {
    Map<String, Long> latest = new HashMap<>();
    for (OfficialReader.Delivery delivery : reader.deliveries()) {
      String stream = delivery.tablet().getDeviceId() + " from DataNode " + delivery.node();
      for (int row = 0; row < delivery.tablet().getRowSize(); row++) {
        long time = delivery.tablet().getTimestamp(row);
        Long previous = latest.put(stream, time);
        assertTrue(stream + " went back to " + time, previous == null || previous < time);
      }
    }
  }

  @Test
  public void step2OnlyAnOldConsumerThatIsNotRootStaysWithItsSeed() throws Exception {
    topology.execute("CREATE USER reader 'reader_password'");
    topology.execute("GRANT READ_DATA ON " + Rig.DATABASE + ".** TO USER reader");
    OfficialReader older = asUser(OLD, "user_old", 1);
    OfficialReader newer = asUser(hostsOwnOr(ClientRelease.V2_0_5), "user_new", 1);
    RIG.each(List.of(older, newer), Reader::connect);
    topology.awaitBalance();

    Cells added = writer.round();

    newer.readUntilItHas(added);
    Cells ofSeed = newer.sentBy(1);
    assertTrue(ofSeed.size() > 0 && ofSeed.size() < added.size());
    older.readUntilItHas(ofSeed);
    older.assertHolds(ofSeed);
    assertTrue(RIG.streamsOf(older).stream().anyMatch(stream -> stream.lagBytes() > 0));
    OfficialReader helper = asUser(OLD, older.group(), 3);
    helper.connect();
    helper.readUntilItHas(newer.sentBy(3));
    helper.disconnect();
    for (Reader reader : List.of(older, newer)) {
      reader.disconnect();
      RIG.walfeed(0, "group delete --topic " + Rig.TOPIC + " --group " + reader.group());
    }
    assertFalse(RIG.walfeed(0, "status").contains("user_"));
    RIG.catchUpOnce(live);
  }

  private static OfficialReader asUser(ClientRelease release, String group, int seed) {
    return RIG.official(release, group, seed, "reader", "reader_password");
  }

  @Test
  public void step3OthersGoOnWhileANodeIsDownAndItsWritesFollow() throws Exception {
    DataNode victim = RIG.sandbox.dataNode(1);
    int id = victim.id();
    long overwritten = 1_000_000;
    topology.awaitBalance();
    writer.overwrite(overwritten);
    String itsDevice = deviceLedBy(victim);
    // Otherwise IoTDB would replicate the old value again, and its own replicas would differ.
    for (int i = 0; i <= REPLICATION_CHECKPOINT_WRITES; i++) {
      writer.append(itsDevice);
    }
    RIG.catchUpOnce(live);
    Cells undelivered = writer.round();
    RIG.awaitWal();

    victim.kill();
    try {
      Cells meanwhile = writer.round().addAll(writer.overwrite(overwritten));
      assertMentions(RIG.walfeed(0, "status"), "DataNode " + id + " is missing");
      topology.awaitNoticedDown(id);
      assertRefused(RIG.client("too_new")::connect, "DataNode");
      Reader official = RIG.official(NEW, absentOld.group(), 2, Sandbox.USER, Sandbox.PASSWORD);
      if (configNodeTakesARetryForSuccess()) {
        official.connect();
        official.disconnect();
      } else {
        assertRefused(official::connect, "no available subscription providers");
      }
      List<Reader> starting = List.of(absentClient, absentReplay);
      RIG.each(starting, Reader::connect);
      RIG.each(live, reader -> reader.readUntilItHas(meanwhile));
      RIG.each(starting, reader -> reader.readUntilItHas(meanwhile));
      assertEquals(Set.of(id), absentClient.missingNodes());
      assertEquals(Set.of(id), liveClient.missingNodes());
      Await.until("the replay misses it", () -> absentReplay.missingNodes().equals(Set.of(id)));
      for (Reader reader : List.of(liveOld, liveNew, absentClient)) {
        assertFalse(reader.group(), reader.read().containsAll(undelivered));
      }
    } finally {
      victim.start();
    }

    RIG.excuseRepeats(List.of(liveOld, liveNew, liveClient));
    RIG.catchUpOnce(List.of(liveReplay, absentClient, absentReplay));
    List<Insert> crossed =
        absentClient.inserts().stream()
            .filter(insert -> insert.target().equals(itsDevice) && insert.time(0) == overwritten)
            .toList();
    assertEquals(List.of(false, true), crossed.stream().map(Change::isLate).toList());
    assertEquals("the older write", id, crossed.get(1).stream().node());
    RIG.each(absent, Reader::disconnect);
  }

  /** Some ConfigNodes end a procedure, as a success, when a step that failed names no next one. */
  private static boolean configNodeTakesARetryForSuccess() {
    String procedures = "org.apache.iotdb.confignode.procedure.impl.";
    return Host.IOTDB.mentions(procedures + "StateMachineProcedure", "not set next state")
        && !Host.IOTDB.mentions(
            procedures + "subscription.AbstractOperateSubscriptionProcedure", "getCurrentState");
  }

  /** Found by where its newest write went. */
  private static String deviceLedBy(DataNode node) throws Exception {
    RIG.catchUpOnce(List.of(liveClient));
    Map<String, Integer> origins = new HashMap<>();
    liveClient.inserts().forEach(insert -> origins.put(insert.target(), insert.stream().node()));
    int id = node.id();
    return origins.keySet().stream().filter(d -> origins.get(d) == id).findFirst().orElseThrow();
  }

  @Test
  public void step4ABacklogOfOverwritesIsMergedInOrder() throws Exception {
    long overwritten = 2_000_000;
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
    topology.withoutLeaders(RIG.sandbox.dataNode(1), overwrite);
    topology.awaitBalance();
    overwrite.run();

    RIG.each(mirrors, Reader::connect);
    RIG.catchUpOnce(mirrors);

    List<Insert> backlog = absentClient.inserts().subList(before, absentClient.inserts().size());
    assertEquals(List.of(), backlog.stream().filter(Change::isLate).toList());
    Map<String, Set<RegionStream>> streamsOfDevice =
        backlog.stream()
            .filter(insert -> insert.time(0) == overwritten)
            .collect(groupingBy(Insert::target, mapping(Change::stream, toSet())));
    assertTrue("no write has moved", streamsOfDevice.values().stream().anyMatch(s -> s.size() > 1));
    RIG.each(mirrors, Reader::disconnect);
  }

  @Test
  public void step5IdleNodesDoNotHoldUpABusyOne() throws Exception {
    BusyNode busy = new BusyNode(iotdb, topology);
    // An official consumer sleeps at each idle node, so it must need few turns at the busy one.
    int polls = busy.drainWithOfficialConsumer();
    assertTrue(polls + " polls", polls <= BusyNode.BACKLOG_MB / 4);
    // Ours must get on even if the region's other replica says nothing at all.
    topology.frozen(busy.idleReplica(), busy::drainWithOurClient);
  }

  @Test
  public void step5bTheOthersAnswerWhileTheFirstSeedIsFrozen() throws Exception {
    DataNode frozen = RIG.sandbox.dataNode(1);
    int id = frozen.id();
    Source onlySeed = Source.of(Sandbox.HOST + ":" + frozen.port(), Sandbox.USER, Sandbox.PASSWORD);
    WalfeedAdmin admin = iotdb.closeLater(WalfeedAdmin.connect(onlySeed));
    String tail = "tail --until-caught-up --topic " + Rig.TOPIC;
    List<Await.Action> checks =
        List.of(
            () -> assertEquals(Set.of(id), admin.describe(Rig.TOPIC).missingNodes()),
            () ->
                assertMentions(
                    RIG.walfeed(0, "status", frozen, RIG.steadyNode()),
                    "DataNode " + id + " is missing",
                    "live_client"),
            () -> assertMentions(RIG.walfeed(1, "doctor"), "timed out"),
            () -> assertMentions(RIG.walfeed(3, tail), "[" + id + "] are down"),
            () -> {
              try (WalfeedConsumer consumer =
                  WalfeedConsumer.builder(onlySeed).group(absentClient.group()).build()) {
                consumer.subscribe(Rig.TOPIC);
                assertEquals(Set.of(id), consumer.missingNodes());
              }
            },
            () -> Await.until("a member misses it", () -> liveClient.missingNodes().contains(id)));
    topology.frozen(frozen, () -> RIG.together(checks));
    writer.round();
    RIG.catchUpOnce(live);
  }

  @Test
  public void step5cReplicasDoNotRepeatADeleteALoadOrADrop() throws Exception {
    new ReplicatedEvents(iotdb, topology, RIG.sandbox).assertEachComesOnce();
  }

  @Test
  public void step6AMigrationToANewNodeLosesNothing() throws Exception {
    int from = RIG.sandbox.dataNode(1).id();
    int region = topology.regionOn(from);
    topology.ledBy(region, from, writer::round);
    DataNode added = RIG.sandbox.addDataNode();
    added.start();

    writer.during(() -> topology.migrate(region, from, added.id()));
    topology.ledBy(region, added.id(), writer::round);

    assertTrue(
        "the stream that left is not kept for the absent group",
        RIG.streamsOf(absentOld).stream()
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
          RIG.each(live, Reader::read);
          return RIG.streamsOf(liveClient).stream()
              .noneMatch(s -> s.stream().node() == from && s.stream().region() == region);
        });
  }

  @Test
  public void step7RemovingANodeSparesGroupsThatCaughtUpAndNamesTheOthers() throws Exception {
    // The node of step 6 has one region. IoTDB can trip over moving several at the same time.
    DataNode leaving = RIG.sandbox.dataNode(4);
    int id = leaving.id();
    WalfeedConsumer uncommitted =
        iotdb.closeLater(WalfeedConsumer.builder(topology.source()).group("uncommitted").build());
    uncommitted.subscribe(Rig.TOPIC);
    topology.ledBy(topology.regionOn(id), id, writer::round);

    topology.setStatus(leaving, "ReadOnly");
    topology.awaitNoLeaders(leaving);
    RIG.catchUpOnce(live);
    assertTrue(
        RIG.streamsOf(absentReplay).stream()
            .anyMatch(stream -> stream.stream().node() == id && stream.lagBytes() > 0));
    int logged = leaving.log().length();
    topology.startRemoving(leaving);
    Await.until(
        "the node stops serving",
        () -> {
          writer.round();
          RIG.each(live, Reader::read);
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
    Await.untilAsserted(() -> assertFalse(RIG.walfeed(0, "status").contains("is missing")));
    RIG.catchUpOnce(live);
    Await.until(
        "our client forgets the node, with no error",
        () -> liveClient.read() != null && liveClient.missingNodes().isEmpty());
    assertRefused(
        () -> Await.until("it fails", () -> uncommitted.poll(Duration.ofMillis(100)) == null),
        "DataNode " + id + " has left the cluster before group uncommitted");
    String tail = "tail --until-caught-up --topic " + Rig.TOPIC + " --group ";
    assertMentions(RIG.walfeed(6, tail + absentClient.group()), "[" + id + "] left the cluster");

    // A replay that has lost a node's writes says so at each start, until it is told to copy.
    for (int start = 0; start < 2; start++) {
      assertRefused(
          () -> {
            absentReplay.connect();
            Await.until("it ends", () -> absentReplay.read() == null);
          },
          "DataNode " + id + " has left the cluster",
          "--copy-existing");
    }
    absentReplay.copyExisting();
    absentReplay.connect();
    RIG.catchUp(List.of(absentReplay));
    absentReplay.disconnect();
  }

  @Test
  public void step8ANodeWithoutTheAgentIsReported() throws Exception {
    DataNode stock = RIG.sandbox.addDataNode().agent(false);
    stock.start();

    String complaint = stock.port() + " runs without the Walfeed agent";
    Await.untilAsserted(() -> assertMentions(RIG.walfeed(1, "doctor"), complaint));
    assertMentions(RIG.walfeed(0, "status"), "DataNode " + stock.id(), complaint);
    assertRefused(RIG.client("refused")::connect, complaint);
    Await.until("its peers say so", () -> RIG.steadyNode().log().contains(complaint));
    for (Reader reader : List.of(liveClient, liveReplay)) {
      assertRefused(() -> Await.until("it fails", () -> reader.read() == null), complaint);
    }
  }

  private static void catchUpAll() throws Exception {
    RIG.each(absent, Reader::connect);
    RIG.catchUpOnce(all);
    RIG.each(absent, Reader::disconnect);
  }
}
