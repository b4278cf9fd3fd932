package io.walfeed.wal;

import io.walfeed.io.BufferPool;
import java.io.IOException;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decompressed segments, shared by all readers of a node, so that groups at about the same position
 * decompress once. A block that somebody has pinned stays; the others go, least recently used
 * first. A pinned block is counted once, however many read it.
 */
public final class SegmentCache {
  private record Key(WalFile file, long physical) {}

  /** One reader's hold on a block, until {@link #unpin}. */
  static final class Pin {
    private final Key key;
    private int holders;
    private boolean usedSinceSweep;
    private volatile @Nullable DecodedSegment block;

    private Pin(Key key) {
      this.key = key;
    }

    DecodedSegment block() {
      return Objects.requireNonNull(block);
    }

    private int bytes() {
      DecodedSegment loaded = block;
      return loaded == null ? 0 : loaded.bytes().length;
    }
  }

  private long limitBytes;
  private final int maxSegmentBytes;
  private final BufferPool pool;
  private final ReadCounters counters = new ReadCounters();
  private final Map<Key, Pin> blocks = new HashMap<>();
  private final Set<Pin> unpinned = new LinkedHashSet<>();
  private long bytes;

  /**
   * Makes an empty cache.
   *
   * @param maxSegmentBytes a segment that claims to be larger is damaged
   */
  public SegmentCache(long limitBytes, int maxSegmentBytes, BufferPool pool) {
    this.limitBytes = limitBytes;
    this.maxSegmentBytes = maxSegmentBytes;
    this.pool = pool;
  }

  public ReadCounters counters() {
    return counters;
  }

  public synchronized long bytes() {
    return bytes;
  }

  public synchronized void resize(long newLimitBytes) {
    limitBytes = newLimitBytes;
    charge(0);
  }

  /** Whether a reader may keep what it holds while it rests. A lone reader always may. */
  public synchronized boolean mayKeep(long heldBytes) {
    return bytes <= Math.max(limitBytes, heldBytes);
  }

  /** Drops the blocks that nobody has used since the sweep before, those of deleted files too. */
  public synchronized void sweep() {
    for (Iterator<Pin> pins = unpinned.iterator(); pins.hasNext(); ) {
      Pin pin = pins.next();
      if (!pin.usedSinceSweep) {
        pins.remove();
        drop(pin);
      }
      pin.usedSinceSweep = false;
    }
  }

  public SegmentFile open(WalFile file) throws IOException {
    return new SegmentFile(file, maxSegmentBytes, counters);
  }

  Pin pin(SegmentFile from, SegmentFile.Place place, long physicalEnd) throws IOException {
    Pin pin;
    synchronized (this) {
      pin = blocks.computeIfAbsent(new Key(from.file(), place.physical()), Pin::new);
      pin.holders++;
      unpinned.remove(pin);
    }
    // A second reader waits here for the first, instead of doing the same work.
    synchronized (pin) {
      if (pin.block != null) {
        counters.cacheHits().increment();
        return pin;
      }
      counters.cacheMisses().increment();
      try {
        pin.block = from.load(place, physicalEnd, pool);
        charge(pin.bytes());
      } finally {
        if (pin.block == null) {
          unpin(pin);
        }
      }
    }
    return pin;
  }

  synchronized void unpin(Pin pin) {
    if (--pin.holders > 0) {
      return;
    }
    if (pin.block == null) {
      blocks.remove(pin.key);
      return;
    }
    pin.usedSinceSweep = true;
    unpinned.add(pin);
    charge(0);
  }

  /** An array for an entry that spans blocks. It counts as pinned until it is given back. */
  byte[] borrow(int length) {
    byte[] array = pool.take(length);
    charge(array.length);
    return array;
  }

  void giveBack(byte[] array) {
    charge(-array.length);
    pool.give(array);
  }

  private synchronized void charge(long change) {
    bytes += change;
    for (Iterator<Pin> pins = unpinned.iterator(); bytes > limitBytes && pins.hasNext(); ) {
      Pin oldest = pins.next();
      pins.remove();
      drop(oldest);
    }
  }

  private void drop(Pin pin) {
    blocks.remove(pin.key);
    bytes -= pin.bytes();
    pool.give(pin.block().bytes());
  }
}
