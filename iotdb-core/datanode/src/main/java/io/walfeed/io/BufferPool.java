package io.walfeed.io;

import java.util.ArrayDeque;
import java.util.Iterator;

/**
 * Recycles large arrays, which are costly for the garbage collector.
 *
 * <p>An array has one owner at a time: whoever took it, or was handed it. Only the owner gives it
 * back, once, and keeps no reference. Not giving it back is always safe. Contents are not cleared.
 */
public final class BufferPool {
  public static final byte[] NO_BYTES = {};
  private static final int SMALLEST_POOLED = 64 << 10;

  private long limitBytes;
  private final ArrayDeque<byte[]> free = new ArrayDeque<>();
  private long freeBytes;

  /** Keeps at most {@code limitBytes} of unused arrays; 0 turns pooling off. */
  public BufferPool(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  /** An array of at least that length, and at most about twice that. */
  public byte[] take(int length) {
    if (length < SMALLEST_POOLED) {
      return new byte[length];
    }
    synchronized (this) {
      // The most recently used array is the likeliest to be in the CPU's cache.
      for (Iterator<byte[]> arrays = free.descendingIterator(); arrays.hasNext(); ) {
        byte[] array = arrays.next();
        if (array.length >= length && array.length / 2 <= length) {
          arrays.remove();
          freeBytes -= array.length;
          return array;
        }
      }
    }
    // Rounding up lets the array serve the next request of about this size.
    int step = Integer.highestOneBit(length) / 8;
    return new byte[(int) Math.min(Integer.MAX_VALUE - 8, (length + step - 1L) / step * step)];
  }

  public synchronized void give(byte[] array) {
    if (array.length < SMALLEST_POOLED || array.length > limitBytes) {
      return;
    }
    free.addLast(array);
    freeBytes += array.length;
    resize(limitBytes);
  }

  public synchronized void resize(long newLimitBytes) {
    limitBytes = newLimitBytes;
    while (freeBytes > limitBytes) {
      freeBytes -= free.removeFirst().length;
    }
  }

  public synchronized long freeBytes() {
    return freeBytes;
  }

  public synchronized void clear() {
    free.clear();
    freeBytes = 0;
  }
}
