package io.walfeed.wal;

import io.walfeed.io.BufferPool;
import io.walfeed.wal.SegmentFile.Boundary;
import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.MalformedEntryException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Cuts one WAL file into entries. Their lengths come from parsing, because a live file has no
 * footer and IoTDB's repair after a crash can write a wrong one.
 */
public final class EntryReader implements AutoCloseable {
  private static final int SMALLEST_COPY = 4096;

  private final SegmentFile segments;
  private final SegmentDecoder decoder;
  private final SegmentCache cache;
  private SegmentCache.@Nullable Pin pin;
  private @Nullable DecodedSegment segment;

  /** Where the segment that was read last ends. This stays known after it is unpinned. */
  private Boundary afterSegment = Boundary.FIRST;

  /** The copy of an entry that spans segments. */
  private byte[] copy = BufferPool.NO_BYTES;

  private boolean sealed;
  private long physicalEnd;

  public EntryReader(WalFile file, SegmentCache cache) throws IOException {
    this.cache = cache;
    this.segments = cache.open(file);
    this.decoder = new SegmentDecoder(segments, cache.counters());
  }

  private long version() {
    return segments.file.version();
  }

  /** Points {@code out} at the entry at that offset. False if no whole one is there. */
  public boolean read(long offset, WalTail tail, WalEntry out) throws IOException {
    dropCopy();
    DecodedSegment current = segment;
    if (current == null || !current.covers(offset)) {
      current = moveTo(offset, tail);
      if (current == null) {
        return false;
      }
    }
    try {
      int start = (int) (offset - current.offset());
      int length = EntryGrammar.length(current.bytes(), start, current.length());
      if (length < 0) {
        return readSpanning(current, offset, -length, tail, out);
      }
      out.wrap(current.bytes(), start, length, version(), offset);
      return true;
    } catch (MalformedEntryException e) {
      throw segments.damaged("the entry at offset " + offset + ": " + e.getMessage());
    }
  }

  private boolean readSpanning(
      DecodedSegment first, long offset, int atLeast, WalTail tail, WalEntry out)
      throws IOException {
    findEnd(tail);
    long available = (sealed ? segments.sealedLength() : tail.offset()) - offset;
    DecodedSegment current = first;
    int copied = 0;
    int needed = atLeast;
    while (needed <= available) {
      // Each attempt parses the entry from its start, so at least double the bytes each time.
      int wanted =
          (int) Math.min(Math.max(needed, 2L * copied + SMALLEST_COPY), Integer.MAX_VALUE - 8);
      growCopy((int) Math.min(wanted, available), copied);
      while (copied < needed) {
        if (!current.covers(offset + copied)) {
          current = moveTo(offset + copied, tail);
          if (current == null) {
            throw segments.damaged("it ends within the entry at offset " + offset);
          }
        }
        int start = (int) (offset + copied - current.offset());
        int count = Math.min(current.length() - start, Math.min(wanted, copy.length) - copied);
        System.arraycopy(current.bytes(), start, copy, copied, count);
        copied += count;
      }
      int length = EntryGrammar.length(copy, 0, copied);
      if (length > 0) {
        out.wrap(copy, 0, length, version(), offset);
        return true;
      }
      needed = -length;
    }
    return false;
  }

  /** After a {@link #read} that found no entry: throws unless the file may end there. */
  public void requireEndAt(long offset) throws IOException {
    WalFile file = segments.file;
    if (sealed
        && file.sealedLength() == WalFile.UNKNOWN
        && afterSegment.physical() == physicalEnd) {
      file.sealedLength(afterSegment.offset());
    }
    if (sealed && (offset == segments.sealedLength() || isCutByCrashAt(offset))) {
      return;
    }
    throw segments.damaged(
        offset > afterSegment.offset()
            ? "it ends at offset " + afterSegment.offset() + ", before " + offset
            : "the entry at offset " + offset + " runs past its end");
  }

  /**
   * Whether a crash explains that there is no entry at that offset. A power cut can lose entries
   * that a reader has passed. And IoTDB's repair can leave the first part of an entry, but only in
   * the last segment.
   */
  private boolean isCutByCrashAt(long offset) throws IOException {
    if (offset > segments.sealedLength()) {
      return segments.isRepaired();
    }
    Boundary start = segments.locate(offset, physicalEnd);
    return start.physical() < physicalEnd
        && segments.header(start, physicalEnd).nextPhysical() == physicalEnd
        && !segments.isSealedByAgent()
        && segments.isRepaired();
  }

  private void findEnd(WalTail tail) throws IOException {
    if (sealed) {
      return;
    }
    boolean live = version() == tail.file() && tail.physicalEnd() != WalTail.SEALED;
    physicalEnd = live ? tail.physicalEnd() : segments.requireSealedEnd();
    sealed = !live;
  }

  private @Nullable DecodedSegment moveTo(long offset, WalTail tail) throws IOException {
    findEnd(tail);
    unpin();
    Boundary start =
        offset == afterSegment.offset() ? afterSegment : segments.locate(offset, physicalEnd);
    afterSegment = start;
    if (start.physical() >= physicalEnd) {
      return null;
    }
    SegmentCache.Pin pinned = cache.pin(decoder, start, physicalEnd);
    DecodedSegment loaded = pinned.segment();
    pin = pinned;
    segment = loaded;
    afterSegment = new Boundary(loaded.nextPhysical(), loaded.end());
    return loaded;
  }

  private void growCopy(int length, int keep) {
    if (copy.length < length) {
      byte[] larger = cache.borrow(length);
      System.arraycopy(copy, 0, larger, 0, keep);
      dropCopy();
      copy = larger;
    }
  }

  private void dropCopy() {
    if (copy.length > 0) {
      cache.giveBack(copy);
      copy = BufferPool.NO_BYTES;
    }
  }

  private void unpin() {
    if (pin != null) {
      cache.unpin(pin);
      pin = null;
      segment = null;
    }
  }

  long heldBytes() {
    return copy.length + (segment == null ? 0L : segment.bytes().length);
  }

  @Override
  public void close() {
    dropCopy();
    unpin();
    try {
      segments.close();
    } catch (IOException e) {
      // Nothing was written through this channel, so nothing is lost.
    }
  }
}
