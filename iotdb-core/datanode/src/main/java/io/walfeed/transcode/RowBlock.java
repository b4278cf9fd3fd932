package io.walfeed.transcode;

/**
 * Rows with one header that become one tablet or one change. Columns are numbered among the
 * selected ones. Each {@code copy} writes at an index that has room, and returns where it stopped.
 */
sealed interface RowBlock permits TabletSlice, RowRun {
  Header header();

  int rows();

  /** The entry's row that is first in this block. */
  int firstRow();

  /** The entry's row after the last one in this block. */
  int endRow();

  /** No less than what it takes in its writer's format. */
  long bytes();

  int copyTimes(byte[] out, int at);

  /** If false, there is no null. */
  boolean mayHaveNulls(int column);

  /** Writes {@link #bitmapBytes} bytes. */
  int copyNulls(int column, byte[] out, int at);

  /**
   * @param marked whether each value of variable width is preceded by a byte 1
   */
  int copyValues(int column, byte[] out, int at, boolean marked);

  static int bitmapBytes(int rows) {
    return rows / 8 + 1;
  }

  static void setBit(byte[] bytes, int bitmapAt, int row) {
    bytes[bitmapAt + (row >>> 3)] |= (byte) (1 << (row & 7));
  }
}
