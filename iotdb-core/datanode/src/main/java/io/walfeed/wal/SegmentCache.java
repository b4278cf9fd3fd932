package io.walfeed.wal;

import io.walfeed.io.BufferPool;
import io.walfeed.wal.SegmentFile.Boundary;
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
 * decompress once. Segments that no reader has pinned are evicted, least recently used first. A
 * pinned one is counted once, however many read it.
 */
public final class SegmentCache {
  private record SegmentKey(WalFile file, long physical) {}

  /** A cached segment. It is not evicted while a reader has it pinned. */
  final class Pin {
    private final SegmentKey key;
    private int readers;
    private boolean usedSinceSweep;
    private volatile @Nullable DecodedSegment segment;

    private Pin(SegmentKey key) {
      this.key = key;
    }

    DecodedSegment segment() {
      return Objects.requireNonNull(segment);
    }

    /** A second reader waits here for the first, instead of doing the same work. */
    private synchronized void load(SegmentDecoder decoder, Boundary start, long physicalEnd)
        throws IOException {
      if (segment != null) {
        counters.cacheHits().increment();
        return;
      }
      counters.cacheMisses().increment();
      try {
        segment = decoder.decode(start, physicalEnd, pool);
        addBytes(segment().bytes().length);
      } finally {
        if (segment == null) {
          unpin(this);
        }
      }
    }
  }

  private long limitBytes;
  private final int maxSegmentBytes;
  private final BufferPool pool;
  private final ReadCounters counters = new ReadCounters();
  private final Map<SegmentKey, Pin> segments = new HashMap<>();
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
    evictToLimit();
  }

  /** Whether a reader may keep its memory between batches. The only reader always may. */
  public synchronized boolean mayKeep(long heldBytes) {
    return bytes <= Math.max(limitBytes, heldBytes);
  }

  /**
   * Evicts the segments that were not used since the last sweep, such as those of deleted files.
   */
  public synchronized void sweep() {
    for (Iterator<Pin> pins = unpinned.iterator(); pins.hasNext(); ) {
      Pin pin = pins.next();
      if (!pin.usedSinceSweep) {
        pins.remove();
        evict(pin);
      }
      pin.usedSinceSweep = false;
    }
  }

  public SegmentFile open(WalFile file) throws IOException {
    return new SegmentFile(file, maxSegmentBytes, counters);
  }

  /** Returns the segment that starts there, decoded if need be. The caller must unpin it. */
  Pin pin(SegmentDecoder decoder, Boundary start, long physicalEnd) throws IOException {
    Pin pin;
    synchronized (this) {
      pin =
          segments.computeIfAbsent(
              new SegmentKey(decoder.segments.file, start.physical()), Pin::new);
      pin.readers++;
      unpinned.remove(pin);
    }
    pin.load(decoder, start, physicalEnd);
    return pin;
  }

  synchronized void unpin(Pin pin) {
    if (--pin.readers > 0) {
      return;
    }
    if (pin.segment == null) {
      segments.remove(pin.key);
      return;
    }
    pin.usedSinceSweep = true;
    unpinned.add(pin);
    evictToLimit();
  }

  /** An array for an entry that spans segments. It counts toward the limit until given back. */
  byte[] borrow(int length) {
    byte[] array = pool.take(length);
    addBytes(array.length);
    return array;
  }

  void giveBack(byte[] array) {
    addBytes(-array.length);
    pool.give(array);
  }

  private synchronized void addBytes(long change) {
    bytes += change;
    evictToLimit();
  }

  private void evictToLimit() {
    for (Iterator<Pin> pins = unpinned.iterator(); bytes > limitBytes && pins.hasNext(); ) {
      Pin oldest = pins.next();
      pins.remove();
      evict(oldest);
    }
  }

  private void evict(Pin pin) {
    segments.remove(pin.key);
    bytes -= pin.segment().bytes().length;
    pool.give(pin.segment().bytes());
  }
}
