package io.walfeed.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.client.HistoryReader.Device;
import io.walfeed.client.HistoryReader.Sink;
import io.walfeed.filter.Expression;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.thrift.TException;
import org.jspecify.annotations.Nullable;

/**
 * Reads the rows of a group of devices with one query, and hands them over device by device. If
 * IoTDB refuses that query, it reads each device alone.
 */
final class DeviceGroupReader {
  /** The first column of a query that is aligned by device. */
  static final String DEVICE_COLUMN = "Device";

  /** The result has gone back to a device, whose last chunk was therefore not its last. */
  static final class DisorderException extends Exception {
    private static final long serialVersionUID = 1L;

    DisorderException(List<String> device) {
      super("it returned rows of " + device + " out of order, or unasked");
    }
  }

  private final HistoryReader reader;
  private final HistoryReader.Group group;

  DeviceGroupReader(HistoryReader reader, HistoryReader.Group group) {
    this.reader = reader;
    this.group = group;
  }

  /** Reads the rows between two times, both included. False if the sink stopped it. */
  <E extends Exception> boolean read(long startTime, long endTime, Sink<E> sink)
      throws E, InterruptedException {
    DeviceColumns columns = group.columns;
    List<Device> devices = group.devices();
    long readMs = reader.nowMs();
    try {
      ResultCursor cursor =
          columns == null || devices.size() == 1 || startTime > endTime
              ? null
              : query(new SelectStatements(columns, startTime, endTime));
      if (columns != null && cursor != null) {
        boolean goesOn = readTogether(cursor, columns, readMs, sink);
        cursor.close();
        return goesOn;
      }
    } catch (TException | StatementExecutionException | DisorderException e) {
      // One of the devices may have a row that is too large for an answer.
      reader.connection.connector.readAlone(devices);
      String action = "reading %d devices of %s".formatted(devices.size(), devices.get(0).scope());
      throw reader.connection.connector.classify(action, e);
    }
    for (Device device : devices) {
      if (!new DeviceReader(reader, device).read(startTime, endTime, sink)) {
        return false;
      }
    }
    return true;
  }

  /** Null if IoTDB refuses it, for lack of memory or because a series has changed its type. */
  private @Nullable ResultCursor query(SelectStatements select) throws TException {
    SqlConnection.Result result;
    try {
      result = reader.connection.start(select.ofDevices(group.devices()), select.fetchRows());
    } catch (StatementExecutionException refused) {
      return null;
    }
    if (!isTree()) {
      return new ResultCursor(result, 0, select.columns().values());
    }
    List<String> names = result.names();
    List<DeviceColumns.Value> ids = select.columns().named(names.stream().skip(1).toList());
    if (names.indexOf(DEVICE_COLUMN) != 0 || ids == null) {
      result.close();
      return null;
    }
    return new ResultCursor(result, ResultCursor.NO_TIME_COLUMN, ids);
  }

  private boolean isTree() {
    return !reader.selection.tableModel();
  }

  /** The values that tell the device from the others in the result. */
  private List<String> keyOf(Device device, DeviceColumns columns) {
    return isTree()
        ? List.of(device.target())
        : columns.tags().stream().map(device.tags()::get).toList();
  }

  private <E extends Exception> boolean readTogether(
      ResultCursor cursor, DeviceColumns columns, long readMs, Sink<E> sink)
      throws E, InterruptedException, TException, StatementExecutionException, DisorderException {
    Map<List<String>, Device> unread = new LinkedHashMap<>();
    group.devices().forEach(device -> unread.put(keyOf(device, columns), device));
    Expression filter = reader.selection.selector().valueFilter();
    int firstKey = isTree() ? 0 : 1;
    while (cursor.hasRow()) {
      byte[][] keyBytes = new byte[isTree() ? 1 : columns.tags().size()][];
      Arrays.setAll(keyBytes, i -> cursor.bytes(firstKey + i));
      List<String> key = Stream.of(keyBytes).map(bytes -> new String(bytes, UTF_8)).toList();
      Device device = unread.remove(key);
      if (device == null) {
        throw new DisorderException(key);
      }
      for (boolean more = true; more; ) {
        ChunkBuilder chunk = new ChunkBuilder(List.of(cursor), device, columns, filter);
        while (more && chunk.hasRoom()) {
          chunk.addRow();
          more = cursor.hasRow() && hasKey(cursor, firstKey, keyBytes);
        }
        if (!sink.accept(device, chunk.finish(!more, readMs), !more)) {
          return false;
        }
      }
    }
    for (Device device : unread.values()) {
      ChunkBuilder none = new ChunkBuilder(List.of(cursor), device, columns, null);
      if (!sink.accept(device, none.finish(true, readMs), true)) {
        return false;
      }
    }
    return true;
  }

  private static boolean hasKey(ResultCursor cursor, int firstKey, byte[][] key) {
    for (int i = 0; i < key.length; i++) {
      if (!Arrays.equals(key[i], cursor.bytes(firstKey + i))) {
        return false;
      }
    }
    return true;
  }
}
