package io.walfeed.client;

import static java.util.Objects.requireNonNull;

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

  private final SqlConnection.Result result;
  private final int timeColumn;
  private final List<DeviceColumns.Value> ids;
  private final Column[] columns;
  private List<ColumnBuilder> chunk = List.of();
  private @Nullable TsBlock block;
  private int index;

  /**
   * @param ids the result's last columns, which hold the values
   */
  ResultCursor(SqlConnection.Result result, int timeColumn, List<DeviceColumns.Value> ids) {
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
  List<ColumnBuilder> startChunk() {
    chunk = new ArrayList<>();
    int first = columns.length - ids.size();
    for (int i = 0; i < ids.size(); i++) {
      chunk.add(new ColumnBuilder(ids.get(i), result.type(first + i)));
    }
    return chunk;
  }

  /** Sets a row of the chunk to the next row, or else to nulls. Returns the bytes that it takes. */
  long moveRow(int row, boolean present) {
    long bytes = 0;
    int first = columns.length - ids.size();
    for (int i = 0; i < chunk.size(); i++) {
      bytes += chunk.get(i).set(row, present ? columns[first + i] : null, index);
    }
    index += present ? 1 : 0;
    return bytes;
  }

  void close() throws TException {
    result.close();
  }
}
