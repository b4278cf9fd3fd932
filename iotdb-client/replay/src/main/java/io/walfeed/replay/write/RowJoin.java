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
record RowJoin(
    PgSession session, TargetTable table, RowBuffer buffer, List<TargetTable.Column> sent) {
  RowJoin(PgSession session, TargetTable table, RowBuffer buffer) {
    this(session, table, buffer, buffer.columns());
  }

  /** What a new row gets in the column. */
  String proposed(TargetTable.Column column) {
    String value =
        sent.contains(column) ? "excluded." + column.sql() : "NULL::" + column.attribute().type();
    String fallback = column.attribute().defaultSql();
    return column.attribute().notNull() && fallback != null && !column.id().isKey()
        ? "coalesce(" + value + ", " + fallback + ")"
        : value;
  }

  /**
   * Updates existing rows as {@code whenMatched} says, and inserts the others. An upsert would
   * check the constraints on the new values alone, without the stored row's other columns.
   */
  void merge(String whenMatched) throws SQLException {
    List<Object> arrays = buffer.arrays(sent);
    String values = String.join(", ", sent.stream().map(this::proposed).toList());
    String insert = "INSERT (" + TargetTable.list(sent, "") + ") VALUES (" + values + ")";
    String actions = " WHEN MATCHED " + whenMatched + " WHEN NOT MATCHED THEN " + insert;
    for (Set<ColumnId> present : buffer.keyColumnSets()) {
      String join = table.sql() + " t USING " + rows(present) + " ON " + sameKey(present);
      session.update("MERGE INTO " + join + actions, arrays);
    }
  }

  /** Reads the rows back, and refuses them unless each value is there, bit for bit. */
  void requireStored() throws SQLException {
    List<String> problems = new ArrayList<>(List.of("dropped a row, or changed its key"));
    StringBuilder problem =
        new StringBuilder("CASE WHEN t." + table.time().sql() + " IS NULL THEN 0");
    for (TargetTable.Column column : sent) {
      if (column.id().isValue()) {
        String differs =
            " WHEN excluded.%1$s IS NOT NULL AND ROW(t.%1$s)::record *<> ROW(excluded.%1$s)::record";
        problem.append(differs.formatted(column.sql())).append(" THEN ").append(problems.size());
        problems.add("changed the value for column " + column.sql());
      }
    }
    List<Object> arrays = buffer.arrays(sent);
    for (Set<ColumnId> present : buffer.keyColumnSets()) {
      // The LIMIT forces an index lookup for each row, whatever the planner's statistics say.
      String stored =
          "(SELECT * FROM " + table.sql() + " t WHERE " + sameKey(present) + " LIMIT 1) t";
      String join = rows(present) + " LEFT JOIN LATERAL " + stored + " ON true";
      long first =
          session.queryLong("SELECT coalesce(min(" + problem + " END), -1) FROM " + join, arrays);
      if (first >= 0) {
        throw new UnstorableValueException(
            "a trigger on " + table.sql() + " " + problems.get((int) first));
      }
    }
  }

  private String rows(Set<ColumnId> present) {
    StringJoiner filter = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
    for (TargetTable.Column key : table.columnsWhere(ColumnId::isKey)) {
      if (sent.contains(key)) {
        filter.add(key.sql() + (present.contains(key.id()) ? " IS NOT NULL" : " IS NULL"));
      }
    }
    String rows = buffer.unnest(sent) + " u(" + TargetTable.list(sent, "") + ")";
    return "(SELECT * FROM " + rows + filter + ") excluded";
  }

  private String sameKey(Set<ColumnId> present) {
    StringJoiner same = new StringJoiner(" AND ");
    for (TargetTable.Column key : table.columnsWhere(ColumnId::isKey)) {
      String template = present.contains(key.id()) ? "t.%1$s = excluded.%1$s" : "t.%s IS NULL";
      same.add(String.format(template, key.sql()));
    }
    return same.add(String.format("t.%1$s = excluded.%1$s", table.time().sql())).toString();
  }
}
