package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.client.Delete.TagMatch;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.common.DataType;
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
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/** Makes up the changes of one stream. */
public final class ScriptedStream {
  private final RegionStream stream;
  private long offset;

  public ScriptedStream(int region) {
    stream = new RegionStream(1, region, 7);
  }

  /** A value of a type that its Java class does not tell. */
  public record Typed(DataType type, Object value) {}

  private ChangeOrigin next() {
    offset++;
    return new ChangeOrigin(
        Position.of(stream, 0, offset - 1, 0), Position.of(stream, 0, offset, 0), offset);
  }

  /** One row of a device of database {@code root.NAME}, from names and values in turn. */
  public FeedItem.Write tree(String device, long time, Object... namesAndValues) {
    String database = device.substring(0, device.indexOf('.', "root.".length()));
    return insert(
        TableId.tree(database), row(List.of(), DeviceKey.device(device), time, namesAndValues));
  }

  /**
   * One row of a table of database {@code db}. The tags are like {@code a=1 b}, where b is null.
   */
  public FeedItem.Write table(String table, String tags, long time, Object... namesAndValues) {
    List<ColumnId> ids = new ArrayList<>();
    Map<ColumnId, String> key = new HashMap<>();
    for (String tag : tags.split(" ")) {
      String[] parts = tag.split("=", -1);
      ids.add(ColumnId.tag(parts[0]));
      if (parts.length > 1) {
        key.put(ColumnId.tag(parts[0]), parts[1]);
      }
    }
    return insert(new TableId("db", table), row(ids, new DeviceKey(key), time, namesAndValues));
  }

  public FeedItem.Write insert(TableId table, SourceRows rows) {
    return new FeedItem.Write(next(), table, rows);
  }

  /** Times from {@code first} on, with one column v that holds the value. */
  public static SourceRows timeSeries(String device, long first, int count, Object value) {
    ColumnValues column = new ColumnValues(ColumnId.field("v"), typeOf(value), count);
    for (int row = 0; row < count; row++) {
      set(column, row, value);
    }
    long[] times = LongStream.range(first, first + count).toArray();
    return SourceRows.ofDevice(List.of(), DeviceKey.device(device), times, List.of(column));
  }

  public FeedItem delete(String path, long startTime, long endTime) {
    String database = path.substring(0, path.indexOf('.', "root.".length()));
    PointSet points =
        new PointSet(List.of(path), List.of(), List.of(), startTime, endTime, List.of());
    return new RangeEvent(next(), Kind.DELETE, database, false, null, points);
  }

  public FeedItem deleteFrom(String table, List<TagMatch> tags, String... columns) {
    return new RangeEvent(
        next(), Kind.DELETE, "db", true, table, allTimes(List.of(), tags, columns));
  }

  public FeedItem drop(String database) {
    boolean tableModel = !database.startsWith("root.");
    PointSet points = allTimes(tableModel ? List.of() : List.of(database + ".**"), List.of());
    return new RangeEvent(next(), Kind.DROP_DATABASE, database, tableModel, null, points);
  }

  private static PointSet allTimes(List<String> paths, List<TagMatch> tags, String... columns) {
    return new PointSet(paths, tags, List.of(columns), Long.MIN_VALUE, Long.MAX_VALUE, List.of());
  }

  private static SourceRows row(
      List<ColumnId> tags, DeviceKey device, long time, Object... namesAndValues) {
    List<ColumnValues> columns = new ArrayList<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      Object value = namesAndValues[i + 1];
      ColumnValues column =
          new ColumnValues(ColumnId.field((String) namesAndValues[i]), typeOf(value), 1);
      set(column, 0, value);
      columns.add(column);
    }
    return SourceRows.ofDevice(tags, device, new long[] {time}, columns);
  }

  private static DataType typeOf(Object value) {
    if (value instanceof Typed typed) {
      return typed.type;
    }
    return Map.of(
            Boolean.class, DataType.BOOLEAN,
            Integer.class, DataType.INT32,
            Long.class, DataType.INT64,
            Float.class, DataType.FLOAT,
            Double.class, DataType.DOUBLE,
            String.class, DataType.TEXT,
            byte[].class, DataType.BLOB)
        .get(value.getClass());
  }

  private static void set(ColumnValues column, int row, Object given) {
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
