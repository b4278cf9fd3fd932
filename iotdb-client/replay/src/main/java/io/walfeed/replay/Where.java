package io.walfeed.replay;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** A condition on the rows of a table, with its parameters. */
final class Where {
  private final Table table;
  private final StringJoiner sql = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
  private final List<Object> parameters = new ArrayList<>();

  Where(Table table) {
    this.table = table;
  }

  Where and(String condition, Object... values) {
    sql.add(condition);
    parameters.addAll(List.of(values));
    return this;
  }

  /** A null value matches null, as does a column that the table does not have yet. */
  Where is(ColumnId id, @Nullable String value) {
    Table.Column column = table.columns().get(id);
    if (value == null) {
      return column == null ? this : and(column.sql() + " IS NULL");
    }
    return column == null || !table.encoding().holds(value)
        ? and("false")
        : and(column.sql() + " = ?", value);
  }

  Where in(ColumnId id, Collection<String> values) {
    Object array = values.stream().filter(table.encoding()::holds).toArray(String[]::new);
    return and(table.column(id).sql() + " = ANY (?::text[])", array);
  }

  static boolean isStorable(String text) {
    return text.indexOf('\0') < 0;
  }

  Where device(Key device) {
    table.deviceKeys().forEach(key -> is(key.id(), device.values().get(key.id())));
    return table.columns().keySet().containsAll(device.values().keySet()) ? this : and("false");
  }

  /** Both ends are included. */
  Where between(long startTime, long endTime) {
    Table.Column time = table.time();
    if (time.type() == PgType.BIGINT) {
      return and(time.sql() + " BETWEEN ? AND ?", startTime, endTime);
    }
    return and(
        time.sql() + " BETWEEN ? AND ?",
        Cells.timestamp(table.precision().lowerBound(startTime)),
        Cells.timestamp(table.precision().upperBound(endTime)));
  }

  Object[] parameters() {
    return parameters.toArray();
  }

  @Override
  public String toString() {
    return sql.toString();
  }
}
