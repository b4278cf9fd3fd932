package io.walfeed.broker;

import com.google.common.hash.Hashing;
import io.walfeed.config.Setting;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.Delivery;
import io.walfeed.queue.Shape;
import io.walfeed.wal.RegionLog;
import io.walfeed.wal.RegionTap;
import io.walfeed.wire.Payload;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/** The poll of our own client. Each stream goes to one live member at a time. */
final class NativePoll {
  private static final long LONGEST_WAIT_MS = 10_000;

  private final Parts parts;
  private final long memberTimeoutMs;

  NativePoll(Parts parts) {
    this.parts = parts;
    this.memberTimeoutMs = parts.settings().get(Setting.ACK_TIMEOUT_IN_MS);
  }

  List<ByteBuffer> poll(Connection connection, Requests.Poll request) {
    Member member = connection.member;
    Requests.Join joined = connection.joined;
    if (member == null || joined == null) {
      throw new Refusal(Failure.Code.NOT_JOINED, "join a group before polling");
    }
    if (member.subscriptions.size() < Set.copyOf(joined.topics()).size()) {
      throw new Refusal(
          Failure.Code.NOT_JOINED,
          "group " + joined.group() + " was deleted, or its topic was dropped");
    }
    for (Subscription subscription : member.subscriptions) {
      parts.access().requireRead(subscription.topic);
      parts.access().requireControl(subscription);
      String failure = subscription.failure();
      if (failure != null) {
        throw new Refusal(Failure.Code.STREAM_FAILED, failure);
      }
    }
    member.lastPollMs = parts.clock().millis();
    List<ByteBuffer> buffers = new ArrayList<>();
    List<Replies.Batch> batches = new ArrayList<>();
    for (Poller.Gathered gathered : gather(member, request)) {
      Delivery delivery = gathered.delivery();
      Payload payload = delivery.payload();
      RegionLog log = gathered.source().queue().log();
      batches.add(
          new Replies.Batch(
              gathered.source().subscription().topic.name(),
              parts.streamOf(log),
              log.name().database(),
              log.name().tableModel(),
              delivery.epoch(),
              delivery.from(),
              delivery.to()));
      buffers.add(ByteBuffer.wrap(payload.bytes(), payload.start(), payload.length()).slice());
      connection.lend(payload);
    }
    member.lastPollMs = parts.clock().millis();
    List<Poller.Source> assigned = assignedTo(member);
    recallOthers(member, assigned);
    List<Replies.Cursor> cursors = assigned.stream().map(source -> cursor(member, source)).toList();
    buffers.add(0, Codec.encode(new Replies.Poll(batches, cursors)));
    return buffers;
  }

  /**
   * The client drops what it holds of a stream that has no cursor. That must come again, even if
   * the stream returns to this member before any other has read it.
   */
  private static void recallOthers(Member member, List<Poller.Source> assigned) {
    Set<Poller.Source> kept = Set.copyOf(assigned);
    for (Subscription subscription : member.subscriptions) {
      for (Poller.Source source : Poller.Source.of(subscription)) {
        if (!kept.contains(source) && source.queue().awaitsCommitFrom(member)) {
          source.queue().release(member);
        }
      }
    }
  }

  private List<Poller.Gathered> gather(Member member, Requests.Poll request) {
    if (request.maxBytes() <= 0) {
      return List.of();
    }
    long waitMs = Math.min(request.maxWaitMs(), Math.min(LONGEST_WAIT_MS, memberTimeoutMs / 2));
    long enough =
        Math.max(1, Math.min(request.maxBytes(), parts.replyBytes()) - parts.batchBytes());
    Shape shape = new Shape(Shape.Format.CHANGES, parts.batchBytes());
    return parts
        .poller()
        .poll(member, () -> assignedTo(member), new Poller.Order(shape, enough, waitMs, 0, false));
  }

  private List<Poller.Source> assignedTo(Member member) {
    long silentSinceMs = parts.clock().millis() - memberTimeoutMs;
    List<Poller.Source> assigned = new ArrayList<>();
    for (Subscription subscription : member.subscriptions) {
      List<Member> live =
          subscription.members().stream()
              .filter(one -> one == member || one.lastPollMs > silentSinceMs)
              .sorted(Comparator.comparing(one -> one.id))
              .toList();
      List<Poller.Source> sources = Poller.Source.of(subscription);
      for (int index = 0; index < sources.size() && !live.isEmpty(); index++) {
        if (live.get(Math.floorMod(slot(sources.get(index), index), live.size())) == member) {
          assigned.add(sources.get(index));
        }
      }
    }
    return assigned;
  }

  /** In a cluster all streams of a region must meet at one member, who puts them in order. */
  private int slot(Poller.Source source, int index) {
    return parts.cluster().hasSeveralNodes()
        ? Hashing.murmur3_32_fixed().hashInt(source.queue().log().name().region()).asInt()
        : index;
  }

  private Replies.Cursor cursor(Member member, Poller.Source source) {
    RegionLog log = source.queue().log();
    // The watermark first: whatever arrived before it is then below the tail.
    RegionTap tap = parts.regions().tapOf(log);
    long watermarkMs = tap == null ? parts.clock().millis() : tap.watermarkMs();
    CommitState.Progress at = source.queue().positionOf(member);
    boolean caughtUp = !at.position().isBefore(log.tail().position());
    return new Replies.Cursor(
        source.subscription().topic.name(),
        parts.streamOf(log),
        log.name().database(),
        at.epoch(),
        at.position(),
        caughtUp,
        caughtUp ? watermarkMs : 0,
        source.subscription().failureOf(source.queue()));
  }
}
