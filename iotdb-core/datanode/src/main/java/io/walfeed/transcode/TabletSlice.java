package io.walfeed.transcode;

import io.walfeed.common.DataType;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.wal.format.InsertReader;
import io.walfeed.wal.format.NullBitmap;
import io.walfeed.wal.format.TabletView;
import java.util.Arrays;

/**
 * Cuts blocks from a tablet entry, and is itself the block that it cut last. That is a list of
 * ranges of adjacent rows. Nearly always there is one range, and then each column is one copy.
 */
final class TabletSlice extends RowBlock {
  private final TabletView tablet;
  private final long startTime;
  private final long endTime;
  private final PassingRows passing;

  /** The tag columns that must not change within a block. */
  private int[] tags = {};

  private int tagCount;

  /** The selected columns of variable width. */
  private int[] binaries = {};

  private int binaryCount;
  private boolean dropsNullRows;

  /** Pairs of a first row and an end. */
  private int[] ranges = new int[2];

  private int rangesEnd;

  TabletSlice(
      InsertReader reader, BlockFormat format, long startTime, long endTime, PassingRows passing) {
    super(reader.header, format);
    this.passing = passing;
    this.tablet = reader.tablet;
    this.startTime = startTime;
    this.endTime = endTime;
  }

  /** Prepares to cut the tablet that the reader has just read. */
  void begin(boolean tableModel) {
    if (tags.length < header.selectedCount()) {
      tags = new int[header.selectedCount()];
      binaries = new int[header.selectedCount()];
    }
    tagCount = 0;
    binaryCount = 0;
    // In a table, a row of nulls is kept, because it shows that its device exists.
    dropsNullRows = !tableModel;
    for (int i = 0; i < header.selectedCount(); i++) {
      int column = header.selected(i);
      dropsNullRows &= tablet.hasBitmap(column);
      if (header.width(column) == DataType.VARIABLE) {
        binaries[binaryCount++] = column;
      }
      if (format.oneDeviceInOrder() && header.category(column) == ChangeLayout.TAG) {
        tags[tagCount++] = column;
      }
    }
    measureHeader();
  }

  /**
   * Makes the block the first selected rows of {@code [from, to)} that the format allows together
   * and that fit in {@code maxBytes}, but at least one.
   *
   * @return false if no row of the range is selected
   */
  boolean cut(int from, int to, long maxBytes) {
    int start = nextSelected(from, to);
    if (start >= to) {
      return false;
    }
    rangesEnd = 0;
    rows = 0;
    binaryBytes = 0;
    while (true) {
      int most = (int) Math.min(to - start, Math.max(1, maxBytes / rowBytes));
      int end = endOfFitting(start, endOfRange(start, start + most), maxBytes);
      if (end == start && rows > 0) {
        return true;
      }
      end = Math.max(end, start + 1);
      addRange(start, end);
      start = nextSelected(end, to);
      if (start == to || !mayFollow(end - 1, start)) {
        return true;
      }
    }
  }

  private int nextSelected(int from, int to) {
    int row = passing.nextPassing(from, to);
    while (row < to && !isSelected(row)) {
      row = passing.nextPassing(row + 1, to);
    }
    return row;
  }

  /**
   * The end of some adjacent rows that can follow the selected row {@code start}. It looks ahead in
   * growing steps, so that a tablet whose device changes in every row costs no long scans.
   */
  private int endOfRange(int start, int limit) {
    int end = start + 1;
    while (end < limit) {
      int step = end + (int) Math.min(limit - end, 4L * (end - start) - 3);
      int reached = passing.nextFailing(end, step);
      for (int i = tagCount - 1; i >= 0 && reached > end; i--) {
        reached = tablet.firstChange(tags[i], end, reached);
      }
      end = selectedUntil(end, reached);
      if (end < step) {
        break;
      }
    }
    return end;
  }

  /** The first row of {@code [from, to)} that is not selected or is out of order, or {@code to}. */
  private int selectedUntil(int from, int to) {
    boolean ordered = format.oneDeviceInOrder();
    if (!ordered && !dropsNullRows && startTime == Long.MIN_VALUE && endTime == Long.MAX_VALUE) {
      return to;
    }
    long previous = tablet.time(from - 1);
    for (int row = from; row < to; row++) {
      long time = tablet.time(row);
      if ((time <= previous && (ordered || time < startTime)) || time > endTime || isNullRow(row)) {
        return row;
      }
      previous = time;
    }
    return to;
  }

  /** By binary search, how far the rows {@code [start, end)} fit; {@code start} if none does. */
  private int endOfFitting(int start, int end, long maxBytes) {
    int fits = start;
    int tooMany = end + 1;
    for (int trial = end; tooMany - fits > 1; trial = (fits + tooMany) >>> 1) {
      if (bytesWith(trial - start, binaryBytesOf(start, trial)) <= maxBytes) {
        fits = trial;
      } else {
        tooMany = trial;
      }
    }
    return fits;
  }

  private int binaryBytesOf(int start, int end) {
    int total = 0;
    for (int i = 0; i < binaryCount; i++) {
      total += tablet.binaryBytes(binaries[i], start, end);
    }
    return total;
  }

  private void addRange(int start, int end) {
    if (rangesEnd == ranges.length) {
      ranges = Arrays.copyOf(ranges, 2 * rangesEnd);
    }
    ranges[rangesEnd++] = start;
    ranges[rangesEnd++] = end;
    rows += end - start;
    binaryBytes += binaryBytesOf(start, end);
  }

  private boolean isSelected(int row) {
    long time = tablet.time(row);
    return time >= startTime && time <= endTime && !isNullRow(row);
  }

  private boolean mayFollow(int previous, int row) {
    boolean follows = !format.oneDeviceInOrder() || tablet.time(row) > tablet.time(previous);
    for (int i = 0; follows && i < tagCount; i++) {
      follows = tablet.isSameValue(tags[i], previous, row);
    }
    return follows;
  }

  private boolean isNullRow(int row) {
    boolean allNull = dropsNullRows;
    for (int i = 0; allNull && i < header.selectedCount(); i++) {
      allNull = tablet.isNull(header.selected(i), row);
    }
    return allNull;
  }

  @Override
  int firstRow() {
    return ranges[0];
  }

  @Override
  int endRow() {
    return ranges[rangesEnd - 1];
  }

  @Override
  int copyTimes(byte[] out, int at) {
    int p = at;
    for (int i = 0; i < rangesEnd; i += 2) {
      p = tablet.copyTimes(ranges[i], ranges[i + 1], out, p);
    }
    return p;
  }

  @Override
  boolean mayHaveNulls(int column) {
    // IoTDB's sessions send bitmaps with no bit set, and a consumer is faster without them.
    return tablet.mayHaveNulls(header.selected(column), firstRow(), endRow());
  }

  @Override
  int copyNulls(int column, byte[] out, int at) {
    int source = header.selected(column);
    int end = at + NullBitmap.bytes(rows);
    Arrays.fill(out, at, end, (byte) 0);
    int copied = 0;
    for (int i = 0; i < rangesEnd && tablet.hasBitmap(source); i += 2) {
      tablet.copyNulls(source, ranges[i], ranges[i + 1], out, at, copied);
      copied += ranges[i + 1] - ranges[i];
    }
    return end;
  }

  @Override
  int copyValues(int column, byte[] out, int at, boolean flagged) {
    int source = header.selected(column);
    boolean cellByCell = flagged && header.width(source) == DataType.VARIABLE;
    int p = at;
    for (int i = 0; i < rangesEnd; i += 2) {
      p =
          cellByCell
              ? tablet.copyFlaggedCells(source, ranges[i], ranges[i + 1], out, p)
              : tablet.copyCells(source, ranges[i], ranges[i + 1], out, p);
    }
    return p;
  }

  /** Frees the arrays that a very large tablet needed. */
  void trim() {
    if ((ranges.length + 2L * tags.length) * Integer.BYTES > InsertReader.KEPT_SCRATCH_BYTES) {
      ranges = new int[2];
      tags = binaries = new int[0];
    }
  }
}
