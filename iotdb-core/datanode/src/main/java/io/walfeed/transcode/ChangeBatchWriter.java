package io.walfeed.transcode;

import io.walfeed.common.BigEndian;
import io.walfeed.io.BufferPool;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.format.InsertHeader;
import io.walfeed.wal.format.RowView;
import java.nio.ByteBuffer;

/**
 * Writes batches for Walfeed's client, in the {@link ChangeLayout}.
 *
 * <p>A change takes as many selected rows as it can, counted from its own first row, and a batch
 * takes a change whole or not at all. So reading from any change's position gives the same changes
 * again, whatever the limits.
 */
public final class ChangeBatchWriter extends BatchWriter {
  private static final BlockFormat FORMAT = new BlockFormat(false, 8, 0, 4);

  private final SentColumns sentColumns = new SentColumns();
  private boolean writesShortRows;

  /** Where the batch has the accumulator's columns, if that is known. */
  private int columnsAt = SentColumns.NONE;

  // Of the last insert in the batch.
  private long previousFile;
  private long previousOffset;
  private long previousArrivalMs;

  // Where the last change that was written ends.
  private long endFile;
  private long endOffset;
  private long endItem;

  // Of what is being appended.
  private long file;
  private long offset;
  private long nextEntryOffset;
  private long arrivalMs;

  public ChangeBatchWriter(RowFilter filter, BatchLimits limits, BufferPool pool) {
    super(filter, limits, pool, FORMAT, new BatchBuffer(pool, limits.maxBytes(), 0, 0));
  }

  /** Whether the client decodes {@link ChangeLayout#ROW}. */
  public ChangeBatchWriter withShortRows(boolean shortRows) {
    writesShortRows = shortRows;
    return this;
  }

  /** The position after the last change that it has written. */
  public LogPosition lastChangeEnd() {
    return new LogPosition(endFile, endOffset, endItem);
  }

  @Override
  public int append(WalEntry entry, int fromRow, int toRow, long arrivalMs) {
    this.file = entry.file();
    this.offset = entry.offset();
    this.nextEntryOffset = entry.offset() + entry.length();
    this.arrivalMs = arrivalMs;
    return super.append(entry, fromRow, toRow, arrivalMs);
  }

  @Override
  public void append(Event event, LogPosition position, long arrivalMs) {
    this.file = position.file();
    this.offset = position.offset();
    this.arrivalMs = arrivalMs;
    String table = event.table();
    if (table != null) {
      tables.add(table);
    }
    ByteBuffer body = Codec.encode(event);
    int length = body.remaining();
    byte[] out = batch.reserve((long) ChangeLayout.HEADER_BYTES + length);
    int start = batch.end() + ChangeLayout.HEADER_BYTES;
    body.get(out, start, length);
    setEnd(offset, position.item() + 1);
    endChange(out, start + length, ChangeLayout.EVENT, position.item());
  }

  @Override
  int appendTablet(int fromRow, int toRow) {
    int from = fromRow;
    while (slice.cut(from, toRow, ChangeLayout.PIECE_BYTES)) {
      if (!write(slice)) {
        return slice.firstRow();
      }
      from = slice.endRow();
    }
    return DONE;
  }

  @Override
  int appendRow(RowView row, int index) {
    if (accumulator.isEmpty()
        || !accumulator.accepts(row)
        || accumulator.bytesWith(row) > ChangeLayout.PIECE_BYTES) {
      int refusedRow = endRows();
      if (refusedRow != DONE) {
        return refusedRow;
      }
      if (accumulator.begin(row.header(), tableModel)) {
        columnsAt = SentColumns.NONE;
      }
    }
    accumulator.add(row, index);
    return DONE;
  }

  @Override
  int endRows() {
    int refusedRow = accumulator.isEmpty() || write(accumulator) ? DONE : accumulator.firstRow();
    accumulator.clear();
    return refusedRow;
  }

  @Override
  public void discard() {
    super.discard();
    sentColumns.clear();
    columnsAt = SentColumns.NONE;
  }

  /** Returns false if the batch has no room for it. */
  private boolean write(RowBlock block) {
    long bytes = ChangeLayout.HEADER_BYTES + block.bytes();
    if (!hasRoomFor(bytes)) {
      return false;
    }
    byte[] out = batch.reserve(bytes);
    if (block.endRow() == entryRows) {
      setEnd(nextEntryOffset, 0);
    } else {
      setEnd(offset, LogPosition.FIRST_ROW + block.endRow());
    }

    if (!writesShortRows || !writeShortRow(block, out)) {
      writeInsert(block, out);
    }
    previousFile = file;
    previousOffset = offset;
    previousArrivalMs = arrivalMs;
    return true;
  }

  /** Returns false if the block does not have that form. */
  private boolean writeShortRow(RowBlock block, byte[] out) {
    long offsetStep = offset - previousOffset;
    long arrivalStep = arrivalMs - previousArrivalMs;
    if (block.rows != 1
        || file != previousFile
        || offsetStep != (int) offsetStep
        || arrivalStep != (int) arrivalStep
        || block.mayHaveNulls()) {
      return false;
    }
    int columns = findColumns(block, out);
    if (columns == SentColumns.NONE) {
      return false;
    }
    int p = batch.end();
    out[p++] = ChangeLayout.ROW;
    p = BigEndian.putInt(out, p, (int) offsetStep);
    p = BigEndian.putInt(out, p, block.firstRow());
    p =
        BigEndian.putInt(
            out, p, block.endRow() == entryRows ? (int) (nextEntryOffset - offset) : 0);
    p = BigEndian.putInt(out, p, (int) arrivalStep);
    p = BigEndian.putInt(out, p, columns);
    batch.addItem(block.copyOnlyRow(out, block.header.copyName(out, p)));
    return true;
  }

  /** Uses the room after the batch's end to spell the columns out. */
  private int findColumns(RowBlock block, byte[] out) {
    if (block == accumulator && columnsAt != SentColumns.NONE) {
      return columnsAt;
    }
    int found = sentColumns.find(out, batch.end(), writeColumns(block.header, out, batch.end()));
    if (block == accumulator) {
      columnsAt = found;
    }
    return found;
  }

  private static int writeColumns(InsertHeader header, byte[] out, int at) {
    int p = BigEndian.putInt(out, at, header.selectedCount());
    for (int i = 0; i < header.selectedCount(); i++) {
      int column = header.selected(i);
      p = header.copyColumnName(column, out, p);
      out[p++] = header.type(column);
      out[p++] = header.category(column);
    }
    return p;
  }

  private void writeInsert(RowBlock block, byte[] out) {
    InsertHeader header = block.header;
    int p = header.copyName(out, batch.end() + ChangeLayout.HEADER_BYTES);
    int columns = BigEndian.putInt(out, p, block.rows);
    p = writeColumns(header, out, columns);
    if (writesShortRows
        && block.rows == 1
        && sentColumns.find(out, columns, p) == SentColumns.NONE) {
      sentColumns.add(columns, p);
    }
    p = block.copyTimes(out, p);
    for (int i = 0; i < header.selectedCount(); i++) {
      boolean hasNulls = block.mayHaveNulls(i);
      out[p++] = (byte) (hasNulls ? 1 : 0);
      p = block.copyValues(i, out, hasNulls ? block.copyNulls(i, out, p) : p, false);
    }
    endChange(out, p, ChangeLayout.INSERT, LogPosition.FIRST_ROW + block.firstRow());
  }

  private void setEnd(long nextOffset, long nextItem) {
    endFile = file;
    endOffset = nextOffset;
    endItem = nextItem;
  }

  /** Fills in the change's header, for which room was left before its body. */
  private void endChange(byte[] out, int end, byte kind, long item) {
    int start = batch.end();
    out[start] = kind;
    int p = BigEndian.putInt(out, start + 1, end - start - ChangeLayout.HEADER_BYTES);
    p = BigEndian.putLong(out, p, file);
    p = BigEndian.putLong(out, p, offset);
    p = BigEndian.putLong(out, p, item);
    p = BigEndian.putLong(out, p, endOffset);
    p = BigEndian.putLong(out, p, endItem);
    BigEndian.putLong(out, p, arrivalMs);
    batch.addItem(end);
  }
}
