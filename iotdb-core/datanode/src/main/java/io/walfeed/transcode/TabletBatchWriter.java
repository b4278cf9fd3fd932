package io.walfeed.transcode;

import io.walfeed.common.BigEndian;
import io.walfeed.io.BufferPool;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.format.ValueTypes;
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
 * Their data set sorts a tablet's rows by time and keeps one row for each time. So that it neither
 * reorders nor drops a write, a tablet holds one device, at strictly increasing times. Adjacent
 * single rows that can share a tablet do, even if they come from different entries.
 */
public final class TabletBatchWriter extends InsertWriter {
  private static final BlockRules RULES = new BlockRules(true, 12, 12, 5);

  /** What IoTDB's sessions put in the slot of a null date. */
  private static final int NULL_DATE = 1000_01_01;

  private static final int LAST_DATE = 9999_12_31;

  private boolean mergesAcrossDevices;
  private boolean writesCategories = true;

  /**
   * @param headRoom the bytes to leave free before each payload
   * @param tailRoom and after it
   */
  public TabletBatchWriter(
      RowFilter filter, BatchLimits limits, BufferPool pool, int headRoom, int tailRoom) {
    super(
        filter, limits, pool, RULES, new BatchBuffer(pool, limits.maxBytes(), headRoom, tailRoom));
  }

  /** The tablets of IoTDB 1.3 have none. */
  public TabletBatchWriter withCategories(boolean categories) {
    writesCategories = categories;
    return this;
  }

  /** Lets a row join its device's tablet past other devices' rows, within one batch. */
  public TabletBatchWriter keepingOrderPerDeviceOnly(boolean perDevice) {
    mergesAcrossDevices = perDevice;
    return this;
  }

  @Override
  public int append(WalEntry entry, int fromRow, int toRow, long arrivalMs) {
    return appendInsert(entry, fromRow, toRow);
  }

  @Override
  public void append(Event event, LogPosition position, long arrivalMs) {
    // IoTDB's consumers have no message for anything but inserts.
  }

  @Override
  int appendTablet(int fromRow, int toRow) {
    for (int from = fromRow; slice.cut(from, toRow, limits.maxBytes()); from = slice.endRow()) {
      endRuns();
      if (!hasRoomFor(slice.bytes())) {
        // What is cut anyway may as well fill the batch. A small tablet waits for the next one.
        boolean large = slice.bytes() > limits.maxBytes() / 2;
        if (!large || !slice.cut(from, toRow, room()) || !hasRoomFor(slice.bytes())) {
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
  int appendRow(Row row, int index) {
    if (mergesAcrossDevices) {
      if (parked.isFull()) {
        endRuns();
      }
      run = parked.swap(run, row.header);
    }
    if (!run.isEmpty() && run.accepts(row)) {
      if (run.bytesWith(row) > room()) {
        return index;
      }
    } else {
      endRun();
      run.begin(row.header, tableModel);
      if (!hasRoomFor(run.bytesWith(row))) {
        return index;
      }
    }
    run.add(row, index);
    return DONE;
  }

  @Override
  int endRows() {
    return DONE;
  }

  @Override
  public Payload finish() {
    endRuns();
    return super.finish();
  }

  private void endRuns() {
    parked.drain(this::write);
    endRun();
  }

  private void endRun() {
    if (!run.isEmpty()) {
      write(run);
      run.clear();
    }
  }

  private void write(RowBlock block) {
    Header header = block.header();
    int columns = header.selectedCount;
    byte[] out = batch.reserve(block.bytes());
    int p = BigEndian.putBytes(out, batch.end(), header.name, 0, header.nameBytes);
    p = BigEndian.putInt(out, p, block.rows());
    out[p++] = 1;
    p = BigEndian.putInt(out, p, columns);
    boolean hasBitmaps = false;
    for (int i = 0; i < columns; i++) {
      int column = header.selected[i];
      out[p++] = 1;
      p =
          BigEndian.putBytes(
              out, p, header.schemas, header.schemaAt[column], header.schemaBytes(column));
      if (writesCategories) {
        out[p++] = header.categories[column];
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
          nullInvalidDates(out, values, block.rows(), bitmaps + 8);
        }
        bitmaps += 8 + RowBlock.bitmapBytes(block.rows());
      }
    }
    batch.addItem(p);
  }

  private static int writeBitmaps(RowBlock block, byte[] out, int at) {
    int p = at;
    for (int i = 0; i < block.header().selectedCount; i++) {
      boolean has = needsBitmap(block, i);
      out[p++] = (byte) (has ? 1 : 0);
      if (has) {
        p = BigEndian.putInt(out, p, block.rows());
        p = BigEndian.putInt(out, p, RowBlock.bitmapBytes(block.rows()));
        p = block.copyNulls(i, out, p);
      }
    }
    return p;
  }

  private static boolean needsBitmap(RowBlock block, int column) {
    return isDate(block.header(), column) || block.mayHaveNulls(column);
  }

  private static boolean isDate(Header header, int column) {
    return header.types[header.selected[column]] == ValueTypes.DATE;
  }

  /** The consumer converts every cell, null or not, and one bad date would fail it forever. */
  private static void nullInvalidDates(byte[] out, int valuesAt, int rows, int bitmapAt) {
    for (int row = 0; row < rows; row++) {
      int at = valuesAt + row * Integer.BYTES;
      if (!isValidDate(BigEndian.getInt(out, at))) {
        BigEndian.putInt(out, at, NULL_DATE);
        RowBlock.setBit(out, bitmapAt, row);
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
