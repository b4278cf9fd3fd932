package io.walfeed.broker;

import io.walfeed.group.SubscriptionRegistry;
import io.walfeed.log.RegionLogs;
import java.time.InstantSource;
import java.util.concurrent.Executor;

/**
 * Schedules the periodic work. Each kind has its own thread, so that a slow disk cannot delay the
 * freeing of memory, and a slow save delays neither other saves nor eviction.
 */
final class PeriodicTasks {
  private static final long MEMORY_EVERY_MS = 250;
  private static final long SAVE_EVERY_MS = 500;
  private static final long RETENTION_EVERY_MS = 1000;
  private static final int ROUNDS_BETWEEN_CACHE_SWEEPS = 12;

  /** The file system commits concurrent syncs together, so several threads save faster. */
  private static final int SAVING_THREADS = 8;

  private final RegionLogs regions;
  private final SubscriptionRegistry subscriptions;
  private final NodeMemory memory;
  private final InstantSource monotonic;
  private long rounds;
  private long bytesReadBefore;

  PeriodicTasks(
      RegionLogs regions,
      SubscriptionRegistry subscriptions,
      NodeMemory memory,
      InstantSource monotonic) {
    this.regions = regions;
    this.subscriptions = subscriptions;
    this.memory = memory;
    this.monotonic = monotonic;
  }

  void start(TaskScheduler threads, Runnable retention, Runnable upkeep) {
    Executor savers = threads.pool("progress", SAVING_THREADS, 0);
    threads.repeat("memory", MEMORY_EVERY_MS, this::freeMemory);
    threads.repeat(
        "saving",
        SAVE_EVERY_MS,
        () -> subscriptions.all().forEach(one -> one.progress().saveIfChanged(savers)));
    threads.repeat("retention", RETENTION_EVERY_MS, retention);
    threads.repeat("upkeep", RETENTION_EVERY_MS, upkeep);
  }

  private void freeMemory() {
    memory.slowClients.disconnectStuckClients(memory.batches.isScarce());
    subscriptions.all().forEach(one -> one.streams().releaseIdleMemory());
    long nowMs = monotonic.millis();
    regions.logs().forEach(log -> log.pending().expire(nowMs));
    memory.setQueueCount(subscriptions.queueCount());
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
