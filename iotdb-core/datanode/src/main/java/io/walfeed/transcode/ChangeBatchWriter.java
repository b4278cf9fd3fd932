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

  private long file;
  private long offset;
  private long nextEntryOffset;
  private long arrivalMs;

  public ChangeBatchWriter(RowFilter filter, BatchLimits limits, BufferPool pool) {
    super(filter, limits, pool, FORMAT, new BatchBuffer(pool, limits.maxBytes(), 0, 0));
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
    endChange(
        out, start + length, ChangeLayout.EVENT, position.item(), offset, position.item() + 1);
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
      accumulator.begin(row.header(), tableModel);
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

  /** Returns false if the batch has no room for it. */
  private boolean write(RowBlock block) {
    long bytes = ChangeLayout.HEADER_BYTES + block.bytes();
    if (!hasRoomFor(bytes)) {
      return false;
    }
    InsertHeader header = block.header;
    byte[] out = batch.reserve(bytes);
    int p = batch.end() + ChangeLayout.HEADER_BYTES;
    p = header.copyName(out, p);
    p = BigEndian.putInt(out, p, block.rows);
    p = BigEndian.putInt(out, p, header.selectedCount());
    for (int i = 0; i < header.selectedCount(); i++) {
      int column = header.selected(i);
      p = header.copyColumnName(column, out, p);
      out[p++] = header.type(column);
      out[p++] = header.category(column);
    }
    p = block.copyTimes(out, p);
    for (int i = 0; i < header.selectedCount(); i++) {
      boolean hasNulls = block.mayHaveNulls(i);
      out[p++] = (byte) (hasNulls ? 1 : 0);
      p = block.copyValues(i, out, hasNulls ? block.copyNulls(i, out, p) : p, false);
    }
    long item = LogPosition.FIRST_ROW + block.firstRow();
    if (block.endRow() == entryRows) {
      endChange(out, p, ChangeLayout.INSERT, item, nextEntryOffset, 0);
    } else {
      endChange(out, p, ChangeLayout.INSERT, item, offset, LogPosition.FIRST_ROW + block.endRow());
    }
    return true;
  }

  /** Fills in the change's header, for which room was left before its body. */
  private void endChange(
      byte[] out, int end, byte kind, long item, long nextOffset, long nextItem) {
    int start = batch.end();
    out[start] = kind;
    int p = BigEndian.putInt(out, start + 1, end - start - ChangeLayout.HEADER_BYTES);
    p = BigEndian.putLong(out, p, file);
    p = BigEndian.putLong(out, p, offset);
    p = BigEndian.putLong(out, p, item);
    p = BigEndian.putLong(out, p, nextOffset);
    p = BigEndian.putLong(out, p, nextItem);
    BigEndian.putLong(out, p, arrivalMs);
    batch.addItem(end);
  }
}
