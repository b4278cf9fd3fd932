package io.walfeed.replay;

import java.util.Arrays;
import java.util.List;

/**
 * Rows of one table, from a write or from a query.
 *
 * @param tags the table's tags, as far as they are known, in their order
 * @param devices each row's. Neighbours of one device share the object.
 * @param columns fields and attributes
 */
record Rows(List<ColumnId> tags, Key[] devices, long[] times, List<Values> columns) {
  private static final int KEY_BYTES = 256;

  static Rows ofDevice(List<ColumnId> tags, Key device, long[] times, List<Values> columns) {
    Key[] devices = new Key[times.length];
    Arrays.fill(devices, device);
    return new Rows(tags, devices, times, columns);
  }

  int size() {
    return times.length;
  }

  long buckets() {
    long buckets = 0;
    for (Key device : devices) {
      buckets |= device.bucket();
    }
    return buckets;
  }

  /** The numbers of the rows that fall into these buckets. */
  int[] select(long buckets) {
    int[] selected = new int[size()];
    int count = 0;
    for (int row = 0; row < selected.length; row++) {
      if ((devices[row].bucket() & buckets) != 0) {
        selected[count++] = row;
      }
    }
    return count == selected.length ? selected : Arrays.copyOf(selected, count);
  }

  boolean hasField(int row) {
    for (Values column : columns) {
      if (column.id.isField() && column.has(row)) {
        return true;
      }
    }
    return false;
  }

  long heapBytes() {
    long bytes = KEY_BYTES + 2L * Long.BYTES * size();
    for (int row = 1; row < size(); row++) {
      bytes += devices[row] == devices[row - 1] ? 0 : KEY_BYTES;
    }
    for (Values column : columns) {
      bytes += column.heapBytes();
    }
    return bytes;
  }
}
