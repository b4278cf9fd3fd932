package io.walfeed.replay;

import java.util.BitSet;

/** One column of {@link Rows}. A number is kept as its bits, a date as yyyymmdd. */
final class Values {
  private static final long[] NO_NUMBERS = {};
  private static final byte[][] NO_BYTES = {};
  private static final int OBJECT_BYTES = 24;

  final ColumnId id;
  final ValueType type;

  private final BitSet present = new BitSet();
  private final long[] numbers;
  private final byte[][] bytes;
  private long heapBytes;

  /** Starts with every row null. */
  Values(ColumnId id, ValueType type, int capacity) {
    this.id = id;
    this.type = type;
    numbers = type.isBinary() ? NO_NUMBERS : new long[capacity];
    bytes = type.isBinary() ? new byte[capacity][] : NO_BYTES;
    heapBytes = 8L * OBJECT_BYTES + (long) Long.BYTES * capacity;
  }

  void set(int row, long number) {
    present.set(row);
    numbers[row] = number;
  }

  void set(int row, byte[] value) {
    present.set(row);
    bytes[row] = value;
    heapBytes += OBJECT_BYTES + value.length;
  }

  boolean has(int row) {
    return present.get(row);
  }

  boolean isEmpty() {
    return present.isEmpty();
  }

  long number(int row) {
    return numbers[row];
  }

  byte[] bytes(int row) {
    return bytes[row];
  }

  long heapBytes() {
    return heapBytes;
  }
}
