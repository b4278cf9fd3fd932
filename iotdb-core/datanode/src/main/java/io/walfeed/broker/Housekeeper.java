package io.walfeed.broker;

import io.walfeed.config.Setting;
import java.util.concurrent.Executor;

/**
 * The broker's chores. They are spread over threads so that a slow disk holds up neither the
 * freeing of memory, nor one group's save another's, nor any save the disk's limits.
 */
final class Housekeeper {
  private static final long MEMORY_EVERY_MS = 250;
  private static final long SAVE_EVERY_MS = 500;
  private static final long RETENTION_EVERY_MS = 1000;
  private static final int ROUNDS_BETWEEN_CACHE_SWEEPS = 12;

  /** Syncs that wait together are committed together by the file system. */
  private static final int SAVING_THREADS = 8;

  private final Parts parts;
  private final Retention retention;
  private final NodeMemory memory;
  private long rounds;
  private long bytesReadBefore;

  Housekeeper(Parts parts, Retention retention, NodeMemory memory) {
    this.parts = parts;
    this.retention = retention;
    this.memory = memory;
  }

  void start(Threads threads, HeldLoads loads) {
    Executor savers = threads.pool("progress", SAVING_THREADS, 0);
    threads.repeat("memory", MEMORY_EVERY_MS, this::freeMemory);
    threads.repeat(
        "saving",
        SAVE_EVERY_MS,
        () -> parts.subscriptions().all().forEach(one -> one.saveIfChanged(savers)));
    threads.repeat("retention", RETENTION_EVERY_MS, retention::enforce);
    threads.repeat(
        "upkeep",
        RETENTION_EVERY_MS,
        () -> {
          loads.reportOverdue();
          parts.subscriptions().retryFailedAttachments();
          if (parts.settings().problems().isEmpty()) {
            parts.groups().expireIdle(parts.settings().get(Setting.GROUP_IDLE_EXPIRY_IN_MS));
          }
        });
  }

  private void freeMemory() {
    memory.readers.cutOff(memory.batches.isScarce());
    parts.subscriptions().all().forEach(Subscription::restIdleQueues);
    long nowMs = parts.nowMs();
    parts.regions().logs().forEach(log -> log.pending().expire(nowMs));
    memory.setQueueCount(parts.subscriptions().queueCount());
    if (++rounds % ROUNDS_BETWEEN_CACHE_SWEEPS == 0) {
      memory.segments.sweep();
      long bytesRead = memory.segments.counters().bytesRead().sum();
      if (bytesRead == bytesReadBefore) {
        memory.pool.clear();
      }
      bytesReadBefore = bytesRead;
    }
  }
}
