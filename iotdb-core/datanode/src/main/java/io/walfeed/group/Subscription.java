package io.walfeed.group;

import io.walfeed.config.Setting;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.Assignment;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.queue.QueueContext;
import io.walfeed.queue.StreamScope;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * One group's subscription to one topic on this DataNode. It owns the state and the members. Its
 * queues are in {@link SubscriptionStreams}, and its file is kept by {@link ProgressSaver}.
 *
 * <p>Its monitor orders joining and leaving against closing, and is never held during I/O.
 */
public final class Subscription {
  /**
   * The only transition is from OPEN to CLOSED. When a group expires or starts again, {@link
   * SubscriptionRegistry} replaces its subscription with a new one.
   */
  private enum State {
    /** Members may join. */
    OPEN,
    /** Deleted, or about to be replaced by an expired one. */
    CLOSED,
    /** Has no queues and no members, and only records that the group expired. */
    EXPIRED
  }

  private final Registration registration;
  private final Topic topic;
  private final QueueContext context;
  private final MemoryBudget.Account memory;
  private final ProgressSaver progress;
  private final SubscriptionStreams streams;
  private final HistoryParts history;

  // Changed only under the monitor. The state and the members are also read without it.
  private volatile State state;
  private final List<Member> members = new CopyOnWriteArrayList<>();
  private final Map<Integer, Runnable> watchers = new ConcurrentHashMap<>();
  private final Set<String> evictedIds = new LinkedHashSet<>();
  private long idleSinceMs;
  private int joinCount;

  /** The store is null for a temporary group. */
  Subscription(
      Topic topic,
      GroupProgress start,
      @Nullable ProgressStore store,
      QueueContext context,
      MemoryBudget.Account memory) {
    this.registration = start.registration();
    this.topic = topic;
    this.context = context;
    this.memory = memory;
    state = start.expired() ? State.EXPIRED : State.OPEN;
    idleSinceMs = context.clock().millis() - start.idleMs();
    history = new HistoryParts(start.history());
    progress =
        new ProgressSaver(start, store, topic, history, this::idleMs, () -> streams().history());
    streams = new SubscriptionStreams(start.streams(), progress);
  }

  public GroupKey key() {
    return registration.key();
  }

  public Registration registration() {
    return registration;
  }

  public Topic topic() {
    return topic;
  }

  /** Shared by all subscriptions of the group. */
  public MemoryBudget.Account memory() {
    return memory;
  }

  public ProgressSaver progress() {
    return progress;
  }

  public SubscriptionStreams streams() {
    return streams;
  }

  public List<Member> members() {
    return members;
  }

  boolean isTemporary() {
    return progress.isTemporary();
  }

  public boolean isExpired() {
    return state == State.EXPIRED;
  }

  /** Whether the WAL of that region must be retained for it. */
  boolean reads(RegionLog log) {
    return !isExpired() && topic.mayOverlap(log.name());
  }

  boolean needsQueueFor(RegionLog log) {
    return !streams.has(log) && reads(log);
  }

  /** Opens a queue for each log. The caller holds the registry's lock. */
  void attach(List<RegionLog> logs) {
    List<GroupQueue> opened = new ArrayList<>();
    for (RegionLog log : logs) {
      CommitState.Progress start = progress.savedIn(log);
      if (progress.damage() != null) {
        // The epoch was lost with the file, and must not be one that a client still holds.
        start = new CommitState.Progress(context.clock().millis(), start.position());
      }
      opened.add(open(log, progress.savedScopeIn(log), start));
      for (StreamProgress takeover : streams.interruptedTakeovers(log)) {
        opened.add(open(log, takeover.scope(), takeover.committed()));
      }
    }
    if (!opened.isEmpty()) {
      streams.add(opened);
      wakeMembers();
    }
  }

  private GroupQueue open(RegionLog log, StreamScope scope, CommitState.Progress start) {
    return new GroupQueue(
        this,
        new ConsensusPrefetchingQueue(
            log,
            scope,
            topic,
            key().group(),
            start,
            context,
            memory,
            this::wakeMembers,
            progress::markChanged));
  }

  /** The caller holds the registry's lock. */
  void openTakeover(RegionLog log, StreamScope scope) {
    LogPosition first = scope.skipFrom(LogPosition.ZERO);
    // An event at the same offset is skipped by the scope, and positions lie before an offset's
    // events.
    LogPosition start = LogPosition.at(first.file(), first.offset());
    streams.add(List.of(open(log, scope, new CommitState.Progress(0, start, LogPosition.ZERO))));
    progress.markChanged();
    wakeMembers();
  }

  /** See {@link HistoryParts#exchange}. */
  public HistoryParts.Outcome exchangeHistory(
      String member, List<HistoryPart> known, List<Integer> held, boolean lease)
      throws IOException {
    HistoryParts.Outcome outcome =
        history.exchange(
            member,
            known,
            held,
            lease,
            id -> members.stream().anyMatch(one -> one.id().equals(id)));
    if (outcome.changed()) {
      progress.markChanged();
    }
    if (outcome.newEpoch()) {
      progress.save();
    }
    return outcome;
  }

  /** Commits or refuses a batch of one of IoTDB's consumers. An unknown id changes nothing. */
  public void acknowledge(long deliveryId, boolean nack) {
    for (ConsensusPrefetchingQueue queue : streams.queues()) {
      boolean wasFull = queue.isFull();
      if (nack ? queue.nack(deliveryId) : queue.ack(deliveryId)) {
        if (nack || wasFull) {
          wakeMembers();
        }
        return;
      }
    }
  }

  public void wakeMembers() {
    members.forEach(Member::wake);
    if (!watchers.isEmpty()) {
      for (int node : watchers.keySet()) {
        Optional.ofNullable(watchers.remove(node)).ifPresent(Runnable::run);
      }
    }
  }

  /**
   * Runs the watcher once, for that DataNode, when members are next woken. It must return at once.
   */
  public void watch(int node, Runnable watcher) {
    watchers.put(node, watcher);
  }

  /** Does nothing for a member that has joined already. */
  public synchronized void join(Member member) {
    if (members.contains(member)) {
      return;
    }
    if (state != State.OPEN) {
      throw new RequestRefusedException(Failure.Code.NOT_JOINED, key() + " has just been deleted");
    }
    if (evictedIds.contains(member.id()) && member.format() == BatchSpec.Format.CHANGES) {
      throw member.evictedFrom(key().group());
    }
    if (members.size() >= RequestLimits.MOST_MEMBERS) {
      throw RequestRefusedException.badRequest(
          "%s has %d members, which is the limit".formatted(key(), RequestLimits.MOST_MEMBERS));
    }
    for (Member other : members) {
      if (other.format() != member.format()) {
        throw RequestRefusedException.badRequest(
            "%s is being read by %s, and IoTDB's consumers cannot share a group with Walfeed's;"
                    .formatted(key(), other.id())
                + " stop that member or use another group");
      }
      if (other.assignment() != member.assignment()) {
        throw RequestRefusedException.badRequest(
            "%s is being read by %s, which %s, and all members must do the same;"
                    .formatted(key(), other.id(), howItGetsStreams(other))
                + " stop that member or use another group");
      }
      if (other.id().equals(member.id())
          && Objects.equals(other.origin().relay(), member.origin().relay())) {
        // The client has reconnected, so its old connection is probably dead but not yet closed.
        streams.requeueBatchesOf(other);
        other.setLastPollMs(0);
      }
    }
    joinCount++;
    members.add(member);
    member.subscriptions().add(this);
    wakeMembers();
  }

  private static String howItGetsStreams(Member member) {
    if (member.assignment() == null) {
      return "resumes from the group's progress";
    }
    return member.assignment() == Assignment.MANUAL
        ? "assigns its streams itself"
        : "resumes from positions that it stores itself";
  }

  /**
   * Refuses that id from now on, until the DataNode restarts.
   *
   * @return its connections, which the caller must make leave
   */
  public synchronized List<Member> evict(String id) {
    List<Member> connections = members.stream().filter(one -> one.id().equals(id)).toList();
    if (connections.stream().anyMatch(one -> one.format() != BatchSpec.Format.CHANGES)) {
      throw RequestRefusedException.badRequest(
          id
              + " is one of IoTDB's consumers, which would come back at its next poll; stop it instead");
    }
    if (evictedIds.add(id) && evictedIds.size() > RequestLimits.MOST_MEMBERS) {
      evictedIds.remove(evictedIds.iterator().next());
    }
    connections.forEach(Member::markEvicted);
    return connections;
  }

  /** How many members have ever joined. */
  public synchronized int joinCount() {
    return joinCount;
  }

  /** The member's uncommitted batches go to the others. It does no I/O. */
  public synchronized void leave(Member member) {
    member.subscriptions().remove(this);
    if (members.remove(member)) {
      idleSinceMs = context.clock().millis();
      streams.requeueBatchesOf(member);
      member.wake();
    }
  }

  /** How long it has had no member. Nobody can join an unservable topic, so that gives 0. */
  synchronized long idleMs() {
    boolean idle = state != State.EXPIRED && members.isEmpty() && topic.failure() == null;
    return idle ? context.clock().millis() - idleSinceMs : 0;
  }

  /** Refuses new members from now on if it has been idle for that long. True if it is closed. */
  synchronized boolean closeIfIdleFor(long expiryMs) {
    if (idleMs() >= expiryMs) {
      refuseNewMembers();
    }
    return state == State.CLOSED;
  }

  private synchronized void refuseNewMembers() {
    if (state == State.OPEN) {
      state = State.CLOSED;
    }
  }

  /** Waits for a save that is under way. Nothing is saved afterwards. */
  void close() {
    refuseNewMembers();
    progress.close();
    members.forEach(this::leave);
    streams.close();
  }

  /** Why none of its queues can be served, or null. */
  public @Nullable String failure() {
    if (isExpired()) {
      return key()
          + " has expired, as it had no member for "
          + Setting.GROUP_IDLE_EXPIRY_IN_MS.key()
          + "; subscribe again to start from the end";
    }
    if (topic.failure() != null) {
      return topic.failure();
    }
    String damage = progress.damage();
    return damage != null ? damage : streams.attachFailure();
  }

  /** Why that queue cannot be served, or null. */
  public @Nullable String failureOf(ConsensusPrefetchingQueue queue) {
    String ofAll = failure();
    String ofQueue = ofAll == null ? queue.failure() : null;
    return ofQueue == null ? ofAll : ofQueue + "; " + key().howToReset();
  }

  /** Why some queue cannot be served, or null. */
  public @Nullable String anyFailure() {
    return streams.all().stream()
        .filter(one -> !one.queue().isQuiet())
        .flatMap(one -> Optional.ofNullable(failureOf(one.queue())).stream())
        .findFirst()
        .orElse(failure());
  }
}
