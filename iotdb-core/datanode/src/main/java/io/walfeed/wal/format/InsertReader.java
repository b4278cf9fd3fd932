package io.walfeed.wal.format;

import io.walfeed.common.BigEndian;
import io.walfeed.io.BufferPool;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/**
 * Reads whole insert entries in place, step by step, so that a caller can skip what it does not
 * want. Each step may throw {@link MalformedEntryException}. The steps, after {@link #open}:
 *
 * <pre>
 * a tablet: readName, readColumns, readTablet
 * rows:     readRowCount; for each row: readTime, readName, readColumns, readValues (or skipRow)
 * </pre>
 *
 * The reader reuses its views, so each shows only what was read last.
 */
public final class InsertReader {
  /** Trimming frees the working arrays that are larger than this. */
  public static final int KEPT_SCRATCH_BYTES = 32 << 10;

  private final EntryInput in = new EntryInput();
  public final InsertHeader header = new InsertHeader();
  public final RowView row = new RowView(in, header);
  public final TabletView tablet = new TabletView(in, header);
  private byte type;
  private boolean tableModel;
  private int rowAt;

  /** Starts on an entry for which {@link EntryGrammar#isInsert} holds. */
  public void open(byte[] bytes, int start, int length) {
    in.bytes = bytes;
    in.at = start;
    in.end = start + length;
    in.take(EntryGrammar.PREFIX_BYTES);
    EntryGrammar.checkPlanType(bytes, start);
    type = EntryGrammar.type(bytes, start);
    tableModel = EntryGrammar.isTableModel(bytes, start);
  }

  public boolean isTablet() {
    return type == EntryGrammar.TABLET;
  }

  public boolean isTableModel() {
    return tableModel;
  }

  public int readRowCount() {
    return type == EntryGrammar.ROWS ? in.readCount(RowView.SMALLEST_ROW) : 1;
  }

  /** Starts on the next row. */
  public long readTime() {
    rowAt = in.take(Long.BYTES);
    return BigEndian.getLong(in.bytes, rowAt);
  }

  /** The array of the entry that is open. */
  public byte[] bytes() {
    return in.bytes;
  }

  /** Where the time of the row that is being read lies in that array. */
  public int rowTimeAt() {
    return rowAt;
  }

  /** Moves past the name of the device or table, and returns its index in the entry's array. */
  public int readName() {
    int nameAt = in.at;
    in.skipBinary();
    return nameAt;
  }

  /** Fills {@link #header}. */
  public void readColumns(int nameAt) {
    header.read(in, nameAt);
  }

  /** Fills {@link #row}. After the entry's last row, nothing may follow. */
  public void readValues(long time, boolean lastRow) {
    row.read(time, tableModel);
    if (lastRow) {
      in.expectEnd();
    }
  }

  /** Moves past the rest of the row, at any step after {@link #readTime}. */
  public void skipRow() {
    in.skipTo(RowView.end(in.bytes, rowAt, in.end, tableModel));
  }

  /** Fills {@link #tablet}. */
  public void readTablet() {
    tablet.read(tableModel);
  }

  /** In place of all steps: reports the entry's devices or tables, and the time of each row. */
  public void readNamesAndTimes(Consumer<String> names, LongConsumer times) {
    if (isTablet()) {
      names.accept(FieldGrammar.text(in.bytes, in.at));
      InsertHeader.skip(in);
      tablet.readTimes();
      for (int index = 0; index < tablet.rows(); index++) {
        times.accept(tablet.time(index));
      }
      return;
    }
    for (int left = readRowCount(); left > 0; left--) {
      times.accept(readTime());
      names.accept(FieldGrammar.text(in.bytes, in.at));
      skipRow();
    }
  }

  /** Drops the reference to the entry's array. */
  public void close() {
    in.bytes = BufferPool.NO_BYTES;
  }

  /** Frees the working arrays that a very large entry needed. */
  public void trim() {
    tablet.trim();
    row.trim();
    header.trim();
  }
}
