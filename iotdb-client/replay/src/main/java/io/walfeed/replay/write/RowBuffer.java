package io.walfeed.replay.write;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.postgres.PgColumn;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgTime;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.postgres.UnstorableValueException;
import io.walfeed.replay.schema.TableDefinition;
import io.walfeed.replay.schema.TargetTable;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyIn;

/**
 * The rows of one statement, in PostgreSQL's binary form. A statement cannot upsert a row twice, so
 * writes to the same key and time are merged here, column by column.
 */
final class RowBuffer {
  private static final int COPY_PIECE_BYTES = 64 << 10;
  private static final byte[] COPY_SIGNATURE = {
    'P', 'G', 'C', 'O', 'P', 'Y', '\n', (byte) 0xFF, '\r', '\n', 0
  };

  /** One key's rows by time. While the times rise, as they mostly do, it needs no hash map. */
  private static final class KeyRows {
    private final PgColumn[] keyColumns;
    private final byte[][] keyBytes;
    private long[] times = new long[4];
    private int[] rows = new int[4];
    private int count;
    private @Nullable Map<Long, Integer> rowOfTime;

    KeyRows(int keyCount) {
      keyColumns = new PgColumn[keyCount];
      keyBytes = new byte[keyCount][];
    }

    int[] inOrder() {
      return rowOfTime == null
          ? Arrays.copyOf(rows, count)
          : rowOfTime.values().stream().mapToInt(Integer::intValue).toArray();
    }

    /** The row that has this time. If there is none, {@code newRow} becomes that row. */
    int rowOf(long time, int newRow) {
      if (rowOfTime == null && (count == 0 || time > times[count - 1])) {
        if (count == times.length) {
          times = Arrays.copyOf(times, 2 * count);
          rows = Arrays.copyOf(rows, 2 * count);
        }
        times[count] = time;
        rows[count++] = newRow;
        return newRow;
      }
      if (rowOfTime == null) {
        rowOfTime = new LinkedHashMap<>();
        for (int i = 0; i < count; i++) {
          rowOfTime.put(times[i], rows[i]);
        }
      }
      return Objects.requireNonNullElse(rowOfTime.putIfAbsent(time, newRow), newRow);
    }
  }

  private final TargetTable table;
  private final Map<ColumnId, PgColumn> valuesById = new HashMap<>();
  private final Map<DeviceKey, KeyRows> rowsByKey = new LinkedHashMap<>();
  private final PgColumn times;
  private int rows;
  private long payloadBytes;

  /** See {@link TargetTable#columnsOfOtherTypes}. Null until a key is written a second time. */
  private @Nullable Map<ColumnId, List<TargetTable.Column>> otherTypes;

  RowBuffer(TargetTable table) {
    this.table = table;
    times = valuesOf(table.time());
  }

  PgColumn valuesOf(TargetTable.Column column) {
    return valuesById.computeIfAbsent(column.id(), id -> new PgColumn(table.exactValues(column)));
  }

  int rows() {
    return rows;
  }

  /** An upper bound on the statement's size, if it had so many more columns. */
  long bytes(int moreColumns) {
    return payloadBytes
        + rows * (Short.BYTES + (long) Integer.BYTES * (valuesById.size() + moreColumns));
  }

  /** Finds or adds the row. */
  int row(DeviceKey key, long time) throws UnstorableValueException {
    long encodedTime =
        times.unchecked != null
            ? PgTime.encode(time, times.type, table.precision())
            : times.exact().number(time, DataType.TIMESTAMP);
    KeyRows ofKey = rowsByKey.get(key);
    if (ofKey == null) {
      ofKey = addKey(key);
    }
    int row = ofKey.rowOf(time, rows);
    if (row == rows) {
      rows++;
      payloadBytes += times.set(row, encodedTime);
      for (int i = 0; i < ofKey.keyColumns.length; i++) {
        payloadBytes += ofKey.keyColumns[i].set(row, ofKey.keyBytes[i]);
      }
    } else if (otherTypes == null) {
      otherTypes = table.columnsOfOtherTypes();
    }
    return row;
  }

  private KeyRows addKey(DeviceKey key) throws UnstorableValueException {
    Map<ColumnId, String> values = key.values();
    Map<ColumnId, String> levels = table.levels().apply(key);
    if (!levels.isEmpty()) {
      values = new HashMap<>(values);
      values.putAll(levels);
    }
    KeyRows added = new KeyRows(values.size());
    int i = 0;
    for (Map.Entry<ColumnId, String> value : values.entrySet()) {
      if (!table.encoding().canStore(value.getValue())) {
        throw unencodable(table, value.getValue());
      }
      added.keyColumns[i] = valuesOf(columnFor(table, value.getKey(), DataType.TEXT));
      added.keyBytes[i] = added.keyColumns[i].exact().text(value.getValue().getBytes(UTF_8));
      i++;
    }
    rowsByKey.put(key, added);
    return added;
  }

  /** The column for values of this name and type. If there is none, the error names the remedy. */
  static TargetTable.Column columnFor(TargetTable table, ColumnId id, DataType type)
      throws UnstorableValueException {
    TargetTable.Column found = table.columnFor(id, type);
    if (found != null) {
      return found;
    }
    if (!table.encoding().canStore(id.name())) {
      throw unencodable(table, id.name());
    }
    String narrow =
        table.narrow() || !id.isField() ? "" : "; " + UnstorableValueException.USE_NARROW;
    TargetTable.Column column = table.columns().get(id);
    TargetTable.Column sibling = table.columns().get(id.forType(type));
    if (column == null || (sibling == null && !narrow.isEmpty())) {
      String lacking = id.name() + (column == null ? "" : " of type " + type);
      throw new UnstorableValueException(
          table.sql() + " has no room for a column " + lacking + narrow);
    }
    column = requireNonNullElse(sibling, column);
    String needed = PgType.forNewColumn(type, table.precision()).sql;
    String actual = column.sql() + " of " + table.sql() + " is " + column.attribute().type();
    throw new UnstorableValueException(
        id.name() + " is " + type + " here, but column " + actual + ", and must be " + needed);
  }

  private static UnstorableValueException unencodable(TargetTable table, String name) {
    String database = "a " + table.encoding().name() + " database";
    return new UnstorableValueException(
        database + " cannot hold the name " + name.replace("\0", "\\0"));
  }

  void set(PgColumn column, int row, ColumnValues from, int fromRow)
      throws UnstorableValueException {
    if (from.type != column.unchecked) {
      payloadBytes += column.exact().set(column, row, from, fromRow);
    } else if (from.isBinary()) {
      set(column, row, from.bytes(fromRow));
    } else {
      set(column, row, PgTime.encode(from.number(fromRow), column.type, table.precision()));
    }
  }

  /** Nulls the same point's values of other types. Call it for each value set in a field. */
  void clearOtherTypes(TargetTable.Column field, int row) {
    if (otherTypes != null) {
      for (TargetTable.Column other : otherTypes.getOrDefault(field.id(), List.of())) {
        PgColumn values = valuesById.get(other.id());
        payloadBytes += values == null ? 0 : values.clear(row);
      }
    }
  }

  void set(PgColumn column, int row, long number) {
    payloadBytes += column.set(row, number);
  }

  void set(PgColumn column, int row, byte[] bytes) {
    payloadBytes += column.set(row, bytes);
  }

  /** The columns to send, in the table's order so that prepared statements can be reused. */
  List<TargetTable.Column> columns() {
    return table.columns().values().stream().filter(this::isSent).toList();
  }

  /** A column with a default is sent as nulls, or it would get a value that IoTDB never had. */
  private boolean isSent(TargetTable.Column column) {
    PgColumn values = valuesById.get(column.id());
    TableDefinition.Attribute attribute = column.attribute();
    return (values != null && !values.isEmpty())
        || (attribute.defaultSql() != null
            && column.type() != null
            && (!attribute.notNull() || column.id().isKey()));
  }

  /** Whether a constraint could refuse a row for lacking a value that is already stored. */
  boolean mayNeedStoredValues() {
    boolean constrained = table.definition().isConstrained();
    for (TargetTable.Column column : table.columns().values()) {
      if (column.id().isValue() && (constrained || column.attribute().notNull())) {
        PgColumn values = valuesById.get(column.id());
        if (values == null || !values.isFull(rows)) {
          return true;
        }
      }
    }
    return false;
  }

  /** The distinct sets of key columns that are not null in some row. */
  Set<Set<ColumnId>> keyColumnSets() {
    return rowsByKey.keySet().stream().map(key -> key.values().keySet()).collect(toSet());
  }

  /** SQL that yields the rows, given {@link #arrays} as its parameters. */
  String unnest(List<TargetTable.Column> columns) {
    StringJoiner arrays = new StringJoiner(", ", "unnest(", ")");
    columns.forEach(column -> arrays.add(valuesOf(column).placeholder()));
    return arrays.toString();
  }

  List<Object> arrays(List<TargetTable.Column> columns) {
    return columns.stream().map(column -> valuesOf(column).toArray(rows)).toList();
  }

  /** Inserts the rows from arrays. The ON CONFLICT action knows the table as {@code t}. */
  void upsert(PgSession session, String onConflict) throws SQLException {
    List<TargetTable.Column> columns = columns();
    String insert = "INSERT INTO " + table.sql() + " AS t (" + TargetTable.list(columns, "") + ")";
    String conflict = " ON CONFLICT ON CONSTRAINT " + table.constraint() + " " + onConflict;
    session.upsert(
        table.sql(), insert + " SELECT * FROM " + unnest(columns) + conflict, arrays(columns));
  }

  boolean takesCopy() {
    return columns().stream().allMatch(column -> requireNonNull(column.declared()).takesCopy());
  }

  /** Inserts the rows by binary COPY, which fails if any of their keys exists. */
  void copy(PgSession session) throws SQLException {
    List<TargetTable.Column> columns = columns();
    PgColumn[] sent = columns.stream().map(this::valuesOf).toArray(PgColumn[]::new);
    String names = TargetTable.list(columns, "");
    session.copyIn(
        "COPY " + table.sql() + " (" + names + ") FROM STDIN BINARY", copy -> send(sent, copy));
  }

  /** In pieces, so that PostgreSQL inserts one while the next is encoded. */
  private void send(PgColumn[] sent, CopyIn copy) throws SQLException {
    int framing = COPY_SIGNATURE.length + Long.BYTES + Short.BYTES;
    ByteBuffer out = ByteBuffer.allocate(Math.toIntExact(framing + bytes(0)));
    out.put(COPY_SIGNATURE).putLong(0);
    // Key by key, so that PostgreSQL finds the index's pages in the CPU's cache.
    for (KeyRows ofKey : rowsByKey.values()) {
      for (int row : ofKey.inOrder()) {
        out.putShort((short) sent.length);
        for (PgColumn column : sent) {
          column.write(row, out);
        }
        if (out.position() >= COPY_PIECE_BYTES) {
          copy.writeToCopy(out.array(), 0, out.position());
          copy.flushCopy();
          out.clear();
        }
      }
    }
    out.putShort((short) -1);
    copy.writeToCopy(out.array(), 0, out.position());
  }
}
