package io.walfeed.broker;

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
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Moves a group's streams on this DataNode: all that were asked for, or none. */
final class Seeks {
  private final Parts parts;

  Seeks(Parts parts) {
    this.parts = parts;
  }

  Replies.Seek seek(Requests.Seek request) throws IOException {
    Subscription subscription =
        parts.access().openLive(parts.topics().require(request.topic()), request.group());
    List<Replies.Move> moves = new ArrayList<>();
    // Before the lock, so that a slow WAL holds up no other group, and no eviction.
    long deadline = RegionTap.barrierDeadline();
    parts.subscriptions().awaitNewQueues(subscription);
    for (ConsensusPrefetchingQueue queue : subscription.queues()) {
      StreamId id = parts.streamOf(queue.log());
      if (request.streams().isEmpty()
          || request.streams().stream().anyMatch(one -> one.stream().equals(id))) {
        parts.subscriptions().awaitWrites(queue.log(), deadline);
      }
    }
    // Retention must not take a target away between the check and the move.
    synchronized (parts.subscriptions()) {
      Map<ConsensusPrefetchingQueue, LogPosition> targets = targets(subscription, request);
      targets.forEach(
          (queue, target) -> {
            LogPosition from = queue.progress().position();
            if (!request.preview()) {
              queue.seek(target);
            }
            RegionLog log = queue.log();
            moves.add(
                new Replies.Move(
                    parts.streamOf(log),
                    log.name().database(),
                    from,
                    target,
                    queue.progress().epoch()));
          });
    }
    if (!request.preview()) {
      subscription.mended();
      if (movesAll(request)) {
        subscription.takeGap();
      }
      subscription.save();
    }
    return new Replies.Seek(moves);
  }

  /** Whoever moves only some streams may know nothing of a gap in another. */
  private static boolean movesAll(Requests.Seek request) {
    return request.streams().isEmpty() && request.target() != Requests.Target.POSITIONS;
  }

  private Map<ConsensusPrefetchingQueue, LogPosition> targets(
      Subscription subscription, Requests.Seek request) throws IOException {
    Map<ConsensusPrefetchingQueue, LogPosition> targets = new LinkedHashMap<>();
    if (movesAll(request)) {
      for (ConsensusPrefetchingQueue queue : subscription.queues()) {
        targets.put(queue, target(queue, request, null));
      }
    }
    for (Requests.SeekStream stream : request.streams()) {
      ConsensusPrefetchingQueue queue = parts.queueOf(subscription, stream.stream());
      if (queue == null) {
        throw new Refusal(
            Failure.Code.OUT_OF_RANGE,
            "DataNode %d retains nothing of that life of region %d for topic %s"
                .formatted(
                    parts.host().facts().nodeId(), stream.stream().region(), request.topic()));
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
        CommitState.Progress at = queue.progress();
        if (!range.isCompleteFrom(given)
            && !given.isBefore(at.selectedEnd())
            && range.isCompleteFrom(at.position())) {
          // What is no longer retained held nothing that the topic selects.
          yield LogPosition.min(log.beginning(), at.position());
        }
        if (!range.isCompleteFrom(given) || log.tail().position().isBefore(given)) {
          throw outside(given, range);
        }
        yield given;
      }
    };
  }

  private static Refusal outside(Object target, RetainedRange range) {
    return new Refusal(
        Failure.Code.OUT_OF_RANGE, target + " is outside what is retained: " + range);
  }
}
