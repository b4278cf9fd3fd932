package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.queue.QueueContext;
import io.walfeed.topic.Topic;
import io.walfeed.wal.RegionLog;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A group's subscription to a topic on this DataNode: its queues, members and saved progress. */
final class Subscription {
  private static final Logger LOG = LoggerFactory.getLogger(Subscription.class);
  private static final long IDLE_SAVE_STEP_MS = 60_000;

  final Registration registration;
  final Topic topic;
  final MemoryBudget.Account memory;

  /** Null for a temporary group. */
  private final @Nullable ProgressStore store;

  private final QueueContext context;
  private final List<ConsensusPrefetchingQueue> queues = new CopyOnWriteArrayList<>();
  private final List<Member> members = new CopyOnWriteArrayList<>();
  private final Object saving = new Object();
  private final ProgressStore.Stored start;
  private volatile ProgressStore.Stored saved;
  private boolean hasFile;
  private volatile @Nullable String damage;
  private volatile @Nullable String retainFailure;
  private volatile @Nullable String saveFailure;
  private volatile boolean closed;
  private volatile long activeMs;
  private int joins;

  Subscription(
      Topic topic,
      ProgressStore.Stored start,
      @Nullable ProgressStore store,
      QueueContext context,
      MemoryBudget.Account memory) {
    this.registration = start.registration();
    this.topic = topic;
    this.start = start;
    this.saved = start;
    this.store = store;
    this.context = context;
    this.memory = memory;
    this.activeMs = context.clock().millis() - start.idleMs();
  }

  GroupKey key() {
    return registration.key();
  }

  boolean isTemporary() {
    return store == null;
  }

  /** It only remembers that there was such a group. */
  boolean isExpired() {
    return start.expired();
  }

  List<ConsensusPrefetchingQueue> queues() {
    return queues;
  }

  List<Member> members() {
    return members;
  }

  @Nullable ConsensusPrefetchingQueue queueOf(RegionLog log) {
    return queues.stream().filter(queue -> queue.log() == log).findAny().orElse(null);
  }

  boolean wants(RegionLog log) {
    return !isExpired() && topic.mayOverlap(log.name());
  }

  void attach(RegionLog log) {
    CommitState.Progress progress = start.progressIn(log.name());
    if (damage != null) {
      // The epoch was lost with the file, and must not be one that a client still holds.
      progress = new CommitState.Progress(context.clock().millis(), progress.position());
    }
    queues.add(
        new ConsensusPrefetchingQueue(
            log, topic, key().group(), progress, context, memory, this::wakeMembers));
    wakeMembers();
  }

  void detach(RegionLog log) {
    ConsensusPrefetchingQueue queue = queueOf(log);
    if (queue != null) {
      queues.remove(queue);
      queue.close();
    }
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
        queues.forEach(queue -> queue.release(other));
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

  void leave(Member member) {
    member.subscriptions.remove(this);
    if (members.remove(member)) {
      activeMs = context.clock().millis();
      queues.forEach(queue -> queue.release(member));
      saveQuietly();
    }
  }

  long idleMs() {
    return members.isEmpty() ? context.clock().millis() - activeMs : 0;
  }

  /** Nothing before this is needed, even after a crash. */
  LogPosition neededFrom(RegionLog log) {
    ConsensusPrefetchingQueue queue = queueOf(log);
    LogPosition live = queue == null ? LogPosition.ZERO : queue.progress().position();
    return isTemporary() ? live : LogPosition.min(live, saved.progressIn(log.name()).position());
  }

  /** Why none of it can be served, if that is so. */
  @Nullable String failure() {
    if (isExpired()) {
      return key()
          + " has expired, as it had no member for "
          + Setting.GROUP_IDLE_EXPIRY_IN_MS.key()
          + "; subscribe again to start from the end";
    }
    return damage != null ? damage : retainFailure;
  }

  @Nullable String failureOf(ConsensusPrefetchingQueue queue) {
    String whole = failure();
    String own = whole == null ? queue.failure() : null;
    return own == null ? whole : own + "; " + remedy();
  }

  @Nullable String anyFailure() {
    return queues.stream()
        .flatMap(queue -> Optional.ofNullable(failureOf(queue)).stream())
        .findFirst()
        .orElse(failure());
  }

  @Nullable String saveFailure() {
    return saveFailure;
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

  void mended() {
    damage = null;
  }

  void cannotRetain(@Nullable String why) {
    retainFailure = why;
  }

  /** Writes the progress, if it has changed. */
  void save() throws IOException {
    synchronized (saving) {
      if (store == null || closed || damage != null) {
        return;
      }
      ProgressStore.Stored now = snapshot();
      if (!hasFile || !now.equals(saved)) {
        store.write(now);
        saved = now;
        hasFile = true;
      }
      saveFailure = null;
    }
  }

  void saveQuietly() {
    try {
      save();
    } catch (IOException e) {
      if (saveFailure == null) {
        LOG.error("Walfeed: cannot save the progress of {}; will keep trying", key(), e);
      }
      saveFailure = "its progress cannot be saved: " + e;
    }
  }

  private ProgressStore.Stored snapshot() {
    if (isExpired()) {
      return start;
    }
    List<ProgressStore.Stream> streams = new ArrayList<>();
    for (ConsensusPrefetchingQueue queue : queues) {
      CommitState.Progress at = queue.progress();
      streams.add(ProgressStore.Stream.of(queue.log(), at.epoch(), at.position()));
    }
    long idleMs = idleMs() / IDLE_SAVE_STEP_MS * IDLE_SAVE_STEP_MS;
    return new ProgressStore.Stored(registration, idleMs, false, streams);
  }

  /** Nothing is saved afterwards. */
  synchronized void close() {
    synchronized (saving) {
      closed = true;
    }
    members.forEach(this::leave);
    queues.forEach(ConsensusPrefetchingQueue::close);
    queues.clear();
  }
}
