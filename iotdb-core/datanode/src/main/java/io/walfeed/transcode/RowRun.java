package io.walfeed.transcode;

import io.walfeed.common.BigEndian;
import io.walfeed.io.BufferPool;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.wal.format.ValueTypes;
import java.util.Arrays;

/**
 * Single rows with one header, gathered so that they can be written column by column. It owns what
 * it holds, so a run can span entries.
 */
final class RowRun implements RowBlock {
  /** Keeps a run within the CPU's cache. It decides where changes are cut, so it must not vary. */
  private static final int MAX_CELLS = 1 << 14;

  private final Header header = new Header();
  private final BlockRules rules;
  private final BufferPool pool;

  /** Row by row: the time, then each value's bits, or its (index in binaries, length). */
  private long[] cells = {};

  private boolean[] nulls = {};
  private boolean[] columnHasNulls = {};
  private byte[] binaries = EntryInput.NO_BYTES;
  private int binariesEnd;
  private int stride;
  private int rows;
  private int firstRow;
  private int endRow;
  private boolean comparesTags;
  private long fixedBytes;
  private long rowBytes;

  RowRun(BlockRules rules, BufferPool pool) {
    this.rules = rules;
    this.pool = pool;
  }

  boolean isEmpty() {
    return rows == 0;
  }

  /** Gives an empty run the header of the rows to come. */
  void begin(Header rowHeader, boolean tableModel) {
    header.copyFrom(rowHeader);
    stride = 1 + header.selectedCount;
    comparesTags = tableModel && rules.oneSeriesInOrder();
    fixedBytes = rules.fixedBytes(header);
    rowBytes = rules.rowBytes(header);
    if (columnHasNulls.length < header.selectedCount) {
      columnHasNulls = new boolean[header.selectedCount];
    }
    Arrays.fill(columnHasNulls, 0, header.selectedCount, false);
  }

  /** Whether the rules let this row follow those that the run holds. */
  boolean accepts(Row row) {
    return (rows + 1) * stride <= MAX_CELLS
        && header.sameAs(row.header)
        && (!rules.oneSeriesInOrder() || row.time > cells[(rows - 1) * stride])
        && (!comparesTags || isSameDevice(row));
  }

  private boolean isSameDevice(Row row) {
    for (int i = 0; i < header.selectedCount; i++) {
      int column = header.selected[i];
      if (header.categories[column] == ChangeLayout.TAG && !isSameValue(row, column, 1 + i)) {
        return false;
      }
    }
    return true;
  }

  private boolean isSameValue(Row row, int column, int cell) {
    int at = row.cellAt[column];
    if (at == Row.NULL || nulls[cell]) {
      return at == Row.NULL && nulls[cell];
    }
    byte[] entry = row.in.bytes;
    int width = header.widths[column];
    if (width != ValueTypes.VARIABLE) {
      return cells[cell] == bits(entry, at, width);
    }
    int from = (int) (cells[cell] >>> 32);
    int end = at + 4 + BigEndian.getInt(entry, at);
    return Arrays.equals(binaries, from, from + (int) cells[cell], entry, at + 4, end);
  }

  /** What {@link #bytes} would be with that row. */
  long bytesWith(Row row) {
    return bytes(rows + 1) + row.binaryBytes();
  }

  /**
   * @param index the row's place in its entry
   */
  void add(Row row, int index) {
    int cell = rows * stride;
    if (cells.length < cell + stride) {
      int length = Math.max(cell + stride, Math.min(MAX_CELLS, 4 * cells.length));
      cells = Arrays.copyOf(cells, length);
      nulls = Arrays.copyOf(nulls, length);
    }
    byte[] entry = row.in.bytes;
    cells[cell++] = row.time;
    for (int i = 0; i < header.selectedCount; i++, cell++) {
      int column = header.selected[i];
      int at = row.cellAt[column];
      nulls[cell] = at == Row.NULL;
      if (at == Row.NULL) {
        columnHasNulls[i] = true;
        cells[cell] = 0;
      } else {
        int width = header.widths[column];
        cells[cell] = width == ValueTypes.VARIABLE ? keep(entry, at) : bits(entry, at, width);
      }
    }
    if (rows++ == 0) {
      firstRow = index;
    }
    endRow = index + 1;
  }

  private static long bits(byte[] entry, int at, int width) {
    return switch (width) {
      case Long.BYTES -> BigEndian.getLong(entry, at);
      case Integer.BYTES -> BigEndian.getInt(entry, at);
      default -> entry[at];
    };
  }

  private long keep(byte[] entry, int at) {
    int length = BigEndian.getInt(entry, at);
    int from = binariesEnd;
    if (length > binaries.length - from) {
      byte[] larger = pool.take(Math.max(from + length, 2 * from));
      System.arraycopy(binaries, 0, larger, 0, from);
      pool.give(binaries);
      binaries = larger;
    }
    binariesEnd = BigEndian.putBytes(binaries, from, entry, at + 4, length);
    return (long) from << 32 | length;
  }

  void clear() {
    rows = 0;
    binariesEnd = 0;
  }

  /** Clears the run, and lets go of what is large. */
  void trim() {
    clear();
    header.trim();
    if (binaries.length > InsertWriter.KEPT_SCRATCH_BYTES) {
      pool.give(binaries);
      binaries = EntryInput.NO_BYTES;
    }
    if (cells.length > InsertWriter.KEPT_SCRATCH_BYTES / Long.BYTES) {
      cells = new long[0];
      nulls = new boolean[0];
      columnHasNulls = new boolean[0];
    }
  }

  @Override
  public Header header() {
    return header;
  }

  @Override
  public int rows() {
    return rows;
  }

  @Override
  public int firstRow() {
    return firstRow;
  }

  @Override
  public int endRow() {
    return endRow;
  }

  @Override
  public long bytes() {
    return rows == 0 ? 0 : bytes(rows);
  }

  private long bytes(int rowCount) {
    return fixedBytes
        + rowCount * rowBytes
        + BlockRules.bitmapBytes(header, rowCount)
        + binariesEnd;
  }

  @Override
  public int copyTimes(byte[] out, int at) {
    int p = at;
    for (int cell = 0; cell < rows * stride; cell += stride) {
      p = BigEndian.putLong(out, p, cells[cell]);
    }
    return p;
  }

  @Override
  public boolean mayHaveNulls(int column) {
    return columnHasNulls[column];
  }

  @Override
  public int copyNulls(int column, byte[] out, int at) {
    int end = at + RowBlock.bitmapBytes(rows);
    Arrays.fill(out, at, end, (byte) 0);
    for (int row = 0; row < rows; row++) {
      if (nulls[row * stride + 1 + column]) {
        RowBlock.setBit(out, at, row);
      }
    }
    return end;
  }

  @Override
  public int copyValues(int column, byte[] out, int at, boolean marked) {
    int width = header.widths[header.selected[column]];
    int p = at;
    for (int cell = 1 + column; cell < rows * stride; cell += stride) {
      long bits = cells[cell];
      if (width == Long.BYTES) {
        p = BigEndian.putLong(out, p, bits);
      } else if (width == Integer.BYTES) {
        p = BigEndian.putInt(out, p, (int) bits);
      } else if (width == 1) {
        out[p++] = (byte) bits;
      } else {
        if (marked) {
          out[p++] = 1;
        }
        p = BigEndian.putInt(out, p, (int) bits);
        p = BigEndian.putBytes(out, p, binaries, (int) (bits >>> 32), (int) bits);
      }
    }
    return p;
  }
}
