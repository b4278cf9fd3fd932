package io.walfeed.replay;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Delete;
import io.walfeed.client.Insert;
import io.walfeed.client.Notice;
import io.walfeed.protocol.Event;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Turns the client's changes into work. The copy lets go of the batch that they came in. */
final class Changes {
  private static final int CACHED_DEVICES = 16_384;

  private final Map<String, Key> treeDevices = new HashMap<>();

  Work toWork(Change change) {
    Origin origin =
        new Origin(
            Feed.id(change.stream()),
            change.position().place(),
            change.nextPosition().place(),
            change.arrivalTime().toEpochMilli());
    if (change instanceof Insert insert) {
      TableId table = new TableId(insert.database(), insert.isTableModel() ? insert.target() : "");
      return new Work.Insert(origin, table, rows(insert));
    }
    Event event = change instanceof Delete delete ? event(delete) : event((Notice) change);
    return new Work.Other(origin, change.database(), change.isTableModel(), event);
  }

  private static Event event(Delete delete) {
    return new Event(
        delete.dropsDatabase() ? Event.Kind.DROP_DATABASE : Event.Kind.DELETE,
        delete.paths(),
        delete.table(),
        delete.tags().stream()
            .map(t -> new Event.TagMatch(t.index(), t.name(), t.value()))
            .toList(),
        delete.columns(),
        delete.startTime(),
        delete.endTime());
  }

  private static Event event(Notice notice) {
    return new Event(
        notice.kind() == Notice.Kind.LOAD ? Event.Kind.LOAD : Event.Kind.UNOBSERVED,
        notice.paths(),
        notice.table(),
        List.of(),
        List.of(),
        notice.startTime(),
        notice.endTime());
  }

  private Rows rows(Insert insert) {
    long[] times = new long[insert.rowCount()];
    Arrays.setAll(times, insert::time);
    List<Column> tags = new ArrayList<>();
    List<Values> columns = new ArrayList<>(insert.columns().size());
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
      Key device = treeDevices.computeIfAbsent(insert.target(), Key::device);
      return Rows.ofDevice(List.of(), device, times, columns);
    }
    List<ColumnId> ids = tags.stream().map(tag -> ColumnId.tag(tag.name())).toList();
    Map<Map<ColumnId, String>, Key> known = new HashMap<>();
    Key[] devices = new Key[times.length];
    for (int row = 0; row < times.length; row++) {
      Map<ColumnId, String> key = new HashMap<>();
      for (int i = 0; i < ids.size(); i++) {
        if (!tags.get(i).isNull(row)) {
          key.put(ids.get(i), tags.get(i).getString(row));
        }
      }
      devices[row] = known.computeIfAbsent(key, Key::new);
    }
    return new Rows(ids, devices, times, columns);
  }

  private static Values values(Column column, int rows) {
    ColumnId.Role role =
        column.category() == Column.Category.FIELD ? ColumnId.Role.FIELD : ColumnId.Role.ATTRIBUTE;
    Values values =
        new Values(new ColumnId(role, column.name()), ValueType.of(column.type().name()), rows);
    for (int row = 0; row < rows; row++) {
      if (column.isNull(row)) {
        continue;
      }
      switch (values.type) {
        case BOOLEAN -> values.set(row, column.getBoolean(row) ? 1 : 0);
        case INT32, DATE -> values.set(row, column.getInt(row));
        case INT64, TIMESTAMP -> values.set(row, column.getLong(row));
        case FLOAT -> values.set(row, Float.floatToRawIntBits(column.getFloat(row)));
        case DOUBLE -> values.set(row, Double.doubleToRawLongBits(column.getDouble(row)));
        case TEXT, BLOB -> values.set(row, column.getBytes(row));
      }
    }
    return values;
  }
}
