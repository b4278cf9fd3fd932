package io.walfeed.endpoint.walfeed;

import io.walfeed.cluster.ClusterView;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.endpoint.BatchPoller;
import io.walfeed.endpoint.BatchPoller.PollPlan;
import io.walfeed.endpoint.BatchPoller.PolledBatch;
import io.walfeed.endpoint.ClientSession;
import io.walfeed.endpoint.ReplyLimits;
import io.walfeed.endpoint.walfeed.WalfeedSession.JoinedGroup;
import io.walfeed.group.AccessControl;
import io.walfeed.group.GroupQueue;
import io.walfeed.group.Member;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.group.Subscription;
import io.walfeed.io.Clocks;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionLogs;
import io.walfeed.log.RegionTap;
import io.walfeed.protocol.Assignment;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.DeliveredBatch;
import io.walfeed.queue.QueueContext;
import io.walfeed.transcode.EncodedBatch;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Answers POLL, with batches and a cursor for each stream that is assigned to the member. */
public final class WalfeedPollHandler {
  private static final long LONGEST_WAIT_MS = 10_000;

  /** For how long after a wait the member is expected back. */
  private static final long FOLLOW_MS = 3000;

  private final NodeFacts node;
  private final ClusterView cluster;
  private final RegionLogs regions;
  private final AccessControl access;
  private final BatchPoller poller;
  private final BatchCompressor compressor;
  private final Clocks clocks;
  private final QueueContext queues;
  private final long memberTimeoutMs;

  public WalfeedPollHandler(
      NodeFacts node,
      ClusterView cluster,
      RegionLogs regions,
      AccessControl access,
      BatchPoller poller,
      BatchCompressor compressor,
      Clocks clocks,
      QueueContext queues) {
    this.node = node;
    this.cluster = cluster;
    this.regions = regions;
    this.access = access;
    this.poller = poller;
    this.compressor = compressor;
    this.clocks = clocks;
    this.queues = queues;
    this.memberTimeoutMs = queues.limits().ackTimeoutMs();
  }

  /** Returns the encoded reply, followed by a buffer for each of its batches. */
  List<ByteBuffer> poll(WalfeedSession session, Requests.Poll request) {
    JoinedGroup joined = session.joined();
    if (joined == null) {
      throw new RequestRefusedException(Failure.Code.NOT_JOINED, "join a group before polling");
    }
    Requests.Selection selection = request.selection();
    if (selection != null) {
      joined.selection().set(selection);
    }
    requireServable(joined, request);
    Member member = joined.member();
    member.setLastPollMs(clocks.monotonic().millis());
    // A quiet member must not seem to have paused.
    poller.holdsBack(member);
    List<ByteBuffer> buffers = new ArrayList<>();
    List<Replies.Batch> batches = new ArrayList<>();
    for (PolledBatch polled : gather(session.client, joined, request)) {
      DeliveredBatch delivery = polled.delivery();
      EncodedBatch payload = delivery.payload();
      RegionLog log = polled.source().queue().log();
      ByteBuffer compressed =
          Requests.Poll.ZSTD.equals(request.compression())
              ? compressor.compress(
                  payload, polled.source().subscription().memory(), session.client.replyMemory())
              : null;
      batches.add(
          new Replies.Batch(
              polled.source().subscription().topic().name(),
              polled.source().queue().streamOn(node.nodeId()),
              log.name().database(),
              log.name().tableModel(),
              delivery.epoch(),
              delivery.from(),
              delivery.to(),
              compressed == null ? null : payload.length(),
              delivery.from().isBefore(polled.source().queue().scope().repeatsUntil())
                  ? true
                  : null));
      buffers.add(
          compressed != null
              ? compressed
              : ByteBuffer.wrap(payload.bytes(), payload.start(), payload.length()).slice());
    }
    member.setLastPollMs(clocks.monotonic().millis());
    member.waitEnded();
    AssignedStreams assigned = assignedTo(joined);
    requeueLostStreams(member, assigned.all());
    buffers.add(0, Codec.encode(withCursors(batches, member, assigned, request)));
    return buffers;
  }

  private void requireServable(JoinedGroup joined, Requests.Poll request) {
    joined.member().requireNotEvicted(joined.group());
    if (joined.member().subscriptions().size() < joined.topicCount()) {
      throw new RequestRefusedException(
          Failure.Code.NOT_JOINED,
          "group " + joined.group() + " was deleted, or its topic was dropped");
    }
    for (Subscription subscription : joined.member().subscriptions()) {
      access.requireRead(subscription.topic());
      access.requireControl(subscription);
      String failure = subscription.failure();
      // A poll for no bytes is a keep-alive, whose error the user's program may never see.
      if (failure == null && request.maxBytes() > 0) {
        String gap = subscription.progress().takeGap();
        failure = joined.wasToldOfGaps() ? null : gap;
      }
      if (failure != null) {
        throw new RequestRefusedException(Failure.Code.STREAM_FAILED, failure);
      }
    }
  }

  /**
   * Requeues the member's uncommitted batches of streams that it has lost. The client discards them
   * when the reply has no cursor for their stream, so they must be sent again even if the stream
   * returns to this member.
   */
  private static void requeueLostStreams(Member member, List<GroupQueue> assigned) {
    if (member.subscriptions().stream().allMatch(one -> one.streams().all().equals(assigned))) {
      return;
    }
    Set<GroupQueue> kept = Set.copyOf(assigned);
    for (Subscription subscription : member.subscriptions()) {
      for (GroupQueue source : subscription.streams().all()) {
        if (!kept.contains(source) && source.queue().awaitsCommitFrom(member)) {
          source.queue().release(member);
        }
      }
    }
  }

  private List<PolledBatch> gather(
      ClientSession client, JoinedGroup joined, Requests.Poll request) {
    if (request.maxBytes() <= 0) {
      return List.of();
    }
    long longestMs = Math.min(LONGEST_WAIT_MS, memberTimeoutMs / 2);
    long waitMs = Math.max(0, Math.min(request.maxWaitMs(), longestMs));
    Long quietWaitMs = request.quietWaitMs();
    if (quietWaitMs != null
        && quietWaitMs > 0
        && waitMs < longestMs
        && staysSettled(joined, Math.min(quietWaitMs, longestMs - waitMs))) {
      return List.of();
    }
    ReplyLimits limits = poller.limits();
    long enough =
        Math.max(1, Math.min(request.maxBytes(), limits.replyBytes()) - limits.batchBytes());
    BatchSpec spec =
        new BatchSpec(BatchSpec.Format.CHANGES, limits.batchBytes(), joined.features());
    PollPlan plan = new PollPlan(spec, enough, waitMs, 0, false);
    return poller.poll(client, joined.member(), () -> follow(joined, 0).unsettled(), plan);
  }

  /** Waits for anything that a reply would tell the client. True if there was none in that time. */
  private boolean staysSettled(JoinedGroup joined, long waitMs) {
    Member member = joined.member();
    long endNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(waitMs);
    for (long left = endNanos - System.nanoTime(); left > 0; left = endNanos - System.nanoTime()) {
      member.clearWakeUp();
      AssignedStreams assigned = follow(joined, TimeUnit.NANOSECONDS.toMillis(left));
      if (!member.mayWait() || !assigned.isReported() || !assigned.unsettled().isEmpty()) {
        return false;
      }
      member.awaitWakeUp(left);
    }
    return true;
  }

  private AssignedStreams follow(JoinedGroup joined, long waitMs) {
    AssignedStreams assigned = assignedTo(joined);
    assigned.followUntil(clocks.monotonic().millis() + waitMs + FOLLOW_MS);
    return assigned;
  }

  private AssignedStreams assignedTo(JoinedGroup joined) {
    long silentSinceMs = clocks.monotonic().millis() - memberTimeoutMs;
    Member member = joined.member();
    List<GroupQueue> assigned =
        member.assignment() == Assignment.MANUAL
            ? joined.selection().claimedBy(member)
            : StreamAssignment.of(member, silentSinceMs, cluster.hasSeveralNodes());
    joined
        .streams()
        .update(assigned, joined.selection().withheld(assigned), queues.rewinds().get());
    return joined.streams();
  }

  /** If the client allows, omits the cursors of streams that were quiet since the last reply. */
  private Replies.Poll withCursors(
      List<Replies.Batch> batches, Member member, AssignedStreams assigned, Requests.Poll request) {
    boolean partial = request.changedCursorsOnly() && assigned.isReported();
    // In this order: read the time, check that no write is buffered, check the tail.
    long watermarkMs = clocks.wall().millis();
    List<GroupQueue> changed = assigned.takeUnreported(member, this::isBuffering);
    List<Replies.Cursor> cursors =
        (partial ? changed : assigned.all())
            .stream().map(source -> cursor(member, source)).toList();
    return new Replies.Poll(batches, cursors, partial ? watermarkMs : null);
  }

  private boolean isBuffering(RegionLog log) {
    RegionTap tap = regions.tapOf(log);
    return tap != null && tap.isBuffering();
  }

  private Replies.Cursor cursor(Member member, GroupQueue source) {
    RegionLog log = source.queue().log();
    // The watermark is read before the tail, so that whatever arrived before it is below that tail.
    RegionTap tap = regions.tapOf(log);
    long watermarkMs = tap == null ? clocks.wall().millis() : tap.watermarkMs();
    CommitState.Progress at = source.queue().positionOf(member);
    boolean caughtUp = !at.position().isBefore(log.tail().position());
    return new Replies.Cursor(
        source.subscription().topic().name(),
        source.queue().streamOn(node.nodeId()),
        log.name().database(),
        at.epoch(),
        at.position(),
        caughtUp,
        caughtUp ? watermarkMs : 0,
        source.subscription().failureOf(source.queue()));
  }
}
