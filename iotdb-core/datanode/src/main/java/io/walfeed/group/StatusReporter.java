package io.walfeed.group;

import io.walfeed.group.SubscriptionStatus.QueueState;
import io.walfeed.group.SubscriptionStatus.QueueStatus;
import io.walfeed.io.Clocks;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RetainedRange;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.QueueCounts;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Works out each group's lag and state from positions alone, so a group needs no member for it. */
public final class StatusReporter {
  private static final long STALLED_AFTER_MS = 30_000;

  /** Groups at the same position have the same lag, which is worked out once for each report. */
  private record QueuePosition(RegionLog log, LogPosition committed, @Nullable LogPosition end) {}

  private record Lag(boolean behind, long bytes, long arrivalMs) {}

  private final SubscriptionRegistry subscriptions;
  private final Clocks clocks;

  public StatusReporter(SubscriptionRegistry subscriptions, Clocks clocks) {
    this.subscriptions = subscriptions;
    this.clocks = clocks;
  }

  /** Sorted by topic and group. */
  public List<SubscriptionStatus> report(Predicate<Subscription> visible) {
    Map<RegionLog, Long> diskBytes = new HashMap<>();
    Map<QueuePosition, Lag> lags = new HashMap<>();
    List<SubscriptionStatus> groups = new ArrayList<>();
    for (Subscription subscription : subscriptions.all()) {
      if (visible.test(subscription)) {
        List<QueueStatus> queues = new ArrayList<>();
        for (ConsensusPrefetchingQueue queue : subscription.streams().queues()) {
          QueuePosition position =
              new QueuePosition(
                  queue.log(),
                  queue.progress().position(),
                  queue.scope().isOwn() ? null : queue.end());
          queues.add(
              queue(
                  subscription,
                  queue,
                  position,
                  lags.computeIfAbsent(position, StatusReporter::lag),
                  diskBytes.computeIfAbsent(position.log, log -> log.range().diskBytes())));
        }
        groups.add(group(subscription, queues));
      }
    }
    groups.sort(
        Comparator.comparing(
            SubscriptionStatus::key,
            Comparator.comparing(GroupKey::topic).thenComparing(GroupKey::group)));
    return groups;
  }

  private static SubscriptionStatus group(Subscription subscription, List<QueueStatus> queues) {
    String failure = subscription.failure();
    return new SubscriptionStatus(
        subscription.key(),
        subscription.registration().owner(),
        subscription.members().stream().map(Member::id).distinct().sorted().toList(),
        failure != null ? failure : subscription.progress().saveFailure(),
        queues);
  }

  private QueueStatus queue(
      Subscription subscription,
      ConsensusPrefetchingQueue queue,
      QueuePosition position,
      Lag lag,
      long diskBytes) {
    long unmovedMs = clocks.monotonic().millis() - queue.progressMovedMs();
    long ageMs = clocks.wall().millis() - lag.arrivalMs;
    // If the arrival time is unknown, or in the future because the clock was set back, the time
    // since the last commit is used, so that a stall still shows.
    boolean ageIsKnown = lag.arrivalMs != 0 && ageMs >= 0;
    long lagMs = !lag.behind ? 0 : ageIsKnown ? ageMs : unmovedMs;
    QueueCounts counts = queue.counts();
    String reason = subscription.failureOf(queue);
    QueueState state = lag.behind ? QueueState.CATCHING_UP : QueueState.CAUGHT_UP;
    if (reason != null) {
      state = QueueState.FAILED;
    } else if (Math.min(lagMs, unmovedMs) >= STALLED_AFTER_MS) {
      state = QueueState.STALLED;
      reason = whyStalled(subscription, counts);
    }
    return new QueueStatus(
        position.log,
        queue.scope(),
        state,
        reason,
        position.committed,
        queue.end(),
        lag.bytes,
        lagMs,
        counts,
        diskBytes);
  }

  private static String whyStalled(Subscription subscription, QueueCounts counts) {
    if (subscription.members().isEmpty()) {
      return "the group has no member";
    }
    return counts.inFlight() > 0 ? "its oldest batch is not committed" : "its members do not poll";
  }

  private static Lag lag(QueuePosition position) {
    RetainedRange range = position.log.range();
    long bytes = range.bytesAfter(position.committed);
    boolean behind = bytes > 0 || position.log.events().hasAtOrAfter(position.committed);
    if (position.end != null) {
      bytes = Math.max(0, bytes - range.bytesAfter(position.end));
      behind = position.committed.isBefore(position.end);
    }
    try {
      return new Lag(behind, bytes, behind ? range.arrivalAt(position.committed) : 0);
    } catch (IOException damaged) {
      // The queue reports the damage when it reads that far.
      return new Lag(behind, bytes, 0);
    }
  }
}
