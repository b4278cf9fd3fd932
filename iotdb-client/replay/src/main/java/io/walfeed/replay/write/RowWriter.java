package io.walfeed.replay.write;

import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.postgres.PgColumn;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.UnstorableValueException;
import io.walfeed.replay.schema.TargetTable;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Writes rows into one table within one transaction, in statements of a limited size. */
final class RowWriter {
  /** How much is usually sent before waiting for the server's answer. */
  static final int STATEMENT_BYTES = 1_000_000;

  /** Below this, COPY's extra round trip costs more than it saves. */
  private static final int COPY_ROWS = 128;

  /** With small writes, PostgreSQL is faster if a statement has many of each key. */
  private static final int BYTES_FOR_A_WRITE = 256;

  private static final int LARGEST_STATEMENT_BYTES = 8 * STATEMENT_BYTES;

  /**
   * How one transaction's rows are written.
   *
   * @param keepsExisting only the rows that the table lacks are added
   * @param writes how many source writes it has, or 1 in a backfill
   */
  record Plan(Mode mode, boolean keepsExisting, int writes) {}

  /** Which statement is used. */
  enum Mode {
    /** Large statements go by COPY, which fails if one of the rows exists. Small ones upsert. */
    TRY_COPY,
    /** A null keeps the stored value, unless the point is written with another type. */
    UPSERT,
    /** As {@link #UPSERT}, and {@link RowInserter} sets aside the rows that are refused. */
    UPSERT_OR_REJECT
  }

  private record Update(String set, String onlyIf) {}

  private record Destination(TargetTable.Column column, PgColumn values) {}

  private final PgSession session;
  private final TargetTable table;
  private final boolean tree;
  private final Mode mode;
  private final boolean keepsExisting;
  private final long statementBytes;
  private RowBuffer buffer;

  // Where in the buffer the values of these columns go, once that is known. Many writes in a row
  // share the list.
  private List<ColumnValues> mapped = List.of();
  private @Nullable Destination[] destinations = {};
  private @Nullable PgColumn regions;

  RowWriter(PgSession session, TargetTable table, Plan plan) {
    this.session = session;
    this.table = table;
    this.tree = table.isTree();
    mode = plan.mode;
    keepsExisting = plan.keepsExisting;
    statementBytes =
        Math.max(
            STATEMENT_BYTES,
            Math.min(LARGEST_STATEMENT_BYTES, (long) plan.writes * BYTES_FOR_A_WRITE));
    buffer = new RowBuffer(table);
  }

  /** Adds the selected rows. Their origin is null in a backfill. */
  void add(SourceRows rows, int[] selected, @Nullable ChangeOrigin origin) throws SQLException {
    if (buffer.bytes(table.narrow() ? 0 : rows.columns().size()) >= statementBytes) {
      flush();
    }
    if (table.narrow()) {
      addPoints(rows, selected, origin);
    } else {
      addRows(rows, selected, origin);
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private void addRows(SourceRows rows, int[] selected, @Nullable ChangeOrigin origin)
      throws SQLException {
    if (rows.columns() != mapped) {
      mapped = rows.columns();
      destinations = new Destination[mapped.size()];
    }
    for (int from : selected) {
      if (tree && !rows.hasField(from)) {
        continue;
      }
      int row = buffer.row(rows.devices()[from], rows.times()[from]);
      if (origin != null) {
        buffer.set(regions(), row, origin.stream().region());
      }
      for (int i = 0; i < destinations.length; i++) {
        ColumnValues values = mapped.get(i);
        if (values.has(from)) {
          Destination to = destinationOf(i);
          buffer.set(to.values, row, values, from);
          buffer.clearOtherTypes(to.column, row);
        }
      }
      if (buffer.bytes(0) >= statementBytes) {
        flush();
      }
    }
  }

  private Destination destinationOf(int index) throws UnstorableValueException {
    Destination known = destinations[index];
    if (known == null) {
      ColumnValues values = mapped.get(index);
      TargetTable.Column column = RowBuffer.columnFor(table, values.id, values.type);
      known = new Destination(column, buffer.valuesOf(column));
      destinations[index] = known;
    }
    return known;
  }

  private void addPoints(SourceRows rows, int[] selected, @Nullable ChangeOrigin origin)
      throws SQLException {
    List<ColumnValues> attributes = rows.columns().stream().filter(c -> !c.id.isField()).toList();
    for (ColumnValues field : rows.fields()) {
      Map<DeviceKey, DeviceKey> seriesOfDevice = new HashMap<>();
      for (int from : selected) {
        if (!field.has(from)) {
          continue;
        }
        DeviceKey series =
            seriesOfDevice.computeIfAbsent(rows.devices()[from], d -> d.series(field.id.name()));
        int row = buffer.row(series, rows.times()[from]);
        if (origin != null) {
          buffer.set(regions(), row, origin.stream().region());
        }
        TargetTable.Column column =
            RowBuffer.columnFor(table, ColumnId.valueColumn(field.type), field.type);
        buffer.set(buffer.valuesOf(column), row, field, from);
        buffer.clearOtherTypes(column, row);
        for (ColumnValues attribute : attributes) {
          if (attribute.has(from)) {
            column = RowBuffer.columnFor(table, attribute.id, attribute.type);
            buffer.set(buffer.valuesOf(column), row, attribute, from);
          }
        }
        if (buffer.bytes(0) >= statementBytes) {
          flush();
        }
      }
    }
  }

  private PgColumn regions() {
    if (regions == null) {
      regions = buffer.valuesOf(table.column(ColumnId.REGION));
    }
    return regions;
  }

  void flush() throws SQLException {
    if (buffer.rows() > 0) {
      write();
      if (table.definition().traits().triggered() && !keepsExisting) {
        new RowJoin(session, table, buffer).requireStored();
      }
    }
    buffer = new RowBuffer(table);
    Arrays.fill(destinations, null);
    regions = null;
  }

  private void write() throws SQLException {
    if (buffer.mayNeedStoredValues()) {
      RowJoin join = new RowJoin(session, table, buffer);
      Update update = update(join::proposed);
      join.merge(
          update == null ? "THEN DO NOTHING" : "AND " + update.onlyIf + " THEN " + update.set);
    } else if (mode == Mode.TRY_COPY && buffer.rows() >= COPY_ROWS && buffer.takesCopy()) {
      buffer.copy(session);
    } else {
      Update update = update(column -> "excluded." + column.sql());
      buffer.upsert(
          session, update == null ? "DO NOTHING" : "DO " + update.set + " WHERE " + update.onlyIf);
    }
  }

  /** The update for a row that exists already; null if there is nothing to update. */
  private @Nullable Update update(Function<TargetTable.Column, String> proposed) {
    Map<TargetTable.Column, String> updates = new LinkedHashMap<>();
    for (TargetTable.Column column : buffer.columns()) {
      if (!column.id().isKey() && !column.id().equals(ColumnId.TIME)) {
        updates.put(column, "coalesce(excluded." + column.sql() + ", t." + column.sql() + ")");
      }
    }
    if (table.narrow()) {
      // The row is one point, so its value columns for the other types become null.
      table.fields().forEach(field -> updates.put(field, proposed.apply(field)));
    } else {
      nullOtherTypes(updates);
    }
    if (updates.isEmpty() || keepsExisting) {
      return null;
    }
    // A row that would stay the same bit for bit is left alone; "=" would take -0 for 0. So is a
    // backfilled row when the feed brings the same values, although its region is then known.
    StringJoiner before = new StringJoiner(", ");
    for (TargetTable.Column column : updates.keySet()) {
      String template =
          column.id().equals(ColumnId.REGION) ? "coalesce(t.%1$s, excluded.%1$s)" : "t.%s";
      before.add(String.format(template, column.sql()));
    }
    String after = String.join(", ", updates.values());
    return new Update(
        String.format("UPDATE SET (%s) = ROW(%s)", TargetTable.list(updates.keySet(), ""), after),
        String.format("ROW(%s)::record *<> ROW(%s)::record", before, after));
  }

  /** Makes each written value null the same point's value of another type. */
  private void nullOtherTypes(Map<TargetTable.Column, String> updates) {
    Map<ColumnId, List<TargetTable.Column>> otherTypes = table.columnsOfOtherTypes();
    for (TargetTable.Column sent : List.copyOf(updates.keySet())) {
      for (TargetTable.Column other : otherTypes.getOrDefault(sent.id(), List.of())) {
        String otherwise = updates.getOrDefault(other, "t." + other.sql());
        updates.put(
            other, "CASE WHEN excluded." + sent.sql() + " IS NULL THEN " + otherwise + " END");
      }
    }
  }
}
