package io.walfeed.replay.source;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.source.SourceDevice.Columns;
import java.util.ArrayList;
import java.util.List;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.thrift.TException;

/**
 * Reads one device's rows from IoTDB, in chunks. If the columns are spread over several queries, it
 * joins their rows by time.
 */
final class DeviceReader {
  private final IotdbReader reader;
  private final SourceDevice device;
  private final List<ResultCursor> cursors = new ArrayList<>();

  DeviceReader(IotdbReader reader, SourceDevice device) {
    this.reader = reader;
    this.device = device;
  }

  /**
   * Reads the rows between two times, both included. Call it once. False if the sink stopped it.
   */
  <E extends Exception> boolean read(long startTime, long endTime, DeviceGroupReader.Sink<E> sink)
      throws E, InterruptedException {
    boolean tree = device.table().isTree();
    Columns columns =
        tree && device.inIotdb() ? reader.treeColumns(device.key().path()) : device.tableColumns();
    if (columns == null || (tree && columns.values().isEmpty())) {
      return sink.accept(
          device, SourceRows.ofDevice(List.of(), device.key(), new long[0], List.of()), true);
    }
    SelectStatements select = new SelectStatements(columns, startTime, endTime);
    String action = "reading " + device.table() + ", device " + device.key();
    // IoTDB 2.0.10 closes the connection rather than send a row that exceeds its frame limit. Each
    // single value was written under that limit, so the retry reads each binary column on its own.
    boolean split = !columns.binary().isEmpty() && reader.connector().lostConnectionWhile(action);
    try {
      for (List<ColumnId> group : split ? columns.splitByBinary() : List.of(columns.values())) {
        String sql = select.ofDevice(device, group);
        cursors.add(cursorOf(reader.connection().query(sql, select.fetchRows()), group));
      }
      boolean goesOn = true;
      for (boolean more = true; more && goesOn; ) {
        ChunkBuilder chunk = new ChunkBuilder(cursors, columns);
        while (chunk.hasRoom() && hasMore()) {
          chunk.addRow();
        }
        more = hasMore();
        goesOn = sink.accept(device, chunk.finish(columns.tags(), device.key()), !more);
      }
      for (ResultCursor cursor : cursors) {
        cursor.close();
      }
      return goesOn;
    } catch (TException | StatementExecutionException e) {
      throw reader.connector().classify(action, e);
    }
  }

  /** The tree model's columns go by name, because a series that was just dropped has none. */
  private ResultCursor cursorOf(IotdbConnection.Result result, List<ColumnId> selected) {
    if (!device.table().isTree()) {
      return new ResultCursor(result, 0, selected);
    }
    int nameAt = device.key().path().length() + 1;
    List<ColumnId> ids =
        result.names().stream().map(path -> ColumnId.field(path.substring(nameAt))).toList();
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
