package io.walfeed.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.BigEndian;
import io.walfeed.common.DataType;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import org.apache.tsfile.enums.TSDataType;
import org.jspecify.annotations.Nullable;

/** Collects one column of a query's rows, in the layout that a {@link Column} is a view of. */
final class ColumnBuilder {
  private static final int FIRST_BYTES = 128;

  final DeviceColumns.Value id;
  final DataType type;
  private final BitSet nulls = new BitSet();
  private byte[] data = new byte[FIRST_BYTES];

  /** For a variable width, where each cell starts and where the last one ends. */
  private int[] cells = new int[1];

  /** The type is the one in the query's answer, which is newer than the listing's. */
  ColumnBuilder(DeviceColumns.Value id, String typeName) {
    this.id = id;
    try {
      type = DataType.valueOf(typeName);
    } catch (IllegalArgumentException e) {
      throw new QueryException(
          "the topic has a column of type " + typeName + ", which Walfeed cannot read", e, false);
    }
  }

  /** Sets the row, which is the last one or the one after it, and returns the bytes it takes. */
  int set(int row, org.apache.tsfile.block.column.@Nullable Column from, int index) {
    boolean isNull = from == null || from.isNull(index);
    nulls.set(row, isNull);
    if (type.width() == DataType.VARIABLE) {
      return setBytes(
          row, from == null || isNull ? new byte[0] : from.getBinary(index).getValues());
    }
    int at = at(row);
    reserve(at + Long.BYTES);
    if (from == null || isNull) {
      BigEndian.putLong(data, at, 0);
      return type.width();
    }
    switch (type) {
      case BOOLEAN -> data[at] = (byte) (from.getBoolean(index) ? 1 : 0);
      case INT32, DATE -> BigEndian.putInt(data, at, from.getInt(index));
      case FLOAT -> BigEndian.putInt(data, at, Float.floatToRawIntBits(from.getFloat(index)));
      case DOUBLE -> BigEndian.putLong(data, at, Double.doubleToRawLongBits(from.getDouble(index)));
      default -> BigEndian.putLong(data, at, from.getLong(index));
    }
    return type.width();
  }

  private int setBytes(int row, byte[] value) {
    if (row + 1 == cells.length) {
      cells = Arrays.copyOf(cells, 4 * cells.length);
    }
    reserve(cells[row] + Integer.BYTES + value.length);
    int at = BigEndian.putInt(data, cells[row], value.length);
    cells[row + 1] = BigEndian.putBytes(data, at, value, 0, value.length);
    return Integer.BYTES + value.length;
  }

  private void reserve(int bytes) {
    if (data.length < bytes) {
      data = Arrays.copyOf(data, Math.max(bytes, 2 * data.length));
    }
  }

  boolean isNull(int row) {
    return nulls.get(row);
  }

  byte[] bytes() {
    return data;
  }

  int at(int row) {
    return type.width() == DataType.VARIABLE ? cells[row] : row * type.width();
  }

  /** The layout of the first rows. Their values start at 0. */
  Column.Layout finish(int rows) {
    int nullsAt = Column.NO_NULLS;
    BitSet kept = nulls.get(0, rows);
    if (!kept.isEmpty()) {
      byte[] bitmap = Arrays.copyOf(kept.toByteArray(), rows / Byte.SIZE + 1);
      nullsAt = at(rows);
      reserve(nullsAt + bitmap.length);
      System.arraycopy(bitmap, 0, data, nullsAt, bitmap.length);
    }
    TSDataType asIotdb = TSDataType.valueOf(type.name());
    Column.Schema schema = new Column.Schema(id.name(), asIotdb, type.width(), id.category());
    return new Column.Layout(
        schema, asIotdb, data, rows, nullsAt, Arrays.copyOf(cells, Math.min(rows, cells.length)));
  }

  /** A tag, whose one value stands for every row. */
  static Column.Layout ofTag(String name, @Nullable String value, int rows) {
    byte[] cell = cellOf(value == null ? "" : value);
    byte[] data = cell;
    if (value == null) {
      data = Arrays.copyOf(cell, cell.length + rows / Byte.SIZE + 1);
      Arrays.fill(data, cell.length, data.length, (byte) -1);
    }
    Column.Schema schema =
        new Column.Schema(name, TSDataType.STRING, DataType.VARIABLE, Column.Category.TAG);
    int nullsAt = value == null ? cell.length : Column.NO_NULLS;
    return new Column.Layout(schema, TSDataType.STRING, data, rows, nullsAt, new int[rows]);
  }

  static byte[] cellOf(String text) {
    byte[] utf8 = text.getBytes(UTF_8);
    return ByteBuffer.allocate(Integer.BYTES + utf8.length).putInt(utf8.length).put(utf8).array();
  }
}
