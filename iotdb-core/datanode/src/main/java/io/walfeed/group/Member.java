package io.walfeed.group;

import io.walfeed.protocol.Assignment;
import io.walfeed.protocol.ClientProcess;
import io.walfeed.protocol.Failure;
import io.walfeed.queue.BatchSpec;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One client connection as a member of a group. One thread polls with it at a time. */
public final class Member {
  /**
   * Where a member is.
   *
   * @param address as the DataNode sees it
   * @param process as the member says, if it does
   * @param relay the DataNode that polls on its behalf, if one does
   */
  public record Origin(
      @Nullable String address, @Nullable ClientProcess process, @Nullable Integer relay) {
    public Origin(@Nullable String address, @Nullable ClientProcess process) {
      this(address, process, null);
    }
  }

  private final String id;
  private final Origin origin;
  private final BatchSpec.Format format;
  private final @Nullable Assignment assignment;
  private final Set<Subscription> subscriptions = new CopyOnWriteArraySet<>();
  private volatile long lastPollMs;
  private volatile long seenMs;
  private volatile long resumedMs;
  private volatile @Nullable Thread parked;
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
    this.seenMs = nowMs;
    this.resumedMs = nowMs;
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

  /**
   * Notes that it is polling, and returns when it joined or last came back from a pause that long.
   */
  public long resumedMs(long nowMs, long pauseMs) {
    if (nowMs - seenMs >= pauseMs) {
      resumedMs = nowMs;
    }
    seenMs = nowMs;
    return resumedMs;
  }

  /** Ends the wait of its poll, because there may be something to deliver. */
  void wake() {
    woken = true;
    LockSupport.unpark(parked);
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
    parked = Thread.currentThread();
    if (!woken) {
      LockSupport.parkNanos(this, nanos);
    }
    parked = null;
  }
}
