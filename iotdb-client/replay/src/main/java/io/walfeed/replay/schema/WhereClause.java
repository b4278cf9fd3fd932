package io.walfeed.replay.schema;

import static java.util.stream.Collectors.joining;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.postgres.PgColumn;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgTime;
import io.walfeed.replay.postgres.PgType;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Builds a WHERE clause for one table, with its parameters. */
public final class WhereClause {
  private final TargetTable table;
  private final StringJoiner sql = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
  private final List<Object> parameters = new ArrayList<>();

  public WhereClause(TargetTable table) {
    this.table = table;
  }

  public WhereClause and(String condition, Object... values) {
    sql.add(condition);
    parameters.addAll(List.of(values));
    return this;
  }

  /** A null value matches null. A column that the table does not have yet counts as null. */
  public WhereClause is(ColumnId id, @Nullable String value) {
    TargetTable.Column column = table.columns().get(id);
    if (value == null) {
      return column == null ? this : and(column.sql() + " IS NULL");
    }
    return column == null || !table.encoding().canStore(value)
        ? and("false")
        : and(column.sql() + " = ?", value);
  }

  public WhereClause in(ColumnId id, Collection<String> values) {
    Object array = values.stream().filter(table.encoding()::canStore).toArray(String[]::new);
    return and(table.column(id).sql() + " = ANY (?::text[])", array);
  }

  public WhereClause device(DeviceKey device) {
    table.deviceKeys().forEach(key -> is(key.id(), device.values().get(key.id())));
    return table.columns().keySet().containsAll(device.values().keySet()) ? this : and("false");
  }

  /** Both ends are included. */
  public WhereClause between(long startTime, long endTime) {
    TargetTable.Column time = table.time();
    if (time.type() == PgType.BIGINT) {
      return and(time.sql() + " BETWEEN ? AND ?", startTime, endTime);
    }
    Object start = PgColumn.timestamp(PgTime.lowerBound(startTime, table.precision()));
    Object end = PgColumn.timestamp(PgTime.upperBound(endTime, table.precision()));
    return and(time.sql() + " BETWEEN ? AND ?", start, end);
  }

  public List<Object> parameters() {
    return parameters;
  }

  /** Deletes the matching rows, and returns their number. */
  public int delete(PgSession session) throws SQLException {
    return session.update("DELETE FROM " + table.sql() + sql, parameters);
  }

  /** Sets these columns of the matching rows to null, and returns the number of rows. */
  public int setNull(PgSession session, List<TargetTable.Column> columns) throws SQLException {
    String nulls = columns.stream().map(column -> column.sql() + " = NULL").collect(joining(", "));
    return session.update("UPDATE " + table.sql() + " SET " + nulls + sql, parameters);
  }

  @Override
  public String toString() {
    return sql.toString();
  }
}
