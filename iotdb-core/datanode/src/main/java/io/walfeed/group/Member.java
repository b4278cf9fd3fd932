package io.walfeed.group;

import io.walfeed.queue.BatchSpec;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.locks.LockSupport;

/** One client connection as a member of a group. Only that connection's thread polls with it. */
public final class Member {
  private final String id;
  private final BatchSpec.Format format;
  private final Set<Subscription> subscriptions = new CopyOnWriteArraySet<>();
  private final Thread thread = Thread.currentThread();
  private volatile long lastPollMs;
  private volatile boolean parked;
  private volatile boolean woken;
  private volatile boolean leaving;

  public Member(String id, BatchSpec.Format format, long nowMs) {
    this.id = id;
    this.format = format;
    this.lastPollMs = nowMs;
  }

  public String id() {
    return id;
  }

  public BatchSpec.Format format() {
    return format;
  }

  /** One for each topic that it has joined. Only {@link Subscription} changes the set. */
  public Set<Subscription> subscriptions() {
    return subscriptions;
  }

  public long lastPollMs() {
    return lastPollMs;
  }

  public void setLastPollMs(long monotonicMs) {
    lastPollMs = monotonicMs;
  }

  /** Ends the wait of its poll, because there may be something to deliver. */
  void wake() {
    woken = true;
    if (parked) {
      LockSupport.unpark(thread);
    }
  }

  /** Its client is about to leave, and must first have the answer to its poll. */
  public void endWaits() {
    leaving = true;
    wake();
  }

  public boolean mayWait() {
    return !leaving && !Thread.currentThread().isInterrupted();
  }

  /** Call before checking the queues, so that a later wake-up ends {@link #awaitWakeUp}. */
  public void clearWakeUp() {
    woken = false;
  }

  public void awaitWakeUp(long nanos) {
    parked = true;
    if (!woken) {
      LockSupport.parkNanos(this, nanos);
    }
    parked = false;
  }
}
