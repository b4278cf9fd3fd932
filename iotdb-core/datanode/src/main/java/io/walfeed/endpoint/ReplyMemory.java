package io.walfeed.endpoint;

import io.walfeed.queue.MemoryBudget;
import io.walfeed.queue.SharedBatches;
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
  private final SharedBatches batches;
  private final List<Charge> charges = new ArrayList<>();
  private SlowClientWatchdog.@Nullable WatchedWrite write;

  public ReplyMemory(SlowClientWatchdog readers, SharedBatches batches) {
    this.watchdog = readers;
    this.batches = batches;
  }

  /** Counts a batch's array, which goes back to the buffer pool afterwards. */
  void holdBatch(MemoryBudget.Account account, byte[] array) {
    account.adjust(array.length);
    charges.add(new Charge(account, array.length, array));
  }

  /** The reply sends another array in place of a batch that it holds. */
  public void replaceBatch(byte[] held, byte[] instead) {
    for (int i = 0; i < charges.size(); i++) {
      Charge old = charges.get(i);
      if (old.pooled == held) {
        old.account.adjust(instead.length - old.bytes);
        charges.set(i, new Charge(old.account, instead.length, instead));
        batches.sent(held);
        return;
      }
    }
    throw new IllegalArgumentException("the reply does not hold that batch");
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
        batches.sent(one.pooled);
      }
    }
    charges.clear();
  }
}
