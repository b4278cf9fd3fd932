package io.walfeed.broker;

import io.walfeed.io.BufferPool;
import io.walfeed.queue.MemoryBudget;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The memory of the reply that a connection is sending. It stays in the budget until the socket has
 * taken all of it. Only the connection's thread calls this.
 */
public final class OutgoingReply {
  private record Held(MemoryBudget.Account account, long bytes, byte @Nullable [] pooled) {}

  private final StuckReaders readers;
  private final BufferPool pool;
  private final List<Held> held = new ArrayList<>();
  private StuckReaders.@Nullable Write write;

  OutgoingReply(StuckReaders readers, BufferPool pool) {
    this.readers = readers;
    this.pool = pool;
  }

  /** A batch's array, which goes back to the pool afterwards. */
  void holdBatch(MemoryBudget.Account account, byte[] array) {
    account.adjust(array.length);
    held.add(new Held(account, array.length, array));
  }

  void hold(MemoryBudget.Account account, long bytes) {
    account.adjust(bytes);
    held.add(new Held(account, bytes, null));
  }

  /**
   * The reply is about to go to the socket.
   *
   * @param abort makes the write fail, from another thread
   */
  public void writing(Runnable abort) {
    if (!held.isEmpty() && write == null) {
      write = readers.watch(abort);
    }
  }

  /** The socket has taken another part of it. */
  public void progressed() {
    if (write != null) {
      write.progressed();
    }
  }

  /** It is written, or never will be. */
  public void finished() {
    if (write != null) {
      write.close();
      write = null;
    }
    for (Held one : held) {
      one.account.adjust(-one.bytes);
      if (one.pooled != null) {
        pool.give(one.pooled);
      }
    }
    held.clear();
  }
}
