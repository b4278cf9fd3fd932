package io.walfeed.broker;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.QueueCounts;
import io.walfeed.wal.RegionLog;
import io.walfeed.wal.RetainedRange;
import java.io.IOException;
import java.util.Comparator;
import java.util.function.Predicate;

/** How each group is doing, worked out from positions: a group needs no member to be measured. */
final class StatusReport {
  private static final long STALLED_AFTER_MS = 30_000;

  private final Parts parts;

  StatusReport(Parts parts) {
    this.parts = parts;
  }

  Replies.Status of(Predicate<Subscription> visible) {
    return new Replies.Status(
        parts.subscriptions().all().stream()
            .filter(visible)
            .map(this::group)
            .sorted(Comparator.comparing(Replies.Group::topic).thenComparing(Replies.Group::group))
            .toList());
  }

  private Replies.Group group(Subscription subscription) {
    String failure = subscription.failure();
    return new Replies.Group(
        subscription.key().topic(),
        subscription.key().group(),
        subscription.registration.owner(),
        subscription.memberIds(),
        failure != null ? failure : subscription.saveFailure(),
        subscription.queues().stream().map(queue -> queue(subscription, queue)).toList());
  }

  private Replies.Queue queue(Subscription subscription, ConsensusPrefetchingQueue queue) {
    RegionLog log = queue.log();
    LogPosition committed = queue.progress().position();
    RetainedRange range = log.range();
    long nowMs = parts.clock().millis();
    long lagBytes = range.bytesAfter(committed);
    boolean behind = lagBytes > 0 || log.events().hasAtOrAfter(committed);
    long lagMs = behind ? ageMs(range, committed, nowMs) : 0;
    QueueCounts counts = queue.counts();

    String reason = subscription.failureOf(queue);
    Replies.State state = behind ? Replies.State.CATCHING_UP : Replies.State.CAUGHT_UP;
    if (reason != null) {
      state = Replies.State.FAILED;
    } else if (Math.min(lagMs, nowMs - queue.progressMovedMs()) >= STALLED_AFTER_MS) {
      state = Replies.State.STALLED;
      reason = whyStalled(subscription, counts);
    }
    return new Replies.Queue(
        parts.streamOf(log),
        log.name().database(),
        state,
        reason,
        committed,
        log.tail().position(),
        lagBytes,
        lagMs,
        counts.inFlight(),
        counts.redeliveries(),
        counts.deliveredBytes(),
        range.diskBytes());
  }

  private static String whyStalled(Subscription subscription, QueueCounts counts) {
    if (subscription.members().isEmpty()) {
      return "the group has no member";
    }
    return counts.inFlight() > 0 ? "its oldest batch is not committed" : "its members do not poll";
  }

  private static long ageMs(RetainedRange range, LogPosition committed, long nowMs) {
    try {
      long arrivalMs = range.arrivalAt(committed);
      return arrivalMs == 0 ? 0 : Math.max(0, nowMs - arrivalMs);
    } catch (IOException damaged) {
      // The queue reports that when it gets there.
      return 0;
    }
  }
}
