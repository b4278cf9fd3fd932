package io.walfeed.client;

import io.walfeed.broker.BrokerRig;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.config.Setting;
import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.Event;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/**
 * Two real brokers with a stream of each region, and the fetchers of real consumers, all stepped by
 * one thread. The nth change that the topic selects in a stream has timestamp n.
 */
final class SimulatedCluster implements AutoCloseable {
  static final String TOPIC = "t";
  static final String GROUP = "g";

  private static final String SELECTED = "root.db.in";
  private static final int NODES = 2;
  private static final int REGIONS = 3;

  /** A stream, as the writer knows it. */
  record Origin(int node, int region) {
    static Origin of(RegionStream stream) {
      return new Origin(stream.node(), stream.region());
    }
  }

  final SimulatedNetwork network;
  final List<Origin> origins = new ArrayList<>();
  int restarts;

  private final Random random;
  private final Map<Integer, BrokerRig> nodes = new TreeMap<>();
  private final List<LiveRegion> regions = new ArrayList<>();
  private final int[] written = new int[NODES * REGIONS];
  private final SteppedFetchers fetchers;
  private final Source source = Source.of("127.0.0.1:1", "root", "root");
  private int members;

  SimulatedCluster(Path folder, Random random, String retentionBytes) throws IOException {
    this.random = random;
    network = new SimulatedNetwork(nodes, random);
    fetchers = new SteppedFetchers(network, random);
    Map<Setting, String> settings =
        Map.of(
            Setting.BATCH_MAX_WAL_ENTRIES, "" + (1 + random.nextInt(4)),
            Setting.ACK_TIMEOUT_IN_MS, "" + (5_000 << random.nextInt(4)));
    for (int id = 1; id <= NODES; id++) {
      BrokerRig node = new BrokerRig(folder.resolve("node" + id), settings, id);
      nodes.put(id, node);
      node.host.nodes.clear();
      for (int peer = 1; peer <= NODES; peer++) {
        node.host.nodes.add(new DataNodeInfo(peer, "127.0.0.1", peer, "Running"));
      }
      node.createTopic(TOPIC, SELECTED, "retention.bytes", retentionBytes);
      for (int region = 1; region <= REGIONS; region++) {
        regions.add(node.createRegion("root.db"));
        origins.add(new Origin(id, region));
      }
    }
    // Here no ConfigNode tells one node of the other's groups, so the first join must reach both.
    subscribe().close();
  }

  /** A new member, whose name decides at random which streams it gets. */
  WalfeedConsumer subscribe() {
    WalfeedConsumer consumer = member().build();
    consumer.subscribe(TOPIC);
    return consumer;
  }

  WalfeedConsumer.Builder member() {
    return WalfeedConsumer.builder(source)
        .runtime(fetchers.runtime)
        .group(GROUP)
        .name("member" + random.nextInt(10) + "_" + members++)
        .fetchAheadBytes(random.nextBoolean() ? 4 << 10 : 1 << 20);
  }

  WalfeedAdmin admin() {
    return new WalfeedAdmin(ClusterConnections.discover(source, fetchers.runtime));
  }

  /** How many changes the topic selects in the stream. */
  int written(Origin origin) {
    return written[origins.indexOf(origin)];
  }

  static int numberOf(Change change) {
    return (int) (change instanceof Insert insert ? insert.time(0) : ((Delete) change).startTime());
  }

  /** A row, a delete, a row that the topic does not select, or a new WAL file. */
  void write() throws IOException {
    int stream = random.nextInt(regions.size());
    if (network.down.contains(origins.get(stream).node)) {
      return;
    }
    LiveRegion region = regions.get(stream);
    switch (random.nextInt(10)) {
      case 0 -> {
        int n = written[stream]++;
        region.record(
            new Event(Event.Kind.DELETE, List.of(SELECTED), null, List.of(), List.of(), n, n));
      }
      case 1, 2 -> region.write(WalFixture.row("root.db.out", 0, 0));
      case 3 -> {
        region.roll();
        region.deleteOutdatedFiles();
      }
      default -> region.write(WalFixture.row(SELECTED, written[stream]++, 0));
    }
  }

  /** Appends that many rows which the topic selects. */
  void write(Origin origin, int rows) throws IOException {
    int stream = origins.indexOf(origin);
    for (int i = 0; i < rows; i++) {
      regions.get(stream).write(WalFixture.row(SELECTED, written[stream]++, 0));
    }
  }

  LiveRegion region(Origin origin) {
    return regions.get(origins.indexOf(origin));
  }

  BrokerRig node(int id) {
    return nodes.get(id);
  }

  /**
   * Writes, steps a fetcher, lets time pass or causes a fault, for dice from 0 to 157.
   *
   * @return false if the dice were left to the caller
   */
  boolean play(int dice) throws IOException {
    if (dice < 50) {
      write();
    } else if (dice < 120) {
      stepAFetcher();
    } else if (dice < 140) {
      advance(random.nextInt(1_500));
    } else if (dice < 143) {
      network.dropAConnection();
    } else if (dice < 150) {
      network.noticeBrokenConnections();
    } else if (dice < (network.down.isEmpty() ? 151 : 158)) {
      restartANode();
    } else {
      return false;
    }
    return true;
  }

  void stepAFetcher() {
    fetchers.stepOne();
  }

  /** Lets time pass, and the brokers do their background work. */
  void advance(long ms) {
    fetchers.nowMs += ms;
    nodes.forEach(
        (id, node) -> {
          node.advance(ms);
          if (!network.down.contains(id)) {
            node.threads().runPeriodicTasks();
          }
        });
  }

  /** Starts a node that is down, or else may crash or stop one. Returns true after a crash. */
  boolean restartANode() throws IOException {
    int id = 1 + random.nextInt(NODES);
    if (!network.down.isEmpty()) {
      startNodes();
      return false;
    }
    network.takeDown(id);
    if (random.nextBoolean()) {
      nodes.get(id).stop();
      return false;
    }
    nodes.get(id).crash();
    return true;
  }

  void startNodes() throws IOException {
    for (int id : network.down) {
      nodes.get(id).restart();
      restarts++;
    }
    network.down.clear();
  }

  /** Ends all faults. */
  void heal() throws IOException {
    network.lossOneIn = 0;
    startNodes();
    network.noticeBrokenConnections();
  }

  /** Time passes, and every fetcher gets a turn. */
  void runRound() {
    advance(300);
    fetchers.stepAll();
  }

  @Override
  public void close() throws IOException {
    for (BrokerRig node : nodes.values()) {
      node.close();
    }
  }
}
