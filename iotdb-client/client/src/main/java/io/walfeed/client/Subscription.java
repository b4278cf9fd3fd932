package io.walfeed.client;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** A consumer's membership of its group on every DataNode, with its commits and seeks. */
final class Subscription implements AutoCloseable {
  private static final long LEAVE_WAIT_MS = 5_000;
  private static final long UNKNOWN = Long.MIN_VALUE;

  final Exchange exchange;

  private final Cluster cluster;
  private final WalfeedAdmin admin;
  private final Requests.Join join;
  private final String topic;
  private final Map<Integer, Fetcher> fetchers = new ConcurrentHashMap<>();
  private final AtomicLong topicCreatedMs = new AtomicLong(UNKNOWN);

  /** Keeps a deferred seek from overtaking a newer one. */
  private final Object seeking = new Object();

  private volatile boolean established;

  Subscription(Cluster cluster, Requests.Join join, long fetchAheadBytes) {
    this.cluster = cluster;
    this.admin = new WalfeedAdmin(cluster);
    this.join = join;
    this.topic = join.topics().get(0);
    this.exchange = new Exchange(new FetchBuffer(fetchAheadBytes));
  }

  /** Joins on every DataNode that is up. One is enough; a refusal by any is a failure. */
  void start() {
    Map<Fetcher, WalfeedException> down = new HashMap<>();
    cluster.nodes().forEach(this::addFetcher);
    // No group is created before every node that is up has shown that it has the agent.
    attempt(Fetcher::connect, down);
    attempt(Fetcher::join, down);
    if (down.size() == fetchers.size()) {
      throw Cluster.mostTelling(down.values());
    }
    established = true;
    List.copyOf(fetchers.values()).forEach(Fetcher::start);
  }

  private void attempt(Consumer<Fetcher> step, Map<Fetcher, WalfeedException> down) {
    for (Fetcher fetcher : fetchers.values()) {
      try {
        if (!down.containsKey(fetcher)) {
          step.accept(fetcher);
        }
      } catch (WalfeedException e) {
        if (e.kind() != Kind.UNAVAILABLE) {
          throw e;
        }
        fetcher.disconnect();
        down.put(fetcher, e);
      }
    }
  }

  private Fetcher addFetcher(int node) {
    Fetcher fetcher = new Fetcher(node, this, cluster, exchange, join);
    fetchers.put(node, fetcher);
    exchange.update(buffer -> buffer.lost(node, null));
    return fetcher;
  }

  synchronized void followNewNodes() {
    for (int node : cluster.nodes()) {
      if (!fetchers.containsKey(node) && !exchange.isClosed()) {
        addFetcher(node).start();
      }
    }
  }

  synchronized boolean dropIfRemoved(int node) {
    if (cluster.nodes().contains(node)) {
      return false;
    }
    fetchers.remove(node);
    exchange.update(buffer -> buffer.removed(node));
    return true;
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
    List<WalfeedException> refusals = new ArrayList<>();
    for (int node : nodes) {
      try {
        stored &= down.contains(node) ? unsentCommits(node).isEmpty() : sendCommits(node);
      } catch (WalfeedException e) {
        stored = false;
        if (e.kind() != Kind.UNAVAILABLE) {
          refusals.add(e);
        }
      }
    }
    if (!refusals.isEmpty()) {
      throw refusals.get(0);
    }
    return stored;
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
      seek(
          SeekTarget.positions(
              positions.stream().filter(p -> !down.contains(p.stream().node())).toList()));
      exchange.update(
          buffer ->
              positions.stream()
                  .filter(p -> down.contains(p.stream().node()))
                  .forEach(buffer::deferSeek));
    }
  }

  void sendDeferredSeeks(int node) {
    if (!exchange.get(buffer -> buffer.deferredSeeks(node)).isEmpty()) {
      synchronized (seeking) {
        seek(SeekTarget.positions(exchange.get(buffer -> buffer.deferredSeeks(node))));
      }
    }
  }

  @Override
  public void close() {
    exchange.close();
    long deadlineMs = Exchange.nowMs() + LEAVE_WAIT_MS;
    fetchers.values().forEach(fetcher -> fetcher.stop(deadlineMs));
    cluster.close();
  }
}
