package io.walfeed.replay.write;

import static io.walfeed.replay.schema.TargetTable.list;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.walfeed.client.RegionStream;
import io.walfeed.common.DataType;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.postgres.PgColumn;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.schema.TargetTable;
import io.walfeed.replay.schema.WhereClause;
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
 * Updates the table of each series' newest value, for one transaction. It writes only the newest
 * point of each series that the transaction touches, stamped with its time and position so that the
 * order of commits does not matter.
 */
public final class LatestValues {
  private record Series(DeviceKey device, String measurement) {}

  private record Point(long time, ColumnValues values, int row, @Nullable ChangeOrigin origin) {}

  private final PgSession session;
  private final TargetTable main;
  private final TargetTable latest;
  private final Map<Series, Point> touched = new LinkedHashMap<>();

  private LatestValues(PgSession session, TargetTable main, TargetTable latest) {
    this.session = session;
    this.main = main;
    this.latest = latest;
  }

  /** Null if the replay keeps no latest values. */
  public static @Nullable LatestValues of(PgSession session, TargetCatalog.Tables tables) {
    TargetTable latest = tables.latest();
    return latest == null ? null : new LatestValues(session, tables.main(), latest);
  }

  void track(SourceRows rows, int[] selected, @Nullable ChangeOrigin origin) {
    for (ColumnValues field : rows.fields()) {
      // Going backwards, rows in time order allocate one Point for each device, and not each row.
      DeviceKey device = null;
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
      ofWrite.forEach((series, point) -> touched.merge(series, point, LatestValues::newer));
    }
  }

  private static Point newer(Point earlier, Point later) {
    return later.time() >= earlier.time() ? later : earlier;
  }

  void flush() throws SQLException {
    RowBuffer buffer = new RowBuffer(latest);
    for (Map.Entry<Series, Point> entry : touched.entrySet()) {
      Point point = entry.getValue();
      DataType type = point.values().type;
      Series series = entry.getKey();
      int row = buffer.row(series.device().series(series.measurement()), point.time());
      PgColumn value =
          buffer.valuesOf(RowBuffer.columnFor(latest, ColumnId.valueColumn(type), type));
      buffer.set(value, row, point.values(), point.row());
      if (point.origin() != null) {
        stamp(buffer, row, point.origin());
      }
      if (buffer.bytes(0) >= RowWriter.STATEMENT_BYTES) {
        buffer.upsert(session, unlessObsolete());
        buffer = new RowBuffer(latest);
      }
    }
    if (buffer.rows() > 0) {
      buffer.upsert(session, unlessObsolete());
    }
    touched.clear();
  }

  private void stamp(RowBuffer buffer, int row, ChangeOrigin origin) {
    RegionStream id = origin.stream();
    HexFormat hex = HexFormat.of();
    String stream = id.node() + "-" + id.region() + "-" + hex.toHexDigits(id.incarnation());
    // The numbers have a fixed width, so that the texts sort as the positions do.
    long[] sortKey = origin.position().sortKey();
    String position = LongStream.of(sortKey).mapToObj(hex::toHexDigits).collect(joining("-"));
    buffer.set(buffer.valuesOf(latest.column(ColumnId.STREAM)), row, stream.getBytes(UTF_8));
    buffer.set(buffer.valuesOf(latest.column(ColumnId.POSITION)), row, position.getBytes(UTF_8));
  }

  /** Positions of different streams have no order, so between those the later commit wins. */
  private String unlessObsolete() {
    List<TargetTable.Column> state = latest.columnsWhere(id -> !id.isKey());
    return String.format(
        "DO UPDATE SET (%1$s) = ROW(%2$s) WHERE excluded.%3$s > t.%3$s OR (excluded.%3$s = t.%3$s"
            + " AND (excluded.%4$s = t.%4$s AND excluded.%5$s < t.%5$s COLLATE \"C\") IS NOT TRUE)",
        list(state, ""),
        list(state, "excluded."),
        latest.time().sql(),
        latest.column(ColumnId.STREAM).sql(),
        latest.column(ColumnId.POSITION).sql());
  }

  /** Computes the matching series' latest values again, after points were removed. */
  void refresh(Function<TargetTable, WhereClause> condition) throws SQLException {
    WhereClause where = condition.apply(latest);
    List<TargetTable.Column> keys = latest.deviceKeys();
    List<TargetTable.Column> returned = new ArrayList<>(keys);
    returned.add(latest.column(ColumnId.MEASUREMENT));
    String delete = "DELETE FROM " + latest.sql() + where + " RETURNING " + list(returned, "");
    PgSession.RowReader<Series> reader =
        row -> new Series(TargetTable.readKey(row, keys), row.getString(returned.size()));
    for (Series series : session.query(delete, reader, where.parameters())) {
      recompute(series);
    }
  }

  /** Fills the table from the main table. */
  public void rebuild() throws SQLException {
    session.execute("DELETE FROM " + latest.sql());
    for (DeviceKey device : main.devices(session)) {
      for (String measurement : Set.copyOf(main.measurements(session, device))) {
        recompute(new Series(device, measurement));
      }
    }
  }

  private void recompute(Series series) throws SQLException {
    WhereClause where = new WhereClause(main).device(series.device());
    // What each column of the latest values is filled from.
    Map<TargetTable.Column, String> sources = new LinkedHashMap<>();
    main.columnsWhere(
            id ->
                id.equals(ColumnId.TIME)
                    || id.isDeviceKey()
                    || id.isLevel()
                    || (main.narrow() && id.isField()))
        .forEach(column -> sources.put(latest.column(column.id()), column.sql()));
    if (main.narrow()) {
      where.is(ColumnId.MEASUREMENT, series.measurement());
    } else {
      StringJoiner hasValue = new StringJoiner(" OR ", "(", ")").setEmptyValue("false");
      for (TargetTable.Column field :
          main.columnsWhere(id -> id.isField() && id.name().equals(series.measurement()))) {
        for (Map.Entry<DataType, String> value : valuesByType(field).entrySet()) {
          ColumnId id = ColumnId.valueColumn(value.getKey());
          sources.merge(
              RowBuffer.columnFor(latest, id, value.getKey()),
              value.getValue(),
              (one, other) -> "coalesce(" + one + ", " + other + ")");
        }
        hasValue.add(field.sql() + " IS NOT NULL");
      }
      where.and(hasValue.toString());
    }

    String into = latest.column(ColumnId.MEASUREMENT).sql() + ", " + list(sources.keySet(), "");
    String select =
        "SELECT ?, " + String.join(", ", sources.values()) + " FROM " + main.sql() + where;
    String newest = " ORDER BY " + main.time().sql() + " DESC LIMIT 1";
    String insert = "INSERT INTO " + latest.sql() + " (" + into + ") " + select + newest;
    session.update(insert, series.measurement(), where.parameters());
  }

  /** A numeric may hold whole numbers and fractions, and no one type holds all of both exactly. */
  private static Map<DataType, String> valuesByType(TargetTable.Column field) {
    if (!field.isNumeric()) {
      return Map.of(field.valueType(), field.sql());
    }
    String whole =
        "(scale(%1$s) = 0 OR (%1$s = trunc(%1$s) AND abs(%1$s) > 2^53)) AND %1$s BETWEEN %2$d AND %3$d"
            .formatted(field.sql(), Long.MIN_VALUE, Long.MAX_VALUE);
    return Map.of(
        DataType.INT64, "CASE WHEN " + whole + " THEN " + field.sql() + " END",
        DataType.DOUBLE, "CASE WHEN " + whole + " THEN NULL ELSE " + field.sql() + " END");
  }
}
