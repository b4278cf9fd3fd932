package io.walfeed.broker;

import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One subscription's progress file, and what it says of streams that have no queue.
 *
 * <p>{@code saving} is held across the write. The monitor guards only memory, and is taken second.
 */
final class ProgressSaver {
  private static final Logger LOG = LoggerFactory.getLogger(ProgressSaver.class);
  private static final int MOST_GONE_STREAMS = 1000;

  /** Null for a temporary group. */
  private final @Nullable ProgressStore store;

  private final Registration registration;
  private final Object saving = new Object();
  private final AtomicBoolean changed = new AtomicBoolean(true);

  /** The streams that are gone or not yet attached, oldest first, by incarnation. */
  private final Map<Long, StreamProgress> withoutQueue = new LinkedHashMap<>();

  private volatile Map<Long, StreamProgress> saved;
  private volatile long savedIdleMs;
  private volatile @Nullable String failure;
  private boolean closed;

  ProgressSaver(GroupProgress start, @Nullable ProgressStore store) {
    this.store = store;
    this.registration = start.registration();
    this.saved = byIncarnation(start.streams());
    this.savedIdleMs = start.idleMs();
    start.streams().forEach(stream -> withoutQueue.put(stream.incarnation(), stream));
  }

  private static Map<Long, StreamProgress> byIncarnation(List<StreamProgress> all) {
    Map<Long, StreamProgress> map = new HashMap<>();
    all.forEach(stream -> map.put(stream.incarnation(), stream));
    return map;
  }

  boolean isTemporary() {
    return store == null;
  }

  /** Where a restart would go on from. A stream that is not listed is owed from its start. */
  CommitState.Progress savedIn(RegionLog log) {
    StreamProgress stream = saved.get(log.name().incarnation());
    return stream == null ? new CommitState.Progress(0, LogPosition.ZERO) : stream.committed();
  }

  private StreamProgress streamOf(RegionLog log, CommitState.Progress progress) {
    StreamProgress stream = saved.get(log.name().incarnation());
    return StreamProgress.of(log, stream == null ? LogPosition.ZERO : stream.start(), progress);
  }

  /** The group has committed the end of a region that has left. */
  synchronized void finish(ConsensusPrefetchingQueue queue) {
    withoutQueue.remove(queue.log().name().incarnation());
    withoutQueue.put(
        queue.log().name().incarnation(), streamOf(queue.log(), queue.progress()).asGone());
    long excess = withoutQueue.values().stream().filter(StreamProgress::gone).count();
    for (var oldest = withoutQueue.values().iterator(); excess > MOST_GONE_STREAMS; ) {
      if (oldest.next().gone()) {
        oldest.remove();
        excess--;
      }
    }
    markChanged();
  }

  /** Whether a restart would no longer look for that log. */
  boolean isSavedAsGone(RegionLog log) {
    StreamProgress stream = saved.get(log.name().incarnation());
    return store == null || (stream == null ? !changed.get() : stream.gone());
  }

  /** Every stream that the group has had, with or without a queue. */
  synchronized List<StreamProgress> streams(Collection<ConsensusPrefetchingQueue> queues) {
    List<StreamProgress> streams = new ArrayList<>();
    for (ConsensusPrefetchingQueue queue : queues) {
      withoutQueue.remove(queue.log().name().incarnation());
      streams.add(streamOf(queue.log(), queue.progress()));
    }
    streams.addAll(withoutQueue.values());
    return streams;
  }

  void markChanged() {
    if (!changed.get()) {
      changed.set(true);
    }
  }

  boolean needsSaving(long idleMs) {
    return store != null && (changed.get() || idleMs != savedIdleMs);
  }

  void save(Supplier<GroupProgress> snapshot, long idleMs) throws IOException {
    synchronized (saving) {
      if (store == null || closed || !needsSaving(idleMs)) {
        return;
      }
      changed.set(false);
      GroupProgress now = snapshot.get();
      try {
        store.write(now);
      } catch (IOException e) {
        changed.set(true);
        if (failure == null) {
          LOG.error(
              "Walfeed: cannot save the progress of {}; will keep trying", registration.key(), e);
        }
        failure = "its progress cannot be saved: " + e;
        throw e;
      }
      saved = byIncarnation(now.streams());
      savedIdleMs = now.idleMs();
      failure = null;
    }
  }

  /** Why the last save failed, if it did. */
  @Nullable String failure() {
    return failure;
  }

  /** Nothing is saved afterwards. */
  void close() {
    synchronized (saving) {
      closed = true;
    }
  }
}
