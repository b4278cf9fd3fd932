package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionTap;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Feature;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.Delivery;
import io.walfeed.transcode.Payload;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The poll of our own client. Each stream goes to one live member at a time. */
final class NativePoll {
  private static final long LONGEST_WAIT_MS = 10_000;

  private final Parts parts;
  private final long memberTimeoutMs;

  NativePoll(Parts parts) {
    this.parts = parts;
    this.memberTimeoutMs = parts.settings().get(Setting.ACK_TIMEOUT_IN_MS);
  }

  List<ByteBuffer> poll(ClientSession connection, Requests.Poll request) {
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
      // A poll for no bytes only keeps the member alive, and its program may never see the answer.
      if (failure == null && request.maxBytes() > 0) {
        String gap = subscription.takeGap();
        failure = member.wasToldOfGaps ? null : gap;
      }
      if (failure != null) {
        throw new Refusal(Failure.Code.STREAM_FAILED, failure);
      }
    }
    member.lastPollMs = parts.nowMs();
    List<ByteBuffer> buffers = new ArrayList<>();
    List<Replies.Batch> batches = new ArrayList<>();
    for (Poller.Gathered gathered : gather(connection, member, joined, request)) {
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
    }
    member.lastPollMs = parts.nowMs();
    List<Poller.Source> assigned = assignedTo(member);
    recallOthers(member, assigned);
    buffers.add(0, Codec.encode(withCursors(batches, member, assigned, request)));
    return buffers;
  }

  /**
   * The client drops what it holds of a stream that has no cursor. That must come again, even if
   * the stream returns to this member before any other has read it.
   */
  private static void recallOthers(Member member, List<Poller.Source> assigned) {
    if (member.subscriptions.stream()
        .flatMap(one -> one.sources().stream())
        .toList()
        .equals(assigned)) {
      return;
    }
    Set<Poller.Source> kept = Set.copyOf(assigned);
    for (Subscription subscription : member.subscriptions) {
      for (Poller.Source source : subscription.sources()) {
        if (!kept.contains(source) && source.queue().awaitsCommitFrom(member)) {
          source.queue().release(member);
        }
      }
    }
  }

  private List<Poller.Gathered> gather(
      ClientSession connection, Member member, Requests.Join joined, Requests.Poll request) {
    if (request.maxBytes() <= 0) {
      return List.of();
    }
    long waitMs = Math.min(request.maxWaitMs(), Math.min(LONGEST_WAIT_MS, memberTimeoutMs / 2));
    long enough =
        Math.max(1, Math.min(request.maxBytes(), parts.replyBytes()) - parts.batchBytes());
    BatchSpec shape =
        new BatchSpec(
            BatchSpec.Format.CHANGES, parts.batchBytes(), Feature.parse(joined.features()));
    Poller.Order order = new Poller.Order(shape, enough, waitMs, 0, false);
    List<Poller.Gathered> batches =
        parts.poller().poll(member, () -> assignedTo(member), order, connection.reply());
    parts.access().requireDeliverable(member, batches);
    return batches;
  }

  private List<Poller.Source> assignedTo(Member member) {
    return StreamAssignment.of(
        member, parts.nowMs() - memberTimeoutMs, parts.cluster().hasSeveralNodes());
  }

  /** If the client allows, it leaves out the streams that have been quiet since its last reply. */
  private Replies.Poll withCursors(
      List<Replies.Batch> batches,
      Member member,
      List<Poller.Source> assigned,
      Requests.Poll request) {
    Map<ConsensusPrefetchingQueue, @Nullable Object> reported = member.reported;
    boolean partial =
        request.changedCursorsOnly()
            && reported.size() == assigned.size()
            && assigned.stream().allMatch(source -> reported.containsKey(source.queue()));
    if (!partial) {
      reported.clear();
    }
    // In this order: the time, then that nothing is buffered, then that the tail has not moved.
    long watermarkMs = parts.clocks().wall().millis();
    List<Replies.Cursor> cursors = new ArrayList<>();
    for (Poller.Source source : assigned) {
      RegionTap tap = parts.regions().tapOf(source.queue().log());
      Object spell = tap != null && tap.isBuffering() ? null : source.queue().quietSpellOf(member);
      if (spell == null || reported.get(source.queue()) != spell) {
        cursors.add(cursor(member, source));
        reported.put(source.queue(), spell);
      }
    }
    return new Replies.Poll(batches, cursors, partial ? watermarkMs : null);
  }

  private Replies.Cursor cursor(Member member, Poller.Source source) {
    RegionLog log = source.queue().log();
    // The watermark first: whatever arrived before it is then below the tail.
    RegionTap tap = parts.regions().tapOf(log);
    long watermarkMs = tap == null ? parts.clocks().wall().millis() : tap.watermarkMs();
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
