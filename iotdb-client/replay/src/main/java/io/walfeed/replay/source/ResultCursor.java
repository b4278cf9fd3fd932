package io.walfeed.replay.source;

import static java.util.Objects.requireNonNull;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.thrift.TException;
import org.apache.tsfile.block.column.Column;
import org.apache.tsfile.read.common.block.TsBlock;
import org.jspecify.annotations.Nullable;

/** One query's result, positioned at its next row, which it can copy into a chunk. */
final class ResultCursor {
  /** For a result of the tree model, whose time is not among its columns. */
  static final int NO_TIME_COLUMN = -1;

  private final IotdbConnection.Result result;
  private final int timeColumn;
  private final List<ColumnId> ids;
  private final Column[] columns;
  private List<ColumnValues> chunk = List.of();
  private @Nullable TsBlock block;
  private int index;

  /**
   * @param ids the names of the result's last columns, which hold the values
   */
  ResultCursor(IotdbConnection.Result result, int timeColumn, List<ColumnId> ids) {
    this.result = result;
    this.timeColumn = timeColumn;
    this.ids = ids;
    columns = new Column[result.names().size()];
  }

  boolean hasRow() throws TException, StatementExecutionException {
    while (block == null || index == block.getPositionCount()) {
      TsBlock next = result.next();
      block = next;
      index = 0;
      if (next == null) {
        return false;
      }
      if (next.getPositionCount() > 0) {
        Arrays.setAll(columns, column -> result.column(next, column));
      }
    }
    return true;
  }

  long time() {
    return timeColumn == NO_TIME_COLUMN
        ? requireNonNull(block).getTimeByIndex(index)
        : columns[timeColumn].getLong(index);
  }

  byte[] bytes(int column) {
    return columns[column].getBinary(index).getValues();
  }

  /** The columns that {@link #moveRow} fills from now on. */
  List<ColumnValues> startChunk(int capacity) {
    chunk = new ArrayList<>();
    int first = columns.length - ids.size();
    for (int i = 0; i < ids.size(); i++) {
      chunk.add(
          new ColumnValues(ids.get(i), ColumnValues.typeNamed(result.type(first + i)), capacity));
    }
    return chunk;
  }

  /** Moves the next row into the chunk, and returns the length of its binary values. */
  long moveRow(int row) {
    long bytes = 0;
    int first = columns.length - ids.size();
    for (int i = 0; i < chunk.size(); i++) {
      Column from = columns[first + i];
      ColumnValues into = chunk.get(i);
      if (!from.isNull(index)) {
        switch (into.type) {
          case BOOLEAN -> into.set(row, from.getBoolean(index) ? 1 : 0);
          case INT32, DATE -> into.set(row, from.getInt(index));
          case INT64, TIMESTAMP -> into.set(row, from.getLong(index));
          case FLOAT -> into.set(row, Float.floatToRawIntBits(from.getFloat(index)));
          case DOUBLE -> into.set(row, Double.doubleToRawLongBits(from.getDouble(index)));
          case TEXT, STRING, BLOB -> into.set(row, from.getBinary(index).getValues());
        }
        bytes += into.isBinary() ? into.bytes(row).length : 0;
      }
    }
    index++;
    return bytes;
  }

  void close() throws TException {
    result.close();
  }
}
