package io.walfeed.replay;

import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Writes rows into one table within one transaction, about a megabyte to a statement. */
final class RowWriter {
  /** What may be sent without waiting for the server. */
  static final int SYNC_BYTES = 1_000_000;

  /** Below this, COPY's extra round trip costs more than it saves. */
  private static final int COPY_ROWS = 128;

  /** What happens to a row that exists. */
  enum Mode {
    /** As {@link #MERGE}, if none does. Large statements go by COPY, and fail otherwise. */
    APPEND,
    /** A null keeps the value that is there, unless the series is written with another type. */
    MERGE
  }

  private record Update(String action, String condition) {}

  private final Link link;
  private final Table table;
  private final Mode mode;
  private RowBuffer buffer;

  RowWriter(Link link, Table table, Mode mode) {
    this.link = link;
    this.table = table;
    this.mode = mode;
    buffer = new RowBuffer(table);
  }

  /**
   * Adds some of the rows.
   *
   * @param origin null if they were copied
   */
  void add(Rows rows, int[] selected, @Nullable Origin origin) throws SQLException {
    if (buffer.bytes(table.narrow() ? 0 : rows.columns().size()) >= SYNC_BYTES) {
      flush();
    }
    if (table.narrow()) {
      addPoints(rows, selected, origin);
    } else {
      addRows(rows, selected, origin);
    }
  }

  private void addRows(Rows rows, int[] selected, @Nullable Origin origin) throws SQLException {
    List<Values> columns = rows.columns();
    boolean tree = table.columns().containsKey(ColumnId.DEVICE);
    Cells[] targets = new Cells[columns.size()];
    Table.Column[] holders = new Table.Column[columns.size()];
    Cells regions = regions();
    for (int from : selected) {
      if (tree && !rows.hasField(from)) {
        continue;
      }
      int row = buffer.row(rows.devices()[from], rows.times()[from]);
      if (origin != null) {
        buffer.set(regions, row, origin.stream().region());
      }
      for (int i = 0; i < targets.length; i++) {
        Values values = columns.get(i);
        if (values.has(from)) {
          if (targets[i] == null) {
            holders[i] = RowBuffer.holder(table, values.id, values.type);
            targets[i] = buffer.cells(holders[i]);
          }
          buffer.set(targets[i], row, values, from);
          buffer.clearOtherTypes(holders[i], row);
        }
      }
      if (buffer.bytes(0) >= SYNC_BYTES) {
        flush();
        targets = new Cells[columns.size()];
        regions = regions();
      }
    }
  }

  private void addPoints(Rows rows, int[] selected, @Nullable Origin origin) throws SQLException {
    List<Values> attributes = rows.columns().stream().filter(c -> !c.id.isField()).toList();
    for (Values field : rows.columns()) {
      if (!field.id.isField()) {
        continue;
      }
      Map<Key, Key> seriesOfDevice = new HashMap<>();
      for (int from : selected) {
        if (!field.has(from)) {
          continue;
        }
        Key series =
            seriesOfDevice.computeIfAbsent(rows.devices()[from], d -> d.series(field.id.name()));
        int row = buffer.row(series, rows.times()[from]);
        if (origin != null) {
          buffer.set(regions(), row, origin.stream().region());
        }
        Table.Column holder = RowBuffer.holder(table, field.type.narrowColumn, field.type);
        buffer.set(buffer.cells(holder), row, field, from);
        buffer.clearOtherTypes(holder, row);
        for (Values attribute : attributes) {
          if (attribute.has(from)) {
            buffer.set(cells(attribute.id, attribute), row, attribute, from);
          }
        }
        if (buffer.bytes(0) >= SYNC_BYTES) {
          flush();
        }
      }
    }
  }

  private Cells regions() {
    return buffer.cells(table.column(ColumnId.REGION));
  }

  private Cells cells(ColumnId id, Values values) throws UnholdableException {
    return buffer.cells(RowBuffer.holder(table, id, values.type));
  }

  void flush() throws SQLException {
    if (buffer.rows() > 0) {
      write();
      if (table.definition().triggered()) {
        new RowJoin(link, table, buffer).requireStored();
      }
    }
    buffer = new RowBuffer(table);
  }

  private void write() throws SQLException {
    if (buffer.mayNeedStoredValues()) {
      RowJoin join = new RowJoin(link, table, buffer);
      Update update = update(join::proposed);
      join.merge(
          update == null
              ? "THEN DO NOTHING"
              : "AND " + update.condition + " THEN " + update.action);
    } else if (mode == Mode.APPEND && buffer.rows() >= COPY_ROWS) {
      buffer.copy(link);
    } else {
      Update update = update(column -> "excluded." + column.sql());
      buffer.upsert(
          link,
          update == null ? "DO NOTHING" : "DO " + update.action + " WHERE " + update.condition);
    }
  }

  /** What happens to a row that exists; null if nothing does. */
  private @Nullable Update update(Function<Table.Column, String> proposed) {
    Map<Table.Column, String> updates = new LinkedHashMap<>();
    for (Table.Column column : buffer.columns()) {
      if (!column.id().isKey() && !column.id().equals(ColumnId.TIME)) {
        updates.put(column, "coalesce(excluded." + column.sql() + ", t." + column.sql() + ")");
      }
    }
    if (table.narrow()) {
      // The row is one point, which may have had another type.
      table.fields().forEach(field -> updates.put(field, proposed.apply(field)));
    } else {
      nullOtherTypes(updates);
    }
    if (updates.isEmpty()) {
      return null;
    }
    // A row that would stay as it is, bit for bit, is left alone: 0 and -0 are equal to "=".
    // So is a copied row when the feed brings the same values, though its region is then known.
    StringJoiner before = new StringJoiner(", ");
    for (Table.Column column : updates.keySet()) {
      String template =
          column.id().equals(ColumnId.REGION) ? "coalesce(t.%1$s, excluded.%1$s)" : "t.%s";
      before.add(String.format(template, column.sql()));
    }
    String after = String.join(", ", updates.values());
    return new Update(
        String.format("UPDATE SET (%s) = ROW(%s)", Table.list(updates.keySet(), ""), after),
        String.format("ROW(%s)::record *<> ROW(%s)::record", before, after));
  }

  /** Makes a value that is written erase its point's value of another type. */
  private void nullOtherTypes(Map<Table.Column, String> updates) {
    Map<ColumnId, List<Table.Column>> otherTypes = table.columnsOfOtherTypes();
    for (Table.Column sent : List.copyOf(updates.keySet())) {
      for (Table.Column other : otherTypes.getOrDefault(sent.id(), List.of())) {
        String otherwise = updates.getOrDefault(other, "t." + other.sql());
        updates.put(
            other, "CASE WHEN excluded." + sent.sql() + " IS NULL THEN " + otherwise + " END");
      }
    }
  }
}
