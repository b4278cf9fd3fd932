package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.thrift.TException;
import org.apache.tsfile.block.column.Column;
import org.apache.tsfile.read.common.block.TsBlock;
import org.jspecify.annotations.Nullable;

/**
 * Cuts the results of one device's queries into pieces that are bounded in points and in bytes.
 * Each query has some of the columns, and their rows are joined by time.
 */
final class ResultChunks {
  private static final int CHUNK_POINTS = 32_768;
  private static final long CHUNK_BYTES = 4 << 20;

  /** The next row of one query. */
  private final class Cursor {
    final IotdbConnection.Result result;
    final List<ColumnId> asked;
    final List<Values> into = new ArrayList<>();
    @Nullable TsBlock block;
    int position;

    Cursor(IotdbConnection.Result result, List<ColumnId> asked) {
      this.result = result;
      this.asked = asked;
    }

    boolean hasRow() throws TException, StatementExecutionException {
      while (block == null || position == block.getPositionCount()) {
        block = result.next();
        position = 0;
        if (block == null) {
          return false;
        }
      }
      return true;
    }

    long time() {
      TsBlock from = requireNonNull(block);
      return table.isTree()
          ? from.getTimeByIndex(position)
          : result.column(from, 0).getLong(position);
    }

    /** A series that was dropped meanwhile has no column. */
    void startChunk(int capacity) {
      into.clear();
      for (int i = firstValue; i < result.names().size(); i++) {
        ColumnId id =
            table.isTree()
                ? ColumnId.field(result.names().get(i).substring(device.path().length() + 1))
                : asked.get(i - firstValue);
        into.add(new Values(id, ValueType.of(result.type(i)), capacity));
      }
    }

    /** Moves on, and returns the length of the row's binary values. */
    long take(int row) {
      long bytes = 0;
      for (int i = 0; i < into.size(); i++) {
        bytes +=
            set(into.get(i), row, result.column(requireNonNull(block), firstValue + i), position);
      }
      position++;
      return bytes;
    }
  }

  private final TableId table;
  private final Key device;
  private final IotdbReader.Shape shape;
  private final List<Cursor> cursors = new ArrayList<>();

  /** The table model returns the time as its first column. */
  private final int firstValue;

  ResultChunks(TableId table, Key device, IotdbReader.Shape shape) {
    this.table = table;
    this.device = device;
    this.shape = shape;
    firstValue = table.isTree() ? 0 : 1;
  }

  void add(IotdbConnection.Result result, List<ColumnId> asked) {
    cursors.add(new Cursor(result, asked));
  }

  boolean hasMore() throws TException, StatementExecutionException {
    for (Cursor cursor : cursors) {
      if (cursor.hasRow()) {
        return true;
      }
    }
    return false;
  }

  /** It has no rows at the end of the results. */
  Rows next() throws TException, StatementExecutionException {
    int capacity = Math.max(1, CHUNK_POINTS / Math.max(1, shape.columns().size()));
    List<Values> columns = new ArrayList<>();
    for (Cursor cursor : cursors) {
      cursor.startChunk(capacity);
      columns.addAll(cursor.into);
    }
    long[] times = new long[capacity];
    int count = 0;
    long bytes = 0;
    while (count < capacity && bytes < CHUNK_BYTES && hasMore()) {
      long time = Long.MAX_VALUE;
      for (Cursor cursor : cursors) {
        time = cursor.hasRow() ? Math.min(time, cursor.time()) : time;
      }
      for (Cursor cursor : cursors) {
        bytes += cursor.hasRow() && cursor.time() == time ? cursor.take(count) : 0;
      }
      times[count++] = time;
    }
    return Rows.ofDevice(shape.tags(), device, Arrays.copyOf(times, count), columns);
  }

  void close() throws TException {
    for (Cursor cursor : cursors) {
      cursor.result.close();
    }
  }

  /** Returns the length of a binary value. */
  private static int set(Values into, int row, Column from, int position) {
    if (from.isNull(position)) {
      return 0;
    }
    switch (into.type) {
      case BOOLEAN -> into.set(row, from.getBoolean(position) ? 1 : 0);
      case INT32, DATE -> into.set(row, from.getInt(position));
      case INT64, TIMESTAMP -> into.set(row, from.getLong(position));
      case FLOAT -> into.set(row, Float.floatToRawIntBits(from.getFloat(position)));
      case DOUBLE -> into.set(row, Double.doubleToRawLongBits(from.getDouble(position)));
      case TEXT, BLOB -> into.set(row, from.getBinary(position).getValues());
    }
    return into.type.isBinary() ? into.bytes(row).length : 0;
  }
}
