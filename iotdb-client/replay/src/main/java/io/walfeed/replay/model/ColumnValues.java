package io.walfeed.replay.model;

import io.walfeed.common.DataType;
import io.walfeed.replay.support.FatalException;
import java.util.Arrays;
import java.util.BitSet;

/** One column of {@link SourceRows}. A number is kept as its bits, and a date as yyyymmdd. */
public final class ColumnValues {
  private static final long[] NO_NUMBERS = {};
  private static final byte[][] NO_BYTES = {};
  private static final int OBJECT_BYTES = 24;

  public final ColumnId id;
  public final DataType type;

  private final BitSet present = new BitSet();
  private long[] numbers;
  private byte[][] bytes;
  private long heapBytes;

  /** Starts with every row null. */
  public ColumnValues(ColumnId id, DataType type, int capacity) {
    this.id = id;
    this.type = type;
    numbers = isBinary() ? NO_NUMBERS : new long[capacity];
    bytes = isBinary() ? new byte[capacity][] : NO_BYTES;
    heapBytes = 8L * OBJECT_BYTES + (long) Long.BYTES * capacity;
  }

  /** The type for IoTDB's name of it. The replay treats STRING as TEXT everywhere. */
  public static DataType typeNamed(String name) {
    try {
      return "STRING".equals(name) ? DataType.TEXT : DataType.valueOf(name);
    } catch (IllegalArgumentException e) {
      throw new FatalException(
          "the topic has a column of type " + name + ", which the replay cannot store", e);
    }
  }

  /** A fixed-width value as text. */
  public static String format(long bits, DataType type) {
    return switch (type) {
      case BOOLEAN -> Boolean.toString(bits != 0);
      case FLOAT -> Float.toString(Float.intBitsToFloat((int) bits));
      case DOUBLE -> Double.toString(Double.longBitsToDouble(bits));
      default -> Long.toString(bits);
    };
  }

  /** Makes room for that many rows in all. */
  public void grow(int capacity) {
    heapBytes += (long) Long.BYTES * (capacity - numbers.length - bytes.length);
    if (isBinary()) {
      bytes = Arrays.copyOf(bytes, capacity);
    } else {
      numbers = Arrays.copyOf(numbers, capacity);
    }
  }

  public boolean isBinary() {
    return type.width() == DataType.VARIABLE;
  }

  public void set(int row, long number) {
    present.set(row);
    numbers[row] = number;
  }

  public void set(int row, byte[] value) {
    present.set(row);
    bytes[row] = value;
    heapBytes += OBJECT_BYTES + value.length;
  }

  /** A copy with only these rows. */
  public ColumnValues select(int[] rows) {
    ColumnValues copy = new ColumnValues(id, type, rows.length);
    for (int i = 0; i < rows.length; i++) {
      if (has(rows[i]) && isBinary()) {
        copy.set(i, bytes[rows[i]]);
      } else if (has(rows[i])) {
        copy.set(i, numbers[rows[i]]);
      }
    }
    return copy;
  }

  public boolean has(int row) {
    return present.get(row);
  }

  public long number(int row) {
    return numbers[row];
  }

  public byte[] bytes(int row) {
    return bytes[row];
  }

  long heapBytes() {
    return heapBytes;
  }
}
