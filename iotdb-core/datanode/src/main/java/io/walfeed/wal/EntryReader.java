package io.walfeed.wal;

import io.walfeed.wal.SegmentFile.Place;
import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.MalformedEntryException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Cuts one WAL file into entries. Their lengths come from parsing, because a live file has no
 * footer and the host's crash repair can write a wrong one.
 */
public final class EntryReader implements AutoCloseable {
  private static final byte[] NONE = new byte[0];
  private static final int LEAST_CARRY = 4096;

  private final SegmentFile segments;
  private final SegmentCache cache;
  private SegmentCache.@Nullable Pin pin;
  private @Nullable DecodedSegment block;

  /** Where the last block ended, which outlasts the block itself. */
  private Place afterBlock = new Place(SegmentFile.FIRST_SEGMENT, 0);

  /** Holds an entry that spans blocks. */
  private byte[] carry = NONE;

  private boolean sealed;
  private long physicalEnd;

  public EntryReader(WalFile file, SegmentCache cache) throws IOException {
    this.cache = cache;
    this.segments = cache.open(file);
  }

  long version() {
    return segments.file().version();
  }

  /** Points {@code out} at the entry at that offset. False if no whole one is there. */
  public boolean read(long offset, WalTail tail, WalEntry out) throws IOException {
    dropCarry();
    DecodedSegment current = block;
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
    bound(tail);
    long available = (sealed ? segments.sealedLength() : tail.offset()) - offset;
    DecodedSegment current = first;
    int have = 0;
    int needed = atLeast;
    while (needed <= available) {
      // Taking more than is known to be needed keeps the number of parses logarithmic.
      int wanted = (int) Math.min(Math.max(needed, 2L * have + LEAST_CARRY), Integer.MAX_VALUE - 8);
      growCarry((int) Math.min(wanted, available), have);
      while (have < needed) {
        if (!current.covers(offset + have)) {
          current = moveTo(offset + have, tail);
          if (current == null) {
            throw segments.damaged("it ends within the entry at offset " + offset);
          }
        }
        int start = (int) (offset + have - current.offset());
        int count = Math.min(current.length() - start, Math.min(wanted, carry.length) - have);
        System.arraycopy(current.bytes(), start, carry, have, count);
        have += count;
      }
      int length = EntryGrammar.length(carry, 0, have);
      if (length > 0) {
        out.wrap(carry, 0, length, version(), offset);
        return true;
      }
      needed = -length;
    }
    return false;
  }

  /** After a {@link #read} that found no entry: throws unless the file may end there. */
  public void requireEndAt(long offset) throws IOException {
    WalFile file = segments.file();
    if (sealed && file.sealedLength() == WalFile.UNKNOWN && afterBlock.physical() == physicalEnd) {
      file.sealedLength(afterBlock.offset());
    }
    if (sealed && (offset == segments.sealedLength() || isTornAt(offset))) {
      return;
    }
    throw segments.damaged(
        offset > afterBlock.offset()
            ? "it ends at offset " + afterBlock.offset() + ", before " + offset
            : "the entry at offset " + offset + " runs past its end");
  }

  /**
   * A power cut can take away entries that a reader has passed. And the host's repair can leave the
   * head of a torn entry, but only in the last segment.
   */
  private boolean isTornAt(long offset) throws IOException {
    if (offset > segments.sealedLength()) {
      return segments.isRepaired();
    }
    Place place = segments.locate(offset, physicalEnd);
    return place.physical() < physicalEnd
        && segments.segment(place, physicalEnd).nextPhysical() == physicalEnd
        && !segments.isSealedByUs()
        && segments.isRepaired();
  }

  private void bound(WalTail tail) throws IOException {
    if (sealed) {
      return;
    }
    boolean live = version() == tail.file() && tail.physicalEnd() != WalTail.SEALED;
    physicalEnd = live ? tail.physicalEnd() : segments.requireSealedEnd();
    sealed = !live;
  }

  private @Nullable DecodedSegment moveTo(long offset, WalTail tail) throws IOException {
    bound(tail);
    unpin();
    Place place = offset == afterBlock.offset() ? afterBlock : segments.locate(offset, physicalEnd);
    afterBlock = place;
    if (place.physical() >= physicalEnd) {
      return null;
    }
    SegmentCache.Pin pinned = cache.pin(segments, place, physicalEnd);
    DecodedSegment loaded = pinned.block();
    pin = pinned;
    block = loaded;
    afterBlock = new Place(loaded.nextPhysical(), loaded.end());
    return loaded;
  }

  private void growCarry(int length, int keep) {
    if (carry.length < length) {
      byte[] larger = cache.borrow(length);
      System.arraycopy(carry, 0, larger, 0, keep);
      dropCarry();
      carry = larger;
    }
  }

  private void dropCarry() {
    if (carry.length > 0) {
      cache.giveBack(carry);
      carry = NONE;
    }
  }

  private void unpin() {
    if (pin != null) {
      cache.unpin(pin);
      pin = null;
      block = null;
    }
  }

  long heldBytes() {
    return carry.length + (block == null ? 0L : block.bytes().length);
  }

  @Override
  public void close() {
    dropCarry();
    unpin();
    try {
      segments.close();
    } catch (IOException e) {
      // Nothing was written through this channel, so nothing is lost.
    }
  }
}
