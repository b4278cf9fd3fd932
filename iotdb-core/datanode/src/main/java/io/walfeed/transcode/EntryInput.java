package io.walfeed.transcode;

import io.walfeed.common.BigEndian;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.MalformedEntryException;

/** A position in one entry, which no length can move past the entry's end. */
final class EntryInput {
  static final byte[] NO_BYTES = {};

  byte[] bytes = NO_BYTES;
  int at;
  private int end;

  void open(WalEntry entry) {
    bytes = entry.bytes();
    at = entry.start();
    end = at + entry.length();
  }

  void close() {
    bytes = NO_BYTES;
  }

  /** Moves past that many bytes, and returns where they start. */
  int take(long length) {
    require(length);
    int start = at;
    at += (int) length;
    return start;
  }

  /** Called before anything is allocated for a count that the entry claims. */
  void require(long length) {
    if (length < 0 || length > end - at) {
      throw new MalformedEntryException(
          "a part of " + length + " bytes does not fit the " + (end - at) + " left in its entry");
    }
  }

  void expectEnd() {
    if (at != end) {
      throw new MalformedEntryException("an entry ends " + (end - at) + " bytes early");
    }
  }

  byte readByte() {
    return bytes[take(1)];
  }

  int readInt() {
    return BigEndian.getInt(bytes, take(Integer.BYTES));
  }

  long readLong() {
    return BigEndian.getLong(bytes, take(Long.BYTES));
  }

  /** A count of things that each take at least {@code smallest} bytes. */
  int readCount(int smallest) {
    int count = readInt();
    require((long) count * smallest);
    return count;
  }

  /** Moves past a length and its bytes. */
  void skipBinary() {
    take(readInt());
  }

  /** Moves past the row that starts at {@code start}. */
  void skipRow(int start, boolean tableModel) {
    take(EntryGrammar.row(bytes, start, end, tableModel) - at);
  }

  void skipNullableString() {
    int length = readInt();
    take(length == -1 ? 0 : length);
  }
}
