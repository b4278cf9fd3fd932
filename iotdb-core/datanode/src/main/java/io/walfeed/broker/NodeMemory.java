package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.config.Settings;
import io.walfeed.endpoint.ReplyLimits;
import io.walfeed.endpoint.SlowClientWatchdog;
import io.walfeed.io.BufferPool;
import io.walfeed.log.PendingWindow;
import io.walfeed.queue.MemoryBudget;
import io.walfeed.wal.SegmentCache;
import java.time.InstantSource;

/** The node's memory budget, divided among its uses. */
final class NodeMemory {
  private static final int AUTO_SHARE_OF_HEAP = 10;
  private static final long LARGEST_REPLY_BYTES = 48 << 20;

  /** What an idle queue takes, with its entries in the progress and in its member's state. */
  private static final int QUEUE_BYTES = 1024;

  /** The limit on queues is at least this, however small the budget is. */
  private static final int LEAST_QUEUES = 1 << 16;

  final long limitBytes;
  final MemoryBudget batches;
  final PendingWindow.NodeLimit pending;
  final BufferPool pool;
  final SegmentCache segments;

  final SlowClientWatchdog slowClients;

  /** For the replies that carry no batch. */
  final MemoryBudget.Account plainReplies;

  private volatile long queueBytes;

  NodeMemory(Settings settings, int walBufferBytes, InstantSource monotonic) {
    slowClients = new SlowClientWatchdog(monotonic);
    long auto = Runtime.getRuntime().maxMemory() / AUTO_SHARE_OF_HEAP;
    limitBytes = settings.get(Setting.MEMORY_BUDGET_IN_BYTES, auto);
    long eighth = limitBytes / 8;
    batches = new MemoryBudget(3 * eighth);
    plainReplies = batches.newAccount();
    pending = new PendingWindow.NodeLimit(eighth);
    pool = new BufferPool(2 * eighth);
    // Retained files may be from a run with a larger WAL buffer, and so have larger segments.
    segments = new SegmentCache(2 * eighth, Math.max(walBufferBytes, 64 << 20), pool);
  }

  /** Several batches must fit in the budget. A reply may exceed its limit by one batch. */
  ReplyLimits replyLimits(Settings settings, int largestFrameBytes) {
    long batchBytes = Math.min(settings.get(Setting.BATCH_MAX_SIZE_IN_BYTES), limitBytes / 16);
    long replyBytes = Math.min(LARGEST_REPLY_BYTES, limitBytes / 4);
    return new ReplyLimits(
        (int) Math.min(batchBytes, largestFrameBytes / 4),
        Math.min(replyBytes, largestFrameBytes / 2));
  }

  long mostQueues() {
    return Math.max(LEAST_QUEUES, limitBytes / 8 * 3 / QUEUE_BYTES);
  }

  /** The queues' memory comes out of the buffer pool, and then up to half of the cache. */
  void setQueueCount(long queues) {
    queueBytes = queues * QUEUE_BYTES;
    long quarter = limitBytes / 4;
    pool.resize(Math.max(0, quarter - queueBytes));
    segments.resize(Math.max(quarter / 2, Math.min(quarter, 2 * quarter - queueBytes)));
  }

  long usedBytes() {
    return queueBytes
        + batches.usedBytes()
        + pending.usedBytes()
        + segments.bytes()
        + pool.freeBytes();
  }
}
