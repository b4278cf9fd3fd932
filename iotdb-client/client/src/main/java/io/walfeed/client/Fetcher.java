package io.walfeed.client;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.common.Backoff;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Polls one DataNode, and comes back after an outage. It has no thread of its own: its driver calls
 * {@link #step} whenever {@link #dueInMs} is zero.
 */
final class Fetcher {
  static final long DISCOVERY_MS = 2_000;
  static final long MAX_BACK_OFF_MS = 3_000;

  /** How often streams that are not sent to us are checked for having ended. */
  static final long SWEEP_MS = 60_000;

  /** How long the record of a node's removal may take to reach the other nodes. */
  static final long REMOVAL_RECORD_WAIT_MS = 20_000;

  private static final Logger LOG = LoggerFactory.getLogger(Fetcher.class);
  private static final Backoff BACKOFF = new Backoff(50, MAX_BACK_OFF_MS);
  private static final long REMOVAL_CHECK_MS = 1_000;
  private static final long NEVER = Long.MIN_VALUE;

  private final int node;
  private final Membership membership;
  private final ClusterConnections cluster;
  private final ClientRuntime runtime;
  private final FetchMonitor monitor;
  private final Requests.Join join;
  private final String topic;
  private volatile @Nullable NodeConnection connection;
  private volatile PollPipeline polls;
  private boolean joinedBefore;
  private int failuresInARow;
  private long retryAtMs = NEVER;
  private long nextDiscoveryMs = NEVER;
  private long nextSweepMs = NEVER;
  private long lastPollMs;

  /** Since when the cluster has not listed the node. */
  private long unlistedSinceMs = NEVER;

  Fetcher(
      int node,
      Membership membership,
      ClusterConnections cluster,
      FetchMonitor monitor,
      Requests.Join join) {
    this.node = node;
    this.membership = membership;
    this.cluster = cluster;
    this.runtime = cluster.runtime();
    this.monitor = monitor;
    this.join = join;
    this.topic = join.topics().get(0);
    this.polls = newPipeline();
  }

  private PollPipeline newPipeline() {
    return new PollPipeline(node, cluster.source().compression());
  }

  String name() {
    return "walfeed-fetch-" + join.group() + "-" + node;
  }

  /**
   * Connects. {@code subscribe} calls this before the first step, so that it throws a refusal
   * itself.
   */
  NodeConnection connect() {
    NodeConnection open = connection;
    if (open == null) {
      open = cluster.connect(node);
      polls = newPipeline();
      connection = open;
    }
    if (join.assignment() != null) {
      open.require(Feature.CLAIMS, "assign streams or resume from a store");
    }
    return open;
  }

  /** Joins the group. {@code subscribe} calls this too, for the same reason. */
  void join() {
    NodeConnection open = connect();
    if (membership.isEstablished()) {
      // Joining would make a deleted group anew, at the end, and hide what was missed.
      membership.checkSameTopic(describe(open, join.temporary() ? null : join.group()));
    }
    String expiry = open.call(RequestType.JOIN, join, Replies.Joined.class).expiry();
    if (expiry != null) {
      // The agent says this only once, so it is kept even if the rest of the join fails.
      monitor.update(buffer -> buffer.losses().expired(expiry, !joinedBefore));
    }
    Replies.Description description = describe(open, join.group());
    membership.checkSameTopic(description);
    if (join.temporary() && joinedBefore) {
      monitor.update(buffer -> buffer.deferResume(node, streamsOf(description)));
    }
    if (join.assignment() != null && membership.isEstablished()) {
      Requests.Describe request = new Requests.Describe(topic, join.group());
      Replies.History history = open.call(RequestType.HISTORY, request, Replies.History.class);
      monitor.update(buffer -> history.streams().forEach(buffer.handover()::fenceIfOvertaken));
    }
    monitor.update(buffer -> buffer.joined(node, description.streams()));
    joinedBefore = true;
    lastPollMs = runtime.nowMs();
  }

  private Replies.Description describe(NodeConnection open, @Nullable String group) {
    return open.call(
        RequestType.DESCRIBE, new Requests.Describe(topic, group), Replies.Description.class);
  }

  private static Set<RegionStream> streamsOf(Replies.Description description) {
    return description.streams().stream()
        .map(stream -> RegionStream.of(stream.id()))
        .collect(Collectors.toSet());
  }

  /** A thread's whole work: steps until the consumer closes or the node has left the cluster. */
  void run() {
    try {
      do {
        monitor.awaitZero(this::dueInMs);
      } while (step());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      disconnect();
    }
  }

  /** How long until there is something to do, unless the buffer changes before. */
  long dueInMs() {
    long nowMs = runtime.nowMs();
    if (monitor.isClosed()) {
      return 0;
    }
    if (connection == null) {
      return nowMs < retryAtMs ? retryAtMs - nowMs : 0;
    }
    if (!polls.isEmpty() || monitor.nextPoll(node).maxBytes() > 0) {
      return 0;
    }
    // With no room to fetch into, it still polls now and then, which keeps the member alive.
    return Math.max(0, lastPollMs + monitor.get(b -> b.idleWaitMs(node, nowMs)) - nowMs);
  }

  /** Joins, or polls once. It waits only for the network, and returns false after its last step. */
  boolean step() {
    if (monitor.isClosed()) {
      leave();
      return false;
    }
    try {
      NodeConnection open = connection;
      if (open != null) {
        fetch(open);
      } else if (!cluster.nodes().contains(node)) {
        return awaitRemovalRecord();
      } else {
        unlistedSinceMs = NEVER;
        join();
      }
    } catch (WalfeedException e) {
      backOff(e);
    } catch (RuntimeException | OutOfMemoryError e) {
      // If the fetcher ended here, polls would return nothing for ever, with no error.
      backOff(
          new WalfeedException(Kind.PROTOCOL, "cannot read from DataNode " + node + ": " + e, e));
    }
    return true;
  }

  private void fetch(NodeConnection open) {
    // Disconnecting during a pause would give the streams to another member, and end a temporary
    // group.
    open.keepWaitingWhenFrozen(() -> monitor.update(buffer -> buffer.nodeDown(node, null)));
    if (failuresInARow > 0) {
      membership.sendCommits(node);
    }
    if (runtime.nowMs() >= nextDiscoveryMs) {
      if (!polls.isEmpty()) {
        // Discovery needs the connection, so no poll is added until the others are answered.
        receivePoll(open);
        return;
      }
      Replies.Hello hello = open.hello();
      if (Feature.parse(hello.features()).contains(Feature.QUIET_WAIT)) {
        polls.allowLongWaits();
      }
      cluster.updateNodes(hello);
      membership.followNewNodes();
      membership.sendCommits(node);
      forgetEndedStreams(open);
      nextDiscoveryMs = runtime.nowMs() + DISCOVERY_MS;
    }
    membership.sendDeferredSeeks(node);
    polls.fill(open, monitor);
    receivePoll(open);
    if (failuresInARow > 0) {
      LOG.info("Reading topic {} from DataNode {} again", topic, node);
      failuresInARow = 0;
    }
  }

  /** A poll does not say whether a stream has ended or has gone to another member. */
  private void forgetEndedStreams(NodeConnection open) {
    if (runtime.nowMs() >= nextSweepMs
        && monitor.get(b -> b.handover().hasUnassignedStreams(node))) {
      Set<RegionStream> existing = streamsOf(describe(open, null));
      monitor.update(buffer -> buffer.handover().forgetUnassignedStreams(node, existing));
      nextSweepMs = runtime.nowMs() + SWEEP_MS;
    }
  }

  private void receivePoll(NodeConnection open) {
    FetchBuffer.Fetched fetched = polls.receive(open);
    lastPollMs = runtime.nowMs();
    monitor.update(
        buffer ->
            buffer.accept(
                buffer.needsAllCursors(node) ? polls.withAllCursors(fetched) : fetched,
                lastPollMs));
  }

  private void backOff(WalfeedException failure) {
    // The next connection starts from what was committed, so an answer lost here comes again.
    disconnect();
    if (failure.isFenced()) {
      monitor.evict(failure);
    }
    if (monitor.isClosed()) {
      return;
    }
    monitor.update(buffer -> buffer.nodeDown(node, failure));
    if (failuresInARow == 0) {
      LOG.warn(
          "Cannot read from DataNode {}, and will keep trying: {}", node, failure.getMessage());
    }
    failuresInARow++;
    retryAtMs =
        runtime.nowMs() + BACKOFF.jitteredMs(failuresInARow, runtime.jitter().getAsDouble());
  }

  /**
   * For a node that has left: returns false once it is known whether changes were lost with it, or
   * the wait is over.
   */
  private boolean awaitRemovalRecord() {
    if (unlistedSinceMs == NEVER) {
      unlistedSinceMs = runtime.nowMs();
    }
    Boolean drained = membership.wasDrained(node);
    if (drained == null && runtime.nowMs() - unlistedSinceMs < REMOVAL_RECORD_WAIT_MS) {
      retryAtMs = runtime.nowMs() + REMOVAL_CHECK_MS;
      return true;
    }
    LOG.warn("DataNode {} has left the cluster; topic {} is no longer read there", node, topic);
    membership.dropNode(node, Boolean.TRUE.equals(drained) ? null : removalLoss(drained != null));
    return false;
  }

  private String removalLoss(boolean certain) {
    String cause =
        certain
            ? "before group %s had committed all its changes to topic %s, and those are lost"
            : "with no record that group %s had committed all its changes to topic %s, so some may"
                + " be lost";
    return "DataNode %d has left the cluster %s; read the topic's data from IoTDB again"
        .formatted(node, cause.formatted(join.group(), topic));
  }

  /** Fails if the node is connected, and its agent lacks the feature. */
  void require(Feature feature, String purpose) {
    NodeConnection open = connection;
    if (open != null) {
      open.require(feature, purpose);
    }
  }

  /** Has the node answer its poll now, so that the next can carry a new selection. */
  void wake() {
    if (connection != null) {
      sendLater(RequestType.WAKE, new Requests.NamedMember(topic, join.group(), join.member()));
    }
  }

  /** Once the consumer is closed, has the node answer its poll now. This does not wait. */
  void endWaits() {
    if (polls.mayWaitLong()) {
      sendLater(RequestType.END_WAITS, new Requests.EndWaits(topic, join.group(), join.member()));
    }
  }

  private void sendLater(RequestType type, Object request) {
    runtime
        .requests()
        .execute(
            () -> {
              try {
                cluster.call(node, type, request, Requests.Empty.class);
              } catch (WalfeedException | IllegalStateException e) {
                LOG.debug("Could not end the poll on DataNode {}; it ends by itself", node, e);
              }
            });
  }

  /** Leaves the group on this node, and disconnects. */
  void leave() {
    NodeConnection open = connection;
    if (open != null) {
      try {
        polls.discard(open);
        open.call(RequestType.LEAVE, new Requests.Empty(), Requests.Empty.class);
      } catch (WalfeedException e) {
        LOG.debug(
            "Could not leave the group on DataNode {}; disconnecting has the same effect", node, e);
      }
    }
    disconnect();
  }

  /** Any thread may call this, to end a request that is under way. */
  void disconnect() {
    NodeConnection open = connection;
    connection = null;
    if (open != null) {
      open.close();
    }
  }
}
