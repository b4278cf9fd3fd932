package io.walfeed.replay;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives the {@link Scheduler} its threads. A reader admits work, and workers take batches from it
 * directly. The coordinator only ever looks on, so nothing waits for a checkpoint.
 */
final class Pipeline implements AutoCloseable {
  /** The reader gives up the lock after so many changes, so that completions get their turn. */
  private static final int ADMIT_SLICE = 512;

  private final Scheduler scheduler;
  private final List<Thread> workers = new ArrayList<>();
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition workWaiting = lock.newCondition();
  private final Condition roomFreed = lock.newCondition();
  private final Condition settled = lock.newCondition();
  private boolean paused = true;
  private boolean closed;
  private int running;
  private long waitingArrivalMs = Counters.NEVER;
  private @Nullable Throwable failure;

  /** Starts paused. */
  Pipeline(Scheduler scheduler, List<Applier> appliers) {
    this.scheduler = scheduler;
    for (Applier applier : appliers) {
      Thread worker = new Thread(() -> work(applier), "replay-worker-" + workers.size());
      worker.setDaemon(true);
      workers.add(worker);
    }
    workers.forEach(Thread::start);
  }

  /**
   * Admits the work from that index on, until it has waited for room for that long.
   *
   * @return the index of the first that is not admitted, or -1 once the pipeline has ended
   */
  int admit(List<Work> work, int from, long timeoutMs) throws InterruptedException {
    int next = from;
    do {
      lock.lock();
      try {
        long nanos = TimeUnit.MILLISECONDS.toNanos(timeoutMs);
        while (next < work.size() && !closed && (paused || !scheduler.hasRoom())) {
          Origin waiting = work.get(next).origin();
          waitingArrivalMs = waiting == null ? Counters.NEVER : waiting.arrivalMs();
          if (nanos <= 0) {
            return next;
          }
          nanos = roomFreed.awaitNanos(nanos);
        }
        if (closed) {
          return -1;
        }
        waitingArrivalMs = Counters.NEVER;
        for (int i = 0; i < ADMIT_SLICE && scheduler.hasRoom() && next < work.size(); i++) {
          scheduler.admit(work.get(next++));
        }
        announce();
      } finally {
        lock.unlock();
      }
    } while (next < work.size());
    return next;
  }

  /** Of the oldest change that is read and not applied, whether or not it is admitted. */
  long oldestArrivalMs() {
    return locked(() -> Math.min(waitingArrivalMs, scheduler.oldestUnfinishedArrivalMs()));
  }

  private void announce() {
    if (scheduler.hasWaiting()) {
      workWaiting.signal();
    }
    if (scheduler.isIdle() || (closed && running == 0)) {
      settled.signalAll();
    }
  }

  private void work(Applier applier) {
    Batch batch = null;
    try {
      while ((batch = exchange(batch)) != null) {
        applier.apply(batch);
      }
    } catch (SQLException | InterruptedException | RuntimeException | Error e) {
      locked(() -> running--);
      fail(e);
    }
  }

  /** Reports a batch as committed, and waits for the next; null at the end. */
  private @Nullable Batch exchange(@Nullable Batch committed) {
    lock.lock();
    try {
      if (committed != null) {
        scheduler.finish(committed);
        running--;
        if (scheduler.hasRoom()) {
          roomFreed.signal();
        }
        if (scheduler.isIdle() || closed) {
          settled.signalAll();
        }
      }
      while (!closed) {
        Batch batch = scheduler.take();
        if (batch != null) {
          running++;
          announce();
          return batch;
        }
        workWaiting.awaitUninterruptibly();
      }
      return null;
    } finally {
      lock.unlock();
    }
  }

  /** Ends the pipeline. The coordinator learns of the first cause. */
  void fail(Throwable cause) {
    locked(
        () -> {
          failure = failure == null && !closed ? cause : failure;
          return end();
        });
  }

  private boolean end() {
    closed = true;
    workWaiting.signalAll();
    roomFreed.signalAll();
    settled.signalAll();
    return true;
  }

  @Nullable Throwable failure() {
    lock.lock();
    try {
      return failure;
    } finally {
      lock.unlock();
    }
  }

  /** While it is paused and idle, the appliers are free for other work. */
  void setPaused(boolean pause) {
    locked(
        () -> {
          paused = pause;
          roomFreed.signalAll();
          return pause;
        });
  }

  /** Waits until the condition holds or the pipeline ends. It is tested whenever work runs out. */
  boolean await(Predicate<Scheduler> condition, long timeoutMs) throws InterruptedException {
    lock.lock();
    try {
      long nanos = TimeUnit.MILLISECONDS.toNanos(timeoutMs);
      while (!condition.test(scheduler) && !closed && nanos > 0) {
        nanos = settled.awaitNanos(nanos);
      }
      return condition.test(scheduler);
    } finally {
      lock.unlock();
    }
  }

  void copiedUntil(long timeMs) {
    locked(
        () -> {
          scheduler.copiedUntil(timeMs);
          return timeMs;
        });
  }

  <T> T inspect(Function<Scheduler, T> question) {
    return locked(() -> question.apply(scheduler));
  }

  /** Starts no further batch, and waits for those under way. Returns whether they all ended. */
  boolean finish(long timeoutMs) throws InterruptedException {
    lock.lock();
    try {
      end();
      long nanos = TimeUnit.MILLISECONDS.toNanos(timeoutMs);
      while (running > 0 && nanos > 0) {
        nanos = settled.awaitNanos(nanos);
      }
      return running == 0;
    } finally {
      lock.unlock();
    }
  }

  /** A worker that is inside a statement ends when its connection is closed. */
  @Override
  public void close() {
    locked(this::end);
    workers.forEach(Thread::interrupt);
  }

  private <T> T locked(Supplier<T> action) {
    lock.lock();
    try {
      return action.get();
    } finally {
      lock.unlock();
    }
  }
}
