package io.walfeed.endpoint.walfeed;

import io.walfeed.cluster.NodeFacts;
import io.walfeed.group.AccessControl;
import io.walfeed.group.RequestRefusedException;
import io.walfeed.group.Subscription;
import io.walfeed.group.SubscriptionRegistry;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionTap;
import io.walfeed.log.RetainedRange;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.Requests;
import io.walfeed.protocol.StreamId;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import java.io.IOException;
import java.time.Instant;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Answers SEEK. It moves all the requested streams on this DataNode, or none. */
public final class SeekHandler {
  private final NodeFacts node;
  private final SubscriptionRegistry subscriptions;
  private final AccessControl access;
  private final InstantSource wall;

  public SeekHandler(
      NodeFacts node,
      SubscriptionRegistry subscriptions,
      AccessControl access,
      InstantSource wall) {
    this.wall = wall;
    this.node = node;
    this.subscriptions = subscriptions;
    this.access = access;
  }

  Replies.Seek seek(Requests.Seek request) throws IOException {
    Subscription subscription = access.openUnexpired(request.topic(), request.group());
    // Waits before taking the retention lock, so that a slow WAL delays no other group or eviction.
    long deadline = RegionTap.barrierDeadline();
    subscriptions.attachNewRegions(subscription);
    for (ConsensusPrefetchingQueue queue : subscription.streams().queues()) {
      StreamId id = queue.streamOn(node.nodeId());
      if (request.streams().isEmpty()
          || request.streams().stream().anyMatch(one -> one.stream().equals(id))) {
        subscriptions.awaitWrites(queue.log(), deadline);
      }
    }
    List<Replies.Move> moves =
        subscriptions
            .seek(
                () -> targets(subscription, request),
                request.preview(),
                request.target() == Requests.Target.POSITIONS)
            .stream()
            .map(move -> toReply(move, node, request.preview() ? distanceOf(move) : null))
            .toList();
    if (!request.preview()) {
      subscription.progress().clearDamage();
      // A client that moves only some streams may not know of a gap in another.
      if (movesAll(request)) {
        subscription.progress().takeGap();
      }
      subscription.progress().save();
    }
    return new Replies.Seek(moves);
  }

  static Replies.Move toReply(
      SubscriptionRegistry.QueueMove move, NodeFacts node, Replies.@Nullable Distance distance) {
    return new Replies.Move(
        move.queue().streamOn(node.nodeId()),
        move.queue().log().name().database(),
        move.from(),
        move.to(),
        move.epoch(),
        distance);
  }

  private Replies.Distance distanceOf(SubscriptionRegistry.QueueMove move) {
    RetainedRange range = move.queue().log().range();
    LogPosition first = LogPosition.min(move.from(), move.to());
    LogPosition last = LogPosition.max(move.from(), move.to());
    if (first.equals(last)) {
      return new Replies.Distance(0, 0L);
    }
    long bytesAfter = range.bytesAfter(last);
    long bytes = Math.max(0, range.bytesAfter(first) - bytesAfter);
    try {
      long firstMs = range.arrivalAt(first);
      long lastMs = range.arrivalAt(last);
      if (firstMs == 0 || (lastMs == 0 && bytesAfter > 0)) {
        return new Replies.Distance(bytes, bytes == 0 ? Long.valueOf(0) : null);
      }
      return new Replies.Distance(
          bytes, Math.max(0, (lastMs == 0 ? wall.millis() : lastMs) - firstMs));
    } catch (IOException damaged) {
      // A reset is how a group gets past damage, so its preview must not fail on that.
      return new Replies.Distance(bytes, null);
    }
  }

  private static boolean movesAll(Requests.Seek request) {
    return request.streams().isEmpty() && request.target() != Requests.Target.POSITIONS;
  }

  private Map<ConsensusPrefetchingQueue, LogPosition> targets(
      Subscription subscription, Requests.Seek request) throws IOException {
    Map<ConsensusPrefetchingQueue, LogPosition> targets = new LinkedHashMap<>();
    if (movesAll(request)) {
      for (ConsensusPrefetchingQueue queue : subscription.streams().queues()) {
        targets.put(queue, target(queue, request, null));
      }
    }
    for (Requests.SeekStream stream : request.streams()) {
      ConsensusPrefetchingQueue queue = subscription.streams().queueOf(stream.stream(), node);
      if (queue == null) {
        throw new RequestRefusedException(
            Failure.Code.OUT_OF_RANGE,
            "DataNode %d retains nothing of that incarnation of region %d for topic %s"
                .formatted(node.nodeId(), stream.stream().region(), request.topic()));
      }
      targets.put(queue, target(queue, request, stream.position()));
    }
    return targets;
  }

  private LogPosition target(
      ConsensusPrefetchingQueue queue, Requests.Seek request, @Nullable LogPosition given)
      throws IOException {
    RegionLog log = queue.log();
    RetainedRange range = log.range();
    return switch (request.target()) {
      case BEGINNING -> log.beginning();
      case END -> log.tail().position();
      case TIME -> {
        if (!range.isCompleteSince(request.timeMs())) {
          throw outside(Instant.ofEpochMilli(request.timeMs()), range);
        }
        yield range.firstAtOrAfter(request.timeMs());
      }
      case POSITIONS -> {
        if (given == null) {
          throw new IllegalArgumentException("a seek to positions needs one for each stream");
        }
        yield resumeAt(queue, given);
      }
    };
  }

  /** Where reading gives all changes from that position on. Throws OUT_OF_RANGE if nowhere. */
  static LogPosition resumeAt(ConsensusPrefetchingQueue queue, LogPosition given) {
    RegionLog log = queue.log();
    RetainedRange range = log.range();
    CommitState.Progress at = queue.progress();
    if (!range.isCompleteFrom(given)
        && !given.isBefore(at.selectedEnd())
        && range.isCompleteFrom(at.position())) {
      // The position is no longer retained, but the topic selected nothing in the evicted part.
      return LogPosition.min(log.beginning(), at.position());
    }
    if (!range.isCompleteFrom(given) || log.tail().position().isBefore(given)) {
      throw outside(given, range);
    }
    return given;
  }

  private static RequestRefusedException outside(Object target, RetainedRange range) {
    return new RequestRefusedException(
        Failure.Code.OUT_OF_RANGE, target + " is outside what is retained: " + range);
  }
}
