package io.walfeed.broker;

import io.walfeed.endpoint.official.CommitContext;
import io.walfeed.endpoint.official.OfficialFraming;
import io.walfeed.endpoint.official.OfficialRequests;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Replies;
import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.ConsensusPrefetchingQueue;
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

/** The requests of IoTDB's own consumers. What concerns stock topics goes on to the host. */
final class OfficialEndpoint {
  private static final Logger LOG = LoggerFactory.getLogger(OfficialEndpoint.class);
  static final short HANDSHAKE = 0;
  static final short HEARTBEAT = 1;
  static final short POLL = 2;
  static final short COMMIT = 3;
  static final short CLOSE = 4;
  static final short SUBSCRIBE = 5;
  static final short UNSUBSCRIBE = 6;

  /** The host's status for a failed request of each type is this plus the type. */
  private static final int FIRST_ERROR_STATUS = 1902;

  /** The subscription was made, though its Pipe was slow to follow. */
  private static final int PIPE_TIMEOUT_STATUS = 1911;

  private static final String GROUP_ID = "group-id";
  private static final String CONSUMER_ID = "consumer-id";

  private final Parts parts;
  private final Host host;
  private final ConsumerPairing pairing;
  private final OfficialPoll polls;

  OfficialEndpoint(Parts parts) {
    this.parts = parts;
    this.host = parts.host();
    this.pairing = new ConsumerPairing(host, parts.topics());
    this.polls = new OfficialPoll(parts, pairing);
  }

  Reply handle(ClientSession connection, short type, ByteBuffer body) {
    ClientSession.Identity who = connection.identity;
    try {
      if (pairing.needsLogin()) {
        parts.access().user();
      }
      if (type == HANDSHAKE) {
        return handshake(connection, body);
      }
      if (who == null) {
        requireWellFormed(type, body);
        return host.stock(type, body);
      }
      return switch (type) {
        case HEARTBEAT -> heartbeat(body);
        case POLL -> polls.poll(connection, who, body);
        case COMMIT -> commit(who, body);
        case CLOSE -> close(connection, who, body);
        case SUBSCRIBE -> subscribe(who, body);
        case UNSUBSCRIBE -> unsubscribe(who, body);
        default -> host.stock(type, body);
      };
    } catch (Refusal | IllegalArgumentException | IOException e) {
      if (type == SUBSCRIBE && who != null) {
        // IoTDB's consumers throw an exception of their own, which leaves the cause out.
        LOG.warn(
            "Walfeed: group {} cannot subscribe: {}",
            who.group(),
            Limits.shorten(String.valueOf(e.getMessage())));
      }
      return new Reply(
          FIRST_ERROR_STATUS + type, Limits.shorten("Walfeed: " + e.getMessage()), List.of());
    } catch (RuntimeException | Error e) {
      // The host would be handed a request that threw here, unchecked.
      LOG.error("Walfeed: a request of type {} failed", type, e);
      return new Reply(FIRST_ERROR_STATUS + type, Limits.shorten("Walfeed: " + e), List.of());
    }
  }

  /** The host refuses these without a handshake, but parses them first, and trusts every length. */
  private static void requireWellFormed(short type, ByteBuffer body) {
    switch (type) {
      case POLL -> OfficialRequests.poll(body);
      case COMMIT -> OfficialRequests.commit(body);
      case SUBSCRIBE, UNSUBSCRIBE -> OfficialRequests.topics(body);
      default -> {}
    }
  }

  private Reply handshake(ClientSession connection, ByteBuffer body) {
    Map<String, @Nullable String> attributes = OfficialRequests.handshake(body);

    String group = Objects.requireNonNullElseGet(attributes.get(GROUP_ID), GeneratedIds::next);
    String consumer =
        Objects.requireNonNullElseGet(
            attributes.get(CONSUMER_ID), () -> UUID.randomUUID().toString());
    Limits.requireName("group", group);
    Limits.requireName("consumer", consumer);
    attributes.put(GROUP_ID, group);
    attributes.put(CONSUMER_ID, consumer);
    if (group.startsWith(Registration.GROUP_PREFIX)) {
      throw new Refusal(
          Failure.Code.BAD_REQUEST,
          "group names that start with " + Registration.GROUP_PREFIX + " are reserved");
    }
    ClientSession.Identity before = connection.identity;
    if (before != null) {
      // The host drops the consumer that the connection was before.
      subscriptionsOf(before).forEach(parts.access()::requireControl);
    }
    parts.leave(connection);
    // The host remembers the identity even if it then fails.
    ClientSession.Identity who = pairing.admit(group, consumer, attributes);
    connection.identity = who;
    // If this connection then fell silent, a later host would drop the other user's consumer.
    subscriptionsOf(who).forEach(parts.access()::requireControl);
    return host.stock(HANDSHAKE, OfficialRequests.handshake(attributes));
  }

  private List<Subscription> subscriptionsOf(ClientSession.Identity who) {
    Set<String> topics = host.subscribedTopics(who.group(), who.consumer());
    return parts.subscriptions().ofGroup(who.group()).stream()
        .filter(subscription -> topics.contains(subscription.key().topic()))
        .toList();
  }

  private Reply heartbeat(ByteBuffer body) {
    Reply stock = host.stock(HEARTBEAT, body);
    List<Replies.Node> nodes = parts.cluster().nodes();
    if (!stock.isOk()) {
      return stock;
    }
    ByteBuffer written = stock.body().isEmpty() ? ByteBuffer.allocate(0) : stock.body().get(0);
    return Reply.ok(List.of(OfficialFraming.heartbeat(written, host.facts().heartbeat(), nodes)));
  }

  /** The group exists on every DataNode before the host hears of the subscription. */
  private Reply subscribe(ClientSession.Identity who, ByteBuffer body) throws IOException {
    Set<String> names = OfficialRequests.topics(body);
    names.forEach(name -> pairing.requireServable(who, name));
    List<Topic> topics =
        names.stream().filter(parts.topics()::isIncremental).map(parts.topics()::require).toList();
    topics.forEach(parts.access()::requireRead);
    Member applicant = new Member(UUID.randomUUID().toString(), BatchSpec.Format.TABLETS, 0);
    List<Subscription> created = new ArrayList<>();
    boolean subscribed = false;
    try {
      for (Topic topic : topics) {
        boolean isNew = parts.subscriptions().find(GroupKey.of(topic, who.group())) == null;
        Subscription subscription = parts.groups().join(topic, who.group(), applicant, false);
        if (isNew) {
          created.add(subscription);
        }
      }
      Reply reply = host.stock(SUBSCRIBE, body);
      subscribed = reply.isOk() || reply.status() == PIPE_TIMEOUT_STATUS;
      return reply;
    } finally {
      applicant.leaveAll();
      for (Subscription subscription : created) {
        if (!subscribed && subscription.joins() == 1) {
          parts.groups().discard(subscription.key());
        }
      }
    }
  }

  /** Members leave when the ConfigNode announces the change, which every DataNode hears. */
  private Reply unsubscribe(ClientSession.Identity who, ByteBuffer body) {
    Set<String> topics = OfficialRequests.topics(body);
    subscriptionsOf(who).stream()
        .filter(subscription -> topics.contains(subscription.key().topic()))
        .forEach(parts.access()::requireControl);
    return host.stock(UNSUBSCRIBE, body);
  }

  private Reply close(ClientSession connection, ClientSession.Identity who, ByteBuffer body) {
    parts.leave(connection);
    // Whoever has taken another user's consumer id goes without unsubscribing that consumer.
    return subscriptionsOf(who).stream().allMatch(parts.access()::controls)
        ? host.stock(CLOSE, body)
        : Reply.ok(List.of());
  }

  private Reply commit(ClientSession.Identity who, ByteBuffer body) {
    OfficialRequests.Commit commit = OfficialRequests.commit(body);
    Map<String, Subscription> opened = new HashMap<>();
    List<CommitContext> stock = new ArrayList<>();
    List<CommitContext> ours = new ArrayList<>();
    for (CommitContext context : commit.contexts()) {
      if (parts.topics().isIncremental(context.topic())) {
        opened.computeIfAbsent(
            context.topic(),
            name -> parts.access().open(parts.topics().require(name), who.group()));
        ours.add(context);
      } else {
        stock.add(context);
      }
    }
    for (CommitContext context : ours) {
      if (context.node() == host.facts().nodeId()
          && context.rebootTimes() == host.facts().rebootTimes()) {
        settle(
            Objects.requireNonNull(opened.get(context.topic())), context.commitId(), commit.nack());
      }
    }
    return stock.isEmpty()
        ? Reply.ok(List.of())
        : host.stock(
            COMMIT, OfficialRequests.commit(new OfficialRequests.Commit(stock, commit.nack())));
  }

  private static void settle(Subscription subscription, long deliveryId, boolean nack) {
    for (ConsensusPrefetchingQueue queue : subscription.queues()) {
      boolean wasFull = queue.isFull();
      if (nack ? queue.nack(deliveryId) : queue.ack(deliveryId)) {
        if (nack || wasFull) {
          subscription.wakeMembers();
        }
        return;
      }
    }
  }
}
