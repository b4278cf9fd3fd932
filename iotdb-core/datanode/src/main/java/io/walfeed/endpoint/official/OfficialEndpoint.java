package io.walfeed.endpoint.official;

import io.walfeed.cluster.ClusterView;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.endpoint.RpcReply;
import io.walfeed.endpoint.official.OfficialSession.ConsumerIdentity;
import io.walfeed.group.AccessControl;
import io.walfeed.group.GeneratedGroupIds;
import io.walfeed.group.GroupCoordinator;
import io.walfeed.group.GroupKey;
import io.walfeed.group.Member;
import io.walfeed.group.Registration;
import io.walfeed.group.RequestLimits;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.group.Subscription;
import io.walfeed.group.SubscriptionRegistry;
import io.walfeed.group.TopicRegistry;
import io.walfeed.queue.BatchSpec;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers IoTDB's own consumers, and forwards what concerns stock topics to IoTDB. */
public final class OfficialEndpoint {
  private static final Logger LOG = LoggerFactory.getLogger(OfficialEndpoint.class);
  static final short HANDSHAKE = 0;
  static final short HEARTBEAT = 1;
  static final short POLL = 2;
  static final short COMMIT = 3;
  static final short CLOSE = 4;
  static final short SUBSCRIBE = 5;
  static final short UNSUBSCRIBE = 6;

  /** IoTDB's status code for a failed request is this plus the request's type. */
  private static final int FIRST_ERROR_STATUS = 1902;

  /** IoTDB made the subscription, but timed out waiting for its Pipe. */
  private static final int PIPE_TIMEOUT_STATUS = 1911;

  private static final String GROUP_ID = "group-id";
  private static final String CONSUMER_ID = "consumer-id";

  private final StockSubscriptions stock;
  private final NodeFacts node;
  private final ClusterView cluster;
  private final TopicRegistry topics;
  private final SubscriptionRegistry subscriptions;
  private final GroupCoordinator groups;
  private final AccessControl access;
  private final ConsumerCompatibility compatibility;
  private final OfficialPollHandler polls;
  private final RelayClient relay;

  public OfficialEndpoint(
      StockSubscriptions stock,
      NodeFacts node,
      ClusterView cluster,
      TopicRegistry topics,
      SubscriptionRegistry subscriptions,
      GroupCoordinator groups,
      AccessControl access,
      OfficialPollHandler polls,
      RelayClient relay) {
    this.relay = relay;
    this.stock = stock;
    this.node = node;
    this.cluster = cluster;
    this.topics = topics;
    this.subscriptions = subscriptions;
    this.groups = groups;
    this.access = access;
    this.polls = polls;
    this.compatibility = new ConsumerCompatibility(stock, access, topics);
  }

  public RpcReply handle(OfficialSession session, short type, ByteBuffer body) {
    ConsumerIdentity who = session.identity;
    try {
      if (compatibility.needsLogin()) {
        access.requireUser();
      }
      if (type == HANDSHAKE) {
        return handshake(session, body);
      }
      if (who == null) {
        requireWellFormed(type, body);
        return stock.forward(type, body);
      }
      return switch (type) {
        case HEARTBEAT -> heartbeat(body);
        case POLL -> polls.poll(session, who, body);
        case COMMIT -> commit(who, body);
        case CLOSE -> close(session, who, body);
        case SUBSCRIBE -> subscribe(who, body);
        case UNSUBSCRIBE -> unsubscribe(who, body);
        default -> stock.forward(type, body);
      };
    } catch (RequestRefusedException | IllegalArgumentException | IOException e) {
      if (type == SUBSCRIBE && who != null) {
        // Logged, because the exception that IoTDB's consumers throw leaves the cause out.
        LOG.warn(
            "Walfeed: group {} cannot subscribe: {}",
            who.group(),
            RequestLimits.shorten(String.valueOf(e.getMessage())));
      }
      return new RpcReply(
          FIRST_ERROR_STATUS + type,
          RequestLimits.shorten("Walfeed: " + e.getMessage()),
          List.of());
    } catch (RuntimeException | Error e) {
      // If this threw, the advice would pass the request to IoTDB without any access check.
      LOG.error("Walfeed: a request of type {} failed", type, e);
      return new RpcReply(
          FIRST_ERROR_STATUS + type, RequestLimits.shorten("Walfeed: " + e), List.of());
    }
  }

  public void leaveGroup(OfficialSession session) {
    session.client.leaveGroup();
    if (session.relay != null) {
      relay.close(session.relay);
      session.relay = null;
    }
  }

  /** IoTDB refuses these without a handshake, but first parses them, trusting every length. */
  private static void requireWellFormed(short type, ByteBuffer body) {
    switch (type) {
      case POLL -> OfficialRequests.poll(body);
      case COMMIT -> OfficialRequests.commit(body);
      case SUBSCRIBE, UNSUBSCRIBE -> OfficialRequests.topics(body);
      default -> {}
    }
  }

  private RpcReply handshake(OfficialSession session, ByteBuffer body) {
    Map<String, @Nullable String> attributes = OfficialRequests.handshake(body);

    String group = Objects.requireNonNullElseGet(attributes.get(GROUP_ID), GeneratedGroupIds::next);
    String consumer =
        Objects.requireNonNullElseGet(
            attributes.get(CONSUMER_ID), () -> UUID.randomUUID().toString());
    RequestLimits.requireName("group", group);
    RequestLimits.requireName("consumer", consumer);
    attributes.put(GROUP_ID, group);
    attributes.put(CONSUMER_ID, consumer);
    if (group.startsWith(Registration.GROUP_PREFIX)) {
      throw RequestRefusedException.badRequest(
          "group names that start with " + Registration.GROUP_PREFIX + " are reserved");
    }
    ConsumerIdentity before = session.identity;
    if (before != null) {
      // A second handshake makes IoTDB drop the connection's earlier consumer.
      subscriptionsOf(before).forEach(access::requireControl);
    }
    leaveGroup(session);
    // IoTDB remembers the identity even if the handshake then fails.
    ConsumerIdentity who = compatibility.admit(group, consumer, attributes);
    session.identity = who;
    // Refuses another user's consumer id: later releases would drop that consumer when this
    // connection falls silent.
    subscriptionsOf(who).forEach(access::requireControl);
    return stock.forward(HANDSHAKE, OfficialRequests.handshake(attributes));
  }

  private List<Subscription> subscriptionsOf(ConsumerIdentity who) {
    Set<String> names = stock.subscribedTopics(who.group(), who.consumer());
    return subscriptions.ofGroup(who.group()).stream()
        .filter(subscription -> names.contains(subscription.key().topic()))
        .toList();
  }

  private RpcReply heartbeat(ByteBuffer body) {
    RpcReply reply = stock.forward(HEARTBEAT, body);
    List<DataNodeInfo> nodes = cluster.nodes();
    if (!reply.isOk()) {
      return reply;
    }
    ByteBuffer written = reply.body().isEmpty() ? ByteBuffer.allocate(0) : reply.body().get(0);
    return RpcReply.ok(List.of(OfficialFraming.heartbeat(written, stock.heartbeatForm(), nodes)));
  }

  /** Creates the group on every DataNode before IoTDB is told of the subscription. */
  private RpcReply subscribe(ConsumerIdentity who, ByteBuffer body) throws IOException {
    Set<String> names = OfficialRequests.topics(body);
    names.forEach(name -> compatibility.requireServable(who, name));
    List<Topic> incremental =
        names.stream().filter(topics::isIncremental).map(topics::requireIncremental).toList();
    incremental.forEach(access::requireRead);
    // A placeholder member keeps each group from expiring or being deleted meanwhile.
    Member placeholder = new Member(UUID.randomUUID().toString(), BatchSpec.Format.TABLETS, 0);
    List<Subscription> created = new ArrayList<>();
    boolean subscribed = false;
    try {
      for (Topic topic : incremental) {
        boolean isNew = subscriptions.find(GroupKey.of(topic, who.group())) == null;
        Subscription subscription = groups.join(topic, who.group(), placeholder, false);
        if (isNew) {
          created.add(subscription);
        }
      }
      RpcReply reply = stock.forward(SUBSCRIBE, body);
      subscribed = reply.isOk() || reply.status() == PIPE_TIMEOUT_STATUS;
      return reply;
    } finally {
      placeholder.subscriptions().forEach(subscription -> subscription.leave(placeholder));
      for (Subscription subscription : created) {
        if (!subscribed && subscription.joinCount() == 1) {
          groups.discard(subscription.key());
        }
      }
    }
  }

  /** Members leave when the ConfigNode announces the change, which every DataNode hears. */
  private RpcReply unsubscribe(ConsumerIdentity who, ByteBuffer body) {
    Set<String> names = OfficialRequests.topics(body);
    subscriptionsOf(who).stream()
        .filter(subscription -> names.contains(subscription.key().topic()))
        .forEach(access::requireControl);
    return stock.forward(UNSUBSCRIBE, body);
  }

  private RpcReply close(OfficialSession session, ConsumerIdentity who, ByteBuffer body) {
    leaveGroup(session);
    // A connection that uses another user's consumer id must not unsubscribe that consumer.
    return subscriptionsOf(who).stream().allMatch(access::mayControl)
        ? stock.forward(CLOSE, body)
        : RpcReply.ok(List.of());
  }

  private RpcReply commit(ConsumerIdentity who, ByteBuffer body) throws IOException {
    OfficialRequests.Commit commit = OfficialRequests.commit(body);
    Map<String, Subscription> opened = new HashMap<>();
    List<CommitContext> ofStockTopics = new ArrayList<>();
    List<CommitContext> ofIncrementalTopics = new ArrayList<>();
    for (CommitContext context : commit.contexts()) {
      if (topics.isIncremental(context.topic())) {
        opened.computeIfAbsent(context.topic(), name -> access.open(name, who.group()));
        ofIncrementalTopics.add(context);
      } else {
        ofStockTopics.add(context);
      }
    }
    for (Subscription subscription : opened.values()) {
      List<CommitContext> contexts =
          ofIncrementalTopics.stream()
              .filter(
                  one ->
                      one.topic().equals(subscription.key().topic()) && one.node() == node.nodeId())
              .toList();
      for (CommitContext context : contexts) {
        if (context.rebootTimes() == node.rebootTimes()) {
          subscription.acknowledge(context.commitId(), commit.nack());
        }
      }
      relay.commit(subscription, contexts, commit.nack());
    }
    return ofStockTopics.isEmpty()
        ? RpcReply.ok(List.of())
        : stock.forward(
            COMMIT,
            OfficialRequests.commit(new OfficialRequests.Commit(ofStockTopics, commit.nack())));
  }
}
