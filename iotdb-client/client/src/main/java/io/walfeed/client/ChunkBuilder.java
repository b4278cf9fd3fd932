package io.walfeed.client;

import io.walfeed.common.BigEndian;
import io.walfeed.common.DataType;
import io.walfeed.common.PathPattern;
import io.walfeed.filter.Expression;
import io.walfeed.filter.RowCells;
import io.walfeed.protocol.LogPosition;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.thrift.TException;
import org.jspecify.annotations.Nullable;

/**
 * Collects a device's next rows from query results into an {@link Insert}, up to a limit in points
 * and in bytes. It leaves out the rows that the topic's value filter does not pass.
 */
final class ChunkBuilder {
  private static final int CHUNK_POINTS = 32_768;
  private static final long CHUNK_BYTES = 4 << 20;

  /** Most devices of a large fleet have few rows in the range that is read. */
  private static final int FIRST_ROWS = 16;

  private final List<ResultCursor> cursors;
  private final HistoryReader.Device device;
  private final List<String> tags;
  private final List<ColumnBuilder> values = new ArrayList<>();
  private final @Nullable FilteredCells filtered;
  private final int mostRows;

  /** The name of the device or table, and then the times. */
  private byte[] data;

  private final int timesAt;
  private int rows;
  private long bytes;

  ChunkBuilder(
      List<ResultCursor> cursors,
      HistoryReader.Device device,
      DeviceColumns columns,
      @Nullable Expression filter) {
    this.cursors = cursors;
    this.device = device;
    tags = columns.tags();
    mostRows = Math.max(1, CHUNK_POINTS / Math.max(1, columns.values().size()));
    byte[] name = ColumnBuilder.cellOf(device.target());
    timesAt = name.length;
    data = Arrays.copyOf(name, timesAt + Long.BYTES * FIRST_ROWS);
    cursors.forEach(cursor -> values.addAll(cursor.startChunk()));
    filtered = filter == null ? null : new FilteredCells(filter);
  }

  boolean hasRoom() {
    return rows < mostRows && bytes < CHUNK_BYTES;
  }

  /** Takes the row with the earliest time, joined over all the results that have it. */
  void addRow() throws TException, StatementExecutionException {
    if (timeAt(rows) == data.length) {
      data = Arrays.copyOf(data, timeAt(Math.min(mostRows, 4 * rows)));
    }
    long time = Long.MAX_VALUE;
    for (ResultCursor cursor : cursors) {
      time = cursor.hasRow() ? Math.min(time, cursor.time()) : time;
    }
    long rowBytes = Long.BYTES;
    for (ResultCursor cursor : cursors) {
      rowBytes += cursor.moveRow(rows, cursor.hasRow() && cursor.time() == time);
    }
    BigEndian.putLong(data, timeAt(rows), time);
    if (filtered == null || (filtered.filter.passes(filtered, rows) && hasDeliveredValue())) {
      bytes += rowBytes;
      rows++;
    }
  }

  /** As in the feed, a table's row counts without a value too. */
  private boolean hasDeliveredValue() {
    boolean found = device.isTableModel();
    for (int i = 0; i < values.size() && !found; i++) {
      found = values.get(i).id.delivered() && !values.get(i).isNull(rows);
    }
    return found;
  }

  private int timeAt(int row) {
    return timesAt + Long.BYTES * row;
  }

  /**
   * The rows so far, which may be none.
   *
   * @param last whether the device has no further rows
   * @param readMs when their query began
   */
  Insert finish(boolean last, long readMs) {
    List<Column.Layout> layouts = new ArrayList<>();
    tags.forEach(tag -> layouts.add(ColumnBuilder.ofTag(tag, device.tags().get(tag), rows)));
    values.stream().filter(one -> one.id.delivered()).forEach(one -> layouts.add(one.finish(rows)));
    long hash = device.stableHash();
    LogPosition end =
        last
            ? HistoryPositions.afterDevice(hash)
            : HistoryPositions.after(hash, BigEndian.getLong(data, timeAt(rows - 1)));
    LogPosition start =
        HistoryPositions.at(hash, rows == 0 ? Long.MAX_VALUE : BigEndian.getLong(data, timesAt));
    Change.Origin origin =
        new Change.Origin(
            HistoryPositions.streamOf(hash),
            Position.NO_EPOCH,
            device.database(),
            device.isTableModel(),
            true,
            false);
    Change.Header header =
        new Change.Header(origin, start, end, readMs, (int) Math.min(Integer.MAX_VALUE, bytes));
    List<Column> columns = layouts.stream().map(layout -> new Column(layout, 0)).toList();
    return new Insert(
        header, 0, rows, data, timesAt, layouts.toArray(Column.Layout[]::new), columns);
  }

  /** The columns that the value filter names. One that is not a value is a tag or the time. */
  private final class FilteredCells implements RowCells {
    final Expression filter;
    private final @Nullable ColumnBuilder[] columns;
    private final byte[][] tagCells;
    private final boolean[] isTime;

    FilteredCells(Expression filter) {
      this.filter = filter;
      List<String> names = filter.names();
      columns = new ColumnBuilder[names.size()];
      tagCells = new byte[names.size()][];
      isTime = new boolean[names.size()];
      for (ColumnBuilder value : values) {
        String name = value.id.name();
        int slot = names.indexOf(device.isTableModel() ? name : PathPattern.unquote(name));
        if (slot >= 0) {
          columns[slot] = value;
        }
      }
      for (int slot = 0; slot < names.size(); slot++) {
        String tag = device.tags().get(names.get(slot));
        if (tag != null) {
          tagCells[slot] = ColumnBuilder.cellOf(tag);
        }
        isTime[slot] =
            columns[slot] == null && tag == null && names.get(slot).equals(Expression.TIME);
      }
    }

    @Override
    public @Nullable DataType type(int slot) {
      ColumnBuilder column = columns[slot];
      if (column != null) {
        return column.type;
      }
      return isTime[slot] ? DataType.TIMESTAMP : tagCells[slot] == null ? null : DataType.STRING;
    }

    @Override
    public boolean isNull(int slot, int row) {
      ColumnBuilder column = columns[slot];
      return column != null && column.isNull(row);
    }

    @Override
    public byte[] bytes(int slot) {
      ColumnBuilder column = columns[slot];
      return column != null ? column.bytes() : isTime[slot] ? data : tagCells[slot];
    }

    @Override
    public int at(int slot, int row) {
      ColumnBuilder column = columns[slot];
      return column != null ? column.at(row) : isTime[slot] ? timeAt(row) : 0;
    }
  }
}
