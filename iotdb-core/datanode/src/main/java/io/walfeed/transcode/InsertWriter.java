package io.walfeed.transcode;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.io.BufferPool;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.MalformedEntryException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;

/** What both formats share: reading insert entries, filtering them, and the batch's limits. */
abstract sealed class InsertWriter implements BatchWriter
    permits TabletBatchWriter, ChangeBatchWriter {
  /** A working array above this size is not kept between batches. */
  static final int KEPT_SCRATCH_BYTES = 32 << 10;

  private static final int SMALLEST_ROW = 17;

  final BatchLimits limits;
  final BatchBuffer batch;
  final TabletSlice slice;
  final boolean tableModel;
  RowRun run;

  /** Other devices' runs, which belong to the batch but are not written yet. */
  final ParkedRuns parked;

  private final EntryInput in = new EntryInput();
  private final Header header = new Header();
  private final Row row = new Row(in, header);
  private final NameFilter names;
  private final Set<String> tables = new HashSet<>();

  /**
   * The table that was noted last, as the WAL has it, so that a run of its rows makes one string.
   */
  private byte[] lastTable = EntryInput.NO_BYTES;

  private final long startTime;
  private final long endTime;
  private int entryRows;
  private boolean refused;

  InsertWriter(
      RowFilter filter, BatchLimits limits, BufferPool pool, BlockRules rules, BatchBuffer batch) {
    this.limits = limits;
    this.batch = batch;
    this.tableModel = filter.tableModel();
    this.startTime = filter.startTime();
    this.endTime = filter.endTime();
    this.names = new NameFilter(filter);
    this.slice = new TabletSlice(in, header, rules, startTime, endTime);
    this.run = new RowRun(rules, pool);
    this.parked = new ParkedRuns(rules, pool);
  }

  /** Appends rows of the tablet that {@link #slice} has read. Returns as {@link #append} does. */
  abstract int appendTablet(int fromRow, int toRow);

  /** Appends a selected row. Returns as {@link #append} does. */
  abstract int appendRow(Row selected, int index);

  /** Called after the last row of an entry of rows. Returns as {@link #append} does. */
  abstract int endRows();

  final int appendInsert(WalEntry entry, int fromRow, int toRow) {
    byte[] bytes = entry.bytes();
    int start = entry.start();
    if (entry.length() == 0) {
      throw new MalformedEntryException("an entry is empty");
    }
    if (!EntryGrammar.isInsert(bytes[start])) {
      return DONE;
    }
    in.open(entry);
    try {
      in.take(EntryGrammar.PREFIX_BYTES);
      EntryGrammar.checkPlanType(bytes, start);
      if (!EntryGrammar.isLocal(bytes, start)
          || EntryGrammar.isTableModel(bytes, start) != tableModel) {
        return DONE;
      }
      int next =
          switch (bytes[start]) {
            case EntryGrammar.TABLET -> readTablet(fromRow, toRow);
            case EntryGrammar.ROWS -> readRows(in.readCount(SMALLEST_ROW), fromRow, toRow);
            default -> readRows(1, fromRow, toRow);
          };
      refused |= next != DONE;
      return next;
    } finally {
      in.close();
    }
  }

  private int readTablet(int fromRow, int toRow) {
    if (!readHeader()) {
      return DONE;
    }
    entryRows = slice.read(tableModel);
    return header.selectedCount == 0 ? DONE : appendTablet(fromRow, Math.min(toRow, entryRows));
  }

  private int readRows(int count, int fromRow, int toRow) {
    entryRows = count;
    int end = Math.min(count, toRow);
    for (int index = 0; index < end; index++) {
      int start = in.at;
      long time = in.readLong();
      if (index < fromRow || time < startTime || time > endTime || !readHeader()) {
        if (index + 1 < end) {
          in.skipRow(start, tableModel);
        }
        continue;
      }
      row.read(time, tableModel);
      if (index + 1 == count) {
        in.expectEnd();
      }
      // A table's row of nulls still says that its device exists.
      if (header.selectedCount > 0 && (tableModel || !row.selectsOnlyNulls())) {
        int next = appendRow(row, index);
        if (next != DONE) {
          return next;
        }
      }
    }
    return endRows();
  }

  /** Stops after the name, and returns false, if the topic wants nothing of it. */
  private boolean readHeader() {
    int nameAt = in.at;
    in.skipBinary();
    if (!names.selectsTarget(in.bytes, nameAt)) {
      return false;
    }
    if (tableModel && !Arrays.equals(lastTable, 0, lastTable.length, in.bytes, nameAt, in.at)) {
      lastTable = Arrays.copyOfRange(in.bytes, nameAt, in.at);
      noteTable(new String(lastTable, Integer.BYTES, lastTable.length - Integer.BYTES, UTF_8));
    }
    header.read(in, nameAt);
    names.selectColumns(header);
    return true;
  }

  /** See {@link Payload#tables}. */
  final void noteTable(String table) {
    tables.add(table);
  }

  /** The number of rows in the entry being appended. */
  final int entryRows() {
    return entryRows;
  }

  /** Whether the batch can take one more item of that size. An empty one takes any. */
  final boolean hasRoomFor(long bytes) {
    return items() == 0 || (items() < limits.maxTablets() && bytes <= room());
  }

  private int items() {
    return batch.items() + parked.size();
  }

  final long room() {
    return limits.maxBytes() - batch.length() - parked.bytes();
  }

  @Override
  public final boolean isFull() {
    return refused
        || run.bytes() >= room()
        || items() + (run.isEmpty() ? 0 : 1) >= limits.maxTablets();
  }

  @Override
  public final long cachedNameBytes() {
    return names.bytes();
  }

  @Override
  public Payload finish() {
    Payload payload = batch.finish(tables);
    discard();
    return payload;
  }

  @Override
  public final void discard() {
    batch.discard();
    parked.drain(dropped -> {});
    run.trim();
    slice.trim();
    row.trim();
    header.trim();
    tables.clear();
    lastTable = EntryInput.NO_BYTES;
    refused = false;
  }
}
