package io.walfeed.replay.source;

import static io.walfeed.replay.model.Identifiers.quote;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.Identifiers;
import io.walfeed.replay.model.PathPattern;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.source.SourceDevice.Columns;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.thrift.TException;
import org.apache.tsfile.block.column.Column;
import org.apache.tsfile.read.common.block.TsBlock;
import org.jspecify.annotations.Nullable;

/**
 * Reads one device's rows from IoTDB, in chunks that are bounded in points and in bytes. If the
 * columns are spread over several queries, it joins their rows by time.
 */
public final class DeviceReader {
  private static final int CHUNK_POINTS = 32_768;
  private static final long CHUNK_BYTES = 4 << 20;

  /** About 5 MB. IoTDB 2.0.10 sends no answer that is larger than a 64th of its heap. */
  private static final int FETCH_POINTS = 1 << 19;

  /** Takes a device's rows in time order. The last chunk may be empty. */
  public interface Sink<E extends Exception> {
    /** Returns whether to go on. */
    boolean accept(SourceRows rows, boolean last) throws E, InterruptedException;
  }

  /** One query's result, positioned at its next row. */
  private final class ResultCursor {
    final IotdbConnection.Result result;
    final List<ColumnId> selected;
    final List<ColumnValues> chunk = new ArrayList<>();

    /** The table model returns the time as its first column. */
    final int firstValue = device.table().isTree() ? 0 : 1;

    @Nullable TsBlock block;
    int index;

    ResultCursor(IotdbConnection.Result result, List<ColumnId> selected) {
      this.result = result;
      this.selected = selected;
    }

    boolean hasRow() throws TException, StatementExecutionException {
      while (block == null || index == block.getPositionCount()) {
        block = result.next();
        index = 0;
        if (block == null) {
          return false;
        }
      }
      return true;
    }

    long time() {
      TsBlock from = requireNonNull(block);
      return firstValue == 0 ? from.getTimeByIndex(index) : result.column(from, 0).getLong(index);
    }

    /** The tree model's columns go by name, because a series that was just dropped has none. */
    void startChunk(int capacity) {
      chunk.clear();
      for (int i = firstValue; i < result.names().size(); i++) {
        ColumnId id =
            device.table().isTree()
                ? ColumnId.field(result.names().get(i).substring(device.key().path().length() + 1))
                : selected.get(i - firstValue);
        chunk.add(new ColumnValues(id, ColumnValues.typeNamed(result.type(i)), capacity));
      }
    }

    /** Moves the next row into the chunk, and returns the length of its binary values. */
    long moveRow(int row) {
      long bytes = 0;
      for (int i = 0; i < chunk.size(); i++) {
        Column from = result.column(requireNonNull(block), firstValue + i);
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
  }

  private final IotdbReader reader;
  private final SourceDevice device;
  private final List<ResultCursor> cursors = new ArrayList<>();

  public DeviceReader(IotdbReader reader, SourceDevice device) {
    this.reader = reader;
    this.device = device;
  }

  /** Reads the rows between two times, both included. Call it once. */
  public <E extends Exception> void read(long startTime, long endTime, Sink<E> sink)
      throws E, InterruptedException {
    boolean tree = device.table().isTree();
    Columns columns =
        tree && device.inIotdb() ? reader.treeColumns(device.key().path()) : device.tableColumns();
    if (columns == null || (tree && columns.values().isEmpty())) {
      sink.accept(SourceRows.ofDevice(List.of(), device.key(), new long[0], List.of()), true);
      return;
    }
    // IoTDB limits the bytes of a block but not of an answer, so long values go a block at a time.
    boolean binary = !columns.binary().isEmpty();
    int rowsInBudget = FETCH_POINTS / (columns.values().size() + 1) + 1;
    int fetchRows = binary ? 1 : Math.min(IotdbReader.FETCH_ROWS, rowsInBudget);
    String action = "reading " + device.table() + ", device " + device.key();
    // IoTDB 2.0.10 closes the connection rather than send a row that exceeds its frame limit. Each
    // single value was written under that limit, so the retry reads each binary column on its own.
    boolean split = binary && reader.connector().lostConnectionWhile(action);
    try {
      for (List<ColumnId> group : split ? columns.splitByBinary() : List.of(columns.values())) {
        String select = select(columns, group, startTime, endTime);
        cursors.add(new ResultCursor(reader.connection().query(select, fetchRows), group));
      }
      boolean more = true;
      while (more) {
        SourceRows rows = nextChunk(columns);
        more = hasMore();
        more &= sink.accept(rows, !more);
      }
      for (ResultCursor cursor : cursors) {
        cursor.result.close();
      }
    } catch (TException | StatementExecutionException e) {
      throw reader.connector().classify(action, e);
    }
  }

  private String select(Columns columns, List<ColumnId> selected, long startTime, long endTime) {
    StringJoiner where = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
    String time = columns.time().equals(IotdbReader.TIME) ? columns.time() : quote(columns.time());
    if (startTime != Long.MIN_VALUE) {
      where.add(time + " >= " + startTime);
    }
    if (endTime != Long.MAX_VALUE) {
      where.add(time + " <= " + endTime);
    }
    Stream<String> names = selected.stream().map(ColumnId::name);
    if (device.table().isTree()) {
      String list =
          names.map(PathPattern::unquote).map(Identifiers::backquote).collect(joining(", "));
      return "SELECT " + list + " FROM " + IotdbReader.quotePath(device.key().path()) + where;
    }
    Map<ColumnId, String> key = device.key().values();
    columns.tags().forEach(tag -> where.add(tagIs(quote(tag.name()), key.get(tag))));
    String list = time + names.map(name -> ", " + quote(name)).collect(joining());
    return "SELECT " + list + " FROM " + device.table().quoted() + where + " ORDER BY " + time;
  }

  /** IoTDB turns an equality into a path, in which an asterisk would be a wildcard. */
  private static String tagIs(String tag, @Nullable String value) {
    if (value == null) {
      return tag + " IS NULL";
    }
    String literal = "'" + value.replace("'", "''") + "'";
    String range = tag + " >= " + literal + " AND " + tag + " <= " + literal;
    return value.contains("*") ? range : tag + " = " + literal;
  }

  private boolean hasMore() throws TException, StatementExecutionException {
    for (ResultCursor cursor : cursors) {
      if (cursor.hasRow()) {
        return true;
      }
    }
    return false;
  }

  private SourceRows nextChunk(Columns columns) throws TException, StatementExecutionException {
    int capacity = Math.max(1, CHUNK_POINTS / Math.max(1, columns.values().size()));
    List<ColumnValues> values = new ArrayList<>();
    for (ResultCursor cursor : cursors) {
      cursor.startChunk(capacity);
      values.addAll(cursor.chunk);
    }
    long[] times = new long[capacity];
    int count = 0;
    long bytes = 0;
    while (count < capacity && bytes < CHUNK_BYTES && hasMore()) {
      long time = Long.MAX_VALUE;
      for (ResultCursor cursor : cursors) {
        time = cursor.hasRow() ? Math.min(time, cursor.time()) : time;
      }
      for (ResultCursor cursor : cursors) {
        bytes += cursor.hasRow() && cursor.time() == time ? cursor.moveRow(count) : 0;
      }
      times[count++] = time;
    }
    return SourceRows.ofDevice(columns.tags(), device.key(), Arrays.copyOf(times, count), values);
  }
}
