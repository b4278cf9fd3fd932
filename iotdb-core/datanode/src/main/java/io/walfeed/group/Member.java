package io.walfeed.group;

import io.walfeed.protocol.Assignment;
import io.walfeed.protocol.ClientProcess;
import io.walfeed.protocol.Failure;
import io.walfeed.queue.BatchSpec;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One client connection as a member of a group. Only that connection's thread polls with it. */
public final class Member {
  /**
   * Where a member is.
   *
   * @param address as the DataNode sees it
   * @param process as the member says, if it does
   */
  public record Origin(@Nullable String address, @Nullable ClientProcess process) {}

  private final String id;
  private final Origin origin;
  private final BatchSpec.Format format;
  private final @Nullable Assignment assignment;
  private final Set<Subscription> subscriptions = new CopyOnWriteArraySet<>();
  private final Thread thread = Thread.currentThread();
  private volatile long lastPollMs;
  private volatile boolean parked;
  private volatile boolean woken;
  private volatile boolean leaving;
  private volatile boolean answerNow;
  private volatile boolean evicted;

  public Member(String id, BatchSpec.Format format, long nowMs) {
    this(id, format, null, new Origin(null, null), nowMs);
  }

  public Member(
      String id,
      BatchSpec.Format format,
      @Nullable Assignment assignment,
      Origin origin,
      long nowMs) {
    this.origin = origin;
    this.id = id;
    this.assignment = assignment;
    this.format = format;
    this.lastPollMs = nowMs;
  }

  public String id() {
    return id;
  }

  public BatchSpec.Format format() {
    return format;
  }

  public Origin origin() {
    return origin;
  }

  /** Ends its wait, and fails its later polls. */
  void markEvicted() {
    evicted = true;
    endWaits();
  }

  public void requireNotEvicted(String group) {
    if (evicted) {
      throw evictedFrom(group);
    }
  }

  RequestRefusedException evictedFrom(String group) {
    return new RequestRefusedException(
        Failure.Code.EVICTED,
        "an operator has evicted member %s from group %s; a new consumer may join"
            .formatted(id, group));
  }

  /** Null unless it claims its streams. */
  public @Nullable Assignment assignment() {
    return assignment;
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

  /** Its client has something to say in its next poll, and must first have the answer to this. */
  public void endOneWait() {
    answerNow = true;
    wake();
  }

  /** Call after a poll's wait, and before its reply is sent. */
  public void waitEnded() {
    answerNow = false;
  }

  public boolean mayWait() {
    return !leaving && !answerNow && !Thread.currentThread().isInterrupted();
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
