package io.walfeed.wal.format;

import io.walfeed.common.BigEndian;
import io.walfeed.io.BufferPool;

/** A read position in one whole entry. Every move is checked against the entry's end. */
final class EntryInput {
  byte[] bytes = BufferPool.NO_BYTES;
  int at;
  int end;

  /** Moves past that many bytes, and returns where they start. */
  int take(long length) {
    require(length);
    int start = at;
    at += (int) length;
    return start;
  }

  /** Moves to the result of a grammar rule. */
  void skipTo(long index) {
    take(index - at);
  }

  /** Call this before allocating for a count that the entry claims. */
  void require(long length) {
    if (length < 0 || length > end - at) {
      throw new MalformedEntryException(
          "a part of " + length + " bytes does not fit the " + (end - at) + " left in its entry");
    }
  }

  void expectEnd() {
    if (at != end) {
      throw new MalformedEntryException("an entry has " + (end - at) + " bytes after its content");
    }
  }

  byte readByte() {
    return bytes[take(1)];
  }

  int readInt() {
    return BigEndian.getInt(bytes, take(Integer.BYTES));
  }

  /** Reads a count of things that each take at least {@code smallest} bytes. */
  int readCount(int smallest) {
    int count = readInt();
    require((long) count * smallest);
    return count;
  }

  /** Moves past a length and that many bytes. */
  void skipBinary() {
    take(readInt());
  }
}
