package io.walfeed.replay.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.source.SourceDevice.Columns;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.thrift.TException;
import org.jspecify.annotations.Nullable;

/**
 * Reads the rows of a {@link DeviceGroup} with one query, and hands them over device by device. If
 * IoTDB refuses that query, it reads each device alone.
 */
public final class DeviceGroupReader {
  /** The first column of a query that is aligned by device. */
  static final String DEVICE_COLUMN = "Device";

  /** Takes each device's rows in time order. Every device gets a last chunk, which may be empty. */
  public interface Sink<E extends Exception> {
    /** Returns whether to go on. */
    boolean accept(SourceDevice device, SourceRows rows, boolean last)
        throws E, InterruptedException;
  }

  /** The result has gone back to a device, whose last chunk was therefore not its last. */
  public static final class DisorderException extends Exception {
    private static final long serialVersionUID = 1L;

    DisorderException(DeviceKey device) {
      super("it returned rows of " + device + " out of order, or unasked");
    }
  }

  private final IotdbReader reader;
  private final DeviceGroup group;

  public DeviceGroupReader(IotdbReader reader, DeviceGroup group) {
    this.reader = reader;
    this.group = group;
  }

  /** Reads the rows between two times, both included. */
  public <E extends Exception> void read(long startTime, long endTime, Sink<E> sink)
      throws E, InterruptedException {
    Columns columns = group.columns();
    List<SourceDevice> devices = group.devices();
    try {
      ResultCursor cursor =
          columns == null || devices.size() == 1
              ? null
              : query(new SelectStatements(columns, startTime, endTime));
      if (columns != null && cursor != null) {
        readTogether(cursor, columns, sink);
        cursor.close();
        return;
      }
    } catch (TException | StatementExecutionException | DisorderException e) {
      // One of the devices may have a row that is too large for an answer.
      reader.connector().readAlone(devices);
      String action = "reading %d devices of %s".formatted(devices.size(), devices.get(0).table());
      throw reader.connector().classify(action, e);
    }
    for (SourceDevice device : devices) {
      if (!new DeviceReader(reader, device).read(startTime, endTime, sink)) {
        return;
      }
    }
  }

  /** Null if IoTDB refuses it, for lack of memory or because a series has changed its type. */
  private @Nullable ResultCursor query(SelectStatements select) throws TException {
    IotdbConnection.Result result;
    try {
      result = reader.connection().query(select.ofDevices(group.devices()), select.fetchRows());
    } catch (StatementExecutionException refused) {
      return null;
    }
    if (!isTree()) {
      return new ResultCursor(result, 0, select.columns().values());
    }
    List<String> names = result.names();
    List<ColumnId> ids = names.stream().skip(1).map(ColumnId::field).toList();
    if (names.indexOf(DEVICE_COLUMN) != 0 || !select.columns().values().containsAll(ids)) {
      result.close();
      return null;
    }
    return new ResultCursor(result, ResultCursor.NO_TIME_COLUMN, ids);
  }

  private boolean isTree() {
    return group.devices().get(0).table().isTree();
  }

  private <E extends Exception> void readTogether(
      ResultCursor cursor, Columns columns, Sink<E> sink)
      throws E, InterruptedException, TException, StatementExecutionException, DisorderException {
    Map<DeviceKey, SourceDevice> unread = new LinkedHashMap<>();
    group.devices().forEach(device -> unread.put(device.key(), device));
    List<ColumnId> keyIds = isTree() ? List.of(ColumnId.DEVICE) : columns.tags();
    int firstKey = isTree() ? 0 : 1;
    while (cursor.hasRow()) {
      byte[][] keyBytes = new byte[keyIds.size()][];
      Map<ColumnId, String> values = new HashMap<>();
      for (int i = 0; i < keyBytes.length; i++) {
        keyBytes[i] = cursor.bytes(firstKey + i);
        values.put(keyIds.get(i), new String(keyBytes[i], UTF_8));
      }
      DeviceKey key = new DeviceKey(values);
      SourceDevice device = unread.remove(key);
      if (device == null) {
        throw new DisorderException(key);
      }
      for (boolean more = true; more; ) {
        ChunkBuilder chunk = new ChunkBuilder(List.of(cursor), columns);
        while (more && chunk.hasRoom()) {
          chunk.addRow();
          more = cursor.hasRow() && hasKey(cursor, firstKey, keyBytes);
        }
        if (!sink.accept(device, chunk.finish(columns.tags(), device.key()), !more)) {
          return;
        }
      }
    }
    for (SourceDevice device : unread.values()) {
      SourceRows none =
          new ChunkBuilder(List.of(cursor), columns).finish(columns.tags(), device.key());
      if (!sink.accept(device, none, true)) {
        return;
      }
    }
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
