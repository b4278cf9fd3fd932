package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The broker's chores. It owns no thread: {@link #tick} is called four times a second. */
final class Housekeeper {
  static final long TICK_MS = 250;
  private static final Logger LOG = LoggerFactory.getLogger(Housekeeper.class);
  private static final int TICKS_BETWEEN_SAVES = 2;
  private static final int TICKS_BETWEEN_SWEEPS = 4;
  private static final int TICKS_BETWEEN_CACHE_SWEEPS = 12;

  private final Parts parts;
  private final Retention retention;
  private final NodeMemory memory;
  private long ticks;
  private long bytesReadBefore;

  Housekeeper(Parts parts, Retention retention, NodeMemory memory) {
    this.parts = parts;
    this.retention = retention;
    this.memory = memory;
  }

  void tick() {
    ticks++;
    every(1, this::restIdleQueues);
    every(TICKS_BETWEEN_SAVES, this::saveProgress);
    every(TICKS_BETWEEN_SWEEPS, this::sweep);
    every(TICKS_BETWEEN_CACHE_SWEEPS, this::freeUnusedMemory);
  }

  private void every(int period, Runnable chore) {
    try {
      if (ticks % period == 0) {
        chore.run();
      }
    } catch (RuntimeException | Error e) {
      // Anything that escaped would end the schedule, and with it saving and the disk's limits.
      LOG.error("Walfeed: a chore failed, and will be tried again", e);
    }
  }

  private void restIdleQueues() {
    for (Subscription subscription : parts.subscriptions().all()) {
      subscription.queues().forEach(ConsensusPrefetchingQueue::restIfIdle);
    }
    long nowMs = parts.clock().millis();
    parts.regions().logs().forEach(log -> log.pending().expire(nowMs));
  }

  void saveProgress() {
    parts.subscriptions().all().forEach(Subscription::saveQuietly);
  }

  private void sweep() {
    if (parts.settings().problems().isEmpty()) {
      parts.groups().expireIdle(parts.settings().get(Setting.GROUP_IDLE_EXPIRY_IN_MS));
    }
    parts.subscriptions().attachLogs();
    retention.enforce();
  }

  private void freeUnusedMemory() {
    memory.segments.sweep();
    long bytesRead = memory.segments.counters().bytesRead().sum();
    if (bytesRead == bytesReadBefore) {
      memory.pool.clear();
    }
    bytesReadBefore = bytesRead;
  }
}
