package io.walfeed.wal.format;

import static io.walfeed.wal.format.FieldGrammar.count;

import io.walfeed.common.BigEndian;
import io.walfeed.common.DataType;
import java.util.Arrays;

/**
 * The layout of a row: its grammar rules, and a view of its values in place in the entry.
 *
 * <pre>
 * rows  = int n, row*
 * row   = long time, header, value*, trailer       see {@link InsertHeader}
 * value = byte type, cell | -2 | -3, byte type     see {@link TypeCodes}
 * </pre>
 */
public final class RowView {
  static final int SMALLEST_ROW = 17;
  private static final byte DOUBLE = DataType.DOUBLE.code();
  private static final byte INT64 = DataType.INT64.code();
  private static final int NULL = -1;

  private final EntryInput in;
  private final InsertHeader header;
  private long time;
  private int valuesAt;
  private boolean plain;

  /** Where each column's cell starts in the entry, or {@link #NULL}. Unused for a plain row. */
  private int[] cellAt = {};

  RowView(EntryInput in, InsertHeader header) {
    this.in = in;
    this.header = header;
  }

  static long endOfRows(byte[] b, long at, int limit, boolean tableModel) {
    long left = count(b, at, limit);
    long p = at + 4;
    // The columns of the row before. Most rows repeat them, and comparing is quicker than parsing.
    int knownAt = 0;
    int knownEnd = 0;
    for (; left > 0 && p <= limit; left--) {
      long columnsAt = FieldGrammar.string(b, p + Long.BYTES, limit);
      int columns = count(b, columnsAt, limit);
      long valuesAt = columnsAt + knownEnd - knownAt;
      if (knownEnd == 0
          || valuesAt > limit
          || !Arrays.equals(b, knownAt, knownEnd, b, (int) columnsAt, (int) valuesAt)) {
        valuesAt = FieldGrammar.schemas(b, columnsAt + 4, limit, columns);
        if (valuesAt <= limit) {
          knownAt = (int) columnsAt;
          knownEnd = (int) valuesAt;
        }
      }
      p = endOfValues(b, valuesAt, limit, columns, tableModel);
    }
    return p + left * SMALLEST_ROW;
  }

  static long end(byte[] b, long at, int limit, boolean tableModel) {
    long p = FieldGrammar.string(b, at + Long.BYTES, limit);
    int columns = count(b, p, limit);
    return endOfValues(
        b, FieldGrammar.schemas(b, p + 4, limit, columns), limit, columns, tableModel);
  }

  private static long endOfValues(byte[] b, long at, int limit, int columns, boolean tableModel) {
    long p = at;
    int left = columns;
    for (; left > 0 && p < limit; left--) {
      byte type = b[(int) p++];
      // Branching on the usual types, unlike a look-up, lets the CPU predict the next value's
      // index.
      if (type == DOUBLE || type == INT64) {
        p += Long.BYTES;
      } else if (type == TypeCodes.TYPED_NULL) {
        p++;
      } else if (type != TypeCodes.UNTYPED_NULL) {
        int width = TypeCodes.width(type);
        p += width == DataType.VARIABLE ? 4L + count(b, p, limit) : width;
      }
    }
    return InsertHeader.endOfTrailer(b, p + left, limit, columns, tableModel);
  }

  /** Reads all that follows the header. */
  void read(long rowTime, boolean tableModel) {
    time = rowTime;
    if (cellAt.length < header.columns()) {
      cellAt = new int[header.columns()];
    }
    valuesAt = in.at;
    plain = header.skipPlainValues(in);
    if (!plain) {
      readValues();
    }
    header.readTrailer(in, tableModel);
  }

  private void readValues() {
    for (int column = 0; column < header.columns(); column++) {
      byte type = in.readByte();
      if (type != header.type(column) && skipNullOrChangeType(column, type)) {
        cellAt[column] = NULL;
        continue;
      }
      cellAt[column] = in.at;
      int width = header.width(column);
      in.take(width == DataType.VARIABLE ? in.readInt() : width);
    }
  }

  /** Handles a value whose type is not its column's, and returns whether it is a null. */
  private boolean skipNullOrChangeType(int column, byte type) {
    if (type == TypeCodes.TYPED_NULL) {
      in.take(1);
      return true;
    }
    if (type == TypeCodes.UNTYPED_NULL) {
      return true;
    }
    if (TypeCodes.typeOf(type).storedAs() != TypeCodes.typeOf(header.type(column)).storedAs()) {
      header.overrideType(column, type);
    }
    return false;
  }

  public InsertHeader header() {
    return header;
  }

  public long time() {
    return time;
  }

  /** If true, no value is null and each has a fixed width. */
  public boolean isPlain() {
    return plain;
  }

  /** Copies the {@link #bits} of a plain row's selected columns. */
  public void copyBits(long[] out, int at) {
    header.copyPlainValues(in.bytes, valuesAt, out, at);
  }

  public boolean isNull(int column) {
    return !plain && cellAt[column] == NULL;
  }

  /** The bits of a value of that fixed width. */
  public long bits(int column, int width) {
    return bitsAt(in.bytes, cell(column), width);
  }

  /** Where a value that is not null starts in the entry's array. */
  public int cell(int column) {
    return plain ? valuesAt + header.plainCellAt(column) : cellAt[column];
  }

  static long bitsAt(byte[] bytes, int at, int width) {
    if (width == Long.BYTES) {
      return BigEndian.getLong(bytes, at);
    }
    return width == Integer.BYTES ? BigEndian.getInt(bytes, at) : bytes[at];
  }

  /** The length of a value of variable width. */
  public int binaryLength(int column) {
    return BigEndian.getInt(in.bytes, cellAt[column]);
  }

  /** Copies that value without its length, and returns the index after it. */
  public int copyBinary(int column, byte[] out, int at) {
    return BigEndian.putBytes(out, at, in.bytes, cellAt[column] + 4, binaryLength(column));
  }

  public boolean binaryEquals(int column, byte[] other, int from, int to) {
    int content = cellAt[column] + 4;
    return Arrays.equals(other, from, to, in.bytes, content, content + binaryLength(column));
  }

  void trim() {
    if (cellAt.length > InsertReader.KEPT_SCRATCH_BYTES / Integer.BYTES) {
      cellAt = new int[0];
    }
  }
}
