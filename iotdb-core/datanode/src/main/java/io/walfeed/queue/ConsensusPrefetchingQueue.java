package io.walfeed.queue;

import com.google.common.collect.ImmutableRangeSet;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.NamePattern;
import io.walfeed.protocol.StreamId;
import io.walfeed.topic.Topic;
import io.walfeed.wal.WalException;
import io.walfeed.wal.WalTail;
import java.io.IOException;
import java.nio.channels.ClosedByInterruptException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Delivers one region's log to one group, for one topic. It coordinates a {@link Batcher} with its
 * {@link LogCursor}, an {@link InFlightWindow} and a {@link CommitState}, and has no thread:
 * whoever calls {@link #prefetch} does the reading.
 *
 * <p>Poll, ACK and publishing a batch take the read lock; seek and close take the write lock.
 * Reading takes neither. Each seek increments the generation, and a batch that was read in an
 * earlier generation is discarded.
 */
public final class ConsensusPrefetchingQueue implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ConsensusPrefetchingQueue.class);
  private static final long FOLLOW_MS = 3000;
  private static final long IDLE_MS = 3000;
  private static final long IDLE_WHEN_SCARCE_MS = 200;
  private static final long RETRY_MS = 2000;
  private static final long CLOSED = -1;

  private record ReadFailure(String message, LogPosition at, long retryMs) {}

  private final RegionLog log;
  private final QueueContext context;
  private final MemoryBudget.Account memory;
  private final Runnable wakeMembers;
  private final Runnable onProgress;
  private final InFlightWindow window;
  private final CommitState commits;
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  /** Its holder may use the batcher. It is only ever tried, never waited for. */
  private final Semaphore reading = new Semaphore(1);

  private final Batcher batcher;

  private long batcherBytes;
  private volatile StreamScope scope;
  private volatile long generation;
  private volatile @Nullable ReadFailure readFailure;
  private volatile long lastPolledMs;

  /**
   * Opens a queue. It reads nothing until a member polls.
   *
   * @param wakeMembers runs whenever a poll might now succeed, and must return at once
   * @param onProgress runs whenever the committed position has moved, and must return at once
   */
  public ConsensusPrefetchingQueue(
      RegionLog log,
      StreamScope scope,
      Topic topic,
      String group,
      CommitState.Progress start,
      QueueContext context,
      MemoryBudget.Account memory,
      Runnable wakeMembers,
      Runnable onProgress) {
    this.onProgress = onProgress;
    this.log = log;
    this.scope = scope;
    this.context = context;
    this.memory = memory;
    this.wakeMembers = wakeMembers;
    window = new InFlightWindow(start.position(), context, memory);
    commits = new CommitState(start, now());
    batcher = new Batcher(log, scope, topic, group, context);
    log.addListener(wakeMembers);
  }

  public RegionLog log() {
    return log;
  }

  public StreamScope scope() {
    return scope;
  }

  /** The id of its stream, on the DataNode with that id. */
  public StreamId streamOn(int node) {
    return new StreamId(node, log.name().region(), scope.incarnation());
  }

  /** Where its stream ends at present. */
  public LogPosition end() {
    return scope.end(log.tail().position());
  }

  /** The next batch if it is ready. It does no I/O. */
  public @Nullable DeliveredBatch poll(Object member, BatchSpec spec) {
    lock.readLock().lock();
    try {
      if (generation == CLOSED) {
        return null;
      }
      DeliveredBatch delivery = window.take(member, spec, commits.progress().epoch());
      if (delivery != null || !window.isFull()) {
        lastPolledMs = now();
        if (window.firstUnsent().file() >= log.tail().file() - 1) {
          log.followUntil(lastPolledMs + FOLLOW_MS);
        }
      }
      if (delivery == null) {
        window.markQuietIfDone(log.tail());
      } else if (spec.format() == BatchSpec.Format.TABLETS) {
        return delivery.with(context.batches().forFraming(delivery.payload()));
      }
      return delivery;
    } finally {
      lock.readLock().unlock();
    }
  }

  /**
   * The log's tail if that member has been sent everything up to it, and a poll has nothing to do;
   * otherwise null. It takes no lock.
   */
  public @Nullable WalTail quietTailFor(Object member) {
    InFlightWindow.QuietPeriod quiet = window.quiet();
    return quiet != null
            && quiet.tail() == log.tail()
            && (quiet.holder() == null || quiet.holder() == member)
        ? quiet.tail()
        : null;
  }

  /** Whether it is in a quiet period for any member. */
  public boolean isQuiet() {
    InFlightWindow.QuietPeriod quiet = window.quiet();
    return quiet != null && quiet.tail() == log.tail();
  }

  /** Keeps the region's flush deadline short for a member that waits at a quiet queue. */
  public void keepFollowing(long nowMs) {
    log.followUntil(nowMs + FOLLOW_MS);
  }

  /** Whether there is a batch to read. It compares positions, and does no I/O. */
  public boolean wantsPrefetch() {
    return isWorthReading(window.nextRead());
  }

  private boolean isWorthReading(InFlightWindow.@Nullable ReadRequest request) {
    ReadFailure known = readFailure;
    return request != null
        && request.from().isBefore(log.tail().position())
        && (known == null || !known.at.equals(request.from()) || now() >= known.retryMs);
  }

  /** Reads one batch. False if none is needed, memory is short, or another thread is reading. */
  public boolean prefetch() {
    if (!reading.tryAcquire()) {
      return false;
    }
    boolean read = false;
    try {
      long readGeneration = generation;
      batcher.setScope(scope);
      InFlightWindow.ReadRequest request = window.nextRead();
      if (request != null
          && isWorthReading(request)
          && memory.tryReserve(request.spec().maxBytes())) {
        read = true;
        read(request, readGeneration);
        accountForBatcher();
      }
    } finally {
      reading.release();
    }
    if (generation == CLOSED) {
      releaseReader();
    }
    if (read) {
      wakeMembers.run();
    }
    return read;
  }

  private void read(InFlightWindow.ReadRequest request, long readGeneration) {
    long held = request.spec().maxBytes();
    try {
      EncodedRange batch = batcher.readShared(request.from(), request.until(), request.spec());
      byte[] array = batch.payload().bytes();
      memory.adjust(array.length - held);
      held = array.length;
      if (whileOpen(() -> readGeneration == generation && window.publish(request, batch))) {
        held = 0;
        readFailure = null;
      } else {
        context.batches().drop(array);
      }
    } catch (ClosedByInterruptException stopping) {
      // IoTDB interrupts a connection's thread as it stops. A later call reads the range again.
      batcher.release();
    } catch (IOException | RuntimeException e) {
      batcher.release();
      boolean explained = e instanceof WalException || e instanceof NamePattern.TooComplexException;
      String message = explained ? String.valueOf(e.getMessage()) : e.toString();
      ReadFailure before = readFailure;
      if (readGeneration == generation && (before == null || !before.message.equals(message))) {
        LOG.error("Walfeed: a queue of {} has stopped at {}", log.name(), request.from(), e);
      }
      readFailure = new ReadFailure(message, request.from(), now() + RETRY_MS);
    } finally {
      memory.adjust(-held);
    }
  }

  private void accountForBatcher() {
    long held = batcher.heldBytes();
    if (!memory.tryResizeReader(batcherBytes, held)) {
      batcher.release();
      held = 0;
    }
    batcherBytes = held;
  }

  /** Commits a batch. False for an id that is late, repeated or unknown, which changes nothing. */
  public boolean ack(long deliveryId) {
    return whileOpen(() -> window.acknowledge(deliveryId));
  }

  /** As {@link #ack}, but the batch is delivered again, before any later one. */
  public boolean nack(long deliveryId) {
    return whileOpen(() -> window.fail(deliveryId));
  }

  /** Commits all before that position. False if it is from before a seek, or not in the log. */
  public boolean commit(long epoch, LogPosition position) {
    return whileOpen(
        () -> {
          boolean valid =
              epoch == commits.progress().epoch() && !log.tail().position().isBefore(position);
          if (valid) {
            window.acknowledgeBefore(position);
          }
          return valid;
        });
  }

  /** What the member has not committed becomes available to the others. */
  public void release(Object member) {
    window.release(member);
    wakeMembers.run();
  }

  private boolean whileOpen(BooleanSupplier change) {
    lock.readLock().lock();
    try {
      boolean changed = generation != CLOSED && change.getAsBoolean();
      if (changed && commits.advance(window.firstUnacknowledged(), window.selectedEnd(), now())) {
        onProgress.run();
      }
      return changed;
    } finally {
      lock.readLock().unlock();
    }
  }

  /**
   * Leaves out ranges that the group has got from replicas, unless it has been moved back since.
   *
   * @param rewinds see {@link StreamScope#rewinds}; as it was when the replicas delivered them
   */
  public void skip(long rewinds, RangeSet<LogPosition> ranges, LogPosition repeatsUntil) {
    lock.writeLock().lock();
    try {
      RangeSet<LogPosition> all = TreeRangeSet.create(scope.skipped());
      all.addAll(ranges);
      all.remove(Range.lessThan(LogPosition.min(log.beginning(), progress().selectedEnd())));
      StreamScope next =
          scope.with(all, LogPosition.max(scope.repeatsUntil(), repeatsUntil), rewinds);
      if (generation == CLOSED || rewinds != scope.rewinds() || next.equals(scope)) {
        return;
      }
      // In this order, since a reader takes the generation first.
      scope = next;
      generation = generation + 1;
      window.stopReadingAhead();
    } finally {
      lock.writeLock().unlock();
    }
    onProgress.run();
    wakeMembers.run();
  }

  /** Moves to that position, and starts a new epoch. The caller has checked that it is retained. */
  public void seek(LogPosition position) {
    seek(position, 0, false);
  }

  /**
   * The same, and the new epoch is at least that high.
   *
   * @param resumes a program has stored that position, so it has what replicas delivered meanwhile
   *     unless it also lacks changes of this stream
   */
  public void seek(LogPosition position, long leastEpoch, boolean resumes) {
    lock.writeLock().lock();
    try {
      if (generation != CLOSED) {
        CommitState.Progress before = commits.progress();
        boolean rewinds =
            position.isBefore(resumes ? before.selectedEnd() : before.position())
                || (!resumes && !scope.skipped().isEmpty());
        window.reset(position);
        commits.seek(position, leastEpoch, now());
        if (rewinds && scope.isOwn()) {
          scope = scope.with(ImmutableRangeSet.of(), LogPosition.ZERO, scope.rewinds() + 1);
        }
        generation = generation + 1;
        readFailure = null;
      }
    } finally {
      lock.writeLock().unlock();
    }
    releaseReader();
    onProgress.run();
    wakeMembers.run();
  }

  /**
   * Releases the memory and the open file of a queue that nobody has polled for a while.
   *
   * @return whether it may still hold some, and so should be called again
   */
  public boolean releaseMemoryIfIdle() {
    long idleMs = now() - lastPolledMs;
    if (lastPolledMs != 0 && idleMs >= (memory.isScarce() ? IDLE_WHEN_SCARCE_MS : IDLE_MS)) {
      window.stopReadingAhead();
      if (releaseReader() && idleMs >= IDLE_MS) {
        memory.stopWaiting();
        lastPolledMs = 0;
      }
    } else if (lastPolledMs != 0 && isCaughtUp() && now() - commits.movedMs() >= IDLE_MS) {
      releaseReader();
    }
    return lastPolledMs != 0;
  }

  private boolean releaseReader() {
    if (!reading.tryAcquire()) {
      return false;
    }
    try {
      batcher.release();
      accountForBatcher();
      return true;
    } finally {
      reading.release();
    }
  }

  @Override
  public void close() {
    lock.writeLock().lock();
    try {
      generation = CLOSED;
      window.reset(commits.progress().position());
    } finally {
      lock.writeLock().unlock();
    }
    log.removeListener(wakeMembers);
    releaseReader();
    memory.stopWaiting();
    wakeMembers.run();
  }

  public CommitState.Progress progress() {
    return commits.progress();
  }

  /** Everything before this position was sent to that member, is committed, or is not selected. */
  public CommitState.Progress positionOf(Object member) {
    lock.readLock().lock();
    try {
      return new CommitState.Progress(commits.progress().epoch(), window.firstNotSentTo(member));
    } finally {
      lock.readLock().unlock();
    }
  }

  /** Why nothing more can be delivered, or null. */
  public @Nullable String failure() {
    LogPosition next = window.firstUnsent();
    if (window.hasReady()) {
      return null;
    }
    if (next.isBefore(log.beginning()) && !log.range().isCompleteFrom(scope.skipFrom(next))) {
      return Batcher.describeLoss(log, next);
    }
    ReadFailure known = readFailure;
    return known != null && known.at.equals(next)
        ? log.name() + " cannot be read after " + next + ": " + known.message
        : null;
  }

  /** Reads on from the committed position until it finds a change that the topic selects. */
  public boolean hasUncommittedChanges() {
    Batcher scan = batcher.copy(scope);
    try {
      for (LogPosition from = progress().position(); from.isBefore(log.tail().position()); ) {
        EncodedRange batch = scan.read(from, null, new BatchSpec(BatchSpec.Format.CHANGES, 1));
        if (!batch.payload().isEmpty()) {
          return true;
        }
        from = batch.to();
      }
      return false;
    } catch (IOException | RuntimeException e) {
      LOG.warn("Walfeed: cannot tell what is left unread of {}: {}", log.name(), e.getMessage());
      return true;
    } finally {
      scan.release();
    }
  }

  /** Whether all that is in the log has been sent. */
  public boolean isCaughtUp() {
    return !window.firstUnsent().isBefore(log.tail().position());
  }

  /** Whether it needs commits before it delivers more. */
  public boolean isFull() {
    return window.isFull();
  }

  public boolean awaitsCommitFrom(Object member) {
    return window.isHeldBy(member);
  }

  public long progressMovedMs() {
    return commits.movedMs();
  }

  public QueueCounts counts() {
    return window.counts();
  }

  private long now() {
    return context.clock().millis();
  }
}
