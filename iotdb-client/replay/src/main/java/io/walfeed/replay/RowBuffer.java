package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one statement. A statement cannot upsert a key twice, so writes to one key are folded
 * here, column by column.
 */
final class RowBuffer {
  private static final byte[] COPY_SIGNATURE = {
    'P', 'G', 'C', 'O', 'P', 'Y', '\n', (byte) 0xFF, '\r', '\n', 0
  };

  /** One key's rows. Times mostly rise, and then there is nothing to look up. */
  private static final class Series {
    private final Cells[] keyCells;
    private final byte[][] keyBytes;
    private long[] times = new long[4];
    private int[] rows = new int[4];
    private int count;
    private @Nullable Map<Long, Integer> rowOfTime;

    Series(int keyColumns) {
      keyCells = new Cells[keyColumns];
      keyBytes = new byte[keyColumns][];
    }

    /** The row that has this time, which becomes {@code newRow} if none has. */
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
        rowOfTime = new HashMap<>();
        for (int i = 0; i < count; i++) {
          rowOfTime.put(times[i], rows[i]);
        }
      }
      return Objects.requireNonNullElse(rowOfTime.putIfAbsent(time, newRow), newRow);
    }
  }

  private final Table table;
  private final Map<ColumnId, Cells> cells = new HashMap<>();
  private final Map<Key, Series> series = new HashMap<>();
  private final Cells times;
  private int rows;
  private long payloadBytes;

  /** See {@link Table#columnsOfOtherTypes}. Null until a key is written a second time. */
  private @Nullable Map<ColumnId, List<Table.Column>> otherTypes;

  RowBuffer(Table table) {
    this.table = table;
    times = cells(table.time());
  }

  Cells cells(Table.Column column) {
    return cells.computeIfAbsent(column.id(), id -> new Cells(column.knownType()));
  }

  int rows() {
    return rows;
  }

  /** Its size on the wire, at most, if it had so many columns more. */
  long bytes(int moreColumns) {
    return payloadBytes
        + rows * (Short.BYTES + (long) Integer.BYTES * (cells.size() + moreColumns));
  }

  /** Finds or adds the row. */
  int row(Key key, long time) throws UnholdableException {
    long encodedTime = ValueType.encode(time, times.type, table.precision());
    Series ofKey = series.get(key);
    if (ofKey == null) {
      ofKey = open(key);
    }
    int row = ofKey.rowOf(time, rows);
    if (row == rows) {
      rows++;
      payloadBytes += times.set(row, encodedTime);
      for (int i = 0; i < ofKey.keyCells.length; i++) {
        payloadBytes += ofKey.keyCells[i].set(row, ofKey.keyBytes[i]);
      }
    } else if (otherTypes == null) {
      otherTypes = table.columnsOfOtherTypes();
    }
    return row;
  }

  private Series open(Key key) throws UnholdableException {
    Series opened = new Series(key.values().size());
    int i = 0;
    for (Map.Entry<ColumnId, String> value : key.values().entrySet()) {
      if (!table.encoding().holds(value.getValue())) {
        throw unencodable(table, value.getValue());
      }
      opened.keyCells[i] = cells(holder(table, value.getKey(), ValueType.TEXT));
      opened.keyBytes[i++] = value.getValue().getBytes(UTF_8);
    }
    series.put(key, opened);
    return opened;
  }

  /** The column for such values. */
  static Table.Column holder(Table table, ColumnId id, ValueType type) throws UnholdableException {
    Table.Column column = table.columns().get(id);
    if (column != null && type.fits(column.type())) {
      return column;
    }
    Table.Column other = table.columns().get(id.forType(type));
    if (other != null && type.fits(other.type())) {
      return other;
    }
    if (!table.encoding().holds(id.name())) {
      throw unencodable(table, id.name());
    }
    String narrow = table.narrow() || !id.isField() ? "" : "; " + UnholdableException.USE_NARROW;
    if (column == null) {
      throw new UnholdableException(
          table.sql() + " has no room for a column " + id.name() + narrow);
    }
    String needed = type.columnType(table.precision()).sql;
    String remedy =
        column.type() == null || narrow.isEmpty()
            ? ", and must be " + needed
            : String.format(
                "%s. Or give such values a column of their own: ALTER TABLE %s ADD COLUMN %s %s",
                narrow, table.sql(), Names.quote(Names.ofOtherType(column.name(), type)), needed);
    throw new UnholdableException(
        String.format(
            "%s is %s here, but column %s of %s is %s%s",
            id.name(), type, column.sql(), table.sql(), column.typeName(), remedy));
  }

  private static UnholdableException unencodable(Table table, String name) {
    return new UnholdableException(
        String.format(
            "a %s database cannot hold the name %s",
            table.encoding().name(), name.replace("\0", "\\0")));
  }

  void set(Cells column, int row, Values from, int fromRow) throws UnholdableException {
    if (from.type.isBinary()) {
      set(column, row, from.bytes(fromRow));
    } else {
      set(column, row, ValueType.encode(from.number(fromRow), column.type, table.precision()));
    }
  }

  /** Call it for each value that is set in a field. */
  void clearOtherTypes(Table.Column field, int row) {
    if (otherTypes != null) {
      for (Table.Column other : otherTypes.getOrDefault(field.id(), List.of())) {
        Cells values = cells.get(other.id());
        payloadBytes += values == null ? 0 : values.clear(row);
      }
    }
  }

  void set(Cells column, int row, long number) {
    payloadBytes += column.set(row, number);
  }

  void set(Cells column, int row, byte[] bytes) {
    payloadBytes += column.set(row, bytes);
  }

  /** Those that are sent, in the table's order, so that statements repeat. */
  List<Table.Column> columns() {
    return table.columns().values().stream().filter(this::isSent).toList();
  }

  /** A column that is left out gets its default, which the source never had. */
  private boolean isSent(Table.Column column) {
    Cells values = cells.get(column.id());
    Definition.Attribute attribute = column.attribute();
    return (values != null && !values.isEmpty())
        || (attribute.defaultSql() != null
            && column.type() != null
            && (!attribute.notNull() || column.id().isKey()));
  }

  /** Whether a constraint may refuse a row for a value that the table's own row already has. */
  boolean mayNeedStoredValues() {
    for (Table.Column column : table.columns().values()) {
      boolean isValue = !column.id().isKey() && column.id().role() != ColumnId.Role.OWN;
      if (isValue && (column.attribute().notNull() || table.definition().constrained())) {
        Cells values = cells.get(column.id());
        if (values == null || !values.isFull(rows)) {
          return true;
        }
      }
    }
    return false;
  }

  /** For each key, the columns that are not null. */
  Set<Set<ColumnId>> keyShapes() {
    return series.keySet().stream().map(key -> key.values().keySet()).collect(Collectors.toSet());
  }

  /** The rows as a function of {@link #arrays}. */
  String unnest(List<Table.Column> columns) {
    StringJoiner arrays = new StringJoiner(", ", "unnest(", ")");
    columns.forEach(column -> arrays.add(cells(column).placeholder()));
    return arrays.toString();
  }

  List<Object> arrays(List<Table.Column> columns) {
    return columns.stream().map(column -> cells(column).toArray(rows)).toList();
  }

  /** Inserts the rows as {@code t}, from arrays. */
  void upsert(Link link, String onConflict) throws SQLException {
    List<Table.Column> columns = columns();
    link.upsert(
        table.sql(),
        String.format(
            "INSERT INTO %s AS t (%s) SELECT * FROM %s ON CONFLICT ON CONSTRAINT %s %s",
            table.sql(), Table.list(columns, ""), unnest(columns), table.constraint(), onConflict),
        arrays(columns));
  }

  /** Inserts the rows by binary COPY, which fails if any of their keys exists. */
  void copy(Link link) throws SQLException {
    List<Table.Column> columns = columns();
    Cells[] sent = columns.stream().map(this::cells).toArray(Cells[]::new);
    int framing = COPY_SIGNATURE.length + Long.BYTES + Short.BYTES;
    ByteBuffer out = ByteBuffer.allocate(Math.toIntExact(framing + bytes(0)));
    out.put(COPY_SIGNATURE).putLong(0);
    for (int row = 0; row < rows; row++) {
      out.putShort((short) sent.length);
      for (Cells column : sent) {
        column.write(row, out);
      }
    }
    out.putShort((short) -1);
    link.copyIn(
        String.format("COPY %s (%s) FROM STDIN BINARY", table.sql(), Table.list(columns, "")), out);
  }
}
