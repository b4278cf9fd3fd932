package io.walfeed.group;

import io.walfeed.log.RegionLog;
import io.walfeed.log.RetainedRange;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.StreamScope;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Works out the progress with which a subscription is opened, for each way of opening one. */
final class InitialProgress {
  private static final Logger LOG = LoggerFactory.getLogger(InitialProgress.class);

  private InitialProgress() {}

  /** A new group starts at the end of each log. */
  static GroupProgress ofNewGroup(Registration registration, List<RegionLog> logs) {
    List<StreamProgress> ends =
        logs.stream()
            .filter(log -> log.isRetained() || !log.isRetired())
            .map(log -> startingAt(log, log.tail().position()))
            .toList();
    return GroupProgress.starting(registration, ends, null);
  }

  /**
   * A group that was created while this DataNode was down, or before it joined the cluster, reads
   * each log from its start, and is told if some of that is gone. It starts at the end only of a
   * log that is known to have had no change since the group was created.
   */
  static GroupProgress ofAdoptedGroup(Registration registration, List<RegionLog> logs) {
    List<StreamProgress> ends = new ArrayList<>();
    for (RegionLog log : logs) {
      LogPosition end = log.tail().position();
      if (hasNothingSince(log, registration.createdMs(), end)) {
        ends.add(startingAt(log, end));
      }
    }
    return GroupProgress.starting(registration, ends, null);
  }

  private static StreamProgress startingAt(RegionLog log, LogPosition position) {
    return StreamProgress.of(
        log,
        StreamScope.own(log.name().incarnation()),
        position,
        new CommitState.Progress(0, position));
  }

  private static boolean hasNothingSince(RegionLog log, long timeMs, LogPosition end) {
    RetainedRange range = log.range();
    try {
      return log.isRetained()
          && range.isCompleteSince(timeMs)
          && !range.firstAtOrAfter(timeMs).isBefore(end);
    } catch (IOException | UncheckedIOException unreadable) {
      return false;
    }
  }

  /** After a restart, a saved stream whose log is missing becomes a gap to report. */
  static GroupProgress afterRestart(GroupProgress saved, Topic topic, Iterable<RegionLog> allLogs) {
    Map<Long, RegionLog> logs = new HashMap<>();
    allLogs.forEach(log -> logs.put(log.name().incarnation(), log));
    List<StreamProgress> streams = new ArrayList<>();
    List<Integer> missing = new ArrayList<>();
    for (StreamProgress stream : saved.streams()) {
      RegionLog log = logs.get(stream.log());
      if (log == null && !stream.gone()) {
        streams.add(stream.asLost());
        missing.add(stream.region());
      } else if (log == null || topic.mayOverlap(log.name())) {
        streams.add(stream);
      }
    }
    String gap = saved.unreportedGap();
    if (!missing.isEmpty()) {
      gap =
          ("the retained WAL of regions %s was removed while the DataNode was stopped; what %s had"
                  + " not committed of it is lost, and can be read from IoTDB with SELECT")
              .formatted(missing, saved.registration().key());
      LOG.error("Walfeed: {}", gap);
    }
    return saved.updated(saved.idleMs(), streams, gap);
  }

  /** A group that expires loses its streams, and keeps the time from which it misses changes. */
  static GroupProgress ofExpiringGroup(Subscription expiring, long wallMs) {
    long missedSinceMs = oldestUncommittedMs(expiring, wallMs);
    List<StreamProgress> past =
        expiring.streams().history().stream()
            .map(stream -> stream.gone() ? stream : stream.asLost())
            .toList();
    return new GroupProgress(expiring.registration(), 0, true, past, missedSinceMs, null);
  }

  /** When the oldest uncommitted change arrived, or 0 if that is not known. */
  private static long oldestUncommittedMs(Subscription subscription, long wallMs) {
    long oldestMs = wallMs;
    for (ConsensusPrefetchingQueue queue : subscription.streams().queues()) {
      LogPosition committed = queue.progress().position();
      RetainedRange range = queue.log().range();
      try {
        if (committed.isBefore(queue.log().tail().position())) {
          long arrivalMs = range.isCompleteFrom(committed) ? range.arrivalAt(committed) : 0;
          oldestMs = Math.min(oldestMs, arrivalMs);
        }
      } catch (IOException unreadable) {
        return 0;
      }
    }
    return oldestMs;
  }

  /**
   * An expired group starts again at the end of each log, with a gap to report. It keeps its
   * history, so that a program which stores its own positions can see what it missed.
   */
  static GroupProgress ofReturningGroup(Subscription expired, List<RegionLog> logs, Instant now) {
    String gap =
        ("%s had expired, and has started again at the end; the changes from %s to %s are not in"
                + " its feed, and can be read from IoTDB with SELECT")
            .formatted(
                expired.key(), Instant.ofEpochMilli(expired.progress().missedSinceMs()), now);
    Map<Long, StreamProgress> streams = new LinkedHashMap<>();
    expired.streams().history().forEach(stream -> streams.put(stream.incarnation(), stream));
    for (StreamProgress end : ofNewGroup(expired.registration(), logs).streams()) {
      StreamProgress before = streams.get(end.incarnation());
      streams.put(
          end.incarnation(), end.begunAt(before == null ? LogPosition.ZERO : before.start()));
    }
    return GroupProgress.starting(expired.registration(), List.copyOf(streams.values()), gap);
  }
}
