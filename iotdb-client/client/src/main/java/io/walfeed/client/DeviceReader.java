package io.walfeed.client;

import java.util.ArrayList;
import java.util.List;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.thrift.TException;

/**
 * Reads one device's rows from IoTDB, in chunks. If the columns are spread over several queries, it
 * joins their rows by time.
 */
final class DeviceReader {
  private final HistoryReader reader;
  private final HistoryReader.Device device;
  private final List<ResultCursor> cursors = new ArrayList<>();

  DeviceReader(HistoryReader reader, HistoryReader.Device device) {
    this.reader = reader;
    this.device = device;
  }

  /**
   * Reads the rows between two times, both included. Call it once. False if the sink stopped it.
   */
  <E extends Exception> boolean read(long startTime, long endTime, HistoryReader.Sink<E> sink)
      throws E, InterruptedException {
    DeviceColumns ofTable = device.tableColumns();
    DeviceColumns columns = ofTable == null ? reader.schema.treeColumns(device) : ofTable;
    long readMs = reader.nowMs();
    if (startTime > endTime || (ofTable == null && columns.values().isEmpty())) {
      return sink.accept(device, newChunk(columns).finish(true, readMs), true);
    }
    SelectStatements select = new SelectStatements(columns, startTime, endTime);
    String action = "reading device " + device;
    // IoTDB 2.0.10 closes the connection rather than send a row that exceeds its frame limit. Each
    // single value was written under that limit, so the retry reads each binary column on its own.
    boolean split = columns.hasBinary() && reader.connection.connector.lostConnectionWhile(action);
    try {
      for (List<DeviceColumns.Value> group :
          split ? columns.splitByBinary() : List.of(columns.values())) {
        String sql = select.ofDevice(device, group);
        cursors.add(cursorOf(reader.connection.start(sql, select.fetchRows()), group, columns));
      }
      boolean goesOn = true;
      for (boolean more = true; more && goesOn; ) {
        ChunkBuilder chunk = newChunk(columns);
        while (chunk.hasRoom() && hasMore()) {
          chunk.addRow();
        }
        more = hasMore();
        goesOn = sink.accept(device, chunk.finish(!more, readMs), !more);
      }
      for (ResultCursor cursor : cursors) {
        cursor.close();
      }
      return goesOn;
    } catch (TException | StatementExecutionException e) {
      throw reader.connection.connector.classify(action, e);
    }
  }

  private ChunkBuilder newChunk(DeviceColumns columns) {
    return new ChunkBuilder(cursors, device, columns, reader.selection.selector().valueFilter());
  }

  /** The tree model's columns go by name, because a series that was just dropped has none. */
  private ResultCursor cursorOf(
      SqlConnection.Result result, List<DeviceColumns.Value> selected, DeviceColumns columns)
      throws StatementExecutionException {
    if (device.isTableModel()) {
      return new ResultCursor(result, 0, selected);
    }
    int nameAt = device.target().length() + 1;
    List<DeviceColumns.Value> ids =
        columns.named(result.names().stream().map(path -> path.substring(nameAt)).toList());
    if (ids == null) {
      throw new StatementExecutionException("its columns changed to " + result.names());
    }
    return new ResultCursor(result, ResultCursor.NO_TIME_COLUMN, ids);
  }

  private boolean hasMore() throws TException, StatementExecutionException {
    for (ResultCursor cursor : cursors) {
      if (cursor.hasRow()) {
        return true;
      }
    }
    return false;
  }
}
