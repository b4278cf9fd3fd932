package io.walfeed.replay.model;

import java.util.Arrays;
import java.util.List;

/**
 * Rows of one table, from a write or from a query.
 *
 * @param tags the table's tags in their order, as far as they are known
 * @param devices the device of each row. Adjacent rows of one device share the object.
 * @param columns fields and attributes
 * @param from the index of the first row. Small writes share their arrays, and each has a range.
 * @param to the index after the last row
 */
public record SourceRows(
    List<ColumnId> tags,
    DeviceKey[] devices,
    long[] times,
    List<ColumnValues> columns,
    int from,
    int to) {
  private static final int KEY_BYTES = 256;

  /** All the rows of these arrays. */
  public SourceRows(
      List<ColumnId> tags, DeviceKey[] devices, long[] times, List<ColumnValues> columns) {
    this(tags, devices, times, columns, 0, times.length);
  }

  public static SourceRows ofDevice(
      List<ColumnId> tags, DeviceKey device, long[] times, List<ColumnValues> columns) {
    DeviceKey[] devices = new DeviceKey[times.length];
    Arrays.fill(devices, device);
    return new SourceRows(tags, devices, times, columns);
  }

  /** The same rows, with only these fields and attributes. */
  public SourceRows withColumns(List<ColumnValues> kept) {
    return new SourceRows(tags, devices, times, kept, from, to);
  }

  public int size() {
    return to - from;
  }

  public long buckets() {
    long buckets = 0;
    for (int row = from; row < to; row++) {
      buckets |= devices[row].bucket();
    }
    return buckets;
  }

  /** The indexes of the rows that fall into these buckets. */
  public int[] select(long buckets) {
    int[] selected = new int[size()];
    int count = 0;
    for (int row = from; row < to; row++) {
      if ((devices[row].bucket() & buckets) != 0) {
        selected[count++] = row;
      }
    }
    return count == selected.length ? selected : Arrays.copyOf(selected, count);
  }

  public List<ColumnValues> fields() {
    return columns.stream().filter(column -> column.id.isField()).toList();
  }

  public boolean hasField(int row) {
    for (ColumnValues column : columns) {
      if (column.id.isField() && column.has(row)) {
        return true;
      }
    }
    return false;
  }

  public long heapBytes() {
    long bytes = KEY_BYTES + 2L * Long.BYTES * size();
    for (int row = from + 1; row < to; row++) {
      bytes += devices[row] == devices[row - 1] ? 0 : KEY_BYTES;
    }
    long values = 0;
    for (ColumnValues column : columns) {
      values += column.heapBytes();
    }
    bytes += size() == times.length ? values : values * size() / times.length;
    return bytes;
  }
}
