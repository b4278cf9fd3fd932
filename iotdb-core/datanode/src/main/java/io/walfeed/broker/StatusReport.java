package io.walfeed.broker;

import com.google.common.util.concurrent.Uninterruptibles;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RetainedRange;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.Replies;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.queue.QueueCounts;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;

/** How each group is doing, worked out from positions: a group needs no member to be measured. */
final class StatusReport {
  private static final long STALLED_AFTER_MS = 30_000;

  private static final long LONGEST_WAIT_MS = 10_000;

  /** What does not depend on the group is worked out once for each report. */
  private record Place(RegionLog log, LogPosition committed) {}

  private record Lag(boolean behind, long bytes, long arrivalMs) {}

  private final Parts parts;
  private final MemoryBudget.Account answers;
  private final Lock encoding = new ReentrantLock();

  StatusReport(Parts parts, MemoryBudget.Account answers) {
    this.parts = parts;
    this.answers = answers;
  }

  /** A report can be large, so one is made at a time, and none while others fill the budget. */
  ByteBuffer encode(Predicate<Subscription> visible) {
    if (Uninterruptibles.tryLockUninterruptibly(encoding, LONGEST_WAIT_MS, TimeUnit.MILLISECONDS)) {
      try {
        if (answers.heldBytes() <= parts.replyBytes()) {
          return Codec.encode(of(visible));
        }
      } finally {
        encoding.unlock();
      }
    }
    throw new Refusal(
        Failure.Code.UNAVAILABLE, "the DataNode is busy with other status requests; try again");
  }

  Replies.Status of(Predicate<Subscription> visible) {
    Map<RegionLog, Long> diskBytes = new HashMap<>();
    Map<Place, Lag> lags = new HashMap<>();
    List<Replies.Group> groups = new ArrayList<>();
    for (Subscription subscription : parts.subscriptions().all()) {
      if (visible.test(subscription)) {
        List<Replies.Queue> queues = new ArrayList<>();
        for (ConsensusPrefetchingQueue queue : subscription.queues()) {
          Place place = new Place(queue.log(), queue.progress().position());
          queues.add(
              queue(
                  subscription,
                  queue,
                  place,
                  lags.computeIfAbsent(place, StatusReport::lag),
                  diskBytes.computeIfAbsent(place.log, log -> log.range().diskBytes())));
        }
        groups.add(group(subscription, queues));
      }
    }
    groups.sort(Comparator.comparing(Replies.Group::topic).thenComparing(Replies.Group::group));
    return new Replies.Status(groups);
  }

  private static Replies.Group group(Subscription subscription, List<Replies.Queue> queues) {
    String failure = subscription.failure();
    return new Replies.Group(
        subscription.key().topic(),
        subscription.key().group(),
        subscription.registration.owner(),
        subscription.memberIds(),
        failure != null ? failure : subscription.saveFailure(),
        queues);
  }

  private Replies.Queue queue(
      Subscription subscription,
      ConsensusPrefetchingQueue queue,
      Place place,
      Lag lag,
      long diskBytes) {
    long unmovedMs = parts.nowMs() - queue.progressMovedMs();
    long ageMs = parts.clocks().wall().millis() - lag.arrivalMs;
    // An arrival that is unknown, or in the future since the clock was set back, must hide no
    // stall.
    boolean ageIsKnown = lag.arrivalMs != 0 && ageMs >= 0;
    long lagMs = !lag.behind ? 0 : ageIsKnown ? ageMs : unmovedMs;
    QueueCounts counts = queue.counts();
    String reason = subscription.failureOf(queue);
    Replies.State state = lag.behind ? Replies.State.CATCHING_UP : Replies.State.CAUGHT_UP;
    if (reason != null) {
      state = Replies.State.FAILED;
    } else if (Math.min(lagMs, unmovedMs) >= STALLED_AFTER_MS) {
      state = Replies.State.STALLED;
      reason = whyStalled(subscription, counts);
    }
    return new Replies.Queue(
        parts.streamOf(place.log),
        place.log.name().database(),
        state,
        reason,
        place.committed,
        place.log.tail().position(),
        lag.bytes,
        lagMs,
        counts.inFlight(),
        counts.redeliveries(),
        counts.deliveredBytes(),
        diskBytes);
  }

  private static String whyStalled(Subscription subscription, QueueCounts counts) {
    if (subscription.members().isEmpty()) {
      return "the group has no member";
    }
    return counts.inFlight() > 0 ? "its oldest batch is not committed" : "its members do not poll";
  }

  private static Lag lag(Place place) {
    RetainedRange range = place.log.range();
    long bytes = range.bytesAfter(place.committed);
    boolean behind = bytes > 0 || place.log.events().hasAtOrAfter(place.committed);
    try {
      return new Lag(behind, bytes, behind ? range.arrivalAt(place.committed) : 0);
    } catch (IOException damaged) {
      // The queue reports that when it gets there.
      return new Lag(behind, bytes, 0);
    }
  }
}
