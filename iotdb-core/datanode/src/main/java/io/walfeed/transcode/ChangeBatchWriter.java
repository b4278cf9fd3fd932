package io.walfeed.transcode;

import io.walfeed.common.BigEndian;
import io.walfeed.io.BufferPool;
import io.walfeed.protocol.ChangeLayout;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.topic.RowFilter;
import io.walfeed.wal.WalEntry;
import java.nio.ByteBuffer;

/**
 * Writes batches for Walfeed's client, in the {@link ChangeLayout}.
 *
 * <p>A change takes as many selected rows as it can, counted from its own first row, and a batch
 * takes a change whole or not at all. So reading from any change's position gives the same changes
 * again, whatever the limits.
 */
public final class ChangeBatchWriter extends InsertWriter {
  private static final BlockRules RULES = new BlockRules(false, 8, 0, 4);

  private long file;
  private long offset;
  private long nextEntry;
  private long arrivalMs;

  public ChangeBatchWriter(RowFilter filter, BatchLimits limits, BufferPool pool) {
    super(filter, limits, pool, RULES, new BatchBuffer(pool, limits.maxBytes(), 0, 0));
  }

  @Override
  public int append(WalEntry entry, int fromRow, int toRow, long arrivalMs) {
    this.file = entry.file();
    this.offset = entry.offset();
    this.nextEntry = entry.offset() + entry.length();
    this.arrivalMs = arrivalMs;
    return appendInsert(entry, fromRow, toRow);
  }

  @Override
  public void append(Event event, LogPosition position, long arrivalMs) {
    this.file = position.file();
    this.offset = position.offset();
    this.arrivalMs = arrivalMs;
    String table = event.table();
    if (table != null) {
      noteTable(table);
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
  int appendRow(Row row, int index) {
    if (run.isEmpty() || !run.accepts(row) || run.bytesWith(row) > ChangeLayout.PIECE_BYTES) {
      int refused = endRows();
      if (refused != DONE) {
        return refused;
      }
      run.begin(row.header, tableModel);
    }
    run.add(row, index);
    return DONE;
  }

  @Override
  int endRows() {
    int refused = run.isEmpty() || write(run) ? DONE : run.firstRow();
    run.clear();
    return refused;
  }

  /** Returns false if the batch has no room for it. */
  private boolean write(RowBlock block) {
    long bytes = ChangeLayout.HEADER_BYTES + block.bytes();
    if (!hasRoomFor(bytes)) {
      return false;
    }
    Header header = block.header();
    byte[] out = batch.reserve(bytes);
    int p = batch.end() + ChangeLayout.HEADER_BYTES;
    p = BigEndian.putBytes(out, p, header.name, 0, header.nameBytes);
    p = BigEndian.putInt(out, p, block.rows());
    p = BigEndian.putInt(out, p, header.selectedCount);
    for (int i = 0; i < header.selectedCount; i++) {
      int column = header.selected[i];
      p =
          BigEndian.putBytes(
              out, p, header.schemas, header.schemaAt[column], header.nameBytes(column));
      out[p++] = header.types[column];
      out[p++] = header.categories[column];
    }
    p = block.copyTimes(out, p);
    for (int i = 0; i < header.selectedCount; i++) {
      boolean hasNulls = block.mayHaveNulls(i);
      out[p++] = (byte) (hasNulls ? 1 : 0);
      p = block.copyValues(i, out, hasNulls ? block.copyNulls(i, out, p) : p, false);
    }
    long item = LogPosition.FIRST_ROW + block.firstRow();
    if (block.endRow() == entryRows()) {
      endChange(out, p, ChangeLayout.INSERT, item, nextEntry, 0);
    } else {
      endChange(out, p, ChangeLayout.INSERT, item, offset, LogPosition.FIRST_ROW + block.endRow());
    }
    return true;
  }

  /** Puts the header before a body that has been written. */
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
