package io.walfeed.client;

import io.walfeed.broker.Broker;
import io.walfeed.broker.BrokerRig;
import io.walfeed.broker.ClientConnection;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.cluster.PeerChannel;
import io.walfeed.cluster.PeerRequest;
import io.walfeed.config.Setting;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.protocol.Failure;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Real brokers that each have a replica of one region, and a real consumer, all stepped by one
 * thread.
 */
final class ReplicatedCluster implements AutoCloseable {
  static final String TOPIC = "t";
  static final String GROUP = "g";
  static final long TICK_MS = 250;
  static final long FAILOVER_MS = 10_000;

  /** One delivery of a change. */
  record Delivery(long time, RegionStream stream, boolean possibleRepeat, long atMs) {}

  final List<Delivery> deliveries = new ArrayList<>();

  /** These reach neither the other DataNodes nor the ConfigNode. */
  final Set<Integer> cutOff = new HashSet<>();

  /** These are no longer listed by the ConfigNode. */
  final Set<Integer> removed = new HashSet<>();

  /** These answer other agents as the first release does. */
  final Set<Integer> ofFirstRelease = new HashSet<>();

  /** If false, only {@link #replicate} does. */
  boolean replicates = true;

  /** The most changes that the consumer gets to read, as if it were slow. */
  long readable = Long.MAX_VALUE;

  @Nullable WalfeedConsumer consumer;

  /** Is given the DataNode that has just made a report, before the asker has it. */
  IntConsumer whileReportTravels = node -> {};

  private final Map<Integer, SimulatedReplica> nodes = new TreeMap<>();
  private final SimulatedNetwork network;
  private final SteppedFetchers fetchers;
  private final Source source;
  private long nextTime;
  private long ticks;

  ReplicatedCluster(Path folder, int size, Map<Setting, String> given, Random random)
      throws IOException {
    Map<Setting, String> settings = new HashMap<>(given);
    settings.putIfAbsent(Setting.FAILOVER_AFTER_IN_MS, "" + FAILOVER_MS);
    settings.put(Setting.ACK_TIMEOUT_IN_MS, "5s");
    settings.put(Setting.BATCH_MAX_WAL_ENTRIES, "16");
    Map<Integer, BrokerRig> rigs = new TreeMap<>();
    for (int id = 1; id <= size; id++) {
      int caller = id;
      BrokerRig rig = new BrokerRig(folder.resolve("node" + id), settings, id);
      rig.host.dialer = node -> connect(caller, node);
      rig.createTopic(TOPIC, SimulatedReplica.SELECTED, "retention.bytes", "0");
      rigs.put(id, rig);
      nodes.put(id, new SimulatedReplica(id, rig));
    }
    source =
        Source.of(
            nodes.keySet().stream().map(id -> "127.0.0.1:" + id).collect(Collectors.joining(",")),
            "root",
            "root");
    network = new SimulatedNetwork(rigs, random);
    fetchers = new SteppedFetchers(network, random);
    updateConfigNode();
    subscribe();
    run(3_000);
  }

  SimulatedReplica node(int id) {
    return nodes.get(id);
  }

  Collection<SimulatedReplica> nodes() {
    return nodes.values();
  }

  private boolean reaches(int from, int to) {
    return node(from).running && node(to).running && !cutOff.contains(from) && !cutOff.contains(to);
  }

  private PeerChannel connect(int from, int to) throws IOException {
    if (!reaches(from, to)) {
      throw new ConnectException("Connection refused");
    }
    Broker broker = node(to).rig.broker();
    ClientConnection connection = broker.connect();
    return new PeerChannel() {
      @Override
      public Answer call(short type, ByteBuffer body) throws IOException {
        if (!reaches(from, to) || node(to).rig.broker() != broker) {
          throw new EOFException();
        }
        RpcReply reply =
            ofFirstRelease.contains(to)
                ? RpcReply.failed(Failure.Code.DENIED, "log in")
                : broker.handle(connection, type, body);
        connection.replyMemory().release();
        if (type == PeerRequest.REPORT.code()) {
          whileReportTravels.accept(to);
        }
        return new Answer(reply.status(), reply.body());
      }

      @Override
      public void close() {}
    };
  }

  private void updateConfigNode() {
    for (SimulatedReplica viewer : nodes()) {
      viewer.rig.host.nodes.clear();
      for (SimulatedReplica node : nodes()) {
        String status = node == viewer || reaches(viewer.id, node.id) ? "Running" : "Unknown";
        if (!removed.contains(node.id)) {
          viewer.rig.host.nodes.add(new DataNodeInfo(node.id, "127.0.0.1", node.id, status));
        }
      }
    }
  }

  WalfeedConsumer.Builder member() {
    return WalfeedConsumer.builder(source).runtime(fetchers.runtime).group(GROUP);
  }

  void subscribe() {
    consumer = member().build();
    consumer.subscribe(TOPIC);
  }

  void unsubscribe() {
    consumer.close();
    consumer = null;
  }

  WalfeedAdmin admin() {
    return new WalfeedAdmin(ClusterConnections.discover(source, fetchers.runtime));
  }

  /** Returns its timestamp. It stays in the DataNode's buffer until the next tick. */
  long write(int node, boolean delete, boolean succeeds) {
    node(node).write(nextTime, delete, succeeds);
    return nextTime++;
  }

  /** See {@link SimulatedReplica#writeAcrossAFlush}. Returns the two timestamps. */
  List<Long> writeAcrossAFlush(int node) throws IOException {
    List<Long> times = List.of(nextTime++, nextTime++);
    node(node).writeAcrossAFlush(times.get(0), times.get(1));
    return times;
  }

  /** See {@link SimulatedReplica#writeSynced}. Returns its timestamp. */
  long writeSynced(int node) throws IOException {
    node(node).writeSynced(nextTime);
    return nextTime++;
  }

  /** Writes at 20 changes a second, every tenth a delete, and returns their timestamps. */
  List<Long> write(int node, int changes) throws IOException {
    List<Long> times = new ArrayList<>();
    for (int i = 1; i <= changes; i++) {
      times.add(write(node, i % 10 == 0, true));
      if (i % 5 == 0 || i == changes) {
        tick();
      }
    }
    return times;
  }

  void replicate(int from, int to, int most) {
    if (from != to && reaches(from, to)) {
      node(from).replicateTo(node(to), most);
    }
  }

  void run(long ms) throws IOException {
    for (long left = ms; left > 0; left -= TICK_MS) {
      tick();
    }
  }

  /** Time passes, writes are replicated and reach the disks, and the consumer reads and commits. */
  void tick() throws IOException {
    fetchers.nowMs += TICK_MS;
    nodes().forEach(node -> node.rig.advance(TICK_MS));
    updateConfigNode();
    for (int from : replicates ? nodes.keySet() : Set.<Integer>of()) {
      nodes.keySet().forEach(to -> replicate(from, to, Integer.MAX_VALUE / 2));
    }
    for (SimulatedReplica node : nodes()) {
      if (node.running) {
        node.runBackgroundWork((ticks + node.id) % (1000 / TICK_MS) == 0);
      }
    }
    ticks++;
    fetchers.stepAll();
    if (consumer != null) {
      read();
    }
  }

  private void read() {
    List<Position> done = new ArrayList<>();
    List<Change> changes = readable > 0 ? consumer.poll(Duration.ZERO) : List.of();
    for (Change change : changes.stream().limit(readable).toList()) {
      deliveries.add(
          new Delivery(
              SimulatedCluster.numberOf(change),
              change.stream(),
              change.isPossibleRepeat(),
              fetchers.nowMs));
      done.add(change.nextPosition());
    }
    readable -= done.size();
    if (readable > 0) {
      consumer.commit();
    } else {
      consumer.commit(done);
    }
  }

  void crash(int node) throws IOException {
    network.takeDown(node);
    node(node).crash();
  }

  void stop(int node) throws IOException {
    network.takeDown(node);
    node(node).stop();
  }

  void restart(int node, int resent) throws IOException {
    updateConfigNode();
    node(node).restart(resent);
    network.down.remove(node);
  }

  /** The DataNode goes on running. */
  void cutOff(int node, boolean fromConsumersToo) {
    cutOff.add(node);
    if (fromConsumersToo) {
      network.takeDown(node);
    }
  }

  void reconnect(int node) {
    cutOff.remove(node);
    network.down.remove(node);
  }

  /** Starts a new WAL file on each running DataNode, and lets IoTDB delete the earlier ones. */
  void roll() throws IOException {
    for (SimulatedReplica node : nodes()) {
      if (node.running) {
        node.region.roll();
        node.region.deleteOutdatedFiles();
      }
    }
  }

  List<Long> deliveredBy(int node) {
    return deliveries.stream()
        .filter(one -> one.stream.node() == node)
        .map(Delivery::time)
        .toList();
  }

  Set<Long> deliveredTimes() {
    return deliveries.stream().map(Delivery::time).collect(Collectors.toSet());
  }

  /** What the consumer has got within that time before now. */
  Stream<Delivery> deliveredWithin(long ms) {
    return deliveries.stream().filter(one -> one.atMs > fetchers.nowMs - ms);
  }

  int repeats() {
    return deliveries.size() - deliveredTimes().size();
  }

  @Override
  public void close() throws IOException {
    for (SimulatedReplica node : nodes()) {
      node.rig.close();
    }
  }
}
