package io.walfeed.broker;

import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.queue.QueueContext;
import io.walfeed.topic.Topic;
import io.walfeed.wal.RegionLog;
import io.walfeed.wal.RegionTap;
import io.walfeed.wal.Regions;
import io.walfeed.wal.RetainedRange;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All subscriptions of this DataNode, and their ties to the regions' logs.
 *
 * <p>Its monitor is the lock on what is retained: creating a group, seeking and evicting exclude
 * each other. Polls and commits never take it.
 */
final class Subscriptions {
  private static final Logger LOG = LoggerFactory.getLogger(Subscriptions.class);

  private final Regions regions;
  private final Topics topics;
  private final ProgressStore store;
  private final QueueContext context;
  private final MemoryBudget budget;
  private final Map<GroupKey, Subscription> all = new ConcurrentHashMap<>();

  Subscriptions(
      Regions regions,
      Topics topics,
      ProgressStore store,
      QueueContext context,
      MemoryBudget budget) {
    this.regions = regions;
    this.topics = topics;
    this.store = store;
    this.context = context;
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

  /** Opens what earlier runs stored. The topics must be known by now. */
  synchronized void recover(Collection<Registration> registered) throws IOException {
    for (Path file : store.files()) {
      ProgressStore.Stored stored;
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
        open(create(topic, stored, store));
      }
    }
  }

  private void recoverDamaged(Path file, IOException cause, Collection<Registration> registered) {
    for (Registration registration : registered) {
      Topic topic = topics.of(registration.key());
      if (topic != null && store.pathOf(registration.key()).equals(file)) {
        Subscription subscription = create(topic, ProgressStore.Stored.blank(registration), store);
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
      List<ProgressStore.Stream> ends = new ArrayList<>();
      for (RegionLog log : regions.logs()) {
        LogPosition end = log.tail().position();
        if (hasNothingSince(log, registration.createdMs(), end)) {
          ends.add(ProgressStore.Stream.of(log, 0, end));
        }
      }
      open(create(topic, new ProgressStore.Stored(registration, 0, false, ends), store))
          .saveQuietly();
    }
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

  long nowMs() {
    return context.clock().millis();
  }

  /** Starts a group after every write so far, unless it exists and has not expired. */
  synchronized Subscription startAtEnd(Topic topic, Registration registration, boolean temporary) {
    Subscription existing = all.get(registration.key());
    if (existing != null && !existing.isExpired()) {
      return existing;
    }
    List<ProgressStore.Stream> ends = new ArrayList<>();
    for (RegionLog log : regions.logs()) {
      if (topic.mayOverlap(log.name())) {
        try {
          retain(log);
          awaitWrites(log);
        } catch (IOException e) {
          LOG.error("Walfeed: {} may start early in {}", registration.key(), log.name(), e);
        }
        ends.add(ProgressStore.Stream.of(log, 0, log.tail().position()));
      }
    }
    ProgressStore.Stored start = new ProgressStore.Stored(registration, 0, false, ends);
    Subscription started = open(create(topic, start, temporary ? null : store));
    started.saveQuietly();
    return started;
  }

  /** Returns once the log has every write that was acknowledged before the call. */
  void awaitWrites(RegionLog log) throws IOException {
    RegionTap tap = regions.tapOf(log);
    if (tap != null && log.isRetained()) {
      tap.awaitWritten();
    }
  }

  private Subscription create(Topic topic, ProgressStore.Stored start, @Nullable ProgressStore in) {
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

  /** Gives every subscription its queues in new regions, and tries again where that failed. */
  synchronized void attachLogs() {
    all.values().forEach(this::attachLogs);
  }

  private void attachLogs(Subscription subscription) {
    String failure = null;
    for (RegionLog log : regions.logs()) {
      if (subscription.queueOf(log) == null && subscription.wants(log)) {
        try {
          retain(log);
        } catch (IOException e) {
          failure = "the WAL of " + log.name() + " cannot be retained: " + e;
        }
        if (log.isRetained()) {
          subscription.attach(log);
        }
      }
    }
    subscription.cannotRetain(failure);
  }

  private void retain(RegionLog log) throws IOException {
    if (!log.isRetired()) {
      log.retain(context.clock().millis());
    }
  }

  /** Drops the progress and the hold on the WAL, but remembers why they are gone. */
  synchronized void expire(Subscription subscription) {
    if (all.get(subscription.key()) == subscription) {
      LOG.warn("Walfeed: {} has expired", subscription.key());
      subscription.close();
      ProgressStore.Stored gone =
          new ProgressStore.Stored(subscription.registration, 0, true, List.of());
      open(create(subscription.topic, gone, store)).saveQuietly();
    }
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

  /** A temporary group goes with its last member. */
  void leaveAll(Member member) {
    List<Subscription> left = List.copyOf(member.subscriptions);
    member.leaveAll();
    for (Subscription subscription : left) {
      if (subscription.isTemporary()) {
        synchronized (this) {
          if (subscription.members().isEmpty()) {
            delete(subscription.key());
          }
        }
      }
    }
  }
}
