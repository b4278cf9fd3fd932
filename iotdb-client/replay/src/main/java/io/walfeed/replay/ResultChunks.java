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

/** Cuts the result of one device's query into pieces that are bounded in points and in bytes. */
final class ResultChunks {
  private static final int CHUNK_POINTS = 32_768;
  private static final long CHUNK_BYTES = 4 << 20;

  private final IotdbConnection.Result result;
  private final TableId table;
  private final Key device;
  private final IotdbReader.Shape shape;
  private @Nullable TsBlock block;
  private int position;

  ResultChunks(IotdbConnection.Result result, TableId table, Key device, IotdbReader.Shape shape) {
    this.result = result;
    this.table = table;
    this.device = device;
    this.shape = shape;
  }

  boolean hasMore() throws TException, StatementExecutionException {
    while (block == null || position == block.getPositionCount()) {
      block = result.next();
      position = 0;
      if (block == null) {
        return false;
      }
    }
    return true;
  }

  /** It has no rows at the end of the result. */
  Rows next() throws TException, StatementExecutionException {
    int capacity = Math.max(1, CHUNK_POINTS / Math.max(1, shape.columns().size()));
    // The table model returns the time as its first column. A series that was dropped meanwhile has
    // no column.
    int first = table.isTree() ? 0 : 1;
    List<Values> columns = new ArrayList<>();
    for (int i = first; i < result.names().size(); i++) {
      ColumnId id =
          table.isTree()
              ? ColumnId.field(result.names().get(i).substring(device.path().length() + 1))
              : shape.columns().get(i - first);
      columns.add(new Values(id, ValueType.of(result.type(i)), capacity));
    }
    long[] times = new long[capacity];
    int count = 0;
    long bytes = 0;
    while (count < capacity && bytes < CHUNK_BYTES && hasMore()) {
      TsBlock from = requireNonNull(block);
      times[count] =
          table.isTree() ? from.getTimeByIndex(position) : result.column(from, 0).getLong(position);
      for (int i = 0; i < columns.size(); i++) {
        bytes += set(columns.get(i), count, result.column(from, first + i));
      }
      position++;
      count++;
    }
    return Rows.ofDevice(shape.tags(), device, Arrays.copyOf(times, count), columns);
  }

  /** Returns the length of a binary value. */
  private int set(Values into, int row, Column from) {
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
