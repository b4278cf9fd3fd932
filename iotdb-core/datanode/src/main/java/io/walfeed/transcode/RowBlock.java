package io.walfeed.transcode;

import io.walfeed.common.DataType;
import io.walfeed.wal.format.InsertHeader;
import io.walfeed.wal.format.NullBitmap;

/**
 * Rows with one header that become one tablet or one change. Here a column is an index in the
 * header's selection. Each {@code copy} method needs room at {@code at}, and returns the index
 * after what it wrote.
 */
abstract sealed class RowBlock permits TabletSlice, RowAccumulator {
  final InsertHeader header;
  final BlockFormat format;
  int rows;

  /** What each row takes, without bitmaps and the content of values of variable width. */
  long rowBytes;

  /** The content of all values of variable width. */
  int binaryBytes;

  /** What the header takes, without the name of the device or table. */
  private long headerBytes;

  RowBlock(InsertHeader header, BlockFormat format) {
    this.header = header;
    this.format = format;
  }

  /** Call this whenever the header's columns have changed. */
  final void measureHeader() {
    headerBytes = format.perBlock();
    rowBytes = Long.BYTES;
    for (int i = 0; i < header.selectedCount(); i++) {
      int column = header.selected(i);
      headerBytes += format.perColumn() + header.schemaBytes(column);
      int width = header.width(column);
      rowBytes += width == DataType.VARIABLE ? format.perBinary() : width;
    }
  }

  /** An upper bound of the block's size in its format: every column is counted with a bitmap. */
  final long bytes() {
    return rows == 0 ? 0 : bytesWith(0, 0);
  }

  /** What {@link #bytes} would be after adding rows with that much content of variable width. */
  final long bytesWith(int moreRows, long moreBinaryBytes) {
    int count = rows + moreRows;
    long bitmaps = (long) header.selectedCount() * NullBitmap.bytes(count);
    return headerBytes
        + header.nameBytes()
        + count * rowBytes
        + bitmaps
        + binaryBytes
        + moreBinaryBytes;
  }

  /** The index in its entry of the block's first row. */
  abstract int firstRow();

  /** The index in its entry after the block's last row. */
  abstract int endRow();

  abstract int copyTimes(byte[] out, int at);

  /** If false, the column has no null. */
  abstract boolean mayHaveNulls(int column);

  /** If false, no column has a null. */
  boolean mayHaveNulls() {
    for (int i = 0; i < header.selectedCount(); i++) {
      if (mayHaveNulls(i)) {
        return true;
      }
    }
    return false;
  }

  /** Writes the time and then the values of a block that has one row. */
  int copyOnlyRow(byte[] out, int at) {
    int p = copyTimes(out, at);
    for (int i = 0; i < header.selectedCount(); i++) {
      p = copyValues(i, out, p, false);
    }
    return p;
  }

  /** Writes the column's {@link NullBitmap}. */
  abstract int copyNulls(int column, byte[] out, int at);

  /** If {@code flagged}, a byte 1 precedes each value of variable width. */
  abstract int copyValues(int column, byte[] out, int at, boolean flagged);
}
