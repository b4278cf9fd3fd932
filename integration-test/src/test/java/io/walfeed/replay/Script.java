package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/** Makes up the changes of one stream. */
final class Script {
  private final StreamId stream;
  private long offset;

  Script(int region) {
    stream = new StreamId(1, region, 7);
  }

  /** A value of a type that its Java class does not tell. */
  record Typed(ValueType type, Object value) {}

  private Origin next() {
    offset++;
    return new Origin(stream, LogPosition.at(0, offset - 1), LogPosition.at(0, offset), offset);
  }

  /** One row of a device of database {@code root.NAME}, from names and values in turn. */
  Work.Insert tree(String device, long time, Object... namesAndValues) {
    String database = device.substring(0, device.indexOf('.', "root.".length()));
    return insert(TableId.tree(database), row(List.of(), Key.device(device), time, namesAndValues));
  }

  /**
   * One row of a table of database {@code db}. The tags are like {@code a=1 b}, where b is null.
   */
  Work.Insert table(String table, String tags, long time, Object... namesAndValues) {
    List<ColumnId> ids = new ArrayList<>();
    Map<ColumnId, String> key = new HashMap<>();
    for (String tag : tags.split(" ")) {
      String[] parts = tag.split("=", -1);
      ids.add(ColumnId.tag(parts[0]));
      if (parts.length > 1) {
        key.put(ColumnId.tag(parts[0]), parts[1]);
      }
    }
    return insert(new TableId("db", table), row(ids, new Key(key), time, namesAndValues));
  }

  Work.Insert insert(TableId table, Rows rows) {
    return new Work.Insert(next(), table, rows);
  }

  /** Times from {@code first} on, with one column v that holds the value. */
  static Rows run(String device, long first, int count, Object value) {
    Values column = new Values(ColumnId.field("v"), typeOf(value), count);
    for (int row = 0; row < count; row++) {
      set(column, row, value);
    }
    long[] times = LongStream.range(first, first + count).toArray();
    return Rows.ofDevice(List.of(), Key.device(device), times, List.of(column));
  }

  Work delete(String path, long startTime, long endTime) {
    String database = path.substring(0, path.indexOf('.', "root.".length()));
    Event event =
        new Event(Event.Kind.DELETE, List.of(path), null, List.of(), List.of(), startTime, endTime);
    return new Work.Other(next(), database, false, event);
  }

  Work deleteFrom(String table, List<Event.TagMatch> tags, String... columns) {
    Event event =
        new Event(
            Event.Kind.DELETE,
            List.of(),
            table,
            tags,
            List.of(columns),
            Long.MIN_VALUE,
            Long.MAX_VALUE);
    return new Work.Other(next(), "db", true, event);
  }

  Work drop(String database) {
    boolean tableModel = !database.startsWith("root.");
    Event event = Event.ofRegion(Event.Kind.DROP_DATABASE, database, tableModel);
    return new Work.Other(next(), database, tableModel, event);
  }

  private static Rows row(List<ColumnId> tags, Key device, long time, Object... namesAndValues) {
    List<Values> columns = new ArrayList<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      Object value = namesAndValues[i + 1];
      Values column = new Values(ColumnId.field((String) namesAndValues[i]), typeOf(value), 1);
      set(column, 0, value);
      columns.add(column);
    }
    return Rows.ofDevice(tags, device, new long[] {time}, columns);
  }

  private static ValueType typeOf(Object value) {
    if (value instanceof Typed typed) {
      return typed.type;
    }
    return Map.of(
            Boolean.class, ValueType.BOOLEAN,
            Integer.class, ValueType.INT32,
            Long.class, ValueType.INT64,
            Float.class, ValueType.FLOAT,
            Double.class, ValueType.DOUBLE,
            String.class, ValueType.TEXT,
            byte[].class, ValueType.BLOB)
        .get(value.getClass());
  }

  private static void set(Values column, int row, Object given) {
    Object value = given instanceof Typed typed ? typed.value : given;
    if (value instanceof String text) {
      column.set(row, text.getBytes(UTF_8));
    } else if (value instanceof byte[] bytes) {
      column.set(row, bytes);
    } else if (value instanceof Boolean flag) {
      column.set(row, flag ? 1 : 0);
    } else if (value instanceof Float number) {
      column.set(row, Float.floatToRawIntBits(number));
    } else if (value instanceof Double number) {
      column.set(row, Double.doubleToRawLongBits(number));
    } else if (value != null) {
      column.set(row, ((Number) value).longValue());
    }
  }
}
