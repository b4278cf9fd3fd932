package io.walfeed.client;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The thread and the connection that poll one DataNode, and that come back after an outage. */
final class Fetcher {
  private static final Logger LOG = LoggerFactory.getLogger(Fetcher.class);
  private static final long DISCOVERY_MS = 2_000;
  private static final long FIRST_BACK_OFF_MS = 50;
  private static final long MAX_BACK_OFF_MS = 3_000;

  private final int node;
  private final Subscription subscription;
  private final Cluster cluster;
  private final Exchange exchange;
  private final Requests.Join join;
  private final String topic;
  private final Thread thread;
  private volatile @Nullable Connection connection;
  private boolean joinedBefore;
  private long backOffMs;
  private long nextDiscoveryMs = Long.MIN_VALUE;

  Fetcher(
      int node, Subscription subscription, Cluster cluster, Exchange exchange, Requests.Join join) {
    this.node = node;
    this.subscription = subscription;
    this.cluster = cluster;
    this.exchange = exchange;
    this.join = join;
    this.topic = join.topics().get(0);
    this.thread = new Thread(this::run, "walfeed-fetch-" + join.group() + "-" + node);
    thread.setDaemon(true);
  }

  /** Before {@link #start}, the subscriber calls this so that it hears of a refusal at once. */
  Connection connect() {
    Connection open = connection;
    if (open == null) {
      open = cluster.connect(node);
      connection = open;
    }
    return open;
  }

  /** Likewise. */
  void join() {
    Connection open = connect();
    if (subscription.isEstablished()) {
      // Joining would make a deleted group anew, at the end, and hide what was missed.
      subscription.checkSameTopic(describe(open, join.temporary() ? null : join.group()));
    }
    open.call(RequestType.JOIN, join, Requests.Empty.class);
    Replies.Description description = describe(open, join.group());
    subscription.checkSameTopic(description);
    if (join.temporary() && joinedBefore) {
      Set<RegionStream> existing =
          description.streams().stream()
              .map(stream -> RegionStream.of(stream.id()))
              .collect(Collectors.toSet());
      exchange.update(buffer -> buffer.deferResume(node, existing));
    }
    exchange.update(buffer -> buffer.joined(node, description.streams()));
    joinedBefore = true;
  }

  private Replies.Description describe(Connection open, @Nullable String group) {
    return open.call(
        RequestType.DESCRIBE, new Requests.Describe(topic, group), Replies.Description.class);
  }

  void start() {
    thread.start();
  }

  private void run() {
    try {
      while (!exchange.isClosed()) {
        try {
          step();
        } catch (WalfeedException e) {
          if (!recover(e)) {
            return;
          }
        } catch (RuntimeException | OutOfMemoryError e) {
          // Were the thread to end here, the consumer would wait for ever without a word.
          String message = "cannot read from DataNode " + node + ": " + e;
          if (!recover(new WalfeedException(Kind.PROTOCOL, message, e))) {
            return;
          }
        }
      }
      leave();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      disconnect();
    }
  }

  private void step() throws InterruptedException {
    Connection open = connection;
    if (open == null) {
      join();
      return;
    }
    if (backOffMs > 0) {
      subscription.sendCommits(node);
    }
    if (Exchange.nowMs() >= nextDiscoveryMs) {
      cluster.learn(open.hello());
      subscription.followNewNodes();
      subscription.sendCommits(node);
      nextDiscoveryMs = Exchange.nowMs() + DISCOVERY_MS;
    }
    Requests.Poll request = exchange.nextPoll(node);
    if (!exchange.isClosed()) {
      subscription.sendDeferredSeeks(node);
      poll(open, request);
    }
    if (backOffMs > 0) {
      LOG.info("Reading topic {} from DataNode {} again", topic, node);
      backOffMs = 0;
    }
  }

  private void poll(Connection open, Requests.Poll request) {
    long seeks = exchange.get(FetchBuffer::seeks);
    List<ByteBuffer> buffers = open.exchange(RequestType.POLL, request);
    Replies.Poll reply = open.decode(buffers.get(0), Replies.Poll.class);
    List<List<Change>> changes = new ArrayList<>();
    for (Replies.Batch batch : reply.batches()) {
      changes.add(BatchDecoder.decode(batch, buffers.get(1 + changes.size())));
    }
    FetchBuffer.Fetched fetched = new FetchBuffer.Fetched(node, seeks, reply, changes);
    exchange.update(buffer -> buffer.accept(fetched, Exchange.nowMs()));
  }

  /** Returns false if there is nothing to come back to. */
  private boolean recover(WalfeedException failure) throws InterruptedException {
    // The next connection starts from what was committed, so an answer lost here comes again.
    disconnect();
    if (exchange.isClosed()) {
      return false;
    }
    exchange.update(buffer -> buffer.lost(node, failure));
    if (subscription.dropIfRemoved(node)) {
      LOG.warn("DataNode {} has left the cluster; topic {} is no longer read there", node, topic);
      return false;
    }
    if (backOffMs == 0) {
      LOG.warn(
          "Cannot read from DataNode {}, and will keep trying: {}", node, failure.getMessage());
    }
    backOffMs = Math.min(MAX_BACK_OFF_MS, Math.max(FIRST_BACK_OFF_MS, 2 * backOffMs));
    exchange.pause(ThreadLocalRandom.current().nextLong(backOffMs / 2, backOffMs + 1));
    return true;
  }

  private void leave() {
    Connection open = connection;
    if (open != null) {
      try {
        open.call(RequestType.LEAVE, new Requests.Empty(), Requests.Empty.class);
      } catch (WalfeedException e) {
        LOG.debug("Could not take leave of DataNode {}; disconnecting does the same", node, e);
      }
    }
  }

  void disconnect() {
    Connection open = connection;
    connection = null;
    if (open != null) {
      open.close();
    }
  }

  /** Once the exchange is closed, gives the thread until the deadline to leave the group. */
  void stop(long deadlineMs) {
    try {
      if (thread.getState() == Thread.State.NEW) {
        leave();
      }
      thread.join(Math.max(1, deadlineMs - Exchange.nowMs()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      disconnect();
    }
  }
}
