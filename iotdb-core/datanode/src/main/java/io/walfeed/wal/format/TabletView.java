package io.walfeed.wal.format;

import static io.walfeed.common.DataType.VARIABLE;
import static io.walfeed.wal.format.FieldGrammar.flag;
import static io.walfeed.wal.format.FieldGrammar.schemas;

import io.walfeed.common.BigEndian;
import java.util.Arrays;

/**
 * The layout of a tablet: its grammar rule, and a view of its columns in place in the entry.
 *
 * <pre>
 * tablet = header, int rows, long time[rows],            see {@link InsertHeader}
 *          byte hasBitmaps, [(byte has, [bitmap])*],     see {@link NullBitmap}
 *          (cell[rows])*, trailer
 * </pre>
 *
 * Rows are given as a range {@code [from, to)}. Each {@code copy} method but {@link #copyNulls}
 * returns the index after what it wrote.
 */
public final class TabletView {
  private static final int NO_BITMAP = -1;

  private final EntryInput in;
  private final InsertHeader header;
  private int rows;
  private int timesAt;
  private int[] bitmapAt = {};

  /** For a fixed width, an index in the entry. Otherwise the column's first index in cellAt. */
  private int[] valuesAt = {};

  /** For each column of variable width: where each cell starts, and where the last one ends. */
  private int[] cellAt = {};

  TabletView(EntryInput in, InsertHeader header) {
    this.in = in;
    this.header = header;
  }

  static long end(byte[] b, long at, int limit, boolean tableModel) {
    long p = FieldGrammar.string(b, at, limit);
    int columns = FieldGrammar.count(b, p, limit);
    long schema = p + 4;
    // The leading columns of fixed width, usually all, are measured here and not visited again.
    int measured = 0;
    long rowWidth = 0;
    for (; measured < columns; measured++) {
      long end = FieldGrammar.plainSchema(b, schema, limit);
      int typeAt = (int) end - FieldGrammar.SCHEMA_AFTER_NAME;
      int width = end < 0 ? VARIABLE : TypeCodes.width(b[typeAt]);
      if (width == VARIABLE) {
        break;
      }
      rowWidth += width;
      schema = end;
    }
    p = schemas(b, schema, limit, columns - measured);
    if (p + 4 > limit) {
      return p + 6;
    }
    int rows = FieldGrammar.count(b, p, limit);
    p += 4 + (long) rows * Long.BYTES;
    if (p > EntryGrammar.LARGEST_ENTRY) {
      return p;
    }
    if (flag(b, p++, limit)) {
      for (int column = 0; column < columns; column++) {
        p += flag(b, p, limit) ? 1 + NullBitmap.bytes(rows) : 1;
      }
    }
    p += rows * rowWidth;
    for (int column = measured; column < columns; column++) {
      byte type = b[(int) FieldGrammar.string(b, schema, limit)];
      p = FieldGrammar.cells(b, p, limit, rows, type, 0, 0);
      schema = schemas(b, schema, limit, 1);
    }
    return InsertHeader.endOfTrailer(b, p, limit, columns, tableModel);
  }

  /** Reads all that follows the header. */
  void read(boolean tableModel) {
    int columns = header.columns();
    if (bitmapAt.length < columns) {
      bitmapAt = new int[columns];
      valuesAt = new int[columns];
    }
    readTimes();
    boolean hasBitmaps = in.readByte() != 0;
    for (int column = 0; column < columns; column++) {
      boolean has = hasBitmaps && in.readByte() != 0;
      bitmapAt[column] = has ? in.take(NullBitmap.bytes(rows)) : NO_BITMAP;
    }
    readCells(columns);
    header.readTrailer(in, tableModel);
    in.expectEnd();
  }

  void readTimes() {
    rows = in.readCount(Long.BYTES);
    timesAt = in.take((long) rows * Long.BYTES);
  }

  private void readCells(int columns) {
    long cells = 0;
    for (int column = 0; column < columns; column++) {
      cells += header.width(column) == VARIABLE ? rows : 0;
    }
    in.require(cells * Integer.BYTES);
    if (cellAt.length < cells + columns) {
      cellAt = new int[(int) cells + columns];
    }
    int cell = 0;
    for (int column = 0; column < columns; column++) {
      int width = header.width(column);
      if (width != VARIABLE) {
        valuesAt[column] = in.take((long) rows * width);
        continue;
      }
      valuesAt[column] = cell;
      for (int row = 0; row < rows; row++) {
        cellAt[cell++] = in.at;
        in.skipBinary();
      }
      cellAt[cell++] = in.at;
    }
  }

  /** Where the cell starts in the entry's array. */
  public int cell(int column, int row) {
    int width = header.width(column);
    int first = valuesAt[column];
    return width == VARIABLE ? cellAt[first + row] : first + row * width;
  }

  public int rows() {
    return rows;
  }

  public long time(int row) {
    return BigEndian.getLong(in.bytes, timeAt(row));
  }

  public int timeAt(int row) {
    return timesAt + row * Long.BYTES;
  }

  public boolean hasBitmap(int column) {
    return bitmapAt[column] != NO_BITMAP;
  }

  public boolean isNull(int column, int row) {
    return hasBitmap(column) && NullBitmap.isNull(in.bytes, bitmapAt[column], row);
  }

  /** If false, none of the rows is null. It tests whole bytes, so a row nearby can make it true. */
  public boolean mayHaveNulls(int column, int from, int to) {
    int at = bitmapAt[column];
    for (int p = at + (from >>> 3); at != NO_BITMAP && p <= at + ((to - 1) >>> 3); p++) {
      if (in.bytes[p] != 0) {
        return true;
      }
    }
    return false;
  }

  /** The bytes of those values of variable width, without their lengths. */
  public int binaryBytes(int column, int from, int to) {
    return cell(column, to) - cell(column, from) - 4 * (to - from);
  }

  /** Whether two rows have the same value in the column, or both a null. */
  public boolean isSameValue(int column, int a, int b) {
    boolean isNull = isNull(column, a);
    if (isNull || isNull(column, b)) {
      return isNull == isNull(column, b);
    }
    byte[] entry = in.bytes;
    return Arrays.equals(
        entry, cell(column, a), cell(column, a + 1), entry, cell(column, b), cell(column, b + 1));
  }

  /** The first of the rows whose cell or null bit differs from the row before, or {@code to}. */
  public int firstChange(int column, int from, int to) {
    // Equal cells repeat their bytes, so comparing the column with itself, shifted by one cell,
    // checks all of them at once.
    byte[] entry = in.bytes;
    int first = cell(column, from);
    int period = first - cell(column, from - 1);
    int last = cell(column, to);
    int same = Arrays.mismatch(entry, first - period, last - period, entry, first, last);
    int end = same < 0 ? to : from + same / period;
    for (int row = from; hasBitmap(column) && row < end; row++) {
      if (isNull(column, row) != isNull(column, row - 1)) {
        return row;
      }
    }
    return end;
  }

  public int copyTimes(int from, int to, byte[] out, int at) {
    int length = (to - from) * Long.BYTES;
    return BigEndian.putBytes(out, at, in.bytes, timesAt + from * Long.BYTES, length);
  }

  /** Copies the cells as they are stored: each of variable width with its length. */
  public int copyCells(int column, int from, int to, byte[] out, int at) {
    int first = cell(column, from);
    return BigEndian.putBytes(out, at, in.bytes, first, cell(column, to) - first);
  }

  /** As {@link #copyCells}, for a column of variable width, with a byte 1 before each cell. */
  public int copyFlaggedCells(int column, int from, int to, byte[] out, int at) {
    byte[] entry = in.bytes;
    int[] cells = cellAt;
    int end = valuesAt[column] + to;
    int p = at;
    for (int cell = valuesAt[column] + from; cell < end; cell++) {
      out[p] = 1;
      p = BigEndian.putFewBytes(out, p + 1, entry, cells[cell], cells[cell + 1] - cells[cell]);
    }
    return p;
  }

  /** Copies bits of the column's bitmap into a cleared one, from its row {@code outRow} on. */
  public void copyNulls(int column, int from, int to, byte[] out, int outBitmapAt, int outRow) {
    byte[] entry = in.bytes;
    int wholeBytes = outRow == 0 ? (to - from) / 8 : 0;
    int first = bitmapAt[column] + (from >>> 3);
    int shift = from & 7;
    if (shift == 0) {
      System.arraycopy(entry, first, out, outBitmapAt, wholeBytes);
    } else {
      for (int i = 0; i < wholeBytes; i++) {
        out[outBitmapAt + i] =
            (byte) (((entry[first + i] & 0xff) | entry[first + i + 1] << 8) >> shift);
      }
    }
    for (int row = from + 8 * wholeBytes; row < to; row++) {
      if (isNull(column, row)) {
        NullBitmap.setNull(out, outBitmapAt, outRow + row - from);
      }
    }
  }

  void trim() {
    if ((cellAt.length + 2L * bitmapAt.length) * Integer.BYTES > InsertReader.KEPT_SCRATCH_BYTES) {
      cellAt = bitmapAt = valuesAt = new int[0];
    }
  }
}
