package io.walfeed.endpoint.official;

import io.walfeed.cluster.NodeFacts;
import io.walfeed.cluster.PeerCalls;
import io.walfeed.cluster.PeerRequest;
import io.walfeed.endpoint.BatchPoller;
import io.walfeed.endpoint.BatchPoller.PollPlan;
import io.walfeed.endpoint.BatchPoller.PolledBatch;
import io.walfeed.endpoint.ClientSession;
import io.walfeed.group.GroupQueue;
import io.walfeed.group.Member;
import io.walfeed.group.Subscription;
import io.walfeed.group.SubscriptionRegistry;
import io.walfeed.protocol.Codec;
import io.walfeed.queue.BatchSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Hands this DataNode's batches to another agent, which one of IoTDB's consumers is polling.
 *
 * <p>If that consumer is a member here too, the batches are its own, as if it had come itself.
 * Otherwise a proxy member holds them, and the consumer commits through the other agent.
 */
public final class RelayServer {
  private static final Logger LOG = LoggerFactory.getLogger(RelayServer.class);

  private record ProxyKey(int node, String group, String consumer) {}

  /** A member, and the connection that last polled for it. */
  private record Proxy(Member member, Connection connection) {}

  /** What is kept for one connection of another agent. Only its thread uses it. */
  public static final class Connection {
    private final ClientSession client;

    /** They may not have reached the other side, until it makes its next request. */
    private List<PolledBatch> lastSent = List.of();

    public Connection(ClientSession client) {
      this.client = client;
    }

    public void requestReceived() {
      lastSent = List.of();
    }
  }

  private final NodeFacts node;
  private final SubscriptionRegistry subscriptions;
  private final BatchPoller poller;
  private final PeerCalls calls;
  private final Executor messenger;
  private final InstantSource monotonic;
  private final Map<ProxyKey, Proxy> proxies = new ConcurrentHashMap<>();

  public RelayServer(
      NodeFacts node,
      SubscriptionRegistry subscriptions,
      BatchPoller poller,
      PeerCalls calls,
      Executor messenger,
      InstantSource monotonic) {
    this.node = node;
    this.subscriptions = subscriptions;
    this.poller = poller;
    this.calls = calls;
    this.messenger = messenger;
    this.monotonic = monotonic;
  }

  /** It never waits for a write, so that the other side can ask all DataNodes in turn. */
  public List<ByteBuffer> poll(int asker, Connection connection, Relayed.Poll request) {
    List<Subscription> wanted =
        request.subscriptions().stream()
            .flatMap(key -> Stream.ofNullable(subscriptions.find(key)))
            .filter(subscription -> !subscription.isExpired())
            .toList();
    if (wanted.isEmpty()) {
      return List.of(Codec.encode(new Relayed.Answer(List.of(), 0, false, true, null)));
    }
    Member direct = directMember(wanted, request.consumer());
    Member member = direct != null ? direct : proxy(asker, connection, wanted, request.consumer());
    String failure = direct != null ? null : takeGap(wanted);

    // A consumer that comes here itself needs only enough to keep it from sleeping.
    int batchBytes = Math.min(request.batchBytes(), poller.limits().batchBytes());
    long enough = direct != null ? 1 : Math.min(request.roomBytes(), poller.limits().replyBytes());
    PollPlan plan =
        new PollPlan(
            OfficialPollHandler.specOf(batchBytes, request.dialect()),
            enough,
            0,
            OfficialPollHandler.READ_MS,
            false);
    List<PolledBatch> batches =
        failure != null
            ? List.of()
            : poller.gather(
                connection.client, member, () -> OfficialPollHandler.servableQueues(wanted), plan);
    connection.lastSent = batches;
    if (direct == null && failure == null && batches.isEmpty()) {
      failure =
          wanted.stream()
              .map(Subscription::anyFailure)
              .filter(Objects::nonNull)
              .findFirst()
              .orElse(null);
    }

    // Watch first, so that no write slips in between.
    wanted.forEach(
        one -> one.watch(asker, () -> messenger.execute(() -> sendNews(asker, one.key().group()))));
    boolean quiet =
        poller.holdsBack(member)
            || OfficialPollHandler.servableQueues(wanted).stream()
                .map(GroupQueue::queue)
                .allMatch(queue -> queue.isCaughtUp() || queue.isFull() || queue.failure() != null);
    List<Relayed.Batch> described = batches.stream().map(RelayServer::describe).toList();
    List<ByteBuffer> buffers = new ArrayList<>();
    buffers.add(
        Codec.encode(
            new Relayed.Answer(described, node.rebootTimes(), direct != null, quiet, failure)));
    for (PolledBatch batch : batches) {
      long id = batch.delivery().id();
      buffers.add(
          direct != null
              ? OfficialPollHandler.frame(
                  batch, request.dialect(), node.nodeId(), node.rebootTimes(), id)
              : OfficialPollHandler.frame(
                  batch,
                  request.dialect(),
                  asker,
                  node.rebootTimes(),
                  Relayed.commitId(node.nodeId(), id)));
    }
    return buffers;
  }

  private static @Nullable Member directMember(List<Subscription> wanted, String consumer) {
    return wanted.get(0).members().stream()
        .filter(one -> one.id().equals(consumer) && one.origin().relay() == null)
        .filter(
            one ->
                one.format() == BatchSpec.Format.TABLETS && one.subscriptions().containsAll(wanted))
        .reduce((older, newer) -> newer)
        .orElse(null);
  }

  private Member proxy(
      int asker, Connection connection, List<Subscription> wanted, String consumer) {
    long nowMs = monotonic.millis();
    Member.Origin origin = new Member.Origin(null, null, asker);
    Member member =
        proxies.compute(
                new ProxyKey(asker, wanted.get(0).key().group(), consumer),
                (key, known) ->
                    new Proxy(
                        known != null
                            ? known.member
                            : new Member(consumer, BatchSpec.Format.TABLETS, null, origin, nowMs),
                        connection))
            .member;
    member.setLastPollMs(nowMs);
    wanted.forEach(subscription -> subscription.join(member));
    return member;
  }

  private static @Nullable String takeGap(List<Subscription> wanted) {
    return wanted.stream()
        .map(one -> one.progress().takeGap())
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  private static Relayed.Batch describe(PolledBatch batch) {
    return new Relayed.Batch(
        batch.source().subscription().key(),
        batch.delivery().id(),
        batch.revision().number(),
        batch.source().queue().log().name().database(),
        batch.delivery().payload().tables());
  }

  private void sendNews(int asker, String group) {
    try {
      calls.call(asker, PeerRequest.RELAY_NEWS, new Relayed.News(group));
    } catch (IOException e) {
      LOG.debug("Walfeed: cannot tell DataNode {} of a write; it asks again by itself", asker, e);
    }
  }

  public void commit(Relayed.Commit request) {
    Subscription subscription = subscriptions.find(request.key());
    if (subscription != null && request.rebootTimes() == node.rebootTimes()) {
      request.ids().forEach(id -> subscription.acknowledge(id, request.nack()));
    }
  }

  public void leave(int asker, Relayed.Leave request) {
    Proxy proxy = proxies.remove(new ProxyKey(asker, request.group(), request.consumer()));
    if (proxy != null) {
      subscriptions.leaveAll(proxy.member);
    }
  }

  /** The other agent has stopped, or has given up waiting for an answer. */
  public void disconnected(Connection connection) {
    connection.lastSent.forEach(
        batch -> batch.source().subscription().acknowledge(batch.delivery().id(), true));
    dropProxies(proxy -> proxy.connection == connection);
  }

  /** For the proxies of an agent that has vanished without closing its connections. */
  public void expireProxies(long idleMs) {
    long nowMs = monotonic.millis();
    dropProxies(proxy -> nowMs - proxy.member.lastPollMs() >= idleMs);
  }

  private void dropProxies(Predicate<Proxy> which) {
    proxies.forEach(
        (key, proxy) -> {
          if (which.test(proxy) && proxies.remove(key, proxy)) {
            subscriptions.leaveAll(proxy.member);
          }
        });
  }
}
