package io.walfeed.client;

import static io.walfeed.client.ReplicatedCluster.FAILOVER_MS;
import static io.walfeed.client.ReplicatedCluster.GROUP;
import static io.walfeed.client.ReplicatedCluster.TOPIC;
import static io.walfeed.client.SimulatedClusterTestBase.assertFails;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.broker.Broker;
import io.walfeed.broker.ClientConnection;
import io.walfeed.client.ReplicatedCluster.Delivery;
import io.walfeed.cluster.PeerCalls;
import io.walfeed.cluster.PeerRequest;
import io.walfeed.config.Setting;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.failover.Reports;
import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.Codec;
import java.io.IOException;
import java.net.ConnectException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** What a group gets when DataNode 1 fails, one case at a time. */
public class FailoverTest {
  private static final int BACKLOG = 300;

  /** What is written in a quarter of a second, and so shares a span. */
  private static final int SPAN = 5;

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();

  private ReplicatedCluster cluster;

  private void start(int nodes, Map<Setting, String> settings) throws IOException {
    cluster = new ReplicatedCluster(folder.getRoot().toPath(), nodes, settings, new Random(1));
  }

  @After
  public void stop() throws IOException {
    cluster.close();
  }

  /** DataNode 1 takes writes while the group has no member, and its replicas hear of that. */
  private List<Long> writeBacklog() throws IOException {
    cluster.unsubscribe();
    List<Long> backlog = cluster.write(1, BACKLOG);
    cluster.roll();
    cluster.run(3_000);
    return backlog;
  }

  private void subscribeAndRead() throws IOException {
    cluster.subscribe();
    cluster.run(FAILOVER_MS + 20_000);
  }

  private int retainedFiles(int node) {
    return cluster.node(node).region.log().range().sealedFiles().size();
  }

  @Test
  public void aReplicaDeliversFromWhereTheGroupHadCommittedOnceTheTimeIsUp() throws IOException {
    start(2, Map.of());
    List<Long> committed = cluster.write(1, 100);
    cluster.run(3_000);
    List<Long> backlog = writeBacklog();
    cluster.crash(1);
    cluster.subscribe();

    cluster.run(FAILOVER_MS - 2_000);
    assertEquals(List.of(), cluster.deliveredBy(2));
    cluster.run(20_000);
    assertEquals(committed, cluster.deliveredBy(1));
    assertEquals(backlog, cluster.deliveredBy(2));
    assertTrue(
        cluster.deliveries.stream()
            .allMatch(one -> one.possibleRepeat() == (one.stream().node() == 2)));
  }

  @Test
  public void aNodeThatReturnsDeliversWhatItHadNotReplicatedAndLittleElse() throws IOException {
    start(2, Map.of());
    List<Long> backlog = writeBacklog();
    cluster.replicates = false;
    List<Long> unreplicated = cluster.write(1, 20);
    cluster.crash(1);
    subscribeAndRead();
    assertEquals(backlog, cluster.deliveredBy(2));

    cluster.replicates = true;
    cluster.restart(1, 50);
    cluster.run(20_000);
    List<Long> again = backlog.subList(BACKLOG - 1, BACKLOG);
    assertEquals(
        Stream.concat(again.stream(), unreplicated.stream()).toList(), cluster.deliveredBy(1));
    assertEquals(backlog, cluster.deliveredBy(2));
    assertTrue(cluster.deliveries.get(BACKLOG).possibleRepeat());
  }

  @Test
  public void aGroupThatMissedTheWholeOutageGetsEachChangeOnce() throws IOException {
    start(2, Map.of());
    List<Long> backlog = writeBacklog();
    cluster.crash(1);
    cluster.run(2 * FAILOVER_MS);
    cluster.restart(1, 50);
    cluster.run(3_000);
    subscribeAndRead();
    assertEquals(backlog, cluster.deliveredBy(1));
    assertTrue(cluster.deliveries.stream().noneMatch(Delivery::possibleRepeat));
  }

  @Test
  public void theRowsOfAWriteThatFailedInPartComeThoughAReplicaHasServedItsIndex()
      throws IOException {
    start(2, Map.of());
    writeBacklog();
    long failed = cluster.write(1, false, false);
    cluster.write(1, 50);
    cluster.crash(1);
    subscribeAndRead();
    assertFalse(cluster.deliveredTimes().contains(failed));

    cluster.restart(1, 0);
    cluster.run(20_000);
    assertTrue(cluster.deliveredBy(1).contains(failed));
    assertTrue(cluster.repeats() <= 3 * SPAN);
  }

  @Test
  public void theSecondReplicaGoesOnWhereTheFirstHasDied() throws IOException {
    start(3, Map.of());
    List<Long> backlog = writeBacklog();
    cluster.crash(1);
    cluster.readable = 200;
    subscribeAndRead();
    assertEquals(backlog.subList(0, 200), cluster.deliveredBy(2));
    assertEquals(List.of(), cluster.deliveredBy(3));

    cluster.unsubscribe();
    cluster.crash(2);
    cluster.readable = Long.MAX_VALUE;
    subscribeAndRead();
    assertEquals(Set.copyOf(backlog), cluster.deliveredTimes());
    assertTrue(cluster.repeats() + " repeats", cluster.repeats() <= 2 * SPAN);
  }

  @Test
  public void theSecondReplicaAddsWhatItAloneHasReceived() throws IOException {
    start(3, Map.of());
    writeBacklog();
    cluster.replicates = false;
    List<Long> onlyOnThird = cluster.write(1, 20);
    cluster.replicate(1, 3, 20);
    cluster.crash(1);
    subscribeAndRead();
    assertTrue(cluster.deliveredBy(3).containsAll(onlyOnThird));
    assertTrue(cluster.repeats() + " repeats", cluster.repeats() <= 2 * SPAN);
  }

  @Test
  public void aTakeoverOutlastsARestartOfTheReplica() throws IOException {
    start(2, Map.of());
    List<Long> backlog = writeBacklog();
    cluster.crash(1);
    cluster.readable = 100;
    subscribeAndRead();
    cluster.unsubscribe();
    cluster.crash(2);
    cluster.restart(2, 0);
    cluster.readable = Long.MAX_VALUE;
    subscribeAndRead();
    assertEquals(backlog, cluster.deliveredBy(2));
    assertEquals(1, cluster.deliveries.stream().map(Delivery::stream).distinct().count());
  }

  @Test
  public void aResetBringsBackWhatAReplicaHadDelivered() throws IOException {
    start(2, Map.of());
    List<Long> backlog = cluster.write(1, 5);
    cluster.unsubscribe();
    backlog.addAll(cluster.write(1, BACKLOG));
    cluster.crash(1);
    subscribeAndRead();
    cluster.unsubscribe();
    cluster.restart(1, 0);
    cluster.run(3_000);
    try (WalfeedAdmin admin = cluster.admin()) {
      admin.reset(TOPIC, GROUP, SeekTarget.beginning());
    }
    cluster.deliveries.clear();
    subscribeAndRead();
    assertEquals(backlog, cluster.deliveredBy(1));
  }

  @Test
  public void aProgramWithItsOwnPositionsClaimsATakeoverLikeAnyNewStream() throws IOException {
    start(2, Map.of());
    cluster.write(1, 50);
    cluster.roll();
    cluster.run(5_000);
    List<Long> backlog = writeBacklog();
    cluster.crash(1);
    cluster.run(2 * FAILOVER_MS);

    cluster.consumer = cluster.member().manualAssignment().build();
    cluster.consumer.subscribe(TOPIC);
    Map<RegionStream, Position> own = new HashMap<>();
    cluster.consumer.describe().streams().stream()
        .filter(one -> !one.retired())
        .forEach(one -> own.put(one.stream(), one.committed()));
    cluster.consumer.assign(cluster.consumer.discoverStreams(), own.values());
    cluster.run(20_000);
    assertEquals(backlog, cluster.deliveredBy(2));
  }

  @Test
  public void statusSaysWhoServesAndRetiringEndsTheWaitWithNoGap() throws IOException {
    start(2, Map.of());
    List<Long> backlog = writeBacklog();
    try (WalfeedAdmin admin = cluster.admin()) {
      assertFails(WalfeedException.Kind.REFUSED, "DataNode 1 is up", () -> admin.retire(1));
      cluster.crash(1);
      cluster.run(2 * FAILOVER_MS);
      assertFails(WalfeedException.Kind.REFUSED, "has no DataNode 7", () -> admin.retire(7));
      cluster.node(2).rig.host.user = "other";
      assertFails(WalfeedException.Kind.DENIED, "only the administrator", () -> admin.retire(1));
      cluster.node(2).rig.host.user = "root";

      assertEquals(
          List.of(1, 2),
          admin.status().groups().get(0).streams().stream()
              .map(GroupStatus.Progress::origin)
              .sorted()
              .toList());
      NodeOutage.Stream stream = admin.outages().get(0).streams().get(0);
      assertEquals(List.of(NodeOutage.Cover.PENDING, 2), List.of(stream.cover(), stream.replica()));
      assertEquals(1, metric("walfeed_down_nodes"));
      assertTrue(metric("walfeed_takeover_lag_bytes") > 0);

      cluster.subscribe();
      assertEquals(Set.of(1), cluster.consumer.missingNodes());
      admin.retire(1);
      assertEquals(Set.of(1), admin.history(TOPIC, GROUP).unfinishedNodes());
      cluster.run(20_000);
      assertEquals(backlog, cluster.deliveredBy(2));
      assertEquals(Set.of(), cluster.consumer.missingNodes());
      assertEquals(0, metric("walfeed_down_nodes"));

      cluster.stop(2);
      cluster.restart(2, 0);
      cluster.run(5_000);
      assertEquals(Map.of(1, true), admin.history(TOPIC, GROUP).removedNodes());
      assertTrue(admin.outages().get(0).retired());

      cluster.restart(1, 0);
      List<Long> afterAll = cluster.write(1, 5);
      cluster.run(20_000);
      assertTrue(cluster.deliveredBy(1).containsAll(afterAll));
      assertEquals(Map.of(), admin.history(TOPIC, GROUP).removedNodes());
    }
  }

  @Test
  public void anAssignedStreamEndsWithARetiredNodeAndGoesOnIfThatReturns() throws IOException {
    start(2, Map.of());
    List<String> heard = new ArrayList<>();
    assignAll(heard);
    List<Long> written = new ArrayList<>(cluster.write(1, 20));
    cluster.run(3_000);
    retireAndReturn(() -> assertEquals(List.of("+1", "-1"), heard));

    written.addAll(cluster.write(1, 5));
    cluster.run(20_000);
    assertEquals(List.of("+1", "-1", "+1"), heard);
    assertEquals(written, cluster.deliveredBy(1));
  }

  @Test
  public void aStreamThatIsAssignedWhileItsNodeIsRetiredIsClaimedAtItsPositionLater()
      throws IOException {
    start(2, Map.of());
    List<Long> written = new ArrayList<>(cluster.write(1, 20));
    cluster.run(3_000);
    Map<RegionStream, Position> stored = cluster.consumer.positions();
    List<String> heard = new ArrayList<>();
    assignAll(new ArrayList<>());
    retireAndReturn(
        () -> {
          manualMember(heard).assign(stored.keySet(), stored.values());
          cluster.run(3_000);
          assertEquals(List.of("-1"), heard);
        });

    written.addAll(cluster.write(1, 5));
    cluster.run(20_000);
    assertEquals(List.of("-1", "+1"), heard);
    assertEquals(written, cluster.deliveredBy(1));
  }

  @Test
  public void aStreamThatIsUnassignedWhileItsNodeIsRetiredStaysSo() throws IOException {
    start(2, Map.of());
    List<String> heard = new ArrayList<>();
    Set<RegionStream> streams = assignAll(heard);
    cluster.run(3_000);
    retireAndReturn(() -> cluster.consumer.unassign(streams));

    cluster.write(1, 5);
    cluster.run(20_000);
    assertEquals(List.of("+1", "-1"), heard);
    assertEquals(List.of(), cluster.deliveredBy(1));
  }

  /** Replaces the member with one that notes when it gains and loses a stream of DataNode 1. */
  private WalfeedConsumer manualMember(List<String> heard) throws IOException {
    cluster.unsubscribe();
    StreamListener listener =
        new StreamListener() {
          @Override
          public void onAssigned(Set<RegionStream> streams) {
            streams.stream().filter(one -> one.node() == 1).forEach(one -> heard.add("+1"));
          }

          @Override
          public void onRevoked(Set<RegionStream> streams) {
            streams.stream().filter(one -> one.node() == 1).forEach(one -> heard.add("-1"));
          }
        };
    cluster.consumer = cluster.member().manualAssignment().streamListener(listener).build();
    cluster.consumer.subscribe(TOPIC);
    return cluster.consumer;
  }

  private Set<RegionStream> assignAll(List<String> heard) throws IOException {
    WalfeedConsumer consumer = manualMember(heard);
    Map<RegionStream, Position> committed = consumer.committed();
    consumer.assign(committed.keySet(), committed.values());
    return committed.keySet();
  }

  private interface Step {
    void run() throws IOException;
  }

  private void retireAndReturn(Step whileRetired) throws IOException {
    cluster.stop(1);
    cluster.run(7_000);
    try (WalfeedAdmin admin = cluster.admin()) {
      admin.retire(1);
    }
    cluster.run(20_000);
    whileRetired.run();
    cluster.restart(1, 0);
  }

  private long metric(String name) {
    return cluster.node(2).rig.broker().metrics().values().entrySet().stream()
        .filter(series -> series.getKey().metric().name().equals(name))
        .mapToLong(Map.Entry::getValue)
        .sum();
  }

  @Test
  public void aNodeThatIsRemovedUndrainedIsTakenOverAtOnce() throws IOException {
    start(3, Map.of(Setting.FAILOVER_AFTER_IN_MS, "1h"));
    List<Long> backlog = writeBacklog();
    cluster.stop(1);
    cluster.removed.add(1);
    subscribeAndRead();
    assertEquals(Set.copyOf(backlog), cluster.deliveredTimes());
    assertEquals(Set.of(), cluster.consumer.missingNodes());
  }

  @Test
  public void retiringANodeAtOnceIsNoGapThoughNoOneReplicaHasAllItsRegions() throws IOException {
    start(3, Map.of(Setting.FAILOVER_AFTER_IN_MS, "1h"));
    for (int replica : List.of(2, 3)) {
      cluster.node(1).rig.createRegion("root.db", replica);
      cluster.node(replica).rig.createRegion("root.db", replica);
    }
    cluster.run(3_000);
    cluster.crash(1);
    cluster.run(7_000);
    try (WalfeedAdmin admin = cluster.admin()) {
      admin.retire(1);
      cluster.run(20_000);
      assertEquals(Map.of(1, true), admin.history(TOPIC, GROUP).removedNodes());
    }
    assertEquals(Set.of(), cluster.consumer.missingNodes());
  }

  @Test
  public void retiringANodeWithARegionThatHasNoReplicaIsAGap() throws IOException {
    start(2, Map.of());
    cluster.node(1).rig.createRegion("root.db");
    cluster.run(3_000);
    cluster.crash(1);
    cluster.run(7_000);
    try (WalfeedAdmin admin = cluster.admin()) {
      assertEquals(
          List.of(NodeOutage.Cover.DELIVERED, NodeOutage.Cover.NONE),
          admin.outages().get(0).streams().stream().map(NodeOutage.Stream::cover).toList());
      admin.retire(1);
    }
    assertFails(
        WalfeedException.Kind.STREAM_FAILED,
        "DataNode 1 has left the cluster before",
        () -> cluster.run(20_000));
  }

  @Test
  public void aReplicaRetainsUntilTheOriginIsCommittedAndDecompressesNothingForItsOwnStream()
      throws IOException {
    start(2, Map.of());
    writeBacklog();
    cluster.consumer = cluster.member().build();
    cluster.consumer.subscribe(TOPIC);
    List<RegionStream> ofOrigin =
        cluster.consumer.describe().streams().stream()
            .map(TopicInfo.Range::stream)
            .filter(one -> one.node() == 1)
            .toList();
    cluster.consumer.pause(ofOrigin);
    cluster.run(10_000);
    assertEquals(1, retainedFiles(2));
    assertEquals(0, metric("walfeed_lag_bytes"));
    assertEquals(0, metric("walfeed_cache_misses"));

    cluster.consumer.resume(ofOrigin);
    cluster.run(20_000);
    assertEquals(0, retainedFiles(2));
  }

  @Test
  public void whatTheCapHasTakenFromAReplicaIsReportedAsMissing() throws IOException {
    start(2, Map.of(Setting.RETENTION_MAX_SIZE_IN_BYTES, "1"));
    writeBacklog();
    cluster.crash(1);
    cluster.run(2 * FAILOVER_MS);
    try (WalfeedAdmin admin = cluster.admin()) {
      assertEquals(NodeOutage.Cover.NONE, admin.outages().get(0).streams().get(0).cover());
    }
  }

  @Test
  public void switchedOffAReplicaRetainsAndDeliversNothing() throws IOException {
    start(2, Map.of(Setting.FAILOVER_AFTER_IN_MS, "0"));
    assertNoFailover();
  }

  @Test
  public void norDoesItForAnAgentOfTheFirstRelease() throws IOException {
    start(2, Map.of());
    cluster.ofFirstRelease.add(1);
    cluster.run(3_000);
    assertNoFailover();
  }

  private void assertNoFailover() throws IOException {
    writeBacklog();
    cluster.crash(1);
    subscribeAndRead();
    assertEquals(List.of(), cluster.deliveries);
    assertEquals(0, retainedFiles(2));
  }

  @Test
  public void aCallerThatItsNodeDoesNotVouchForIsToldNothing() throws IOException {
    start(2, Map.of());
    Broker broker = cluster.node(2).rig.broker();
    ClientConnection connection = broker.connect();
    for (int node : List.of(1, 2, 9)) {
      RpcReply login =
          broker.handle(
              connection,
              PeerRequest.LOGIN.code(),
              Codec.encode(new PeerCalls.Credentials(node, "guess")));
      assertFalse("as DataNode " + node, login.isOk());
    }
    for (PeerRequest type :
        EnumSet.complementOf(EnumSet.of(PeerRequest.LOGIN, PeerRequest.VOUCH))) {
      assertEquals(
          "only another DataNode's agent may ask this",
          broker
              .handle(connection, type.code(), Codec.encode(new Reports.Question(Set.of(1))))
              .message());
    }
  }

  @Test
  public void aNodeThatIsUpAndCannotBeCalledIsAProblemAndIsNotTakenOver() throws IOException {
    start(2, Map.of());
    for (SimulatedReplica node : cluster.nodes()) {
      node.rig.host.dialer =
          other -> {
            throw new ConnectException("filtered");
          };
    }
    cluster.stop(1);
    cluster.restart(1, 0);
    List<Long> backlog = writeBacklog();
    subscribeAndRead();
    assertEquals(backlog, cluster.deliveries.stream().map(Delivery::time).toList());
    try (WalfeedAdmin admin = cluster.admin()) {
      assertEquals(
          List.of(
              "its agent cannot reach that of DataNode 1, so it cannot stand in for it: filtered"),
          admin.nodes().get(1).agent().problems());
    }
  }
}
