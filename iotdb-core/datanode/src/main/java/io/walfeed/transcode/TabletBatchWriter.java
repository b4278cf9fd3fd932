package io.walfeed.transcode;

import io.walfeed.common.BigEndian;
import io.walfeed.common.DataType;
import io.walfeed.io.BufferPool;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.format.InsertHeader;
import io.walfeed.wal.format.NullBitmap;
import io.walfeed.wal.format.RowView;
import java.time.Month;
import java.time.Year;

/**
 * Writes batches for IoTDB's own consumers: tablets end to end, as {@code Tablet.deserialize} reads
 * them.
 *
 * <pre>
 * tablet = str name, int rows, 1, int columns, (1, schema, [byte category])*, 1, long time[rows],
 *          (0 | 1, (0 | 1, int rows, int length, bitmap)*), 1, (1, value[rows])*
 * value  = 1, 4 or 8 bytes by type, or (1, int length, bytes)
 * </pre>
 *
 * The consumer sorts a tablet's rows by time and keeps one row for each time. So that it neither
 * reorders nor drops a write, a tablet holds one device, at strictly increasing times. Adjacent
 * single rows that can share a tablet do, even if they come from different entries.
 */
public final class TabletBatchWriter extends BatchWriter {
  private static final BlockFormat FORMAT = new BlockFormat(true, 12, 12, 5);

  /** What IoTDB's sessions put in the slot of a null date. */
  private static final int NULL_DATE = 1000_01_01;

  private static final int LAST_DATE = 9999_12_31;

  private boolean mergesAcrossDevices;
  private boolean writesCategories = true;

  /** Leaves that many bytes free before and after each batch, for its framing. */
  public TabletBatchWriter(
      RowFilter filter, BatchLimits limits, BufferPool pool, int headRoom, int tailRoom) {
    super(
        filter, limits, pool, FORMAT, new BatchBuffer(pool, limits.maxBytes(), headRoom, tailRoom));
  }

  /** Whether each column has a category. The consumers of IoTDB 1.3 expect none. */
  public TabletBatchWriter withCategories(boolean categories) {
    writesCategories = categories;
    return this;
  }

  /** Lets a row overtake other devices' rows to join its own device's tablet, within one batch. */
  public TabletBatchWriter keepingOrderPerDeviceOnly(boolean perDevice) {
    mergesAcrossDevices = perDevice;
    return this;
  }

  @Override
  public void append(Event event, LogPosition position, long arrivalMs) {
    // IoTDB's consumers have no message for anything but inserts.
  }

  @Override
  int appendTablet(int fromRow, int toRow) {
    for (int from = fromRow; slice.cut(from, toRow, limits.maxBytes()); from = slice.endRow()) {
      writeAllAccumulated();
      if (!hasRoomFor(slice.bytes())) {
        // Split a large tablet to fill the batch. A small one goes whole into the next batch.
        boolean large = slice.bytes() > limits.maxBytes() / 2;
        if (!large || !slice.cut(from, toRow, freeBytes()) || !hasRoomFor(slice.bytes())) {
          return slice.firstRow();
        }
        write(slice);
        return slice.endRow();
      }
      write(slice);
    }
    return DONE;
  }

  @Override
  int appendRow(RowView row, int index) {
    if (mergesAcrossDevices) {
      if (otherDevices.isFull()) {
        writeAllAccumulated();
      }
      accumulator = otherDevices.swap(accumulator, row.header());
    }
    if (!accumulator.isEmpty() && accumulator.accepts(row)) {
      if (accumulator.bytesWith(row) > freeBytes()) {
        return index;
      }
    } else {
      writeAccumulated();
      accumulator.begin(row.header(), tableModel);
      if (!hasRoomFor(accumulator.bytesWith(row))) {
        return index;
      }
    }
    accumulator.add(row, index);
    return DONE;
  }

  @Override
  public EncodedBatch finish() {
    writeAllAccumulated();
    return super.finish();
  }

  private void writeAllAccumulated() {
    otherDevices.drain(this::write);
    writeAccumulated();
  }

  private void writeAccumulated() {
    if (!accumulator.isEmpty()) {
      write(accumulator);
      accumulator.clear();
    }
  }

  private void write(RowBlock block) {
    InsertHeader header = block.header;
    int columns = header.selectedCount();
    byte[] out = batch.reserve(block.bytes());
    int p = header.copyName(out, batch.end());
    p = BigEndian.putInt(out, p, block.rows);
    out[p++] = 1;
    p = BigEndian.putInt(out, p, columns);
    boolean hasBitmaps = false;
    for (int i = 0; i < columns; i++) {
      int column = header.selected(i);
      out[p++] = 1;
      p = header.copySchema(column, out, p);
      if (writesCategories) {
        out[p++] = header.category(column);
      }
      hasBitmaps = hasBitmaps || needsBitmap(block, i);
    }
    out[p++] = 1;
    p = block.copyTimes(out, p);
    out[p++] = (byte) (hasBitmaps ? 1 : 0);
    int bitmaps = p;
    if (hasBitmaps) {
      p = writeBitmaps(block, out, p);
    }
    out[p++] = 1;
    for (int i = 0; i < columns; i++) {
      out[p++] = 1;
      int values = p;
      p = block.copyValues(i, out, p, true);
      if (hasBitmaps && out[bitmaps++] == 1) {
        if (isDate(header, i)) {
          nullInvalidDates(out, values, block.rows, bitmaps + 8);
        }
        bitmaps += 8 + NullBitmap.bytes(block.rows);
      }
    }
    batch.addItem(p);
  }

  private static int writeBitmaps(RowBlock block, byte[] out, int at) {
    int p = at;
    for (int i = 0; i < block.header.selectedCount(); i++) {
      boolean has = needsBitmap(block, i);
      out[p++] = (byte) (has ? 1 : 0);
      if (has) {
        p = BigEndian.putInt(out, p, block.rows);
        p = BigEndian.putInt(out, p, NullBitmap.bytes(block.rows));
        p = block.copyNulls(i, out, p);
      }
    }
    return p;
  }

  private static boolean needsBitmap(RowBlock block, int column) {
    return isDate(block.header, column) || block.mayHaveNulls(column);
  }

  private static boolean isDate(InsertHeader header, int column) {
    return header.type(header.selected(column)) == DataType.DATE.code();
  }

  /** The consumer parses every date, even in a null cell, and an invalid one would block it. */
  private static void nullInvalidDates(byte[] out, int valuesAt, int rows, int bitmapAt) {
    for (int row = 0; row < rows; row++) {
      int at = valuesAt + row * Integer.BYTES;
      if (!isValidDate(BigEndian.getInt(out, at))) {
        BigEndian.putInt(out, at, NULL_DATE);
        NullBitmap.setNull(out, bitmapAt, row);
      }
    }
  }

  private static boolean isValidDate(int date) {
    int month = date / 100 % 100;
    int day = date % 100;
    return date >= NULL_DATE
        && date <= LAST_DATE
        && month >= 1
        && month <= 12
        && day >= 1
        && (day <= 28 || day <= Month.of(month).length(Year.isLeap(date / 10_000)));
  }
}
