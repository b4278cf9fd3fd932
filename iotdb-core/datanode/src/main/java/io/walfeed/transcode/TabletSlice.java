package io.walfeed.transcode;

import io.walfeed.common.BigEndian;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.wal.format.ValueTypes;
import java.util.Arrays;

/**
 * A tablet entry, read in place, and the block that was last cut from it. The block is a list of
 * runs of adjacent rows. Nearly always there is one run, and then each column is one copy.
 */
final class TabletSlice implements RowBlock {
  private static final int NO_BITMAP = -1;

  private final EntryInput in;
  private final Header header;
  private final BlockRules rules;
  private final long startTime;
  private final long endTime;

  private int entryRows;
  private int timesAt;
  private int[] bitmapAt = {};

  /** For a fixed width, an index in the entry. Otherwise the column's first index in cellAt. */
  private int[] valuesAt = {};

  /** For each column of variable width: where each cell starts, and where the last one ends. */
  private int[] cellAt = {};

  /** The tag columns that must not change within a block. */
  private int[] tags = {};

  private int tagCount;
  private int[] binaries = {};
  private int binaryCount;
  private boolean dropsNullRows;
  private long fixedBytes;
  private long rowBytes;

  /** Pairs of a first row and an end. */
  private int[] runs = new int[2];

  private int runsEnd;
  private int rows;
  private long bytes;

  TabletSlice(EntryInput in, Header header, BlockRules rules, long startTime, long endTime) {
    this.in = in;
    this.header = header;
    this.rules = rules;
    this.startTime = startTime;
    this.endTime = endTime;
  }

  /** Reads all that follows the header, and returns the number of rows. */
  int read(boolean tableModel) {
    int columns = header.columns;
    if (bitmapAt.length < columns) {
      allocateColumns(columns);
    }
    entryRows = in.readCount(Long.BYTES);
    timesAt = in.take((long) entryRows * Long.BYTES);
    boolean hasBitmaps = in.readByte() != 0;
    for (int column = 0; column < columns; column++) {
      boolean has = hasBitmaps && in.readByte() != 0;
      bitmapAt[column] = has ? in.take(RowBlock.bitmapBytes(entryRows)) : NO_BITMAP;
    }
    readColumns();
    header.readTrailer(in, tableModel);
    in.expectEnd();

    tagCount = 0;
    binaryCount = 0;
    // A table's row of nulls still says that its device exists.
    dropsNullRows = !tableModel;
    for (int i = 0; i < header.selectedCount; i++) {
      int column = header.selected[i];
      dropsNullRows &= bitmapAt[column] != NO_BITMAP;
      if (header.widths[column] == ValueTypes.VARIABLE) {
        binaries[binaryCount++] = column;
      }
      if (rules.oneSeriesInOrder() && header.categories[column] == ChangeLayout.TAG) {
        tags[tagCount++] = column;
      }
    }
    fixedBytes = rules.fixedBytes(header);
    rowBytes = rules.rowBytes(header);
    return entryRows;
  }

  private void readColumns() {
    long cells = 0;
    for (int column = 0; column < header.columns; column++) {
      cells += header.widths[column] == ValueTypes.VARIABLE ? entryRows : 0;
    }
    in.require(cells * Integer.BYTES);
    if (cellAt.length < cells + header.columns) {
      cellAt = new int[(int) cells + header.columns];
    }
    int cell = 0;
    for (int column = 0; column < header.columns; column++) {
      int width = header.widths[column];
      if (width != ValueTypes.VARIABLE) {
        valuesAt[column] = in.take((long) entryRows * width);
        continue;
      }
      valuesAt[column] = cell;
      for (int row = 0; row < entryRows; row++) {
        cellAt[cell++] = in.at;
        in.skipBinary();
      }
      cellAt[cell++] = in.at;
    }
  }

  /**
   * Makes the block the first selected rows of {@code [from, to)} that the rules let stay together
   * and that fit in {@code maxBytes}, but at least one.
   *
   * @return false if no row of the range is selected
   */
  boolean cut(int from, int to, long maxBytes) {
    int first = from;
    while (first < to && !isSelected(first)) {
      first++;
    }
    if (first >= to) {
      return false;
    }
    runsEnd = 0;
    rows = 0;
    long binaryBytes = 0;
    int start = first;
    while (true) {
      int most = (int) Math.min(to - start, Math.max(1, maxBytes / rowBytes));
      int end = runEnd(start, start + most);
      int fitting = fittingEnd(start, end, maxBytes - binaryBytes);
      if (fitting == start && rows > 0) {
        break;
      }
      fitting = Math.max(fitting, start + 1);
      addRun(start, fitting);
      binaryBytes += binaryBytes(start, fitting);
      start = fitting;
      while (start < to && !isSelected(start)) {
        start++;
      }
      if (start == to || !mayFollow(fitting - 1, start)) {
        break;
      }
    }
    bytes = bytes(rows) + binaryBytes;
    return true;
  }

  /**
   * The end of some adjacent rows that can follow the selected row {@code start}. It looks ahead in
   * growing steps, so that a device that changes in every row wastes no long scans.
   */
  private int runEnd(int start, int limit) {
    int end = start + 1;
    while (end < limit) {
      int step = end + (int) Math.min(limit - end, 4L * (end - start) - 3);
      int reached = step;
      for (int i = tagCount - 1; i >= 0 && reached > end; i--) {
        reached = repeatsUntil(tags[i], end, reached);
      }
      end = selectedUntil(end, reached);
      if (end < step) {
        break;
      }
    }
    return end;
  }

  /** The first row of {@code [from, to)} whose cell differs from the one before, or {@code to}. */
  private int repeatsUntil(int column, int from, int to) {
    // Equal cells make the bytes repeat, so one comparison with a shifted self checks them all.
    byte[] entry = in.bytes;
    int first = cell(column, from);
    int period = first - cell(column, from - 1);
    int last = cell(column, to);
    int same = Arrays.mismatch(entry, first - period, last - period, entry, first, last);
    int end = same < 0 ? to : from + same / period;
    for (int row = from; bitmapAt[column] != NO_BITMAP && row < end; row++) {
      if (isNull(column, row) != isNull(column, row - 1)) {
        return row;
      }
    }
    return end;
  }

  /** The first row of {@code [from, to)} that is not selected or is out of order, or {@code to}. */
  private int selectedUntil(int from, int to) {
    boolean ordered = rules.oneSeriesInOrder();
    if (!ordered && !dropsNullRows && startTime == Long.MIN_VALUE && endTime == Long.MAX_VALUE) {
      return to;
    }
    long previous = time(from - 1);
    for (int row = from; row < to; row++) {
      long time = time(row);
      if ((time <= previous && (ordered || time < startTime)) || time > endTime || isNullRow(row)) {
        return row;
      }
      previous = time;
    }
    return to;
  }

  /** How far the rows {@code [start, end)} can be added; {@code start} if none fits. */
  private int fittingEnd(int start, int end, long maxBytes) {
    int fits = start;
    int tooMany = end + 1;
    for (int trial = end; tooMany - fits > 1; trial = (fits + tooMany) >>> 1) {
      if (bytes(rows + trial - start) + binaryBytes(start, trial) <= maxBytes) {
        fits = trial;
      } else {
        tooMany = trial;
      }
    }
    return fits;
  }

  private long bytes(int rowCount) {
    return fixedBytes + rowCount * rowBytes + BlockRules.bitmapBytes(header, rowCount);
  }

  private long binaryBytes(int start, int end) {
    long total = 0;
    for (int i = 0; i < binaryCount; i++) {
      total += cell(binaries[i], end) - cell(binaries[i], start) - 4 * (end - start);
    }
    return total;
  }

  private void addRun(int start, int end) {
    if (runsEnd == runs.length) {
      runs = Arrays.copyOf(runs, 2 * runsEnd);
    }
    runs[runsEnd++] = start;
    runs[runsEnd++] = end;
    rows += end - start;
  }

  private boolean isSelected(int row) {
    long time = time(row);
    return time >= startTime && time <= endTime && !isNullRow(row);
  }

  private boolean mayFollow(int previous, int row) {
    return !rules.oneSeriesInOrder() || (time(row) > time(previous) && isSameDevice(previous, row));
  }

  private boolean isNullRow(int row) {
    boolean allNull = dropsNullRows;
    for (int i = 0; allNull && i < header.selectedCount; i++) {
      allNull = isNull(header.selected[i], row);
    }
    return allNull;
  }

  private boolean isSameDevice(int a, int b) {
    for (int i = 0; i < tagCount; i++) {
      int tag = tags[i];
      boolean isNull = isNull(tag, a);
      if (isNull != isNull(tag, b) || !(isNull || isSameCell(tag, a, b))) {
        return false;
      }
    }
    return true;
  }

  private boolean isSameCell(int column, int a, int b) {
    byte[] entry = in.bytes;
    return Arrays.equals(
        entry, cell(column, a), cell(column, a + 1), entry, cell(column, b), cell(column, b + 1));
  }

  private long time(int row) {
    return BigEndian.getLong(in.bytes, timesAt + row * Long.BYTES);
  }

  private boolean isNull(int column, int row) {
    int at = bitmapAt[column];
    return at != NO_BITMAP && (in.bytes[at + (row >>> 3)] >> (row & 7) & 1) != 0;
  }

  private int cell(int column, int row) {
    int width = header.widths[column];
    int first = valuesAt[column];
    return width == ValueTypes.VARIABLE ? cellAt[first + row] : first + row * width;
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
    return runs[0];
  }

  @Override
  public int endRow() {
    return runs[runsEnd - 1];
  }

  @Override
  public long bytes() {
    return bytes;
  }

  @Override
  public int copyTimes(byte[] out, int at) {
    int p = at;
    for (int run = 0; run < runsEnd; run += 2) {
      int length = (runs[run + 1] - runs[run]) * Long.BYTES;
      p = BigEndian.putBytes(out, p, in.bytes, timesAt + runs[run] * Long.BYTES, length);
    }
    return p;
  }

  @Override
  public boolean mayHaveNulls(int column) {
    int at = bitmapAt[header.selected[column]];
    if (at == NO_BITMAP) {
      return false;
    }
    // Sessions send bitmaps that are all clear, and a reader is faster without them.
    int last = at + ((endRow() - 1) >>> 3);
    for (int p = at + (firstRow() >>> 3); p <= last; p++) {
      if (in.bytes[p] != 0) {
        return true;
      }
    }
    return false;
  }

  @Override
  public int copyNulls(int column, byte[] out, int at) {
    int source = header.selected[column];
    int end = at + RowBlock.bitmapBytes(rows);
    Arrays.fill(out, at, end, (byte) 0);
    if (bitmapAt[source] == NO_BITMAP) {
      return end;
    }
    int copied = 0;
    for (int run = 0; run < runsEnd; run += 2) {
      int row = runs[run];
      if (run == 0) {
        copied = copyWholeBytes(bitmapAt[source], row, (runs[1] - row) / 8, out, at);
        row += copied;
      }
      for (; row < runs[run + 1]; row++, copied++) {
        if (isNull(source, row)) {
          RowBlock.setBit(out, at, copied);
        }
      }
    }
    return end;
  }

  /** Returns the number of bits copied. */
  private int copyWholeBytes(int bitmap, int firstRow, int count, byte[] out, int at) {
    byte[] entry = in.bytes;
    int from = bitmap + (firstRow >>> 3);
    int shift = firstRow & 7;
    if (shift == 0) {
      System.arraycopy(entry, from, out, at, count);
    } else {
      for (int i = 0; i < count; i++) {
        out[at + i] = (byte) (((entry[from + i] & 0xff) | entry[from + i + 1] << 8) >> shift);
      }
    }
    return 8 * count;
  }

  @Override
  public int copyValues(int column, byte[] out, int at, boolean marked) {
    int source = header.selected[column];
    boolean cellByCell = marked && header.widths[source] == ValueTypes.VARIABLE;
    int p = at;
    for (int run = 0; run < runsEnd; run += 2) {
      if (cellByCell) {
        p = copyMarked(valuesAt[source] + runs[run], valuesAt[source] + runs[run + 1], out, p);
      } else {
        int from = cell(source, runs[run]);
        p = BigEndian.putBytes(out, p, in.bytes, from, cell(source, runs[run + 1]) - from);
      }
    }
    return p;
  }

  private int copyMarked(int firstCell, int endCell, byte[] out, int at) {
    byte[] entry = in.bytes;
    int[] cells = cellAt;
    int p = at;
    for (int cell = firstCell; cell < endCell; cell++) {
      out[p] = 1;
      p = BigEndian.putFewBytes(out, p + 1, entry, cells[cell], cells[cell + 1] - cells[cell]);
    }
    return p;
  }

  /** Lets go of what a large entry made it allocate. */
  void trim() {
    long ints = (long) cellAt.length + runs.length + 4L * bitmapAt.length;
    if (ints * Integer.BYTES > InsertWriter.KEPT_SCRATCH_BYTES) {
      cellAt = new int[0];
      runs = new int[2];
      allocateColumns(0);
    }
  }

  private void allocateColumns(int columns) {
    bitmapAt = new int[columns];
    valuesAt = new int[columns];
    tags = new int[columns];
    binaries = new int[columns];
  }
}
