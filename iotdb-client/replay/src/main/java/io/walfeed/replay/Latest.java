package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the table of each series' newest value, for one transaction. It collects what the
 * transaction touches, and writes the final state alone. That is stamped with its time and
 * position, so the order of commits does not matter.
 */
final class Latest {
  private record Series(Key device, String measurement) {}

  private record Point(long time, Values values, int row, @Nullable Origin origin) {}

  private final Link link;
  private final Table history;
  private final Table latest;
  private final Map<Series, Point> touched = new LinkedHashMap<>();

  Latest(Link link, Table history, Table latest) {
    this.link = link;
    this.history = history;
    this.latest = latest;
  }

  void track(Rows rows, int[] selected, @Nullable Origin origin) {
    for (Values field : rows.columns()) {
      if (!field.id.isField()) {
        continue;
      }
      // Backwards, so that rows in time order make one point and not one each.
      Key device = null;
      long newest = 0;
      Map<Series, Point> ofWrite = new HashMap<>();
      for (int i = selected.length - 1; i >= 0; i--) {
        int row = selected[i];
        long time = rows.times()[row];
        if (field.has(row) && (rows.devices()[row] != device || time > newest)) {
          device = rows.devices()[row];
          newest = time;
          ofWrite.merge(
              new Series(device, field.id.name()),
              new Point(time, field, row, origin),
              (later, earlier) -> newer(earlier, later));
        }
      }
      ofWrite.forEach((series, point) -> touched.merge(series, point, Latest::newer));
    }
  }

  private static Point newer(Point earlier, Point later) {
    return later.time() >= earlier.time() ? later : earlier;
  }

  void flush() throws SQLException {
    RowBuffer buffer = new RowBuffer(latest);
    for (Map.Entry<Series, Point> entry : touched.entrySet()) {
      Point point = entry.getValue();
      ValueType type = point.values().type;
      Series series = entry.getKey();
      int row = buffer.row(series.device().series(series.measurement()), point.time());
      Cells value = buffer.cells(RowBuffer.holder(latest, type.narrowColumn, type));
      buffer.set(value, row, point.values(), point.row());
      if (point.origin() != null) {
        stamp(buffer, row, point.origin());
      }
      if (buffer.bytes(0) >= RowWriter.SYNC_BYTES) {
        buffer.upsert(link, unlessObsolete());
        buffer = new RowBuffer(latest);
      }
    }
    if (buffer.rows() > 0) {
      buffer.upsert(link, unlessObsolete());
    }
    touched.clear();
  }

  private void stamp(RowBuffer buffer, int row, Origin origin) {
    StreamId id = origin.stream();
    HexFormat hex = HexFormat.of();
    String stream = id.node() + "-" + id.region() + "-" + hex.toHexDigits(id.incarnation());
    LogPosition at = origin.position();
    // Of fixed width, so that text order is source order.
    String position =
        LongStream.of(at.file(), at.offset(), at.item())
            .mapToObj(hex::toHexDigits)
            .collect(joining("-"));
    buffer.set(buffer.cells(latest.column(ColumnId.STREAM)), row, stream.getBytes(UTF_8));
    buffer.set(buffer.cells(latest.column(ColumnId.POSITION)), row, position.getBytes(UTF_8));
  }

  /** Positions of different streams have no order; there the lane's order decides. */
  private String unlessObsolete() {
    List<Table.Column> state = latest.where(id -> !id.isKey());
    return String.format(
        "DO UPDATE SET (%1$s) = ROW(%2$s) WHERE excluded.%3$s > t.%3$s OR (excluded.%3$s = t.%3$s"
            + " AND (excluded.%4$s = t.%4$s AND excluded.%5$s < t.%5$s COLLATE \"C\") IS NOT TRUE)",
        Table.list(state, ""),
        Table.list(state, "excluded."),
        latest.time().sql(),
        latest.column(ColumnId.STREAM).sql(),
        latest.column(ColumnId.POSITION).sql());
  }

  /** Looks up anew the newest values that meet the condition, after points were removed. */
  void refresh(Function<Table, Where> condition) throws SQLException {
    Where where = condition.apply(latest);
    List<Table.Column> keys = latest.deviceKeys();
    List<Table.Column> returned = new ArrayList<>(keys);
    returned.add(latest.column(ColumnId.MEASUREMENT));
    List<Series> removed =
        link.query(
            "DELETE FROM " + latest.sql() + where + " RETURNING " + Table.list(returned, ""),
            row -> new Series(Table.readKey(row, keys), row.getString(returned.size())),
            where.parameters());
    for (Series series : removed) {
      lookUp(series);
    }
  }

  /** Fills the table from the history. */
  void rebuild() throws SQLException {
    link.execute("DELETE FROM " + latest.sql());
    for (Key device : history.devices(link)) {
      for (String measurement : Set.copyOf(Deleter.measurements(link, history, device))) {
        lookUp(new Series(device, measurement));
      }
    }
  }

  private void lookUp(Series series) throws SQLException {
    Where where = new Where(history).device(series.device());
    List<Table.Column> into = new ArrayList<>();
    List<Table.Column> from = new ArrayList<>();
    for (Table.Column column :
        history.where(id -> id.equals(ColumnId.TIME) || (history.narrow() && id.isField()))) {
      into.add(latest.column(column.id()));
      from.add(column);
    }
    for (Table.Column key : history.deviceKeys()) {
      into.add(latest.column(key.id()));
      from.add(key);
    }
    if (history.narrow()) {
      where.is(ColumnId.MEASUREMENT, series.measurement());
    } else {
      StringJoiner held = new StringJoiner(" OR ", "(", ")").setEmptyValue("false");
      for (Table.Column field :
          history.where(id -> id.isField() && id.name().equals(series.measurement()))) {
        Table.Column value = latest.column(field.valueType().narrowColumn);
        held.add(field.sql() + " IS NOT NULL");
        if (!into.contains(value)) {
          into.add(RowBuffer.holder(latest, value.id(), field.valueType()));
          from.add(field);
        }
      }
      where.and(held.toString());
    }
    List<Object> parameters = new ArrayList<>(List.of(series.measurement()));
    parameters.addAll(List.of(where.parameters()));
    link.update(
        String.format(
            "INSERT INTO %s (%s, %s) SELECT ?, %s FROM %s%s ORDER BY %s DESC LIMIT 1",
            latest.sql(),
            latest.column(ColumnId.MEASUREMENT).sql(),
            Table.list(into, ""),
            Table.list(from, ""),
            history.sql(),
            where,
            history.time().sql()),
        parameters.toArray());
  }
}
