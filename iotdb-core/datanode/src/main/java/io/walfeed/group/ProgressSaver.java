package io.walfeed.group;

import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.StreamScope;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one subscription's progress file up to date, and knows what the file holds.
 *
 * <p>Its monitor is held across the write. Only saving and closing take it.
 */
public final class ProgressSaver {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressSaver.class);

  /** The idle time is rounded down to this, so that an idle group is saved once a minute. */
  private static final long IDLE_STEP_MS = 60_000;

  /** Null for a temporary group. */
  private final @Nullable ProgressStore store;

  private final Topic topic;
  private final HistoryParts history;
  private final LongSupplier idleMs;
  private final Supplier<List<StreamProgress>> streams;
  private final AtomicReference<@Nullable String> unreportedGap;
  private final AtomicBoolean changed = new AtomicBoolean(true);
  private final AtomicBoolean saveScheduled = new AtomicBoolean();
  private volatile LastSave saved;
  private volatile ReplicaProgress replica;
  private volatile Map<Long, LogPosition> replicaFloors;
  private volatile @Nullable String damage;
  private volatile @Nullable String saveFailure;
  private boolean closed;

  private record LastSave(
      GroupProgress progress,
      Map<Long, StreamProgress> byIncarnation,
      Map<Long, LogPosition> replicaFloors,
      List<StreamProgress> takeovers) {
    LastSave(GroupProgress progress) {
      this(
          progress,
          new HashMap<>(),
          progress.replica().floors(),
          progress.streams().stream().filter(one -> !one.scope().isOwn() && !one.gone()).toList());
      progress.streams().forEach(stream -> byIncarnation.put(stream.incarnation(), stream));
    }
  }

  ProgressSaver(
      GroupProgress start,
      @Nullable ProgressStore store,
      Topic topic,
      HistoryParts history,
      LongSupplier idleMs,
      Supplier<List<StreamProgress>> streams) {
    this.store = store;
    this.topic = topic;
    this.history = history;
    this.idleMs = idleMs;
    this.streams = streams;
    this.unreportedGap = new AtomicReference<>(start.unreportedGap());
    this.saved = new LastSave(start);
    this.replica = start.replica();
    this.replicaFloors = saved.replicaFloors;
  }

  public boolean isTemporary() {
    return store == null;
  }

  private @Nullable StreamProgress savedStream(RegionLog log) {
    return saved.byIncarnation.get(log.name().incarnation());
  }

  /** Where a restart would resume. A stream that is not in the file is read from its start. */
  CommitState.Progress savedIn(RegionLog log) {
    StreamProgress stream = savedStream(log);
    return stream == null
        ? new CommitState.Progress(0, topic.firstPositionIn(log))
        : stream.committed();
  }

  StreamScope savedScopeIn(RegionLog log) {
    StreamProgress stream = savedStream(log);
    return stream == null ? StreamScope.own(log.name().incarnation()) : stream.scope();
  }

  /** Where a restart would resume in the takeovers of that log; the tail if there are none. */
  LogPosition savedInTakeoversOf(RegionLog log) {
    return saved.takeovers.stream()
        .filter(stream -> stream.log() == log.name().incarnation())
        .map(stream -> stream.committed().position())
        .reduce(log.tail().position(), LogPosition::min);
  }

  public ReplicaProgress replica() {
    return replica;
  }

  public void setReplica(ReplicaProgress now) {
    replica = now;
    replicaFloors = now.floors();
    if (now.isWorthSavingAfter(saved.progress.replica())) {
      markChanged();
    }
  }

  /** No takeover will need the log before this position, even after a crash. */
  LogPosition replicaFloorIn(RegionLog log) {
    long incarnation = log.name().incarnation();
    LogPosition live = replicaFloors.getOrDefault(incarnation, log.tail().position());
    LogPosition stored = saved.replicaFloors.getOrDefault(incarnation, live);
    return store != null && stored.file() < live.file() ? stored : live;
  }

  /** Where the group began in that log. */
  public LogPosition startIn(RegionLog log) {
    StreamProgress stream = savedStream(log);
    return stream == null ? topic.firstPositionIn(log) : stream.start();
  }

  /** Whether a restart would no longer look for that log. */
  boolean isSavedAsGone(RegionLog log) {
    StreamProgress stream = savedStream(log);
    return store == null || (stream == null ? !changed.get() : stream.gone());
  }

  /** For a group that has expired: the time from which it has missed changes. */
  long missedSinceMs() {
    return Math.max(saved.progress.missedSinceMs(), saved.progress.registration().createdMs());
  }

  /** Describes changes that the group has missed, unless a member has been told of them. */
  public @Nullable String unreportedGap() {
    return unreportedGap.get();
  }

  /** Returns {@link #unreportedGap}, which counts as reported from then on. */
  public @Nullable String takeGap() {
    String gap = unreportedGap.get() == null ? null : unreportedGap.getAndSet(null);
    if (gap != null) {
      markChanged();
    }
    return gap;
  }

  /** Until the group is reset, the damaged file is not overwritten and all its WAL is kept. */
  void markDamaged(Path file, IOException cause) {
    damage =
        "the progress file %s of %s is damaged (%s); %s"
            .formatted(file, key(), cause.getMessage(), key().howToReset());
    LOG.error("Walfeed: {}", damage);
  }

  /** The error to report if the file could not be read at start, or null. */
  public @Nullable String damage() {
    return damage;
  }

  /** A seek has chosen the group's position, so the file may be written again. */
  public void clearDamage() {
    damage = null;
    markChanged();
  }

  /** Why the last save failed, or null. */
  @Nullable String saveFailure() {
    return saveFailure;
  }

  void markChanged() {
    if (!changed.get()) {
      changed.set(true);
    }
  }

  private long roundedIdleMs() {
    return idleMs.getAsLong() / IDLE_STEP_MS * IDLE_STEP_MS;
  }

  private boolean needsSaving() {
    return store != null
        && damage == null
        && (changed.get() || roundedIdleMs() != saved.progress.idleMs());
  }

  /** Writes the file now, if the progress has changed. */
  public synchronized void save() throws IOException {
    if (store == null || closed || !needsSaving()) {
      return;
    }
    changed.set(false);
    // Before the streams: a range counts as settled once a stream has been opened for it.
    ReplicaProgress asReplica = replica;
    GroupProgress now =
        saved
            .progress
            .updated(roundedIdleMs(), streams.get(), unreportedGap.get())
            .with(history.begun(), asReplica);
    try {
      store.write(now);
    } catch (IOException e) {
      changed.set(true);
      if (saveFailure == null) {
        LOG.error("Walfeed: cannot save the progress of {}; will keep trying", key(), e);
      }
      saveFailure = "its progress cannot be saved: " + e;
      throw e;
    }
    saved = new LastSave(now);
    saveFailure = null;
  }

  /** As {@link #save}, but a failure only shows in the group's status. */
  public void saveQuietly() {
    try {
      save();
    } catch (IOException e) {
      LOG.debug("Walfeed: the progress of {} is still not saved", key(), e);
    }
  }

  /** Hands a save to the executor, if one is needed and none is waiting there. */
  public void saveIfChanged(Executor executor) {
    if (needsSaving() && saveScheduled.compareAndSet(false, true)) {
      executor.execute(
          () -> {
            try {
              saveQuietly();
            } finally {
              saveScheduled.set(false);
            }
          });
    }
  }

  private GroupKey key() {
    return saved.progress.registration().key();
  }

  /** Waits for a save that is under way. Nothing is saved afterwards. */
  synchronized void close() {
    closed = true;
  }
}
