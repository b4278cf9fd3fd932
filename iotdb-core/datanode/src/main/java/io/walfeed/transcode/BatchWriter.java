package io.walfeed.transcode;

import io.walfeed.io.BufferPool;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.FieldGrammar;
import io.walfeed.wal.format.InsertHeader;
import io.walfeed.wal.format.InsertReader;
import io.walfeed.wal.format.MalformedEntryException;
import io.walfeed.wal.format.RowView;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;

/**
 * Turns WAL entries into the bytes of one batch after another. This class filters the rows and
 * keeps the batch within its limits, and a subclass writes the output format. A queue keeps its
 * writer, and with it the cache of selected names. One thread uses it at a time.
 */
public abstract sealed class BatchWriter permits TabletBatchWriter, ChangeBatchWriter {
  /** What {@link #append} returns when no row of the range is left. */
  public static final int DONE = -1;

  final BatchLimits limits;
  final BatchBuffer batch;
  final TabletSlice slice;
  final boolean tableModel;

  /** These two hold rows that belong to the batch, but are not written yet. */
  RowAccumulator accumulator;

  final DeviceAccumulators otherDevices;

  /** See {@link EncodedBatch#tables}. */
  final Set<String> tables = new HashSet<>();

  /** The number of rows in the entry being appended. */
  int entryRows;

  private final InsertReader reader = new InsertReader();
  private final NameFilter names;
  private final PassingRows passing;
  private final long startTime;
  private final long endTime;

  /** The name that was last added to the tables, so that its further rows make no string. */
  private byte[] lastTable = BufferPool.NO_BYTES;

  private boolean refusedRow;
  private boolean takesReplicated;

  BatchWriter(
      RowFilter filter,
      BatchLimits limits,
      BufferPool pool,
      BlockFormat format,
      BatchBuffer batch) {
    this.limits = limits;
    this.batch = batch;
    this.tableModel = filter.tableModel();
    this.startTime = filter.startTime();
    this.endTime = filter.endTime();
    this.names = new NameFilter(filter);
    this.passing = new PassingRows(filter.expressions(), reader);
    this.slice = new TabletSlice(reader, format, startTime, endTime, passing);
    this.accumulator = new RowAccumulator(format, pool);
    this.otherDevices = new DeviceAccumulators(pool);
  }

  /** If true, it takes the inserts that other nodes originated, in place of this node's. */
  public final void setTakesReplicated(boolean replicated) {
    takesReplicated = replicated;
  }

  /**
   * Appends the selected rows among {@code [fromRow, toRow)} of the entry, as far as they fit.
   * Anything but an insert adds nothing. An empty batch always takes at least one row. Nothing
   * refers to the entry's array afterwards.
   *
   * @param toRow may exceed the entry's rows
   * @return {@link #DONE}, or the first row that did not fit, which may be {@code fromRow}
   * @throws MalformedEntryException after which the batch must be discarded
   */
  public int append(WalEntry entry, int fromRow, int toRow, long arrivalMs) {
    byte[] bytes = entry.bytes();
    if (entry.length() == 0) {
      throw new MalformedEntryException("an entry is empty");
    }
    if (!EntryGrammar.isInsert(EntryGrammar.type(bytes, entry.start()))) {
      return DONE;
    }
    try {
      reader.open(bytes, entry.start(), entry.length());
      if (EntryGrammar.isLocal(bytes, entry.start()) == takesReplicated
          || reader.isTableModel() != tableModel) {
        return DONE;
      }
      int next =
          reader.isTablet() ? readTablet(bytes, fromRow, toRow) : readRows(bytes, fromRow, toRow);
      refusedRow |= next != DONE;
      return next;
    } finally {
      reader.close();
    }
  }

  /** Appends an event, if the format can carry one. It always fits. */
  public abstract void append(Event event, LogPosition position, long arrivalMs);

  /** Appends the blocks that {@link #slice} cuts from those rows. Returns as {@link #append}. */
  abstract int appendTablet(int fromRow, int toRow);

  /** Appends a selected row. Returns as {@link #append}. */
  abstract int appendRow(RowView row, int index);

  /** Called after the last row of an entry that is not a tablet. Returns as {@link #append}. */
  int endRows() {
    return DONE;
  }

  private int readTablet(byte[] bytes, int fromRow, int toRow) {
    if (!readHeader(bytes)) {
      return DONE;
    }
    reader.readTablet();
    entryRows = reader.tablet.rows();
    int end = Math.min(toRow, entryRows);
    names.selectColumns(reader.header);
    if (reader.header.selectedCount() == 0) {
      return DONE;
    }
    if (!passing.areAll()) {
      passing.testTablet(fromRow, end);
    }
    slice.begin(tableModel);
    return appendTablet(fromRow, end);
  }

  private int readRows(byte[] bytes, int fromRow, int toRow) {
    entryRows = reader.readRowCount();
    int end = Math.min(entryRows, toRow);
    for (int index = 0; index < end; index++) {
      long time = reader.readTime();
      if (index < fromRow || time < startTime || time > endTime || !readHeader(bytes)) {
        if (index + 1 < end) {
          reader.skipRow();
        }
        continue;
      }
      reader.readValues(time, index + 1 == entryRows);
      if (!passing.areAll() && !passing.testSingleRow()) {
        continue;
      }
      names.selectColumns(reader.header);
      int next = hasSelectedValue(reader.row) ? appendRow(reader.row, index) : DONE;
      if (next != DONE) {
        return next;
      }
    }
    return endRows();
  }

  /** In a table, a null counts too, because the row shows that its device exists. */
  private boolean hasSelectedValue(RowView row) {
    InsertHeader header = row.header();
    for (int i = 0; i < header.selectedCount(); i++) {
      if (tableModel || !row.isNull(header.selected(i))) {
        return true;
      }
    }
    return false;
  }

  /** Stops after the name, and returns false, if the topic selects nothing of that name. */
  private boolean readHeader(byte[] bytes) {
    int nameAt = reader.readName();
    if (!names.selectsTarget(bytes, nameAt)) {
      return false;
    }
    if (tableModel) {
      int nameEnd = FieldGrammar.endOfName(bytes, nameAt);
      if (!Arrays.equals(lastTable, 0, lastTable.length, bytes, nameAt, nameEnd)) {
        lastTable = Arrays.copyOfRange(bytes, nameAt, nameEnd);
        tables.add(FieldGrammar.text(bytes, nameAt));
      }
    }
    reader.readColumns(nameAt);
    return true;
  }

  /** Whether the batch can take one more block of that size. An empty one takes any. */
  final boolean hasRoomFor(long bytes) {
    return items() == 0 || (items() < limits.maxTablets() && bytes <= freeBytes());
  }

  private int items() {
    return batch.items() + otherDevices.size();
  }

  final long freeBytes() {
    return limits.maxBytes() - batch.length() - otherDevices.bytes();
  }

  /** Whether the batch has reached a limit, so that appending more is pointless. */
  public final boolean isFull() {
    return refusedRow
        || accumulator.bytes() >= freeBytes()
        || items() + (accumulator.isEmpty() ? 0 : 1) >= limits.maxTablets();
  }

  /** The memory that the cache of selected names takes. */
  public final long cachedNameBytes() {
    return names.bytes();
  }

  /** Hands over what was appended, which may be nothing, and starts the next batch. */
  public EncodedBatch finish() {
    EncodedBatch payload = batch.finish(tables);
    discard();
    return payload;
  }

  /** Drops what was appended, and frees the large buffers. */
  public void discard() {
    batch.discard();
    otherDevices.drain(dropped -> {});
    accumulator.trim();
    slice.trim();
    passing.trim();
    reader.trim();
    tables.clear();
    lastTable = BufferPool.NO_BYTES;
    refusedRow = false;
  }
}
