package io.walfeed.group;

import com.google.common.collect.Lists;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import io.walfeed.queue.StreamScope;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One subscription's streams: a queue for each region that it reads and for each takeover, and its
 * last progress in the streams that have none. Streams are added and finished only under the
 * registry's lock.
 *
 * <p>Its monitor makes sure that {@link #history} sees each stream once. It is never held during
 * I/O, and polls do not take it.
 */
public final class SubscriptionStreams {
  private static final int MOST_GONE_STREAMS = 1000;

  private final ProgressSaver progress;
  private final Map<Long, ConsensusPrefetchingQueue> byIncarnation = new ConcurrentHashMap<>();

  /** The streams that are gone or not yet attached, oldest first, by incarnation. */
  private final Map<Long, StreamProgress> withoutQueue = new LinkedHashMap<>();

  /** The logs that the group has committed to their end, until their files are deleted. */
  private final Set<RegionLog> finished = ConcurrentHashMap.newKeySet();

  private volatile List<GroupQueue> all = List.of();
  private volatile List<ConsensusPrefetchingQueue> takeovers = List.of();
  private volatile @Nullable String attachFailure;

  /** Lets {@link #releaseIdleMemory} skip the groups that nobody polls. */
  private volatile boolean mayHoldMemory;

  SubscriptionStreams(List<StreamProgress> start, ProgressSaver progress) {
    this.progress = progress;
    start.forEach(stream -> withoutQueue.put(stream.incarnation(), stream));
  }

  public List<GroupQueue> all() {
    return all;
  }

  public List<ConsensusPrefetchingQueue> queues() {
    return Lists.transform(all, GroupQueue::queue);
  }

  /** The streams in which this DataNode delivers the writes of others. */
  public List<ConsensusPrefetchingQueue> takeovers() {
    return takeovers;
  }

  /** The queue of this DataNode's own writes. */
  public @Nullable ConsensusPrefetchingQueue queueOf(RegionLog log) {
    return byIncarnation.get(log.name().incarnation());
  }

  /** Null also for a stream of another DataNode. */
  public @Nullable ConsensusPrefetchingQueue queueOf(StreamId stream, NodeFacts node) {
    ConsensusPrefetchingQueue queue = byIncarnation.get(stream.incarnation());
    return queue != null && queue.streamOn(node.nodeId()).equals(stream) ? queue : null;
  }

  /** Whether it has a queue for the log, or has finished it. */
  public boolean has(RegionLog log) {
    return queueOf(log) != null || finished.contains(log);
  }

  synchronized void add(List<GroupQueue> opened) {
    opened.forEach(one -> byIncarnation.put(one.queue().scope().incarnation(), one.queue()));
    setAll(Stream.concat(all.stream(), opened.stream()).toList());
  }

  private void setAll(List<GroupQueue> now) {
    all = now;
    takeovers = queues().stream().filter(queue -> !queue.scope().isOwn()).toList();
  }

  /** The takeovers of that log which were under way when the last run ended. */
  synchronized List<StreamProgress> interruptedTakeovers(RegionLog log) {
    return withoutQueue.values().stream()
        .filter(one -> one.log() == log.name().incarnation() && !one.scope().isOwn() && !one.gone())
        .toList();
  }

  /** Why a region that it should read has no queue, or null. */
  @Nullable String attachFailure() {
    return attachFailure;
  }

  void setAttachFailure(@Nullable String cause) {
    attachFailure = cause;
  }

  /**
   * Closes the queue of a region that has left this DataNode and is committed to its end.
   *
   * @return whether that is saved, so that the region's files may be deleted
   */
  boolean finish(RegionLog log) {
    takeovers.stream().filter(takeover -> takeover.log() == log).forEach(this::end);
    ConsensusPrefetchingQueue queue = queueOf(log);
    if (queue != null) {
      finished.add(log);
      end(queue);
    }
    return !finished.contains(log) || progress.damage() != null || progress.isSavedAsGone(log);
  }

  /** It is closed first, so that no commit comes after the record of its end. */
  void end(ConsensusPrefetchingQueue queue) {
    if (byIncarnation.remove(queue.scope().incarnation(), queue)) {
      queue.close();
      recordAsGone(queue);
    }
  }

  private synchronized void recordAsGone(ConsensusPrefetchingQueue queue) {
    setAll(all.stream().filter(one -> one.queue() != queue).toList());
    StreamProgress gone = progressOf(queue).asGone();
    withoutQueue.remove(gone.incarnation());
    withoutQueue.put(gone.incarnation(), gone);
    long excess = withoutQueue.values().stream().filter(StreamProgress::gone).count();
    for (var oldest = withoutQueue.values().iterator(); excess > MOST_GONE_STREAMS; ) {
      if (oldest.next().gone()) {
        oldest.remove();
        excess--;
      }
    }
    progress.markChanged();
  }

  /** Call once a finished log's files are deleted. */
  void forget(RegionLog log) {
    finished.remove(log);
  }

  /** The group's progress in every stream that it has had, with or without a queue. */
  public synchronized List<StreamProgress> history() {
    List<StreamProgress> streams = new ArrayList<>();
    for (ConsensusPrefetchingQueue queue : queues()) {
      withoutQueue.remove(queue.scope().incarnation());
      streams.add(progressOf(queue));
    }
    streams.addAll(withoutQueue.values());
    return streams;
  }

  private StreamProgress progressOf(ConsensusPrefetchingQueue queue) {
    StreamScope scope = queue.scope();
    // A program that has no position in a stream starts from here, and a takeover knows what to
    // skip.
    LogPosition start = scope.isOwn() ? progress.startIn(queue.log()) : LogPosition.ZERO;
    return StreamProgress.of(queue.log(), scope, start, queue.progress());
  }

  /** The group needs no WAL before this position, even after a crash. */
  LogPosition neededFrom(RegionLog log) {
    if (finished.contains(log)) {
      return log.tail().position();
    }
    ConsensusPrefetchingQueue queue = queueOf(log);
    LogPosition live = queue == null ? LogPosition.ZERO : queue.progress().position();
    for (ConsensusPrefetchingQueue takeover : takeovers) {
      live = takeover.log() == log ? LogPosition.min(live, takeover.progress().position()) : live;
    }
    LogPosition saved =
        LogPosition.min(progress.savedIn(log).position(), progress.savedInTakeoversOf(log));
    return progress.isTemporary() ? live : LogPosition.min(live, saved);
  }

  void requeueBatchesOf(Member member) {
    queues().forEach(queue -> queue.release(member));
  }

  /** A queue has been polled, so it may have memory to give back later. */
  public void markPolled() {
    if (!mayHoldMemory) {
      mayHoldMemory = true;
    }
  }

  public void releaseIdleMemory() {
    if (mayHoldMemory) {
      mayHoldMemory = false;
      for (GroupQueue one : all) {
        if (one.queue().releaseMemoryIfIdle()) {
          markPolled();
        }
      }
    }
  }

  void close() {
    queues().forEach(ConsensusPrefetchingQueue::close);
    setAll(List.of());
    byIncarnation.clear();
  }
}
