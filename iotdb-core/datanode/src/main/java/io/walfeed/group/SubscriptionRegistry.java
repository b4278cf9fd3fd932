package io.walfeed.group;

import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionLogs;
import io.walfeed.log.RegionTap;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.queue.QueueContext;
import io.walfeed.queue.StreamScope;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicRevision;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All subscriptions of this DataNode. It opens and closes them, and attaches them to the regions'
 * logs.
 *
 * <p>Its monitor is the retention lock: creating a group, deleting one, seeking and evicting WAL
 * exclude each other. It is held across I/O, so polls, commits and IoTDB's writers never take it.
 * It is not held while waiting for IoTDB's WAL.
 */
public final class SubscriptionRegistry {
  private static final Logger LOG = LoggerFactory.getLogger(SubscriptionRegistry.class);

  /** Finds where each queue of a seek goes, and throws if a position is not retained. */
  public interface SeekTargets {
    Map<ConsensusPrefetchingQueue, LogPosition> resolve() throws IOException;
  }

  /** What a seek did to one queue, or would do, with the queue's epoch afterwards. */
  public record QueueMove(
      ConsensusPrefetchingQueue queue, LogPosition from, LogPosition to, long epoch) {}

  private final RegionLogs regions;
  private final TopicRegistry topics;
  private final ProgressStore store;
  private final QueueContext context;
  private final InstantSource wallClock;
  private final MemoryBudget budget;
  private final Map<GroupKey, Subscription> all = new ConcurrentHashMap<>();

  /**
   * The topic of each group that is being created or of each change, whose logs must stay retained
   * meanwhile.
   */
  private final List<Topic> topicsOfNewGroups = new CopyOnWriteArrayList<>();

  private volatile boolean attachmentFailed;

  public SubscriptionRegistry(
      RegionLogs regions,
      TopicRegistry topics,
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

  public Collection<Subscription> all() {
    return all.values();
  }

  public @Nullable Subscription find(GroupKey key) {
    return all.get(key);
  }

  public List<Subscription> ofGroup(String group) {
    return all.values().stream().filter(one -> one.key().group().equals(group)).toList();
  }

  List<Subscription> ofTopic(Topic topic) {
    return all.values().stream().filter(one -> one.topic() == topic).toList();
  }

  /** Takes no lock. A new group is added to {@code all} before it leaves the other collection. */
  public boolean hasAny() {
    return !topicsOfNewGroups.isEmpty() || !all.isEmpty();
  }

  public long queueCount() {
    return all.values().stream().mapToLong(one -> one.streams().all().size()).sum();
  }

  public List<RegionLog> logsOf(Topic topic) {
    return regions.logs().stream().filter(log -> topic.mayOverlap(log.name())).toList();
  }

  boolean isWantedByNewGroup(RegionLog log) {
    return topicsOfNewGroups.stream().anyMatch(topic -> topic.mayOverlap(log.name()));
  }

  /**
   * Opens the subscriptions that earlier runs saved. The topics must be known by now.
   *
   * @param allLogsFound all retained WAL could be read, so a stream without a log has been lost
   */
  public synchronized void recover(Collection<Registration> registered, boolean allLogsFound)
      throws IOException {
    for (Path file : store.files()) {
      GroupProgress stored;
      try {
        stored = store.read(file);
      } catch (IOException e) {
        recoverDamaged(file, e, registered);
        continue;
      }
      Topic topic = topics.find(stored.registration().key());
      if (topic == null) {
        Files.delete(file);
      } else {
        open(
            create(
                topic,
                allLogsFound ? InitialProgress.afterRestart(stored, topic, regions.logs()) : stored,
                store));
      }
    }
  }

  private void recoverDamaged(Path file, IOException cause, Collection<Registration> registered) {
    for (Registration registration : registered) {
      Topic topic = topics.find(registration.key());
      if (topic != null && store.pathOf(registration.key()).equals(file)) {
        Subscription subscription =
            create(topic, GroupProgress.starting(registration, List.of(), null), store);
        subscription.progress().markDamaged(file, cause);
        open(subscription);
        return;
      }
    }
    LOG.warn("Walfeed: {} is damaged, and belongs to no group: {}", file, cause.getMessage());
  }

  /** Opens a group that the ConfigNode lists, if this DataNode missed its creation. */
  synchronized void adopt(Registration registration) {
    Topic topic = topics.find(registration.key());
    if (topic != null && !all.containsKey(registration.key())) {
      open(create(topic, InitialProgress.ofAdoptedGroup(registration, logsOf(topic)), store));
    }
  }

  long wallClockMs() {
    return wallClock.millis();
  }

  /** Starts a group after every write so far. Returns an existing one unless it has expired. */
  Subscription startAtEnd(Topic topic, Registration registration, boolean temporary) {
    synchronized (this) {
      Subscription existing = all.get(registration.key());
      if (existing != null && !existing.isExpired()) {
        return existing;
      }
      topicsOfNewGroups.add(topic);
    }
    Subscription started;
    try {
      awaitWritesIn(logsOf(topic), true, registration.key() + " may also get");
      started = openAtTails(topic, registration, temporary);
    } finally {
      topicsOfNewGroups.remove(topic);
    }
    started.progress().saveQuietly();
    return started;
  }

  private void awaitWritesIn(List<RegionLog> logs, boolean retain, String consequence) {
    long deadline = RegionTap.barrierDeadline();
    for (RegionLog log : logs) {
      try {
        if (retain) {
          retain(log);
        }
        awaitWrites(log, deadline);
      } catch (IOException e) {
        LOG.error("Walfeed: {} some earlier writes of {}", consequence, log.name(), e);
      }
    }
  }

  /**
   * Puts a topic's next revision into force after every write so far, and gives its groups the
   * regions that it adds.
   *
   * @param mark puts the revision's mark at the tail of a retained log
   */
  void alter(Topic topic, TopicRevision next, Consumer<RegionLog> mark) {
    String consequence = "the change of topic " + topic.name() + " may also apply to";
    Topic altered = new Topic(topic.name(), topic.createdMs(), next);
    topicsOfNewGroups.add(altered);
    try {
      awaitWritesIn(logsOf(topic), false, consequence);
      awaitWritesIn(logsOf(altered), hasGroups(topic), consequence);
      markAndAttach(topic, next, mark);
    } finally {
      topicsOfNewGroups.remove(altered);
    }
  }

  private boolean hasGroups(Topic topic) {
    return topicsOfNewGroups.contains(topic)
        || ofTopic(topic).stream().anyMatch(one -> !one.isExpired());
  }

  /** Under the lock, so that no queue reads a new log before it is known which revision applies. */
  private synchronized void markAndAttach(
      Topic topic, TopicRevision next, Consumer<RegionLog> mark) {
    topic.add(next, () -> logsOf(topic).stream().filter(RegionLog::isRetained).forEach(mark));
    attachLogs();
  }

  private synchronized Subscription openAtTails(
      Topic topic, Registration registration, boolean temporary) {
    Subscription existing = all.get(registration.key());
    if (existing != null && !existing.isExpired()) {
      return existing;
    }
    GroupProgress start =
        existing == null || temporary
            ? InitialProgress.ofNewGroup(registration, logsOf(topic))
            : InitialProgress.ofReturningGroup(existing, logsOf(topic), wallClock.instant());
    return open(create(topic, start, temporary ? null : store));
  }

  /**
   * Adds the member, if {@code check} does not throw.
   *
   * @return false if the subscription has expired or lost its last temporary member since the
   *     caller found it, so that the caller must start the group again
   */
  synchronized boolean tryJoin(Subscription subscription, Member member, Runnable check) {
    if (all.get(subscription.key()) != subscription) {
      return false;
    }
    check.run();
    subscription.join(member);
    return true;
  }

  /** Returns once the log has every write that was acknowledged before the call. */
  public void awaitWrites(RegionLog log, long deadlineNanos) throws IOException {
    RegionTap tap = regions.tapOf(log);
    if (tap != null && log.isRetained()) {
      tap.awaitWritten(deadlineNanos);
    }
  }

  private Subscription create(Topic topic, GroupProgress start, @Nullable ProgressStore in) {
    List<Subscription> siblings = ofGroup(start.registration().key().group());
    MemoryBudget.Account memory =
        siblings.isEmpty() ? budget.newAccount() : siblings.get(0).memory();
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

  /** Gives every subscription a queue for each new region that it reads. */
  public synchronized void attachLogs() {
    attachmentFailed = false;
    all.values().forEach(this::attachLogs);
  }

  /** For a request that must see a region which the control thread has not attached yet. */
  public void attachNewRegions(@Nullable Subscription subscription) {
    if (subscription != null
        && regions.logs().stream()
            .anyMatch(log -> log.isRetained() && subscription.needsQueueFor(log))) {
      attachLogs();
    }
  }

  public void retryFailedAttachments() {
    if (attachmentFailed) {
      attachLogs();
    }
  }

  private void attachLogs(Subscription subscription) {
    String failure = null;
    List<RegionLog> logs = new ArrayList<>();
    for (RegionLog log : regions.logs()) {
      if (subscription.needsQueueFor(log)) {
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
    subscription.streams().setAttachFailure(failure);
  }

  private void retain(RegionLog log) throws IOException {
    if (!log.isRetired()) {
      log.retain(wallClock.millis());
    }
  }

  /** Expires a group, or discards one with a generated id, unless a member has just joined. */
  synchronized void expireIfIdle(
      Subscription subscription, long expiryMs, Consumer<GroupKey> discard) {
    if (!subscription.closeIfIdleFor(expiryMs)) {
      return;
    }
    if (GeneratedGroupIds.isGenerated(subscription.key().group())) {
      discard.accept(subscription.key());
    } else {
      expire(subscription);
    }
  }

  /** Replaces the subscription with one that retains no WAL, and only records that it expired. */
  synchronized void expire(Subscription subscription) {
    if (all.get(subscription.key()) == subscription) {
      LOG.warn("Walfeed: {} has expired", subscription.key());
      GroupProgress expired = InitialProgress.ofExpiringGroup(subscription, wallClock.millis());
      subscription.close();
      open(create(subscription.topic(), expired, store)).progress().saveQuietly();
    }
  }

  /** Moves queues. No WAL is evicted between the check of the targets and the move. */
  public List<QueueMove> seek(SeekTargets targets, boolean preview, boolean resumes)
      throws IOException {
    return move(targets, preview, 0, resumes);
  }

  /**
   * A seek whose epochs are fencing tokens. They start from the clock, so that they go on rising
   * when the group has expired or been created again, and has lost its count.
   */
  public List<QueueMove> claim(SeekTargets targets) throws IOException {
    return move(targets, false, wallClock.millis(), true);
  }

  private synchronized List<QueueMove> move(
      SeekTargets targets, boolean preview, long leastEpoch, boolean resumes) throws IOException {
    List<QueueMove> moves = new ArrayList<>();
    targets
        .resolve()
        .forEach(
            (queue, target) -> {
              LogPosition from = queue.progress().position();
              if (!preview) {
                queue.seek(target, leastEpoch, resumes);
              }
              moves.add(new QueueMove(queue, from, target, queue.progress().epoch()));
            });
    return moves;
  }

  /** Adds a stream of another DataNode's writes, unless the group or its log has just gone. */
  public synchronized void openTakeover(
      Subscription subscription, RegionLog log, StreamScope scope) {
    if (find(subscription.key()) == subscription && subscription.streams().queueOf(log) != null) {
      subscription.openTakeover(log, scope);
    }
  }

  public synchronized void endTakeover(Subscription subscription, ConsensusPrefetchingQueue queue) {
    subscription.streams().end(queue);
    subscription.wakeMembers();
  }

  /** Runs a round of eviction, during which no group is created, deleted or moved by a seek. */
  synchronized void evict(Runnable round) {
    round.run();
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

  /** Removes a member, and saves the progress. A temporary group ends with its last member. */
  public void leaveAll(Member member) {
    for (Subscription subscription : List.copyOf(member.subscriptions())) {
      subscription.leave(member);
      subscription.progress().saveQuietly();
      if (subscription.isTemporary()) {
        deleteIfEmpty(subscription);
      }
    }
  }

  private synchronized void deleteIfEmpty(Subscription temporary) {
    if (temporary.members().isEmpty() && find(temporary.key()) == temporary) {
      delete(temporary.key());
    }
  }
}
