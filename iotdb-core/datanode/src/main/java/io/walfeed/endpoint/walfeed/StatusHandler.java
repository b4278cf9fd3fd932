package io.walfeed.endpoint.walfeed;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.failover.FailoverStatus;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.group.StatusReporter;
import io.walfeed.group.Subscription;
import io.walfeed.group.SubscriptionStatus;
import io.walfeed.metrics.AgentHealth;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.StreamId;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Answers HELLO and STATUS. */
public final class StatusHandler {
  private static final long LONGEST_WAIT_MS = 10_000;

  private final NodeFacts node;
  private final FailoverStatus failover;
  private final Supplier<AgentHealth> health;
  private final StatusReporter reporter;
  private final BooleanSupplier hasRoom;
  private final Lock encoding = new ReentrantLock();

  /** {@code hasRoom} is false while unsent replies fill their part of the memory budget. */
  public StatusHandler(
      NodeFacts node,
      FailoverStatus failover,
      Supplier<AgentHealth> health,
      StatusReporter reporter,
      BooleanSupplier hasRoom) {
    this.node = node;
    this.failover = failover;
    this.health = health;
    this.reporter = reporter;
    this.hasRoom = hasRoom;
  }

  Replies.Hello hello() {
    List<Replies.Node> nodes =
        failover.nodes().stream()
            .map(one -> new Replies.Node(one.id(), one.host(), one.port(), one.status()))
            .toList();
    AgentHealth agent = health.get();
    AgentHealth.ResourceUsage usage = agent.usage();
    NodeFacts.HostRelease iotdb = node.release();
    return new Replies.Hello(
        agent.version(),
        node.clusterId(),
        node.nodeId(),
        node.timePrecision(),
        nodes,
        agent.problems(),
        new Replies.Resources(
            usage.retainedBytes(),
            usage.retentionCapBytes(),
            usage.freeDiskBytes(),
            usage.freeDiskFloorBytes(),
            usage.memoryBytes(),
            usage.memoryBudgetBytes()),
        Feature.allNames(),
        new Replies.Iotdb(
            iotdb.name(), iotdb.tableModel(), iotdb.attributesInWal(), iotdb.stockTopics()));
  }

  /** A report can be large, so only one is made at a time, and only if there is room. */
  ByteBuffer encodeStatus(Predicate<Subscription> visible) {
    if (Uninterruptibles.tryLockUninterruptibly(encoding, LONGEST_WAIT_MS, TimeUnit.MILLISECONDS)) {
      try {
        if (hasRoom.getAsBoolean()) {
          // The lists are views, so that the report is not held in memory twice.
          return Codec.encode(
              new Replies.Status(Lists.transform(reporter.report(visible), this::toReply)));
        }
      } finally {
        encoding.unlock();
      }
    }
    throw new RequestRefusedException(
        Failure.Code.UNAVAILABLE, "the DataNode is busy with other status requests; try again");
  }

  private Replies.Group toReply(SubscriptionStatus group) {
    return new Replies.Group(
        group.key().topic(),
        group.key().group(),
        group.owner(),
        group.members(),
        group.failure(),
        Lists.transform(group.queues(), this::toReply));
  }

  private Replies.Queue toReply(SubscriptionStatus.QueueStatus queue) {
    Replies.State state =
        switch (queue.state()) {
          case CAUGHT_UP -> Replies.State.CAUGHT_UP;
          case CATCHING_UP -> Replies.State.CATCHING_UP;
          case STALLED -> Replies.State.STALLED;
          case FAILED -> Replies.State.FAILED;
        };
    return new Replies.Queue(
        new StreamId(node.nodeId(), queue.log().name().region(), queue.scope().incarnation()),
        queue.log().name().database(),
        state,
        queue.reason(),
        queue.committed(),
        queue.end(),
        queue.lagBytes(),
        queue.lagMs(),
        queue.counts().inFlight(),
        queue.counts().redeliveries(),
        queue.counts().deliveredBytes(),
        queue.retainedBytes(),
        queue.scope().isOwn() ? null : queue.scope().origin());
  }
}
