package io.walfeed.queue;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/**
 * Reads batches for the queues. No more reads run at once than there are workers, since each may
 * hold a whole decompressed segment.
 */
public final class Prefetcher {
  private final Executor workers;
  private final Semaphore permits;
  private final Set<ConsensusPrefetchingQueue> scheduled = ConcurrentHashMap.newKeySet();

  public Prefetcher(Executor workers, int workerCount) {
    this.workers = workers;
    this.permits = new Semaphore(workerCount);
  }

  /** Reads on the caller's thread if a permit is free, which saves two thread switches. */
  public boolean readNow(ConsensusPrefetchingQueue queue) {
    if (!queue.wantsPrefetch()) {
      return false;
    }
    if (permits.hasQueuedThreads() || !permits.tryAcquire()) {
      readAhead(queue);
      return false;
    }
    try {
      return queue.prefetch();
    } finally {
      permits.release();
    }
  }

  public void readAhead(ConsensusPrefetchingQueue queue) {
    if (queue.wantsPrefetch() && scheduled.add(queue)) {
      workers.execute(() -> readOneBatch(queue));
    }
  }

  /** The queue then waits behind the others, so that a long backlog delays none of them. */
  private void readOneBatch(ConsensusPrefetchingQueue queue) {
    boolean read;
    permits.acquireUninterruptibly();
    try {
      read = queue.prefetch();
    } finally {
      permits.release();
      scheduled.remove(queue);
    }
    if (read) {
      readAhead(queue);
    }
  }
}
