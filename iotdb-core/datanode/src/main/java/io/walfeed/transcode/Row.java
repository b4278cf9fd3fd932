package io.walfeed.transcode;

import io.walfeed.common.BigEndian;
import io.walfeed.wal.format.ValueTypes;

/** The values of the row that was last read, in place in their entry. */
final class Row {
  static final int NULL = -1;

  final EntryInput in;
  final Header header;
  long time;

  /** Where each column's cell starts in the entry, or {@link #NULL}. */
  int[] cellAt = {};

  Row(EntryInput in, Header header) {
    this.in = in;
    this.header = header;
  }

  /** Reads all that follows the header. */
  void read(long rowTime, boolean tableModel) {
    time = rowTime;
    if (cellAt.length < header.columns) {
      cellAt = new int[header.columns];
    }
    for (int column = 0; column < header.columns; column++) {
      byte type = in.readByte();
      if (type != header.types[column] && readNullOrAdopt(column, type)) {
        cellAt[column] = NULL;
        continue;
      }
      cellAt[column] = in.at;
      int width = header.widths[column];
      in.take(width == ValueTypes.VARIABLE ? in.readInt() : width);
    }
    header.readTrailer(in, tableModel);
  }

  /** Deals with a value that does not have its column's type, and says whether it is a null. */
  private boolean readNullOrAdopt(int column, byte type) {
    if (type == ValueTypes.TYPED_NULL) {
      in.take(1);
      return true;
    }
    if (type == ValueTypes.UNTYPED_NULL) {
      return true;
    }
    if (ValueTypes.storedAs(type) != ValueTypes.storedAs(header.types[column])) {
      header.overrideType(column, type);
    }
    return false;
  }

  boolean selectsOnlyNulls() {
    for (int i = 0; i < header.selectedCount; i++) {
      if (cellAt[header.selected[i]] != NULL) {
        return false;
      }
    }
    return true;
  }

  /** The content of the selected values of variable width. */
  int binaryBytes() {
    int total = 0;
    for (int i = 0; i < header.selectedCount; i++) {
      int column = header.selected[i];
      if (header.widths[column] == ValueTypes.VARIABLE && cellAt[column] != NULL) {
        total += BigEndian.getInt(in.bytes, cellAt[column]);
      }
    }
    return total;
  }

  /** Lets go of what a very wide row made it allocate. */
  void trim() {
    if (cellAt.length > InsertWriter.KEPT_SCRATCH_BYTES / Integer.BYTES) {
      cellAt = new int[0];
    }
  }
}
