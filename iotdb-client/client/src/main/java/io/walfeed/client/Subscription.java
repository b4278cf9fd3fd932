package io.walfeed.client;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.WalfeedException.Kind;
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
import org.jspecify.annotations.Nullable;

/** A consumer's membership of its group on every DataNode, with its commits and seeks. */
final class Subscription implements AutoCloseable {
  private static final long LEAVE_WAIT_MS = 3_000;
  private static final long UNKNOWN = Long.MIN_VALUE;

  final Exchange exchange;

  private final Cluster cluster;
  private final WalfeedAdmin admin;
  private final Requests.Join join;
  private final String topic;
  private final Map<Integer, Fetcher> fetchers = new ConcurrentHashMap<>();
  private final Map<Integer, Environment.Driver> drivers = new ConcurrentHashMap<>();
  private final AtomicLong topicCreatedMs = new AtomicLong(UNKNOWN);

  /** Keeps a deferred seek from overtaking a newer one. */
  private final Object seeking = new Object();

  private volatile boolean established;

  Subscription(Cluster cluster, Requests.Join join, long fetchAheadBytes) {
    this.cluster = cluster;
    this.admin = new WalfeedAdmin(cluster);
    this.join = join;
    this.topic = join.topics().get(0);
    this.exchange = new Exchange(new FetchBuffer(fetchAheadBytes), cluster.environment().clockMs());
  }

  /** Joins on every DataNode that is up. One is enough; a refusal by any is a failure. */
  void start() {
    Map<Integer, Fetcher> all = new TreeMap<>();
    cluster.nodes().forEach(node -> all.put(node, addFetcher(node)));
    // No group is created before every node that is up has shown that it has the agent.
    FanOut.Results<Connection> connected =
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
      throw FanOut.mostTelling(down.values());
    }
    established = true;
    all.forEach(this::drive);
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
    Fetcher fetcher = new Fetcher(node, this, cluster, exchange, join);
    fetchers.put(node, fetcher);
    exchange.update(buffer -> buffer.lost(node, null));
    return fetcher;
  }

  private void drive(int node, Fetcher fetcher) {
    drivers.put(node, cluster.environment().fetchers().apply(fetcher));
  }

  synchronized void followNewNodes() {
    for (int node : cluster.nodes()) {
      if (!fetchers.containsKey(node) && !exchange.isClosed()) {
        drive(node, addFetcher(node));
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
    exchange.update(
        buffer -> {
          buffer.removed(node);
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

  TopicInfo describe() {
    return admin.describe(topic, join.group());
  }

  boolean commit(Collection<Position> positions) {
    boolean stored = exchange.get(buffer -> buffer.commit(positions));
    Set<Integer> down = exchange.get(FetchBuffer::downNodes);
    Set<Integer> nodes = new TreeSet<>();
    positions.forEach(position -> nodes.add(position.stream().node()));
    nodes.removeIf(node -> unsentCommits(node).isEmpty());
    boolean deferred = nodes.removeAll(down);
    FanOut.Results<Boolean> sent = cluster.onEach(nodes, this::sendCommits);
    sent.throwRefusal();
    return stored && !deferred && sent.failures().isEmpty() && !sent.answers().containsValue(false);
  }

  private List<Position> unsentCommits(int node) {
    return exchange.get(buffer -> buffer.unsentCommits(node));
  }

  /** Returns false if the node ignored one. Only an outage leaves them to be sent again. */
  boolean sendCommits(int node) {
    List<Position> unsent = unsentCommits(node);
    if (unsent.isEmpty()) {
      return true;
    }
    List<Requests.Progress> progress =
        unsent.stream()
            .map(p -> new Requests.Progress(p.stream().id(), p.epoch(), p.place()))
            .toList();
    Requests.Commit request = new Requests.Commit(topic, join.group(), progress);
    try {
      Replies.Commit reply = cluster.call(node, RequestType.COMMIT, request, Replies.Commit.class);
      exchange.update(
          buffer ->
              unsent.forEach(p -> buffer.settled(p, !reply.ignored().contains(p.stream().id()))));
      return reply.ignored().isEmpty();
    } catch (WalfeedException e) {
      if (e.kind() != Kind.UNAVAILABLE) {
        exchange.update(buffer -> unsent.forEach(p -> buffer.settled(p, false)));
      }
      throw e;
    }
  }

  void seek(SeekTarget target) {
    move(target);
    if (target.isEverywhere() || !target.nodes().isEmpty()) {
      exchange.update(buffer -> buffer.losses().sought());
    }
  }

  private void move(SeekTarget target) {
    synchronized (seeking) {
      admin.move(topic, join.group(), target, move -> exchange.update(b -> b.moved(move)));
    }
  }

  /** Moves the streams whose nodes are up now, and the others when their nodes return. */
  void seek(Collection<Position> positions) {
    SeekTarget all = SeekTarget.positions(positions);
    synchronized (seeking) {
      Set<Integer> down = exchange.get(FetchBuffer::downNodes);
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
      exchange.update(
          buffer ->
              positions.stream()
                  .filter(p -> down.contains(p.stream().node()))
                  .forEach(buffer::deferSeek));
      if (!positions.isEmpty()) {
        exchange.update(buffer -> buffer.losses().sought());
      }
    }
  }

  void sendDeferredSeeks(int node) {
    if (!exchange.get(buffer -> buffer.deferredSeeks(node)).isEmpty()) {
      synchronized (seeking) {
        move(SeekTarget.positions(exchange.get(buffer -> buffer.deferredSeeks(node))));
      }
    }
  }

  @Override
  public void close() {
    exchange.close();
    Environment environment = cluster.environment();
    long deadlineMs = environment.nowMs() + LEAVE_WAIT_MS;
    Set<Integer> missing = exchange.get(FetchBuffer::missingNodes);
    fetchers.forEach(
        (node, fetcher) -> {
          Environment.Driver driver = drivers.get(node);
          if (driver == null) {
            fetcher.leave();
          } else if (!missing.contains(node)) {
            driver.awaitEnd(deadlineMs - environment.nowMs());
          }
          fetcher.disconnect();
        });
    cluster.close();
  }
}
