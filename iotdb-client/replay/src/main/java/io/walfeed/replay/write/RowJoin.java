package io.walfeed.replay.write;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.UnstorableValueException;
import io.walfeed.replay.schema.TargetTable;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;

/**
 * Statements that join a buffer's rows, as {@code excluded}, with the table's, as {@code t}. An
 * index cannot match null with null, so there is one statement for each combination of null tags.
 */
final class RowJoin {
  private final PgSession session;
  private final TargetTable table;
  private final RowBuffer buffer;
  private final List<TargetTable.Column> sent;

  RowJoin(PgSession session, TargetTable table, RowBuffer buffer) {
    this.session = session;
    this.table = table;
    this.buffer = buffer;
    sent = buffer.columns();
  }

  /** What a new row gets in the column. */
  String proposed(TargetTable.Column column) {
    String value =
        sent.contains(column) ? "excluded." + column.sql() : "NULL::" + column.typeName();
    String fallback = column.attribute().defaultSql();
    return column.attribute().notNull() && fallback != null && !column.id().isKey()
        ? "coalesce(" + value + ", " + fallback + ")"
        : value;
  }

  /**
   * Updates the rows that exist as {@code whenMatched} says, and inserts the others. An upsert
   * would check the constraints on the new values alone, before it finds the row with the other
   * columns.
   */
  void merge(String whenMatched) throws SQLException {
    List<Object> arrays = buffer.arrays(sent);
    for (Set<ColumnId> present : buffer.keyColumnSets()) {
      session.update(
          String.format(
              "MERGE INTO %s t USING %s ON %s WHEN MATCHED %s"
                  + " WHEN NOT MATCHED THEN INSERT (%s) VALUES (%s)",
              table.sql(),
              rows(present),
              sameKey(present),
              whenMatched,
              TargetTable.list(sent, ""),
              String.join(", ", sent.stream().map(this::proposed).toList())),
          arrays);
    }
  }

  /** Reads the rows back, and refuses them unless each value is there, bit for bit. */
  void requireStored() throws SQLException {
    List<String> problems = new ArrayList<>(List.of("dropped a row, or changed its key"));
    StringBuilder problem =
        new StringBuilder("CASE WHEN t." + table.time().sql() + " IS NULL THEN 0");
    for (TargetTable.Column column : sent) {
      if (column.id().isValue()) {
        problem.append(
            String.format(
                " WHEN excluded.%1$s IS NOT NULL"
                    + " AND ROW(t.%1$s)::record *<> ROW(excluded.%1$s)::record THEN %2$d",
                column.sql(), problems.size()));
        problems.add("changed the value for column " + column.sql());
      }
    }
    List<Object> arrays = buffer.arrays(sent);
    for (Set<ColumnId> present : buffer.keyColumnSets()) {
      // The LIMIT forces an index lookup for each row, whatever the planner's statistics say.
      long first =
          session.queryLong(
              String.format(
                  "SELECT coalesce(min(%s END), -1) FROM %s"
                      + " LEFT JOIN LATERAL (SELECT * FROM %s t WHERE %s LIMIT 1) t ON true",
                  problem, rows(present), table.sql(), sameKey(present)),
              arrays);
      if (first >= 0) {
        throw new UnstorableValueException(
            "a trigger on " + table.sql() + " " + problems.get((int) first));
      }
    }
  }

  private String rows(Set<ColumnId> present) {
    StringJoiner filter = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
    for (TargetTable.Column key : table.keys()) {
      if (sent.contains(key)) {
        filter.add(key.sql() + (present.contains(key.id()) ? " IS NOT NULL" : " IS NULL"));
      }
    }
    String rows = buffer.unnest(sent) + " u(" + TargetTable.list(sent, "") + ")";
    return "(SELECT * FROM " + rows + filter + ") excluded";
  }

  private String sameKey(Set<ColumnId> present) {
    StringJoiner same = new StringJoiner(" AND ");
    for (TargetTable.Column key : table.keys()) {
      String template = present.contains(key.id()) ? "t.%1$s = excluded.%1$s" : "t.%s IS NULL";
      same.add(String.format(template, key.sql()));
    }
    return same.add(String.format("t.%1$s = excluded.%1$s", table.time().sql())).toString();
  }
}
