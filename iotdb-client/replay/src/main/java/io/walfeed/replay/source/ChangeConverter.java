package io.walfeed.replay.source;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Delete;
import io.walfeed.client.Insert;
import io.walfeed.client.Notice;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.FeedItem.RangeEvent;
import io.walfeed.replay.model.FeedItem.RangeEvent.Kind;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Copies the client's changes into {@link FeedItem}s, so that the client's batch can be freed. */
final class ChangeConverter {
  private static final int CACHED_DEVICES = 16_384;

  private final Map<String, DeviceKey> treeDevices = new HashMap<>();

  FeedItem convert(Change change) {
    long arrivalMs = change.arrivalTime().toEpochMilli();
    ChangeOrigin origin = new ChangeOrigin(change.position(), change.nextPosition(), arrivalMs);
    boolean tableModel = change.isTableModel();
    if (change instanceof Insert insert) {
      TableId table = new TableId(insert.database(), tableModel ? insert.target() : "");
      return new FeedItem.Write(origin, table, rows(insert));
    }
    if (change instanceof Delete d) {
      Kind kind = d.dropsDatabase() ? Kind.DROP_DATABASE : Kind.DELETE;
      PointSet points =
          new PointSet(d.paths(), d.tags(), d.columns(), d.startTime(), d.endTime(), List.of());
      return new RangeEvent(origin, kind, d.database(), tableModel, d.table(), points);
    }
    Notice n = (Notice) change;
    Kind kind = n.kind() == Notice.Kind.LOAD ? Kind.LOAD : Kind.UNOBSERVED;
    PointSet points =
        new PointSet(n.paths(), List.of(), List.of(), n.startTime(), n.endTime(), List.of());
    return new RangeEvent(origin, kind, n.database(), tableModel, n.table(), points);
  }

  private SourceRows rows(Insert insert) {
    long[] times = new long[insert.rowCount()];
    Arrays.setAll(times, insert::time);
    List<Column> tags = new ArrayList<>();
    List<ColumnValues> columns = new ArrayList<>(insert.columns().size());
    for (Column column : insert.columns()) {
      if (column.category() == Column.Category.TAG) {
        tags.add(column);
      } else {
        columns.add(values(column, times.length));
      }
    }
    if (!insert.isTableModel()) {
      if (treeDevices.size() == CACHED_DEVICES) {
        treeDevices.clear();
      }
      DeviceKey device = treeDevices.computeIfAbsent(insert.target(), DeviceKey::device);
      return SourceRows.ofDevice(List.of(), device, times, columns);
    }
    List<ColumnId> ids = tags.stream().map(tag -> ColumnId.tag(tag.name())).toList();
    Map<Map<ColumnId, String>, DeviceKey> known = new HashMap<>();
    DeviceKey[] devices = new DeviceKey[times.length];
    for (int row = 0; row < times.length; row++) {
      Map<ColumnId, String> key = new HashMap<>();
      for (int i = 0; i < ids.size(); i++) {
        if (!tags.get(i).isNull(row)) {
          key.put(ids.get(i), tags.get(i).getString(row));
        }
      }
      devices[row] = known.computeIfAbsent(key, DeviceKey::new);
    }
    return new SourceRows(ids, devices, times, columns);
  }

  private static ColumnValues values(Column column, int rows) {
    boolean field = column.category() == Column.Category.FIELD;
    ColumnId id =
        new ColumnId(field ? ColumnId.Role.FIELD : ColumnId.Role.ATTRIBUTE, column.name());
    ColumnValues values = new ColumnValues(id, ColumnValues.typeNamed(column.type().name()), rows);
    for (int row = 0; row < rows; row++) {
      if (!column.isNull(row)) {
        switch (values.type) {
          case BOOLEAN -> values.set(row, column.getBoolean(row) ? 1 : 0);
          case INT32, DATE -> values.set(row, column.getInt(row));
          case INT64, TIMESTAMP -> values.set(row, column.getLong(row));
          case FLOAT -> values.set(row, Float.floatToRawIntBits(column.getFloat(row)));
          case DOUBLE -> values.set(row, Double.doubleToRawLongBits(column.getDouble(row)));
          case TEXT, STRING, BLOB -> values.set(row, column.getBytes(row));
        }
      }
    }
    return values;
  }
}
