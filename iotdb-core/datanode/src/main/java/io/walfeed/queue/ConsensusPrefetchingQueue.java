package io.walfeed.queue;

import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.NamePattern;
import io.walfeed.topic.Topic;
import io.walfeed.wal.WalException;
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
 * Feeds one group from one region's log, for one topic. It coordinates a {@link Batcher} with its
 * {@link Cursor}, an {@link InFlightWindow} and a {@link CommitState}, and has no thread: whoever
 * calls {@link #prefetch} does the reading.
 *
 * <p>Poll, ACK and publishing take the read lock; seek and close take the write lock. Reading takes
 * neither, and the generation keeps a batch that was read before a seek from escaping after it.
 */
public final class ConsensusPrefetchingQueue implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ConsensusPrefetchingQueue.class);
  private static final long FOLLOW_MS = 3000;
  private static final long IDLE_MS = 3000;
  private static final long IDLE_WHEN_SCARCE_MS = 200;
  private static final long RETRY_MS = 2000;
  private static final long CLOSED = -1;

  private record Fault(String message, LogPosition at, long retryMs) {}

  private final RegionLog log;
  private final QueueContext context;
  private final MemoryBudget.Account memory;
  private final Runnable onNews;
  private final Runnable onProgress;
  private final InFlightWindow window;
  private final CommitState commits;
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  /** Whoever holds this owns the batcher. Nobody waits for it. */
  private final Semaphore reading = new Semaphore(1);

  private final Batcher batcher;

  private long batcherBytes;
  private volatile long generation;
  private volatile @Nullable Fault fault;
  private volatile long wantedMs;

  /**
   * Opens a queue. It reads nothing until a member polls.
   *
   * @param onNews runs whenever a poll might now succeed, and must return at once
   * @param onProgress likewise, whenever the committed position has moved
   */
  public ConsensusPrefetchingQueue(
      RegionLog log,
      Topic topic,
      String group,
      CommitState.Progress start,
      QueueContext context,
      MemoryBudget.Account memory,
      Runnable onNews,
      Runnable onProgress) {
    this.onProgress = onProgress;
    this.log = log;
    this.context = context;
    this.memory = memory;
    this.onNews = onNews;
    window = new InFlightWindow(start.position(), context, memory);
    commits = new CommitState(start, now());
    batcher = new Batcher(log, topic, group, context);
    log.addListener(onNews);
  }

  public RegionLog log() {
    return log;
  }

  /** The next batch if it is ready. It does no I/O. */
  public @Nullable Delivery poll(Object member, BatchSpec shape) {
    lock.readLock().lock();
    try {
      if (generation == CLOSED) {
        return null;
      }
      Delivery delivery = window.take(member, shape, commits.progress().epoch());
      if (delivery != null || !window.isFull()) {
        wantedMs = now();
        if (window.firstUnsent().file() >= log.tail().file() - 1) {
          log.followUntil(wantedMs + FOLLOW_MS);
        }
      }
      if (delivery == null) {
        window.settleAt(log.tail());
      }
      return delivery;
    } finally {
      lock.readLock().unlock();
    }
  }

  /**
   * Null unless that member has been sent all that there is, and a poll would find nothing to do.
   * The same object comes back for as long as nothing changes. It takes no lock.
   */
  public @Nullable Object quietSpellOf(Object member) {
    InFlightWindow.Quiet quiet = window.quiet();
    return quiet != null
            && quiet.tail() == log.tail()
            && (quiet.holder() == null || quiet.holder() == member)
        ? quiet
        : null;
  }

  /** Whether that is so for some member. */
  public boolean isQuiet() {
    InFlightWindow.Quiet quiet = window.quiet();
    return quiet != null && quiet.tail() == log.tail();
  }

  /** Keeps the region's flush deadline short for a member that waits at a quiet queue. */
  public void keepFollowing(long nowMs) {
    log.followUntil(nowMs + FOLLOW_MS);
  }

  /** Decided from positions alone, never by asking the iterator. */
  public boolean wantsPrefetch() {
    return isWorthReading(window.need());
  }

  private boolean isWorthReading(InFlightWindow.@Nullable Need need) {
    Fault known = fault;
    return need != null
        && need.from().isBefore(log.tail().position())
        && (known == null || !known.at.equals(need.from()) || now() >= known.retryMs);
  }

  /** Reads one batch. False if none is needed, memory is short, or another thread is reading. */
  public boolean prefetch() {
    if (!reading.tryAcquire()) {
      return false;
    }
    boolean read = false;
    try {
      long startedIn = generation;
      InFlightWindow.Need need = window.need();
      if (need != null && isWorthReading(need) && memory.tryReserve(need.shape().maxBytes())) {
        read = true;
        read(need, startedIn);
        accountForBatcher();
      }
    } finally {
      reading.release();
    }
    if (generation == CLOSED) {
      releaseReader();
    }
    if (read) {
      onNews.run();
    }
    return read;
  }

  private void read(InFlightWindow.Need need, long startedIn) {
    long held = need.shape().maxBytes();
    try {
      EncodedRange batch = batcher.read(need.from(), need.until(), need.shape());
      byte[] array = batch.payload().bytes();
      memory.adjust(array.length - held);
      held = array.length;
      if (whileOpen(() -> startedIn == generation && window.publish(need, batch))) {
        held = 0;
        fault = null;
      } else {
        context.pool().give(array);
      }
    } catch (ClosedByInterruptException stopping) {
      // The host interrupts a connection's thread as it stops. The next round reads the range
      // again.
      batcher.release();
    } catch (IOException | RuntimeException e) {
      batcher.release();
      boolean explained = e instanceof WalException || e instanceof NamePattern.TooComplexException;
      String message = explained ? String.valueOf(e.getMessage()) : e.toString();
      Fault before = fault;
      if (startedIn == generation && (before == null || !before.message.equals(message))) {
        LOG.error("Walfeed: a queue of {} has stopped at {}", log.name(), need.from(), e);
      }
      fault = new Fault(message, need.from(), now() + RETRY_MS);
    } finally {
      memory.adjust(-held);
    }
  }

  private void accountForBatcher() {
    long held = batcher.heldBytes();
    if (!memory.keepReader(batcherBytes, held)) {
      batcher.release();
      held = 0;
    }
    batcherBytes = held;
  }

  /** False for an id that is late, repeated or unknown, which changes nothing. */
  public boolean ack(long deliveryId) {
    return whileOpen(() -> window.acknowledge(deliveryId));
  }

  /** Likewise. The range is delivered again before any later one. */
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
    onNews.run();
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

  /** Starts a new epoch there. The caller has checked that it is retained. */
  public void seek(LogPosition position) {
    lock.writeLock().lock();
    try {
      if (generation != CLOSED) {
        generation = generation + 1;
        window.reset(position);
        commits.seek(position, now());
        fault = null;
      }
    } finally {
      lock.writeLock().unlock();
    }
    releaseReader();
    onProgress.run();
    onNews.run();
  }

  /**
   * Gives back the memory and the open file of a queue that nobody has polled for a while.
   *
   * @return whether it should be asked again
   */
  public boolean restIfIdle() {
    long idleMs = now() - wantedMs;
    if (wantedMs != 0 && idleMs >= (memory.isScarce() ? IDLE_WHEN_SCARCE_MS : IDLE_MS)) {
      window.rest();
      if (releaseReader() && idleMs >= IDLE_MS) {
        memory.withdraw();
        wantedMs = 0;
      }
    } else if (wantedMs != 0 && isCaughtUp() && now() - commits.movedMs() >= IDLE_MS) {
      releaseReader();
    }
    return wantedMs != 0;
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
    log.removeListener(onNews);
    releaseReader();
    memory.withdraw();
    onNews.run();
  }

  public CommitState.Progress progress() {
    return commits.progress();
  }

  /** All before this was sent to that member, is committed, or is not selected. */
  public CommitState.Progress positionOf(Object member) {
    lock.readLock().lock();
    try {
      return new CommitState.Progress(commits.progress().epoch(), window.firstNotSentTo(member));
    } finally {
      lock.readLock().unlock();
    }
  }

  /** Why nothing more can be delivered, if that is so. */
  public @Nullable String failure() {
    LogPosition next = window.firstUnsent();
    if (window.hasReady()) {
      return null;
    }
    if (next.isBefore(log.beginning()) && !log.range().isCompleteFrom(next)) {
      return Batcher.lost(log, next);
    }
    Fault known = fault;
    return known != null && known.at.equals(next)
        ? log.name() + " cannot be read after " + next + ": " + known.message
        : null;
  }

  /** Reads on from the committed position until it finds a change that the topic selects. */
  public boolean owesChanges() {
    Batcher scan = batcher.twin();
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

  /** Whether it waits for commits before it delivers more. */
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
