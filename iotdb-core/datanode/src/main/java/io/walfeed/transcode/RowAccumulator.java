package io.walfeed.transcode;

import static io.walfeed.wal.format.InsertReader.KEPT_SCRATCH_BYTES;

import io.walfeed.common.BigEndian;
import io.walfeed.common.DataType;
import io.walfeed.io.BufferPool;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.wal.format.InsertHeader;
import io.walfeed.wal.format.NullBitmap;
import io.walfeed.wal.format.RowView;
import java.util.Arrays;

/**
 * Gathers single rows that have the same header, so that they can be written column by column. It
 * copies their values, so the rows may come from several entries.
 */
final class RowAccumulator extends RowBlock {
  /**
   * Keeps the cells within the CPU's cache. It decides where changes are cut, so never alter it.
   */
  private static final int MAX_CELLS = 1 << 14;

  private final BufferPool pool;

  /** Row by row: the time, then each value's bits, or its (index in binaries, length). */
  private long[] cells = {};

  private boolean[] nulls = {};
  private boolean[] columnHasNulls = {};
  private byte[] binaries = BufferPool.NO_BYTES;
  private int cellsPerRow;
  private int firstRow;
  private int endRow;
  private boolean comparesTags;
  private boolean hasNulls;
  private boolean hasOnlyLongs;

  RowAccumulator(BlockFormat format, BufferPool pool) {
    super(new InsertHeader(), format);
    this.pool = pool;
  }

  boolean isEmpty() {
    return rows == 0;
  }

  /**
   * Sets the header of the rows to come. The accumulator must be empty.
   *
   * @return whether their columns differ from those of the rows before
   */
  boolean begin(InsertHeader rowHeader, boolean tableModel) {
    if (hasNulls) {
      Arrays.fill(columnHasNulls, false);
      hasNulls = false;
    }
    if (!header.setTo(rowHeader)) {
      return false;
    }
    cellsPerRow = 1 + header.selectedCount();
    comparesTags = tableModel && format.oneDeviceInOrder();
    measureHeader();
    // No cell is counted as more than a long.
    hasOnlyLongs = rowBytes == (long) Long.BYTES * cellsPerRow;
    if (columnHasNulls.length < header.selectedCount()) {
      columnHasNulls = new boolean[header.selectedCount()];
    }
    return true;
  }

  /** Whether the format allows that row after those gathered so far. */
  boolean accepts(RowView row) {
    return (rows + 1) * cellsPerRow <= MAX_CELLS
        && header.sameAs(row.header())
        && (!format.oneDeviceInOrder() || row.time() > cells[(rows - 1) * cellsPerRow])
        && (!comparesTags || isSameDevice(row));
  }

  private boolean isSameDevice(RowView row) {
    for (int i = 0; i < header.selectedCount(); i++) {
      int column = header.selected(i);
      if (header.category(column) == ChangeLayout.TAG && !isSameValue(row, column, 1 + i)) {
        return false;
      }
    }
    return true;
  }

  private boolean isSameValue(RowView row, int column, int cell) {
    if (row.isNull(column) || nulls[cell]) {
      return row.isNull(column) && nulls[cell];
    }
    int width = header.width(column);
    if (width != DataType.VARIABLE) {
      return cells[cell] == row.bits(column, width);
    }
    int from = (int) (cells[cell] >>> 32);
    return row.binaryEquals(column, binaries, from, from + (int) cells[cell]);
  }

  /** What {@link #bytes} would be with that row, which has this header. */
  long bytesWith(RowView row) {
    int content = 0;
    for (int i = 0; !row.isPlain() && i < header.selectedCount(); i++) {
      int column = header.selected(i);
      if (header.width(column) == DataType.VARIABLE && !row.isNull(column)) {
        content += row.binaryLength(column);
      }
    }
    return bytesWith(1, content);
  }

  /** Adds the row that has that index in its entry. */
  void add(RowView row, int index) {
    int cell = rows * cellsPerRow;
    if (cells.length < cell + cellsPerRow) {
      int length = Math.max(cell + cellsPerRow, Math.min(MAX_CELLS, 4 * cells.length));
      cells = Arrays.copyOf(cells, length);
      nulls = Arrays.copyOf(nulls, length);
    }
    cells[cell++] = row.time();
    if (row.isPlain()) {
      row.copyBits(cells, cell);
      Arrays.fill(nulls, cell, cell + cellsPerRow - 1, false);
    } else {
      addCells(row, cell);
    }
    if (rows++ == 0) {
      firstRow = index;
    }
    endRow = index + 1;
  }

  private void addCells(RowView row, int firstCell) {
    int cell = firstCell;
    for (int i = 0; i < header.selectedCount(); i++, cell++) {
      int column = header.selected(i);
      boolean isNull = row.isNull(column);
      nulls[cell] = isNull;
      if (isNull) {
        columnHasNulls[i] = true;
        hasNulls = true;
        cells[cell] = 0;
      } else {
        int width = header.width(column);
        cells[cell] = width == DataType.VARIABLE ? addBinary(row, column) : row.bits(column, width);
      }
    }
  }

  /** Copies a value of variable width, and returns its cell. */
  private long addBinary(RowView row, int column) {
    int length = row.binaryLength(column);
    int from = binaryBytes;
    if (length > binaries.length - from) {
      byte[] larger = pool.take(Math.max(from + length, 2 * from));
      System.arraycopy(binaries, 0, larger, 0, from);
      pool.give(binaries);
      binaries = larger;
    }
    binaryBytes = row.copyBinary(column, binaries, from);
    return (long) from << 32 | length;
  }

  void clear() {
    rows = 0;
    binaryBytes = 0;
  }

  /** Clears it, and frees its large arrays. */
  void trim() {
    clear();
    if (header.trim()) {
      columnHasNulls = new boolean[0];
    }
    if (binaries.length > KEPT_SCRATCH_BYTES) {
      pool.give(binaries);
      binaries = BufferPool.NO_BYTES;
    }
    if (cells.length > KEPT_SCRATCH_BYTES / Long.BYTES) {
      cells = new long[0];
      nulls = new boolean[0];
    }
  }

  @Override
  int firstRow() {
    return firstRow;
  }

  @Override
  int endRow() {
    return endRow;
  }

  @Override
  int copyTimes(byte[] out, int at) {
    int p = at;
    for (int cell = 0; cell < rows * cellsPerRow; cell += cellsPerRow) {
      p = BigEndian.putLong(out, p, cells[cell]);
    }
    return p;
  }

  @Override
  boolean mayHaveNulls(int column) {
    return columnHasNulls[column];
  }

  @Override
  boolean mayHaveNulls() {
    return hasNulls;
  }

  @Override
  int copyOnlyRow(byte[] out, int at) {
    if (!hasOnlyLongs) {
      return super.copyOnlyRow(out, at);
    }
    int p = at;
    for (int cell = 0; cell < cellsPerRow; cell++) {
      p = BigEndian.putLong(out, p, cells[cell]);
    }
    return p;
  }

  @Override
  int copyNulls(int column, byte[] out, int at) {
    int end = at + NullBitmap.bytes(rows);
    Arrays.fill(out, at, end, (byte) 0);
    for (int row = 0; row < rows; row++) {
      if (nulls[row * cellsPerRow + 1 + column]) {
        NullBitmap.setNull(out, at, row);
      }
    }
    return end;
  }

  @Override
  int copyValues(int column, byte[] out, int at, boolean flagged) {
    int width = header.width(header.selected(column));
    int p = at;
    for (int cell = 1 + column; cell < rows * cellsPerRow; cell += cellsPerRow) {
      long bits = cells[cell];
      if (width == Long.BYTES) {
        p = BigEndian.putLong(out, p, bits);
      } else if (width == Integer.BYTES) {
        p = BigEndian.putInt(out, p, (int) bits);
      } else if (width == 1) {
        out[p++] = (byte) bits;
      } else {
        if (flagged) {
          out[p++] = 1;
        }
        p = BigEndian.putInt(out, p, (int) bits);
        p = BigEndian.putBytes(out, p, binaries, (int) (bits >>> 32), (int) bits);
      }
    }
    return p;
  }
}
