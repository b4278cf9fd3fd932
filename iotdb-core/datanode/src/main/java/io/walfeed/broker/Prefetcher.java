package io.walfeed.broker;

import io.walfeed.queue.ConsensusPrefetchingQueue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/**
 * Runs the queues' rounds of reading, no more at once than there are workers: each may hold a whole
 * decompressed segment.
 */
final class Prefetcher {
  private final Executor workers;
  private final Semaphore rounds;
  private final Set<ConsensusPrefetchingQueue> scheduled = ConcurrentHashMap.newKeySet();

  Prefetcher(Executor workers, int workerCount) {
    this.workers = workers;
    this.rounds = new Semaphore(workerCount);
  }

  /** Reads on the caller's thread if it may, which spares a fresh write two hand-offs. */
  boolean readNow(ConsensusPrefetchingQueue queue) {
    if (!queue.wantsPrefetch()) {
      return false;
    }
    if (rounds.hasQueuedThreads() || !rounds.tryAcquire()) {
      readAhead(queue);
      return false;
    }
    try {
      return queue.prefetch();
    } finally {
      rounds.release();
    }
  }

  void readAhead(ConsensusPrefetchingQueue queue) {
    if (queue.wantsPrefetch() && scheduled.add(queue)) {
      workers.execute(() -> oneRound(queue));
    }
  }

  /** Then it goes to the back of the line, so a long backlog delays no other queue. */
  private void oneRound(ConsensusPrefetchingQueue queue) {
    boolean read;
    rounds.acquireUninterruptibly();
    try {
      read = queue.prefetch();
    } finally {
      rounds.release();
      scheduled.remove(queue);
    }
    if (read) {
      readAhead(queue);
    }
  }
}
