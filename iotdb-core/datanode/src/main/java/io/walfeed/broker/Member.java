package io.walfeed.broker;

import io.walfeed.queue.BatchSpec;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One connection's presence in a group. Only that connection's thread polls through it. */
final class Member {
  final String id;
  final BatchSpec.Format format;
  final Set<Subscription> subscriptions = new CopyOnWriteArraySet<>();
  volatile long lastPollMs;

  /**
   * Its JOIN was answered with its groups' gaps. Its next poll for changes shows that it has them.
   */
  boolean wasToldOfGaps;

  /** Where the next poll starts among the queues, so that none starves. */
  int turn;

  /** For each stream in its last reply, the quiet spell that the cursor was of, or null. */
  final Map<ConsensusPrefetchingQueue, @Nullable Object> reported = new IdentityHashMap<>();

  private final Thread thread = Thread.currentThread();
  private volatile boolean listening;
  private volatile boolean news;

  Member(String id, BatchSpec.Format format, long nowMs) {
    this.id = id;
    this.format = format;
    this.lastPollMs = nowMs;
  }

  void wake() {
    news = true;
    if (listening) {
      LockSupport.unpark(thread);
    }
  }

  /** Call before looking, so that what happens afterwards ends {@link #awaitNews}. */
  void forgetNews() {
    news = false;
  }

  void awaitNews(long nanos) {
    listening = true;
    if (!news) {
      LockSupport.parkNanos(this, nanos);
    }
    listening = false;
  }

  void leaveAll() {
    subscriptions.forEach(subscription -> subscription.leave(this));
  }
}
