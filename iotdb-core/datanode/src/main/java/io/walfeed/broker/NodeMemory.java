package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.wal.BufferPool;
import io.walfeed.wal.PendingWindow;
import io.walfeed.wal.SegmentCache;

/** The node's memory budget, divided among its uses. */
final class NodeMemory {
  private static final int AUTO_SHARE_OF_HEAP = 10;

  final long limitBytes;
  final MemoryBudget batches;
  final PendingWindow.Allowance pending;
  final BufferPool pool;
  final SegmentCache segments;

  NodeMemory(Settings settings, int walBufferBytes) {
    long auto = Runtime.getRuntime().maxMemory() / AUTO_SHARE_OF_HEAP;
    limitBytes = settings.get(Setting.MEMORY_BUDGET_IN_BYTES, auto);
    long eighth = limitBytes / 8;
    batches = new MemoryBudget(3 * eighth);
    pending = new PendingWindow.Allowance(eighth);
    pool = new BufferPool(2 * eighth);
    // Files may be from a run with a larger buffer than today's.
    segments = new SegmentCache(2 * eighth, Math.max(walBufferBytes, 64 << 20), pool);
  }

  /** Several batches must fit. */
  int batchBytes(Settings settings) {
    return (int) Math.min(settings.get(Setting.BATCH_MAX_SIZE_IN_BYTES), limitBytes / 16);
  }

  long usedBytes() {
    return batches.usedBytes() + pending.usedBytes() + segments.bytes() + pool.freeBytes();
  }
}
