package io.walfeed.it.cluster;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.google.common.collect.Sets;
import io.walfeed.client.GroupStatus;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.replay.SharedPostgres;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.BackgroundWrites;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A cluster of its own under a {@link ChangeLoad}, read by IoTDB's consumer, Walfeed's client and
 * the replay. One more group has no member until a test starts it.
 */
final class FailoverRig implements AutoCloseable {
  static final String TOPIC = "plant";

  final Sandbox sandbox;
  final ChangeLoad load;
  final FeedRecorder.OfClient client;
  final FeedRecorder.OfClient absent;
  final FeedRecorder.OfOfficial official;
  final ReplayReader replay;
  final Source source;
  private @Nullable BackgroundWrites writes;

  static Sandbox.Builder cluster(String name, int replicas) {
    return SharedSandbox.builder(name)
        .dataNodes(3)
        .replicas(replicas)
        .heap("768m")
        .jvmFlag("-XX:TieredStopAtLevel=1")
        .jvmFlag("-XX:+UseSerialGC")
        .set("default_data_region_group_num_per_database", "3")
        .set("heartbeat_interval_in_ms", "250")
        .set("wal_file_size_threshold_in_byte", "65536");
  }

  static Sandbox.Builder withQuickFailover(Sandbox.Builder cluster) {
    return cluster.set("subscription_consensus_failover_after_in_ms", "3s");
  }

  FailoverRig(Sandbox.Builder cluster) throws Exception {
    sandbox = cluster.start();
    Topology topology = through(sandbox.dataNode(1));
    source = topology.source();
    topology.execute("CREATE DATABASE " + ChangeLoad.DATABASE);
    topology.execute(
        "CREATE TOPIC %s WITH ('mode'='incremental', 'path'='%s.**', 'retention.bytes'='0')"
            .formatted(TOPIC, ChangeLoad.DATABASE));
    load = new ChangeLoad(sandbox.dataNodes());
    client = new FeedRecorder.OfClient(source, TOPIC, "client");
    absent = new FeedRecorder.OfClient(source, TOPIC, "absent");
    official = new FeedRecorder.OfOfficial(sandbox.dataNode(2), TOPIC, "official");
    replay = new ReplayReader(source, TOPIC, "replay", SharedPostgres.get());
  }

  /** Starts the consumers, and then the {@linkplain ChangeLoad#start load}. */
  void start() throws Exception {
    absent.connect();
    absent.disconnect();
    client.start();
    official.start();
    replay.connect();
    writes = load.start(through(sandbox.dataNode(1)));
  }

  Topology through(DataNode node) {
    return new Topology(sandbox, node);
  }

  void stopWriting() throws InterruptedException {
    if (writes != null) {
      writes.close();
      writes = null;
    }
    load.close();
  }

  List<FeedRecorder> feeds() {
    return List.of(client, absent, official);
  }

  /** Waits until no group has anything left to commit. */
  void awaitCommitted() throws Exception {
    try (WalfeedAdmin admin = WalfeedAdmin.connect(source)) {
      Await.untilAsserted(
          () -> {
            for (GroupStatus group : admin.status().groups()) {
              assertEquals(
                  group.group(),
                  List.of(),
                  group.streams().stream().filter(one -> one.lagBytes() > 0).toList());
              assertEquals(
                  group.group(), Set.of(), admin.history(TOPIC, group.group()).unfinishedNodes());
            }
          });
    }
  }

  /** Each group has had those writes. */
  void assertDelivered(Collection<Long> values) throws Exception {
    for (FeedRecorder feed : feeds()) {
      Await.untilAsserted(
          () ->
              assertEquals(
                  "missing in group " + feed.group,
                  List.of(),
                  values.stream()
                      .filter(value -> !feed.writes.containsKey(value))
                      .sorted()
                      .limit(20)
                      .toList()));
    }
  }

  /**
   * IoTDB itself carries out twice the few writes that were under way, when it retries them on
   * another DataNode.
   */
  void assertRepeatsAreMarked(int faults) {
    for (FeedRecorder.OfClient feed : List.of(client, absent)) {
      assertTrue("not marked: " + feed.unmarkedRepeats, feed.unmarkedRepeats.size() <= 6 * faults);
    }
  }

  void assertAllAcknowledgedAreDelivered() throws Exception {
    assertDelivered(load.acknowledged.keySet());
    Await.untilAsserted(
        () -> assertEquals(Set.of(), Sets.difference(load.deletions, client.deletions)));
    Await.untilAsserted(
        () -> assertEquals(Set.of(), Sets.difference(load.deletions, absent.deletions)));
  }

  /**
   * The points at which the target has neither one of IoTDB's answers nor what was acknowledged.
   * Those differ where IoTDB has lost a write, or its replicas have applied writes in another
   * order.
   */
  List<String> wrongInTarget(List<Map<Cells.Key, Long>> answers) throws Exception {
    Map<Cells.Key, Long> target = replay.values();
    Set<Cells.Key> points = new HashSet<>(target.keySet());
    answers.forEach(answer -> points.addAll(answer.keySet()));
    points.removeAll(load.inDoubt);
    return points.stream()
        .filter(key -> !Objects.equals(target.get(key), load.expected.get(key)))
        .filter(
            key -> answers.stream().noneMatch(one -> Objects.equals(target.get(key), one.get(key))))
        .map(
            key ->
                "%s is %s, in IoTDB %s, acknowledged %s"
                    .formatted(
                        key,
                        target.get(key),
                        answers.stream().map(one -> one.get(key)).toList(),
                        load.expected.get(key)))
        .toList();
  }

  void assertTargetConverges(DataNode asked) throws Exception {
    Await.untilAsserted(
        () -> assertEquals(List.of(), wrongInTarget(List.of(ChangeLoad.select(asked)))));
  }

  String walfeed(int exitCode, String arguments) {
    return Rig.run(exitCode, arguments, sandbox.dataNodes());
  }

  @Override
  public void close() throws Exception {
    try (sandbox;
        client;
        absent;
        official) {
      stopWriting();
      replay.disconnect();
    }
  }
}
