package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.queue.QueueContext;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A group's subscription to a topic on this DataNode: its queues, members and saved progress. Its
 * monitor orders joining against closing, and is never held during I/O.
 */
final class Subscription {
  private static final Logger LOG = LoggerFactory.getLogger(Subscription.class);
  private static final long IDLE_SAVE_STEP_MS = 60_000;

  final Registration registration;
  final Topic topic;
  final MemoryBudget.Account memory;

  private final ProgressSaver progress;
  private final QueueContext context;
  private final boolean expired;
  private final long missedSinceMs;
  private final Map<Long, ConsensusPrefetchingQueue> byIncarnation = new ConcurrentHashMap<>();
  private final Set<RegionLog> finished = ConcurrentHashMap.newKeySet();
  private final List<Member> members = new CopyOnWriteArrayList<>();
  private final AtomicReference<@Nullable String> untoldGap;
  private final AtomicBoolean saveScheduled = new AtomicBoolean();
  private final Runnable onProgress;
  private volatile List<Poller.Source> sources = List.of();
  private volatile @Nullable String damage;
  private volatile @Nullable String retainFailure;
  private volatile boolean queuesHoldMemory;
  private volatile long activeMs;
  private boolean closed;
  private int joins;

  /** Takes a null store for a temporary group. */
  Subscription(
      Topic topic,
      GroupProgress start,
      @Nullable ProgressStore store,
      QueueContext context,
      MemoryBudget.Account memory) {
    this.registration = start.registration();
    this.topic = topic;
    this.progress = new ProgressSaver(start, store);
    this.onProgress = progress::markChanged;
    this.expired = start.expired();
    this.missedSinceMs = start.missedSinceMs();
    this.untoldGap = new AtomicReference<>(start.unreportedGap());
    this.context = context;
    this.memory = memory;
    this.activeMs = context.clock().millis() - start.idleMs();
  }

  GroupKey key() {
    return registration.key();
  }

  boolean isTemporary() {
    return progress.isTemporary();
  }

  /** It only remembers that there was such a group. */
  boolean isExpired() {
    return expired;
  }

  /** For a group that has expired: since when it has not got its changes. */
  long missedSinceMs() {
    return Math.max(missedSinceMs, registration.createdMs());
  }

  List<Poller.Source> sources() {
    return sources;
  }

  List<ConsensusPrefetchingQueue> queues() {
    return sources.stream().map(Poller.Source::queue).toList();
  }

  List<Member> members() {
    return members;
  }

  @Nullable ConsensusPrefetchingQueue queueOf(RegionLog log) {
    return queueOf(log.name().incarnation());
  }

  @Nullable ConsensusPrefetchingQueue queueOf(long incarnation) {
    return byIncarnation.get(incarnation);
  }

  boolean wants(RegionLog log) {
    return !expired && topic.mayOverlap(log.name());
  }

  boolean lacksQueue(RegionLog log) {
    return queueOf(log) == null && !finished.contains(log) && wants(log);
  }

  /** {@link Subscriptions} calls this and {@link #finish} under its lock. */
  void attach(List<RegionLog> logs) {
    List<Poller.Source> all = new ArrayList<>(sources);
    for (RegionLog log : logs) {
      CommitState.Progress start = progress.savedIn(log);
      if (damage != null) {
        // The epoch was lost with the file, and must not be one that a client still holds.
        start = new CommitState.Progress(context.clock().millis(), start.position());
      }
      ConsensusPrefetchingQueue queue =
          new ConsensusPrefetchingQueue(
              log, topic, key().group(), start, context, memory, this::wakeMembers, onProgress);
      byIncarnation.put(log.name().incarnation(), queue);
      all.add(new Poller.Source(this, queue));
    }
    if (!logs.isEmpty()) {
      sources = List.copyOf(all);
      wakeMembers();
    }
  }

  /**
   * The region has left, and all of it is committed.
   *
   * @return whether that is saved, so that its files may go
   */
  boolean finish(RegionLog log) {
    ConsensusPrefetchingQueue queue = byIncarnation.remove(log.name().incarnation());
    if (queue != null) {
      finished.add(log);
      synchronized (progress) {
        sources = sources.stream().filter(source -> source.queue() != queue).toList();
        progress.finish(queue);
      }
      queue.close();
    }
    return !finished.contains(log) || damage != null || progress.isSavedAsGone(log);
  }

  /** The log's files are deleted. */
  void forget(RegionLog log) {
    finished.remove(log);
  }

  void wakeMembers() {
    members.forEach(Member::wake);
  }

  synchronized void join(Member member) {
    if (members.contains(member)) {
      return;
    }
    if (closed) {
      throw new Refusal(Failure.Code.NOT_JOINED, key() + " has just been deleted");
    }
    if (members.size() >= Limits.MOST_MEMBERS) {
      throw new Refusal(
          Failure.Code.BAD_REQUEST,
          "%s has %d members, which is the limit".formatted(key(), Limits.MOST_MEMBERS));
    }
    for (Member other : members) {
      if (other.format != member.format) {
        throw new Refusal(
            Failure.Code.BAD_REQUEST,
            "%s is being read by %s, and IoTDB's consumers cannot share a group with Walfeed's;"
                    .formatted(key(), other.id)
                + " stop that member or use another group");
      }
      if (other.id.equals(member.id)) {
        // Its connection is probably dead, and the operating system has yet to notice.
        queues().forEach(queue -> queue.release(other));
        other.lastPollMs = 0;
      }
    }
    joins++;
    members.add(member);
    member.subscriptions.add(this);
    wakeMembers();
  }

  /** How many have ever joined. */
  synchronized int joins() {
    return joins;
  }

  List<String> memberIds() {
    return members.stream().map(member -> member.id).distinct().sorted().toList();
  }

  /** It does no I/O. */
  void leave(Member member) {
    member.subscriptions.remove(this);
    if (members.contains(member)) {
      // First, or the group would for a moment seem to have been idle since before the member came.
      activeMs = context.clock().millis();
      members.remove(member);
      queues().forEach(queue -> queue.release(member));
    }
  }

  /** Nobody can join a topic that is not served here, so its groups do not count as idle. */
  long idleMs() {
    return members.isEmpty() && topic.failure() == null ? context.clock().millis() - activeMs : 0;
  }

  /** Lets no member join from now on, unless one has come in the meantime. */
  synchronized boolean closeIfIdleFor(long idleMs) {
    closed |= idleMs() >= idleMs;
    return closed;
  }

  /** A queue has been asked for batches, so it may have memory to give back later. */
  void markActive() {
    if (!queuesHoldMemory) {
      queuesHoldMemory = true;
    }
  }

  void restIdleQueues() {
    if (queuesHoldMemory) {
      queuesHoldMemory = false;
      for (Poller.Source source : sources) {
        if (source.queue().restIfIdle()) {
          markActive();
        }
      }
    }
  }

  /** Nothing before this is needed, even after a crash. */
  LogPosition neededFrom(RegionLog log) {
    if (finished.contains(log)) {
      return log.tail().position();
    }
    ConsensusPrefetchingQueue queue = queueOf(log);
    LogPosition live = queue == null ? LogPosition.ZERO : queue.progress().position();
    return isTemporary() ? live : LogPosition.min(live, progress.savedIn(log).position());
  }

  /** Every stream that the group has had. */
  List<StreamProgress> history() {
    synchronized (progress) {
      return progress.streams(queues());
    }
  }

  /** Why none of it can be served, if that is so. */
  @Nullable String failure() {
    if (expired) {
      return key()
          + " has expired, as it had no member for "
          + Setting.GROUP_IDLE_EXPIRY_IN_MS.key()
          + "; subscribe again to start from the end";
    }
    if (topic.failure() != null) {
      return topic.failure();
    }
    return damage != null ? damage : retainFailure;
  }

  @Nullable String failureOf(ConsensusPrefetchingQueue queue) {
    String whole = failure();
    String own = whole == null ? queue.failure() : null;
    return own == null ? whole : own + "; " + remedy();
  }

  @Nullable String anyFailure() {
    return sources.stream()
        .filter(source -> !source.queue().isQuiet())
        .flatMap(source -> Optional.ofNullable(failureOf(source.queue())).stream())
        .findFirst()
        .orElse(failure());
  }

  @Nullable String saveFailure() {
    return progress.failure();
  }

  /** Changes that the group has gone on without, until a member has been told. */
  @Nullable String untoldGap() {
    return untoldGap.get();
  }

  /** The same, for the last time. */
  @Nullable String takeGap() {
    String gap = untoldGap.get() == null ? null : untoldGap.getAndSet(null);
    if (gap != null) {
      progress.markChanged();
    }
    return gap;
  }

  private String remedy() {
    return "to go on, choose a new position with: walfeed group reset --topic %s --group %s --to beginning|end|TIME"
        .formatted(key().topic(), key().group());
  }

  /** The file stays as it is, and so does all WAL, until the group is reset. */
  void damaged(Path file, IOException cause) {
    damage =
        "the progress file %s of %s is damaged (%s); %s"
            .formatted(file, key(), cause.getMessage(), remedy());
    LOG.error("Walfeed: {}", damage);
  }

  boolean isDamaged() {
    return damage != null;
  }

  /** Someone has chosen its position. */
  void mended() {
    damage = null;
    progress.markChanged();
  }

  void cannotRetain(@Nullable String why) {
    retainFailure = why;
  }

  /** Writes the progress, if it has changed. */
  void save() throws IOException {
    if (damage == null) {
      progress.save(this::snapshot, idleStepMs());
    }
  }

  void saveQuietly() {
    try {
      save();
    } catch (IOException e) {
      LOG.debug("Walfeed: {} stays in its status until it is saved", key(), e);
    }
  }

  void saveIfChanged(Executor savers) {
    if (damage == null
        && progress.needsSaving(idleStepMs())
        && saveScheduled.compareAndSet(false, true)) {
      savers.execute(
          () -> {
            try {
              saveQuietly();
            } finally {
              saveScheduled.set(false);
            }
          });
    }
  }

  private long idleStepMs() {
    return expired ? 0 : idleMs() / IDLE_SAVE_STEP_MS * IDLE_SAVE_STEP_MS;
  }

  private GroupProgress snapshot() {
    return new GroupProgress(
        registration, idleStepMs(), expired, history(), missedSinceMs, untoldGap.get());
  }

  /** Nothing is saved afterwards. */
  void close() {
    synchronized (this) {
      closed = true;
    }
    progress.close();
    members.forEach(this::leave);
    queues().forEach(ConsensusPrefetchingQueue::close);
    sources = List.of();
    byIncarnation.clear();
  }
}
