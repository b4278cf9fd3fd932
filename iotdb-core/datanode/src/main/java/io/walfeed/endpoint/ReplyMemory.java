package io.walfeed.endpoint;

import io.walfeed.io.BufferPool;
import io.walfeed.queue.MemoryBudget;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Counts the reply that a connection is sending against the memory budget, until the socket has
 * taken all of it. Only the connection's thread calls this.
 */
public final class ReplyMemory {
  private record Charge(MemoryBudget.Account account, long bytes, byte @Nullable [] pooled) {}

  private final SlowClientWatchdog watchdog;
  private final BufferPool pool;
  private final List<Charge> charges = new ArrayList<>();
  private SlowClientWatchdog.@Nullable WatchedWrite write;

  public ReplyMemory(SlowClientWatchdog readers, BufferPool pool) {
    this.watchdog = readers;
    this.pool = pool;
  }

  /** Counts a batch's array, which goes back to the buffer pool afterwards. */
  void holdBatch(MemoryBudget.Account account, byte[] array) {
    account.adjust(array.length);
    charges.add(new Charge(account, array.length, array));
  }

  public void hold(MemoryBudget.Account account, long bytes) {
    account.adjust(bytes);
    charges.add(new Charge(account, bytes, null));
  }

  /**
   * The reply is about to go to the socket.
   *
   * @param abort makes the write fail, from another thread
   */
  public void writing(Runnable abort) {
    if (!charges.isEmpty() && write == null) {
      write = watchdog.watch(abort);
    }
  }

  /** The socket has taken another part of the reply. */
  public void progressed() {
    if (write != null) {
      write.progressed();
    }
  }

  /** Call once the reply is written, or never will be. */
  public void release() {
    if (write != null) {
      write.close();
      write = null;
    }
    for (Charge one : charges) {
      one.account.adjust(-one.bytes);
      if (one.pooled != null) {
        pool.give(one.pooled);
      }
    }
    charges.clear();
  }
}
