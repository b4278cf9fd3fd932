package io.walfeed.client;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A consumer's membership of its group on every DataNode, with its commits and seeks. */
final class Membership implements AutoCloseable {
  private static final long LEAVE_WAIT_MS = 3_000;
  private static final long UNKNOWN = Long.MIN_VALUE;

  final FetchMonitor monitor;

  private final ClusterConnections cluster;
  private final WalfeedAdmin admin;
  private final Requests.Join join;
  private final String topic;
  private final Map<Integer, Fetcher> fetchers = new ConcurrentHashMap<>();
  private final Map<Integer, ClientRuntime.Driver> drivers = new ConcurrentHashMap<>();
  private final AtomicLong topicCreatedMs = new AtomicLong(UNKNOWN);

  /** Keeps a deferred seek from overtaking a newer one. */
  private final Object seekLock = new Object();

  private volatile boolean established;

  Membership(ClusterConnections cluster, Requests.Join join, long fetchAheadBytes) {
    this.cluster = cluster;
    this.admin = new WalfeedAdmin(cluster);
    this.join = join;
    this.topic = join.topics().get(0);
    this.monitor =
        new FetchMonitor(
            new FetchBuffer(fetchAheadBytes, join.assignment()), cluster.runtime().clockMs());
  }

  /** Joins on every DataNode that is up. One is enough; a refusal by any is a failure. */
  void start() {
    Map<Integer, Fetcher> all = new TreeMap<>();
    cluster.nodes().forEach(node -> all.put(node, addFetcher(node)));
    // No group is created before every node that is up has shown that it has the agent.
    FanOut.Results<NodeConnection> connected =
        cluster.onEach(all.keySet(), node -> requireNonNull(all.get(node)).connect());
    connected.throwRefusal();
    Map<Integer, WalfeedException> down = connected.failures();
    if (!join.temporary() && down.keySet().stream().anyMatch(cluster::isFrozen) && !groupExists()) {
      cluster.requireNoneFrozen(down.keySet(), "create group " + join.group());
    }
    // One at a time, since the first creates the group for all.
    all.forEach(
        (node, fetcher) -> {
          if (!down.containsKey(node)) {
            joinUnlessDown(node, fetcher, down);
          }
        });
    if (down.size() == all.size()) {
      throw FanOut.mostSpecific(down.values());
    }
    established = true;
    all.forEach(this::startFetcher);
  }

  private boolean groupExists() {
    return admin.status().groups().stream()
        .anyMatch(found -> found.topic().equals(topic) && found.group().equals(join.group()));
  }

  private static void joinUnlessDown(
      int node, Fetcher fetcher, Map<Integer, WalfeedException> down) {
    try {
      fetcher.join();
    } catch (WalfeedException e) {
      if (e.kind() != Kind.UNAVAILABLE) {
        throw e;
      }
      fetcher.disconnect();
      down.put(node, e);
    }
  }

  private Fetcher addFetcher(int node) {
    Fetcher fetcher = new Fetcher(node, this, cluster, monitor, join);
    fetchers.put(node, fetcher);
    monitor.update(buffer -> buffer.nodeDown(node, null));
    return fetcher;
  }

  private void startFetcher(int node, Fetcher fetcher) {
    drivers.put(node, cluster.runtime().fetchers().apply(fetcher));
  }

  synchronized void followNewNodes() {
    for (int node : cluster.nodes()) {
      if (!fetchers.containsKey(node) && !monitor.isClosed()) {
        startFetcher(node, addFetcher(node));
      }
    }
  }

  /** Whether the group had committed all of a node that has left, or null if no node can say. */
  @Nullable Boolean wasDrained(int node) {
    try {
      return admin.history(topic, join.group()).removedNodes().get(node);
    } catch (WalfeedException e) {
      return null;
    }
  }

  /** Stops reading a node that has left the cluster. The text, if any, is for a poll to throw. */
  synchronized void dropNode(int node, @Nullable String loss) {
    fetchers.remove(node);
    drivers.remove(node);
    monitor.update(
        buffer -> {
          buffer.nodeRemoved(node);
          if (loss != null) {
            buffer.losses().removed(node, loss);
          }
        });
  }

  boolean isEstablished() {
    return established;
  }

  void checkSameTopic(Replies.Description description) {
    topicCreatedMs.compareAndSet(UNKNOWN, description.createdMs());
    if (topicCreatedMs.get() != description.createdMs()) {
      throw new WalfeedException(
          Kind.UNKNOWN_TOPIC,
          "topic " + topic + " was dropped and created again; subscribe with a new consumer");
    }
  }

  /** Fails unless the agent of each DataNode that is being read has the feature. */
  void requireOfAll(Feature feature, String purpose) {
    fetchers.values().forEach(fetcher -> fetcher.require(feature, purpose));
  }

  TopicInfo describe() {
    return admin.describe(topic, join.group());
  }

  GroupHistory groupHistory() {
    return admin.history(topic, join.group());
  }

  void setPaused(Collection<RegionStream> streams, boolean pause) {
    if (pause) {
      fetchersOf(streams).forEach(fetcher -> fetcher.require(Feature.CLAIMS, "pause a stream"));
    }
    monitor.update(buffer -> streams.forEach(stream -> buffer.setPaused(stream, pause)));
    if (!pause) {
      wakeFetchers(streams);
    }
  }

  /** A waiting poll does not yet ask for streams that were just claimed or resumed. */
  void wakeFetchers(Collection<RegionStream> streams) {
    fetchersOf(streams).forEach(Fetcher::wake);
  }

  private List<Fetcher> fetchersOf(Collection<RegionStream> streams) {
    return streams.stream()
        .map(RegionStream::node)
        .distinct()
        .flatMap(node -> Stream.ofNullable(fetchers.get(node)))
        .toList();
  }

  boolean commit(Collection<Position> positions) {
    boolean stored = monitor.get(buffer -> buffer.commit(positions));
    Set<Integer> down = monitor.get(FetchBuffer::downNodes);
    Set<Integer> nodes = new TreeSet<>();
    positions.forEach(position -> nodes.add(position.stream().node()));
    nodes.removeIf(node -> unsentCommits(node).isEmpty());
    boolean deferred = nodes.removeAll(down);
    FanOut.Results<Boolean> sent = cluster.onEach(nodes, this::sendCommits);
    sent.throwRefusal();
    return stored && !deferred && sent.failures().isEmpty() && !sent.answers().containsValue(false);
  }

  private List<Position> unsentCommits(int node) {
    return monitor.get(buffer -> buffer.unsentCommits(node));
  }

  /** Returns false if the node ignored one. Only an outage leaves them to be sent again. */
  boolean sendCommits(int node) {
    List<Position> unsent = unsentCommits(node);
    if (unsent.isEmpty()) {
      return true;
    }
    List<Requests.Progress> progress =
        unsent.stream()
            .map(p -> new Requests.Progress(p.stream().id(), p.epoch(), p.logPosition()))
            .toList();
    Requests.Commit request = new Requests.Commit(topic, join.group(), progress);
    try {
      Replies.Commit reply = cluster.call(node, RequestType.COMMIT, request, Replies.Commit.class);
      monitor.update(
          buffer ->
              unsent.forEach(
                  p -> buffer.commitAnswered(p, !reply.ignored().contains(p.stream().id()))));
      return reply.ignored().isEmpty();
    } catch (WalfeedException e) {
      if (e.kind() != Kind.UNAVAILABLE) {
        monitor.update(buffer -> unsent.forEach(p -> buffer.commitAnswered(p, false)));
      }
      throw e;
    }
  }

  void seek(SeekTarget target) {
    move(target);
    if (target.isEverywhere() || !target.nodes().isEmpty()) {
      monitor.update(buffer -> buffer.losses().clearAfterSeek());
    }
  }

  private void move(SeekTarget target) {
    synchronized (seekLock) {
      admin.move(topic, join.group(), target, move -> monitor.update(b -> b.seekDone(move)));
    }
  }

  /** Moves the streams whose nodes are up now, and the others when their nodes return. */
  void seek(Collection<Position> positions) {
    SeekTarget all = SeekTarget.positions(positions);
    synchronized (seekLock) {
      Set<Integer> down = monitor.get(FetchBuffer::downNodes);
      for (int node : all.nodes()) {
        try {
          if (!down.contains(node)) {
            admin.seek(node, all.request(topic, join.group(), node, true));
          }
        } catch (WalfeedException e) {
          if (e.kind() != Kind.UNAVAILABLE || !fetchers.containsKey(node)) {
            throw e;
          }
          down.add(node);
        }
      }
      move(
          SeekTarget.positions(
              positions.stream().filter(p -> !down.contains(p.stream().node())).toList()));
      monitor.update(
          buffer ->
              positions.stream()
                  .filter(p -> down.contains(p.stream().node()))
                  .forEach(buffer::deferSeek));
      if (!positions.isEmpty()) {
        monitor.update(buffer -> buffer.losses().clearAfterSeek());
      }
    }
  }

  void sendDeferredSeeks(int node) {
    if (!monitor.get(buffer -> buffer.deferredSeeks(node)).isEmpty()) {
      synchronized (seekLock) {
        move(SeekTarget.positions(monitor.get(buffer -> buffer.deferredSeeks(node))));
      }
    }
  }

  @Override
  public void close() {
    monitor.close();
    ClientRuntime runtime = cluster.runtime();
    long deadlineMs = runtime.nowMs() + LEAVE_WAIT_MS;
    Set<Integer> missing = monitor.get(FetchBuffer::missingNodes);
    fetchers.forEach(
        (node, fetcher) -> {
          if (!missing.contains(node)) {
            fetcher.endWaits();
          }
        });
    fetchers.forEach(
        (node, fetcher) -> {
          ClientRuntime.Driver driver = drivers.get(node);
          if (driver == null) {
            fetcher.leave();
          } else if (!missing.contains(node)) {
            driver.awaitEnd(deadlineMs - runtime.nowMs());
          }
          fetcher.disconnect();
        });
    cluster.close();
  }
}
