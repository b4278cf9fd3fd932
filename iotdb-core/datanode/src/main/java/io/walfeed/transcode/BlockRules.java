package io.walfeed.transcode;

import io.walfeed.wal.format.ValueTypes;

/**
 * What a format demands of its blocks, and the most that it spends on them.
 *
 * @param oneSeriesInOrder whether a block must have one device, and strictly increasing times
 * @param perBlock bytes, beside the name
 * @param perColumn bytes, beside its schema and the bitmap's bytes
 * @param perBinary bytes for each value of variable width, beside its content
 */
record BlockRules(boolean oneSeriesInOrder, int perBlock, int perColumn, int perBinary) {

  /** What does not depend on the rows. */
  long fixedBytes(Header header) {
    long bytes = (long) perBlock + header.nameBytes;
    for (int i = 0; i < header.selectedCount; i++) {
      bytes += perColumn + header.schemaBytes(header.selected[i]);
    }
    return bytes;
  }

  /** What each row takes, without bitmaps and the content of values of variable width. */
  long rowBytes(Header header) {
    long bytes = Long.BYTES;
    for (int i = 0; i < header.selectedCount; i++) {
      int width = header.widths[header.selected[i]];
      bytes += width == ValueTypes.VARIABLE ? perBinary : width;
    }
    return bytes;
  }

  /** Every column is counted as having a bitmap. */
  static long bitmapBytes(Header header, int rows) {
    return (long) header.selectedCount * RowBlock.bitmapBytes(rows);
  }
}
