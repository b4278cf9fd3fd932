package io.walfeed.broker;

import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionTap;
import io.walfeed.log.Regions;
import io.walfeed.log.RetainedRange;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.queue.QueueContext;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All subscriptions of this DataNode, and their ties to the regions' logs.
 *
 * <p>Its monitor is the lock on what is retained: creating a group, seeking and evicting exclude
 * each other. It is held across I/O, so polls, commits and the host's writers never take it. It is
 * not held while waiting for the host's WAL.
 */
final class Subscriptions {
  private static final Logger LOG = LoggerFactory.getLogger(Subscriptions.class);

  private final Regions regions;
  private final Topics topics;
  private final ProgressStore store;
  private final QueueContext context;
  private final InstantSource wallClock;
  private final MemoryBudget budget;
  private final Map<GroupKey, Subscription> all = new ConcurrentHashMap<>();

  /** The topic of each group that is being created. Its logs must stay retained meanwhile. */
  private final List<Topic> starting = new CopyOnWriteArrayList<>();

  private volatile boolean attachmentFailed;

  Subscriptions(
      Regions regions,
      Topics topics,
      ProgressStore store,
      QueueContext context,
      InstantSource wallClock,
      MemoryBudget budget) {
    this.regions = regions;
    this.topics = topics;
    this.store = store;
    this.context = context;
    this.wallClock = wallClock;
    this.budget = budget;
  }

  Collection<Subscription> all() {
    return all.values();
  }

  @Nullable Subscription find(GroupKey key) {
    return all.get(key);
  }

  List<Subscription> ofGroup(String group) {
    return all.values().stream().filter(one -> one.key().group().equals(group)).toList();
  }

  /** It takes no lock. A group is in both collections before it leaves the first. */
  boolean hasAny() {
    return !starting.isEmpty() || !all.isEmpty();
  }

  long queueCount() {
    return all.values().stream().mapToLong(one -> one.sources().size()).sum();
  }

  List<RegionLog> logsOf(Topic topic) {
    return regions.logs().stream().filter(log -> topic.mayOverlap(log.name())).toList();
  }

  boolean isWantedByNewGroup(RegionLog log) {
    return starting.stream().anyMatch(topic -> topic.mayOverlap(log.name()));
  }

  /**
   * Opens what earlier runs stored. The topics must be known by now.
   *
   * @param allLogsFound so a stream that has no log has lost its folder
   */
  synchronized void recover(Collection<Registration> registered, boolean allLogsFound)
      throws IOException {
    for (Path file : store.files()) {
      GroupProgress stored;
      try {
        stored = store.read(file);
      } catch (IOException e) {
        recoverDamaged(file, e, registered);
        continue;
      }
      Topic topic = topics.of(stored.registration().key());
      if (topic == null) {
        Files.delete(file);
      } else {
        open(create(topic, allLogsFound ? withMissingLogs(stored, topic) : stored, store));
      }
    }
  }

  private GroupProgress withMissingLogs(GroupProgress stored, Topic topic) {
    Map<Long, RegionLog> logs = new HashMap<>();
    regions.logs().forEach(log -> logs.put(log.name().incarnation(), log));
    List<StreamProgress> streams = new ArrayList<>();
    List<Integer> missing = new ArrayList<>();
    for (StreamProgress stream : stored.streams()) {
      RegionLog log = logs.get(stream.incarnation());
      if (log == null && !stream.gone()) {
        streams.add(stream.asLost());
        missing.add(stream.region());
      } else if (log == null || topic.mayOverlap(log.name())) {
        streams.add(stream);
      }
    }
    String gap = stored.unreportedGap();
    if (!missing.isEmpty()) {
      gap =
          ("the retained WAL of regions %s was removed while the DataNode was stopped; what %s had"
                  + " not committed of it is lost, and can be read from IoTDB with SELECT")
              .formatted(missing, stored.registration().key());
      LOG.error("Walfeed: {}", gap);
    }
    return new GroupProgress(
        stored.registration(),
        stored.idleMs(),
        stored.expired(),
        streams,
        stored.missedSinceMs(),
        gap);
  }

  private void recoverDamaged(Path file, IOException cause, Collection<Registration> registered) {
    for (Registration registration : registered) {
      Topic topic = topics.of(registration.key());
      if (topic != null && store.pathOf(registration.key()).equals(file)) {
        Subscription subscription =
            create(topic, GroupProgress.starting(registration, List.of(), null), store);
        subscription.damaged(file, cause);
        open(subscription);
        return;
      }
    }
    LOG.warn("Walfeed: {} is damaged, and belongs to no group: {}", file, cause.getMessage());
  }

  /**
   * For a group that was created out of this DataNode's sight: before it joined the cluster, or
   * just after it died. The group is owed all of each region, and is told if some of that is gone,
   * unless the region is known to have had no change since.
   */
  synchronized void adopt(Registration registration) {
    Topic topic = topics.of(registration.key());
    if (topic != null && !all.containsKey(registration.key())) {
      List<StreamProgress> ends = new ArrayList<>();
      for (RegionLog log : logsOf(topic)) {
        LogPosition end = log.tail().position();
        if (hasNothingSince(log, registration.createdMs(), end)) {
          ends.add(startingAt(log, end));
        }
      }
      open(create(topic, GroupProgress.starting(registration, ends, null), store));
    }
  }

  private static StreamProgress startingAt(RegionLog log, LogPosition position) {
    return StreamProgress.of(log, position, new CommitState.Progress(0, position));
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

  long wallClockMs() {
    return wallClock.millis();
  }

  /** Starts a group after every write so far, unless it exists and has not expired. */
  Subscription startAtEnd(Topic topic, Registration registration, boolean temporary) {
    synchronized (this) {
      Subscription existing = all.get(registration.key());
      if (existing != null && !existing.isExpired()) {
        return existing;
      }
      starting.add(topic);
    }
    Subscription started;
    try {
      long deadline = RegionTap.barrierDeadline();
      for (RegionLog log : logsOf(topic)) {
        try {
          retain(log);
          awaitWrites(log, deadline);
        } catch (IOException e) {
          LOG.error("Walfeed: {} may start early in {}", registration.key(), log.name(), e);
        }
      }
      started = openAtTails(topic, registration, temporary);
    } finally {
      starting.remove(topic);
    }
    started.saveQuietly();
    return started;
  }

  private synchronized Subscription openAtTails(
      Topic topic, Registration registration, boolean temporary) {
    Subscription existing = all.get(registration.key());
    if (existing != null && !existing.isExpired()) {
      return existing;
    }
    List<StreamProgress> ends =
        logsOf(topic).stream()
            .filter(log -> log.isRetained() || !log.isRetired())
            .map(log -> startingAt(log, log.tail().position()))
            .toList();
    if (existing == null || temporary) {
      GroupProgress start = GroupProgress.starting(registration, ends, null);
      return open(create(topic, start, temporary ? null : store));
    }
    String gap =
        ("%s had expired, and has started again at the end; the changes from %s to %s are not in"
                + " its feed, and can be read from IoTDB with SELECT")
            .formatted(
                existing.key(),
                Instant.ofEpochMilli(existing.missedSinceMs()),
                wallClock.instant());
    // It keeps its past, so that a program which stores its own positions can see what it missed.
    Map<Long, StreamProgress> streams = new LinkedHashMap<>();
    existing.history().forEach(stream -> streams.put(stream.incarnation(), stream));
    for (StreamProgress end : ends) {
      StreamProgress before = streams.get(end.incarnation());
      streams.put(
          end.incarnation(), end.begunAt(before == null ? LogPosition.ZERO : before.start()));
    }
    return open(
        create(
            topic,
            GroupProgress.starting(existing.registration, List.copyOf(streams.values()), gap),
            store));
  }

  /** Returns once the log has every write that was acknowledged before the call. */
  void awaitWrites(RegionLog log, long deadlineNanos) throws IOException {
    RegionTap tap = regions.tapOf(log);
    if (tap != null && log.isRetained()) {
      tap.awaitWritten(deadlineNanos);
    }
  }

  private Subscription create(Topic topic, GroupProgress start, @Nullable ProgressStore in) {
    List<Subscription> siblings = ofGroup(start.registration().key().group());
    MemoryBudget.Account memory = siblings.isEmpty() ? budget.newAccount() : siblings.get(0).memory;
    return new Subscription(topic, start, in, context, memory);
  }

  private Subscription open(Subscription subscription) {
    attachLogs(subscription);
    Subscription replaced = all.put(subscription.key(), subscription);
    if (replaced != null) {
      replaced.close();
    }
    return subscription;
  }

  /** Gives every subscription its queues in new regions. */
  synchronized void attachLogs() {
    attachmentFailed = false;
    all.values().forEach(this::attachLogs);
  }

  /** For a request that must see a region which the control thread has yet to attach. */
  void awaitNewQueues(@Nullable Subscription subscription) {
    if (subscription != null
        && regions.logs().stream()
            .anyMatch(log -> log.isRetained() && subscription.lacksQueue(log))) {
      attachLogs();
    }
  }

  void retryFailedAttachments() {
    if (attachmentFailed) {
      attachLogs();
    }
  }

  private void attachLogs(Subscription subscription) {
    String failure = null;
    List<RegionLog> logs = new ArrayList<>();
    for (RegionLog log : regions.logs()) {
      if (subscription.lacksQueue(log)) {
        try {
          retain(log);
        } catch (IOException e) {
          failure = "the WAL of " + log.name() + " cannot be retained: " + e;
          attachmentFailed = true;
        }
        if (log.isRetained()) {
          logs.add(log);
        }
      }
    }
    subscription.attach(logs);
    subscription.cannotRetain(failure);
  }

  private void retain(RegionLog log) throws IOException {
    if (!log.isRetired()) {
      log.retain(wallClock.millis());
    }
  }

  /** Drops the progress and the hold on the WAL, but remembers why they are gone. */
  synchronized void expire(Subscription subscription) {
    if (all.get(subscription.key()) == subscription) {
      LOG.warn("Walfeed: {} has expired", subscription.key());
      long sinceMs = oldestUncommittedMs(subscription);
      List<StreamProgress> past =
          subscription.history().stream()
              .map(stream -> stream.gone() ? stream : stream.asLost())
              .toList();
      subscription.close();
      GroupProgress gone =
          new GroupProgress(subscription.registration, 0, true, past, sinceMs, null);
      open(create(subscription.topic, gone, store)).saveQuietly();
    }
  }

  /** 0 if that is not known. */
  private long oldestUncommittedMs(Subscription subscription) {
    long oldestMs = wallClock.millis();
    for (ConsensusPrefetchingQueue queue : subscription.queues()) {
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

  synchronized void delete(GroupKey key) {
    Subscription subscription = all.remove(key);
    if (subscription != null) {
      subscription.close();
      try {
        store.delete(key);
      } catch (IOException e) {
        LOG.error("Walfeed: cannot delete {}", store.pathOf(key), e);
      }
    }
  }

  /** Saves what the member has committed. A temporary group goes with its last member. */
  void leaveAll(Member member) {
    for (Subscription subscription : List.copyOf(member.subscriptions)) {
      subscription.leave(member);
      subscription.saveQuietly();
      if (subscription.isTemporary()) {
        synchronized (this) {
          if (subscription.members().isEmpty() && find(subscription.key()) == subscription) {
            delete(subscription.key());
          }
        }
      }
    }
  }
}
