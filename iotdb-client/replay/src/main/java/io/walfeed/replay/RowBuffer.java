package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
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
    }
    return row;
  }

  private Series open(Key key) throws UnholdableException {
    Series opened = new Series(key.values().size());
    int i = 0;
    for (Map.Entry<ColumnId, String> value : key.values().entrySet()) {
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
    String problem =
        column != null
            ? String.format(
                "%s is %s here, but column %s of %s is %s",
                id.name(), type, column.sql(), table.sql(), column.typeName())
            : table.sql() + " has no room for a column " + id.name();
    throw new UnholdableException(
        table.narrow() || !id.isField()
            ? problem
            : problem + "; " + UnholdableException.USE_NARROW);
  }

  void set(Cells column, int row, Values from, int fromRow) throws UnholdableException {
    if (from.type.isBinary()) {
      set(column, row, from.bytes(fromRow));
    } else {
      set(column, row, ValueType.encode(from.number(fromRow), column.type, table.precision()));
    }
  }

  void set(Cells column, int row, long number) {
    payloadBytes += column.set(row, number);
  }

  void set(Cells column, int row, byte[] bytes) {
    payloadBytes += column.set(row, bytes);
  }

  /** Those that have a value, in the table's order, so that statements repeat. */
  List<Table.Column> columns() {
    return table.where(id -> cells.containsKey(id) && !cells.get(id).isEmpty());
  }

  /** Inserts the rows as {@code t}, from arrays. */
  int upsert(Link link, String onConflict) throws SQLException {
    List<Table.Column> columns = columns();
    StringJoiner arrays = new StringJoiner(", ");
    List<Object> parameters = new ArrayList<>();
    for (Table.Column column : columns) {
      arrays.add(cells(column).placeholder());
      parameters.add(cells(column).toArray(rows));
    }
    return link.updateInBulk(
        String.format(
            "INSERT INTO %s AS t (%s) SELECT * FROM unnest(%s) ON CONFLICT ON CONSTRAINT %s %s",
            table.sql(), Table.list(columns, ""), arrays, table.constraint(), onConflict),
        parameters);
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
