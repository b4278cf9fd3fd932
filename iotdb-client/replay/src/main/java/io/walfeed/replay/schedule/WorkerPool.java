package io.walfeed.replay.schedule;

import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.support.ReplayCounters;
import io.walfeed.replay.support.ReplayThreads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The worker threads, and the lock that guards the {@link Scheduler}. The reader's thread admits
 * changes, and each worker takes its next transaction itself, so none waits for a checkpoint.
 */
public final class WorkerPool implements AutoCloseable {
  /** The reader releases the lock after so many changes, so that workers can report commits. */
  private static final int ADMITS_PER_LOCK = 512;

  /** Commits transactions on one connection. */
  public interface Worker {
    void apply(TargetTransaction transaction) throws Exception;
  }

  private final Scheduler scheduler;
  private final List<Thread> threads = new ArrayList<>();
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition workWaiting = lock.newCondition();
  private final Condition roomFreed = lock.newCondition();
  private final Condition drained = lock.newCondition();
  private boolean paused = true;
  private boolean closed;
  private int running;
  private long unadmittedArrivalMs = ReplayCounters.NEVER;
  private volatile @Nullable Throwable failure;

  /** The pool starts paused. */
  public WorkerPool(Scheduler scheduler, List<? extends Worker> workers) {
    this.scheduler = scheduler;
    for (Worker worker : workers) {
      threads.add(ReplayThreads.startDaemon("worker-" + threads.size(), () -> work(worker)));
    }
  }

  /**
   * Admits the items from that index on, and gives up when it has waited that long for room.
   *
   * @return the index of the first item that is not admitted, or -1 once the pool is closed
   */
  public int admit(List<FeedItem> items, int from, long timeoutMs) throws InterruptedException {
    int next = from;
    do {
      lock.lock();
      try {
        long nanos = TimeUnit.MILLISECONDS.toNanos(timeoutMs);
        while (next < items.size() && !closed && (paused || !scheduler.hasRoom())) {
          ChangeOrigin waiting = items.get(next).origin();
          unadmittedArrivalMs = waiting == null ? ReplayCounters.NEVER : waiting.arrivalMs();
          if (nanos <= 0) {
            return next;
          }
          nanos = roomFreed.awaitNanos(nanos);
        }
        if (closed) {
          return -1;
        }
        unadmittedArrivalMs = ReplayCounters.NEVER;
        for (int i = 0; i < ADMITS_PER_LOCK && scheduler.hasRoom() && next < items.size(); i++) {
          scheduler.admit(items.get(next++));
        }
        wakeWaiters();
      } finally {
        lock.unlock();
      }
    } while (next < items.size());
    return next;
  }

  /** The arrival time of the oldest change that is read and not applied, admitted or not. */
  public long oldestArrivalMs() {
    return withScheduler(s -> Math.min(unadmittedArrivalMs, s.oldestPendingArrivalMs()));
  }

  private void wakeWaiters() {
    if (scheduler.hasWaiting()) {
      workWaiting.signal();
    }
    if (scheduler.isIdle() || (closed && running == 0)) {
      drained.signalAll();
    }
  }

  private void work(Worker worker) {
    TargetTransaction transaction = null;
    try {
      while ((transaction = finishAndTake(transaction)) != null) {
        worker.apply(transaction);
      }
    } catch (Exception | Error e) {
      locked(() -> running--);
      fail(e);
    }
  }

  /** Reports a transaction as committed, and waits for the next; null once the pool is closed. */
  private @Nullable TargetTransaction finishAndTake(@Nullable TargetTransaction committed) {
    lock.lock();
    try {
      if (committed != null) {
        scheduler.finish(committed);
        running--;
        if (scheduler.hasRoom()) {
          roomFreed.signal();
        }
        if (scheduler.isIdle() || closed) {
          drained.signalAll();
        }
      }
      while (!closed) {
        TargetTransaction next = scheduler.take();
        if (next != null) {
          running++;
          wakeWaiters();
          return next;
        }
        workWaiting.awaitUninterruptibly();
      }
      return null;
    } finally {
      lock.unlock();
    }
  }

  /** Closes the pool. {@link #failure} keeps the cause, unless the pool was already closed. */
  public void fail(Throwable cause) {
    locked(
        () -> {
          failure = closed ? failure : cause;
          markClosed();
        });
  }

  private void markClosed() {
    closed = true;
    workWaiting.signalAll();
    roomFreed.signalAll();
    drained.signalAll();
  }

  public @Nullable Throwable failure() {
    return failure;
  }

  /** A paused pool admits nothing. Once it is idle, a backfill may use the workers' connections. */
  public void setPaused(boolean pause) {
    locked(
        () -> {
          paused = pause;
          roomFreed.signalAll();
        });
  }

  /** Waits until the condition holds or the pool closes. It is tested whenever work runs out. */
  public boolean await(Predicate<Scheduler> condition, long timeoutMs) throws InterruptedException {
    return awaitDrained(() -> condition.test(scheduler), () -> closed, timeoutMs);
  }

  /** Starts no more transactions, waits for the running ones, and returns whether all ended. */
  public boolean shutDown(long timeoutMs) throws InterruptedException {
    locked(this::markClosed);
    return awaitDrained(() -> running == 0, () -> false, timeoutMs);
  }

  private boolean awaitDrained(BooleanSupplier done, BooleanSupplier givesUp, long timeoutMs)
      throws InterruptedException {
    lock.lock();
    try {
      long nanos = TimeUnit.MILLISECONDS.toNanos(timeoutMs);
      while (!done.getAsBoolean() && !givesUp.getAsBoolean() && nanos > 0) {
        nanos = drained.awaitNanos(nanos);
      }
      return done.getAsBoolean();
    } finally {
      lock.unlock();
    }
  }

  public void setLastBackfillMs(long timeMs) {
    locked(() -> scheduler.setLastBackfillMs(timeMs));
  }

  /** Calls the function under the lock. */
  public <T> T withScheduler(Function<Scheduler, T> function) {
    lock.lock();
    try {
      return function.apply(scheduler);
    } finally {
      lock.unlock();
    }
  }

  private void locked(Runnable action) {
    lock.lock();
    try {
      action.run();
    } finally {
      lock.unlock();
    }
  }

  /** A worker that is inside a statement ends only when its connection is closed. */
  @Override
  public void close() {
    locked(this::markClosed);
    threads.forEach(Thread::interrupt);
  }
}
