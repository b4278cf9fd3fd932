package io.walfeed.endpoint.official;

import io.walfeed.cluster.ClusterView;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.endpoint.BatchPoller;
import io.walfeed.endpoint.BatchPoller.PollPlan;
import io.walfeed.endpoint.BatchPoller.PolledBatch;
import io.walfeed.endpoint.ClientSession;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.endpoint.official.OfficialSession.ConsumerIdentity;
import io.walfeed.group.AccessControl;
import io.walfeed.group.GroupKey;
import io.walfeed.group.GroupQueue;
import io.walfeed.group.Member;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.group.Subscription;
import io.walfeed.group.TopicRegistry;
import io.walfeed.log.RegionName;
import io.walfeed.protocol.Failure;
import io.walfeed.queue.BatchSpec;
import java.nio.ByteBuffer;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Answers the polls of IoTDB's own consumers. They sleep for 50 to 149 ms after an empty reply, so
 * a poll waits for a write. The wait is limited, because the consumer meanwhile sends no commits
 * and polls no other DataNode. In a cluster it ends with a write to any of them; see {@link
 * RelayClient}.
 */
public final class OfficialPollHandler {
  private static final long HOLD_BESIDE_STOCK_MS = 50;
  private static final long HOLD_WITHOUT_RELAY_MS = 2;
  private static final long RELAY_AGAIN_MS = 5;
  static final long READ_MS = 250;
  private static final long FAILURE_REPEAT_MS = 1000;

  /** Small enough for the consumer to decode one reply while the next is being read. */
  private static final int BATCHES_IN_A_REPLY = 4;

  /** In a cluster, so that few of a backlog's batches take the longer way through an idle node. */
  private static final int BATCHES_IN_A_TURN = 20;

  private final StockSubscriptions stock;
  private final NodeFacts node;
  private final ClusterView cluster;
  private final TopicRegistry topics;
  private final AccessControl access;
  private final BatchPoller poller;
  private final RelayClient relay;
  private final ConsumerCompatibility compatibility;
  private final InstantSource monotonic;
  private final long longestHoldMs;

  public OfficialPollHandler(
      StockSubscriptions stock,
      NodeFacts node,
      ClusterView cluster,
      TopicRegistry topics,
      AccessControl access,
      BatchPoller poller,
      RelayClient relay,
      InstantSource monotonic,
      long longestHoldMs) {
    this.stock = stock;
    this.node = node;
    this.cluster = cluster;
    this.topics = topics;
    this.access = access;
    this.poller = poller;
    this.relay = relay;
    this.monotonic = monotonic;
    this.longestHoldMs = longestHoldMs;
    this.compatibility = new ConsumerCompatibility(stock, access, topics);
  }

  RpcReply poll(OfficialSession session, ConsumerIdentity who, ByteBuffer body) {
    OfficialRequests.Poll request = OfficialRequests.poll(body);
    Set<String> subscribed = stock.subscribedTopics(who.group(), who.consumer());
    // Checked again here: this consumer id may have subscribed from another release, or before
    // IoTDB was upgraded.
    for (String name : request == null ? Set.<String>of() : request.topics()) {
      if (subscribed.contains(name)) {
        compatibility.requireServable(who, name);
      }
    }
    if (request == null || request.topics().stream().noneMatch(topics::isIncremental)) {
      return pollStockTopics(who, body);
    }
    Set<String> stockTopics = new LinkedHashSet<>();
    List<Subscription> subscriptions = new ArrayList<>();
    for (String name : request.topics()) {
      if (topics.isIncremental(name)) {
        if (subscribed.contains(name)) {
          subscriptions.add(access.openUnexpired(name, who.group()));
        } else {
          topics.requireIncremental(name);
          access.requireUser();
        }
      } else if (subscribed.contains(name)) {
        stockTopics.add(name);
      }
    }
    Member member = memberOf(session.client, who);
    for (Subscription subscription : subscriptions) {
      subscription.join(member);
      String gap = subscription.progress().takeGap();
      if (gap != null) {
        throw new RequestRefusedException(Failure.Code.STREAM_FAILED, gap);
      }
    }
    // An error replaces the whole reply, so it is sent only once a second while there are batches.
    if (monotonic.millis() - session.failureReportedMs >= FAILURE_REPEAT_MS) {
      reportFailure(session, subscriptions);
    }

    List<ByteBuffer> messages = new ArrayList<>();
    if (!stockTopics.isEmpty()) {
      OfficialRequests.Poll rest =
          new OfficialRequests.Poll(stockTopics, request.timeoutMs(), request.maxBytes());
      RpcReply reply = pollStockTopics(who, OfficialRequests.poll(rest));
      if (!reply.isOk()) {
        return reply;
      }
      messages.addAll(reply.body());
    }
    PollPlan plan = plan(request, who, member, subscriptions, !stockTopics.isEmpty(), messages);
    if (messages.isEmpty() && !subscriptions.isEmpty() && cluster.hasSeveralNodes()) {
      messages.addAll(pollCluster(session, who, member, subscriptions, plan));
    } else {
      messages.addAll(pollHere(session, who, member, subscriptions, plan));
    }
    if (messages.isEmpty()) {
      reportFailure(session, subscriptions);
    }
    return RpcReply.ok(messages);
  }

  private List<ByteBuffer> pollHere(
      OfficialSession session,
      ConsumerIdentity who,
      Member member,
      List<Subscription> subscriptions,
      PollPlan plan) {
    return poller.poll(session.client, member, () -> servableQueues(subscriptions), plan).stream()
        .map(
            batch ->
                frame(
                    batch, who.dialect(), node.nodeId(), node.rebootTimes(), batch.delivery().id()))
        .toList();
  }

  /** Answers with this DataNode's batches or, if it has none, with another's. */
  private List<ByteBuffer> pollCluster(
      OfficialSession session,
      ConsumerIdentity who,
      Member member,
      List<Subscription> subscriptions,
      PollPlan plan) {
    RelayClient.Session others = relayOf(session, who, member);
    long holdMs =
        relay.hasJustDelivered(others)
            ? Math.min(plan.holdMs(), longestHoldMs / 10)
            : plan.holdMs();
    long endNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(holdMs);
    boolean othersFirst = others.hasProxies() && session.polls++ % 2 == 0;
    for (long waitMs = 0; ; othersFirst = false) {
      List<ByteBuffer> messages =
          othersFirst
              ? List.of()
              : pollHere(
                  session,
                  who,
                  member,
                  subscriptions,
                  new PollPlan(plan.spec(), plan.enoughBytes(), waitMs, READ_MS, plan.fillUp()));
      member.waitEnded();
      if (messages.isEmpty()) {
        messages = relay.fetch(others, subscriptions, plan.spec().maxBytes(), plan.enoughBytes());
        long bytes = messages.stream().mapToLong(ByteBuffer::remaining).sum();
        session.client.replyMemory().hold(subscriptions.get(0).memory(), bytes);
      }
      long leftMs = TimeUnit.NANOSECONDS.toMillis(endNanos - System.nanoTime());
      if (!messages.isEmpty()
          || (!othersFirst && (leftMs <= 0 || Thread.currentThread().isInterrupted()))) {
        return messages;
      }
      waitMs =
          othersFirst ? 0 : Math.min(leftMs, Math.max(RELAY_AGAIN_MS, relay.quietForMs(others)));
    }
  }

  private RelayClient.Session relayOf(
      OfficialSession session, ConsumerIdentity who, Member member) {
    RelayClient.Session known = session.relay;
    if (known != null && known.isOf(member)) {
      return known;
    }
    Optional.ofNullable(known).ifPresent(relay::close);
    RelayClient.Session opened = relay.open(who, member);
    session.relay = opened;
    return opened;
  }

  private Member memberOf(ClientSession client, ConsumerIdentity who) {
    Member member = client.member();
    if (member == null || member.format() != BatchSpec.Format.TABLETS) {
      Member.Origin origin = new Member.Origin(access.currentAddress(), null);
      member =
          new Member(who.consumer(), BatchSpec.Format.TABLETS, null, origin, monotonic.millis());
      client.replaceMember(member);
    }
    return member;
  }

  static List<GroupQueue> servableQueues(List<Subscription> subscriptions) {
    List<GroupQueue> sources = new ArrayList<>();
    for (Subscription subscription : subscriptions) {
      if (subscription.failure() == null) {
        sources.addAll(subscription.streams().all());
      }
    }
    return sources;
  }

  private void reportFailure(OfficialSession session, List<Subscription> subscriptions) {
    for (Subscription subscription : subscriptions) {
      String failure = subscription.anyFailure();
      if (failure != null) {
        session.failureReportedMs = monotonic.millis();
        throw new RequestRefusedException(Failure.Code.STREAM_FAILED, failure);
      }
    }
  }

  private PollPlan plan(
      OfficialRequests.Poll request,
      ConsumerIdentity who,
      Member member,
      List<Subscription> subscriptions,
      boolean besideStock,
      List<ByteBuffer> stockMessages) {
    // A larger frame closes the connection. The margin is for the framing of many small batches.
    long frame = request.maxBytes() / 10 * 8;
    int batchBytes = (int) Math.max(1, Math.min(poller.limits().batchBytes(), frame / 2));
    long room = frame - batchBytes - stockMessages.stream().mapToLong(ByteBuffer::remaining).sum();
    // A consumer sleeps at each idle DataNode that cannot relay, so it gets all that fits from this
    // one.
    boolean sleeps = cluster.hasSeveralNodes() && !relay.reachesAll();
    long batches = cluster.hasSeveralNodes() ? BATCHES_IN_A_TURN : BATCHES_IN_A_REPLY;
    long enough = sleeps ? poller.limits().replyBytes() : batches * batchBytes;
    BatchSpec spec = specOf(batchBytes, who.dialect());
    if (!stockMessages.isEmpty()) {
      return new PollPlan(spec, Math.min(room, enough), 0, 0, false);
    }
    long holdMs = holdMs(member, servableQueues(subscriptions));
    holdMs = Math.min(holdMs, besideStock ? HOLD_BESIDE_STOCK_MS : request.timeoutMs());
    holdMs = sleeps ? Math.min(holdMs, HOLD_WITHOUT_RELAY_MS) : holdMs;
    return new PollPlan(spec, Math.max(1, Math.min(room, enough)), holdMs, READ_MS, sleeps);
  }

  /** A consumer's commits wait behind its poll, so the hold is shorter while it owes some. */
  private long holdMs(Member member, List<GroupQueue> sources) {
    long result = longestHoldMs;
    for (GroupQueue source : sources) {
      if (!source.queue().isQuiet() && source.queue().awaitsCommitFrom(member)) {
        result = source.queue().isFull() ? 0 : Math.min(result, longestHoldMs / 10);
      }
    }
    return result;
  }

  static BatchSpec specOf(int batchBytes, ConsumerDialect dialect) {
    return new BatchSpec(
        BatchSpec.Format.TABLETS, batchBytes, Set.of(), dialect != ConsumerDialect.TREE_ONLY);
  }

  /** The consumer will commit it on that DataNode, with those numbers. */
  static ByteBuffer frame(
      PolledBatch batch, ConsumerDialect dialect, int node, int rebootTimes, long commitId) {
    GroupKey key = batch.source().subscription().key();
    RegionName region = batch.source().queue().log().name();

    return OfficialFraming.tablets(
        batch.delivery().payload(),
        dialect,
        region.tableModel() ? region.database() : null,
        new CommitContext(node, rebootTimes, key.topic(), key.group(), commitId));
  }

  private RpcReply pollStockTopics(ConsumerIdentity who, ByteBuffer body) {
    RpcReply reply = stock.forward(OfficialEndpoint.POLL, body);
    if (!reply.isOk() || !compatibility.upgradesStockMessages(who)) {
      return reply;
    }
    Set<String> subscribed = stock.subscribedTopics(who.group(), who.consumer());
    List<ByteBuffer> upgraded = new ArrayList<>();
    for (ByteBuffer message : reply.body()) {
      String database = null;
      for (String topic : subscribed) {
        if (OfficialFraming.isOfTopic(message, topic, who.group())) {
          database = topics.stockTableDatabase(topic);
        }
      }
      upgraded.add(OfficialFraming.upgrade(message, database));
    }
    return RpcReply.ok(upgraded);
  }
}
