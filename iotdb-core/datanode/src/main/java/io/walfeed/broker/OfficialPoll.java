package io.walfeed.broker;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.config.Setting;
import io.walfeed.endpoint.official.CommitContext;
import io.walfeed.endpoint.official.OfficialFraming;
import io.walfeed.endpoint.official.OfficialRequests;
import io.walfeed.log.RegionName;
import io.walfeed.protocol.Failure;
import io.walfeed.queue.BatchSpec;
import io.walfeed.topic.Topic;
import io.walfeed.transcode.ConsumerDialect;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * The poll of IoTDB's own consumers. They sleep for 50 to 149 ms after an empty answer, so one is
 * held back for a while; but their commits wait behind it, and so do their other DataNodes.
 */
final class OfficialPoll {
  private static final long HOLD_BESIDE_STOCK_MS = 50;
  private static final long HOLD_IN_CLUSTER_MS = 2;
  private static final long READ_MS = 250;
  private static final long FAILURE_REPEAT_MS = 1000;

  /** Small enough for the consumer to decode one reply while the next is being read. */
  private static final int BATCHES_IN_A_REPLY = 4;

  private final Parts parts;
  private final Host host;
  private final ConsumerPairing pairing;

  OfficialPoll(Parts parts, ConsumerPairing pairing) {
    this.pairing = pairing;
    this.parts = parts;
    this.host = parts.host();
  }

  Reply poll(ClientSession connection, ClientSession.Identity who, ByteBuffer body) {
    OfficialRequests.Poll request = OfficialRequests.poll(body);
    Set<String> subscribed = host.subscribedTopics(who.group(), who.consumer());
    // The consumer's id may have subscribed from another release, or before IoTDB was upgraded.
    for (String name : request == null ? Set.<String>of() : request.topics()) {
      if (subscribed.contains(name)) {
        pairing.requireServable(who, name);
      }
    }
    if (request == null || request.topics().stream().noneMatch(parts.topics()::isIncremental)) {
      return stock(who, body);
    }
    Set<String> stockTopics = new LinkedHashSet<>();
    List<Subscription> subscriptions = new ArrayList<>();
    for (String name : request.topics()) {
      if (parts.topics().isIncremental(name)) {
        Topic topic = parts.topics().require(name);
        if (subscribed.contains(name)) {
          subscriptions.add(parts.access().openLive(topic, who.group()));
        } else {
          parts.access().user();
        }
      } else if (subscribed.contains(name)) {
        stockTopics.add(name);
      }
    }
    Member member = memberOf(connection, who);
    for (Subscription subscription : subscriptions) {
      subscription.join(member);
      String gap = subscription.takeGap();
      if (gap != null) {
        throw new Refusal(Failure.Code.STREAM_FAILED, gap);
      }
    }
    // A failed queue is reported, but not so often that the healthy ones deliver nothing.
    if (parts.nowMs() - connection.failureReportedMs >= FAILURE_REPEAT_MS) {
      reportFailure(connection, subscriptions);
    }

    List<ByteBuffer> messages = new ArrayList<>();
    if (!stockTopics.isEmpty()) {
      OfficialRequests.Poll rest =
          new OfficialRequests.Poll(stockTopics, request.timeoutMs(), request.maxBytes());
      Reply stock = stock(who, OfficialRequests.poll(rest));
      if (!stock.isOk()) {
        return stock;
      }
      messages.addAll(stock.body());
    }
    Poller.Order order =
        order(request, who, member, subscriptions, !stockTopics.isEmpty(), messages);
    List<Poller.Gathered> batches =
        parts.poller().poll(member, () -> sources(subscriptions), order, connection.reply());
    parts.access().requireDeliverable(member, batches);
    batches.forEach(batch -> messages.add(frame(batch, who.generation())));
    if (messages.isEmpty()) {
      reportFailure(connection, subscriptions);
    }
    return Reply.ok(messages);
  }

  private Member memberOf(ClientSession connection, ClientSession.Identity who) {
    if (connection.member == null || connection.member.format != BatchSpec.Format.TABLETS) {
      parts.leave(connection);
      connection.member = new Member(who.consumer(), BatchSpec.Format.TABLETS, parts.nowMs());
    }
    return connection.member;
  }

  private static List<Poller.Source> sources(List<Subscription> subscriptions) {
    List<Poller.Source> sources = new ArrayList<>();
    for (Subscription subscription : subscriptions) {
      if (subscription.failure() == null) {
        sources.addAll(subscription.sources());
      }
    }
    return sources;
  }

  private void reportFailure(ClientSession connection, List<Subscription> subscriptions) {
    for (Subscription subscription : subscriptions) {
      String failure = subscription.anyFailure();
      if (failure != null) {
        connection.failureReportedMs = parts.nowMs();
        throw new Refusal(Failure.Code.STREAM_FAILED, failure);
      }
    }
  }

  private Poller.Order order(
      OfficialRequests.Poll request,
      ClientSession.Identity who,
      Member member,
      List<Subscription> subscriptions,
      boolean besideStock,
      List<ByteBuffer> stockMessages) {
    // A larger frame closes the connection. The margin is for the framing of many small batches.
    long frame = request.maxBytes() / 10 * 8;
    int batchBytes = (int) Math.max(1, Math.min(parts.batchBytes(), frame / 2));
    long room = frame - batchBytes - stockMessages.stream().mapToLong(ByteBuffer::remaining).sum();
    // Each idle DataNode costs the consumer a sleep, so a visit here must be worth the round.
    boolean inCluster = parts.cluster().hasSeveralNodes();
    long enough = inCluster ? parts.replyBytes() : (long) BATCHES_IN_A_REPLY * batchBytes;
    BatchSpec shape =
        new BatchSpec(
            BatchSpec.Format.TABLETS,
            batchBytes,
            Set.of(),
            who.generation() != ConsumerDialect.TREE_ONLY);
    if (!stockMessages.isEmpty()) {
      return new Poller.Order(shape, Math.min(room, enough), 0, 0, false);
    }
    long holdMs = holdMs(member, sources(subscriptions));
    holdMs = Math.min(holdMs, besideStock ? HOLD_BESIDE_STOCK_MS : request.timeoutMs());
    holdMs = inCluster ? Math.min(holdMs, HOLD_IN_CLUSTER_MS) : holdMs;
    return new Poller.Order(shape, Math.max(1, Math.min(room, enough)), holdMs, READ_MS, inCluster);
  }

  private long holdMs(Member member, List<Poller.Source> sources) {
    long holdMs = parts.settings().get(Setting.POLL_HOLD_IN_MS);
    long result = holdMs;
    for (Poller.Source source : sources) {
      if (!source.queue().isQuiet() && source.queue().awaitsCommitFrom(member)) {
        result = source.queue().isFull() ? 0 : Math.min(result, holdMs / 10);
      }
    }
    return result;
  }

  private ByteBuffer frame(Poller.Gathered gathered, ConsumerDialect generation) {
    GroupKey key = gathered.source().subscription().key();
    RegionName region = gathered.source().queue().log().name();
    Host.Facts facts = host.facts();
    return OfficialFraming.tablets(
        gathered.delivery().payload(),
        generation,
        region.tableModel() ? region.database() : null,
        new CommitContext(
            facts.nodeId(),
            facts.rebootTimes(),
            key.topic(),
            key.group(),
            gathered.delivery().id()));
  }

  private Reply stock(ClientSession.Identity who, ByteBuffer body) {
    Reply reply = host.stock(OfficialEndpoint.POLL, body);
    if (!reply.isOk() || !pairing.upgradesStockMessages(who)) {
      return reply;
    }
    Set<String> subscribed = host.subscribedTopics(who.group(), who.consumer());
    List<ByteBuffer> upgraded = new ArrayList<>();
    for (ByteBuffer message : reply.body()) {
      String database = null;
      for (String topic : subscribed) {
        if (isOfTopic(message, topic, who.group())) {
          database = parts.topics().stockTableDatabase(topic);
        }
      }
      upgraded.add(OfficialFraming.upgrade(message, database));
    }
    return Reply.ok(upgraded);
  }

  /** The commit context ends a message, and its names cannot be found from the front cheaply. */
  private static boolean isOfTopic(ByteBuffer message, String topic, String group) {
    byte[] name = topic.getBytes(UTF_8);
    int at =
        message.limit() - Long.BYTES - group.getBytes(UTF_8).length - Integer.BYTES - name.length;
    return at - Integer.BYTES >= message.position()
        && message.getInt(at - Integer.BYTES) == name.length
        && message.slice(at, name.length).equals(ByteBuffer.wrap(name));
  }
}
