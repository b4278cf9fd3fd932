package io.walfeed.transcode;

import io.walfeed.io.BufferPool;
import java.util.Set;

/**
 * The array of the batch being written. It starts at about the size of the batch before, so a
 * backlog needs no regrowth and a trickle takes no large array.
 */
final class BatchBuffer {
  /** Unused space of this size is not worth copying the batch to a smaller array. */
  private static final int SLACK_BYTES = 512;

  private final BufferPool pool;
  private final int maxBytes;
  private final int headRoom;
  private final int tailRoom;

  private byte[] bytes = BufferPool.NO_BYTES;
  private int end;
  private int items;
  private long expectedLength;

  BatchBuffer(BufferPool pool, int maxBytes, int headRoom, int tailRoom) {
    this.pool = pool;
    this.maxBytes = maxBytes;
    this.headRoom = headRoom;
    this.tailRoom = tailRoom;
    this.end = headRoom;
  }

  /** The array, with room for that many more bytes at {@link #end}. */
  byte[] reserve(long more) {
    if (end + more + tailRoom > bytes.length) {
      long wanted = Math.min(maxBytes, Math.max(expectedLength, 2L * length()));
      reallocate(Math.max(length() + more, wanted));
    }
    return bytes;
  }

  private void reallocate(long length) {
    byte[] other = pool.take(Math.toIntExact(headRoom + length + tailRoom));
    if (items > 0) {
      System.arraycopy(bytes, headRoom, other, headRoom, length());
    }
    pool.give(bytes);
    bytes = other;
  }

  int end() {
    return end;
  }

  /** Counts the tablet or change that was written from {@link #end} up to that index. */
  void addItem(int itemEnd) {
    end = itemEnd;
    items++;
  }

  int length() {
    return end - headRoom;
  }

  int items() {
    return items;
  }

  EncodedBatch finish(Set<String> tables) {
    if (items == 0) {
      return EncodedBatch.EMPTY;
    }
    if (bytes.length > 5L * (end + tailRoom) / 2 + SLACK_BYTES) {
      reallocate(length());
    }
    EncodedBatch payload = new EncodedBatch(bytes, headRoom, end, items, Set.copyOf(tables));
    expectedLength = (long) length() + length() / 8 + SLACK_BYTES / 2;
    bytes = BufferPool.NO_BYTES;
    discard();
    return payload;
  }

  void discard() {
    pool.give(bytes);
    bytes = BufferPool.NO_BYTES;
    end = headRoom;
    items = 0;
  }
}
