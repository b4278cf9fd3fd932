package io.walfeed.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.BigEndian;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.Objects;
import org.apache.tsfile.enums.TSDataType;

/**
 * A typed view of one column of an {@link Insert}. Reading a number makes no object.
 *
 * <p>Ask {@link #isNull} first: a getter's result for a null means nothing. A getter for another
 * type than the column's throws {@link IllegalStateException}.
 */
public final class Column {
  /** A column's role in its table. Every column of the tree model is a field. */
  public enum Category {
    TAG,
    FIELD,
    /** Only where {@link IotdbRelease#logsAttributes}. */
    ATTRIBUTE
  }

  /**
   * Shared by the inserts of a batch that have the same columns.
   *
   * @param width see {@link io.walfeed.common.DataType#width}
   */
  record Schema(String name, TSDataType type, int width, Category category) {}

  static final int NO_NULLS = -1;
  static final int[] NO_CELLS = {};

  private final Schema schema;
  private final TSDataType type;
  private final byte[] data;
  private final int rows;
  private final int nullsAt;
  private final int valuesAt;

  /** Where each cell's length is, for the types of variable width. */
  private final int[] cells;

  Column(Schema schema, byte[] data, int rows, int nullsAt, int valuesAt, int[] cells) {
    this.schema = schema;
    this.type = schema.type;
    this.data = data;
    this.rows = rows;
    this.nullsAt = nullsAt;
    this.valuesAt = valuesAt;
    this.cells = cells;
  }

  /** The measurement, as IoTDB writes it in a path, or the table's column. */
  public String name() {
    return schema.name;
  }

  public TSDataType type() {
    return type;
  }

  public Category category() {
    return schema.category;
  }

  /** False only if no row is null. */
  public boolean mayHaveNulls() {
    return nullsAt != NO_NULLS;
  }

  public boolean isNull(int row) {
    Objects.checkIndex(row, rows);
    return nullsAt != NO_NULLS && (data[nullsAt + (row >>> 3)] & (1 << (row & 7))) != 0;
  }

  /** Reads a BOOLEAN. */
  public boolean getBoolean(int row) {
    return data[slot(row, 1, type == TSDataType.BOOLEAN, "getBoolean")] != 0;
  }

  /** Reads an INT32, or a DATE as stored: the number yyyymmdd. */
  public int getInt(int row) {
    boolean fits = type == TSDataType.INT32 || type == TSDataType.DATE;
    return BigEndian.getInt(data, slot(row, Integer.BYTES, fits, "getInt"));
  }

  /** Reads an INT64 or a TIMESTAMP. */
  public long getLong(int row) {
    boolean fits = type == TSDataType.INT64 || type == TSDataType.TIMESTAMP;
    return BigEndian.getLong(data, slot(row, Long.BYTES, fits, "getLong"));
  }

  /** Reads a FLOAT. */
  public float getFloat(int row) {
    int at = slot(row, Float.BYTES, type == TSDataType.FLOAT, "getFloat");
    return Float.intBitsToFloat(BigEndian.getInt(data, at));
  }

  /** Reads a DOUBLE. */
  public double getDouble(int row) {
    int at = slot(row, Double.BYTES, type == TSDataType.DOUBLE, "getDouble");
    return Double.longBitsToDouble(BigEndian.getLong(data, at));
  }

  /**
   * Reads a DATE.
   *
   * @throws java.time.DateTimeException if the number stored is not in the calendar
   */
  public LocalDate getDate(int row) {
    int date = BigEndian.getInt(data, slot(row, Integer.BYTES, type == TSDataType.DATE, "getDate"));
    return LocalDate.of(date / 10_000, date / 100 % 100, date % 100);
  }

  /** Decodes a TEXT, STRING or BLOB as UTF-8. Bytes that are not UTF-8 become U+FFFD. */
  public String getString(int row) {
    int at = cell(row, "getString");
    return new String(data, at + Integer.BYTES, BigEndian.getInt(data, at), UTF_8);
  }

  /** Copies the bytes of a TEXT, STRING or BLOB. */
  public byte[] getBytes(int row) {
    int at = cell(row, "getBytes");
    int start = at + Integer.BYTES;
    return Arrays.copyOfRange(data, start, start + BigEndian.getInt(data, at));
  }

  /** A read-only view of the bytes of a TEXT, STRING or BLOB, without a copy. */
  public ByteBuffer getBuffer(int row) {
    int at = cell(row, "getBuffer");
    return ByteBuffer.wrap(data, at + Integer.BYTES, BigEndian.getInt(data, at))
        .slice()
        .asReadOnlyBuffer();
  }

  private int slot(int row, int width, boolean fits, String getter) {
    if (!fits) {
      throw wrongType(getter);
    }
    return valuesAt + width * Objects.checkIndex(row, rows);
  }

  private int cell(int row, String getter) {
    if (type != TSDataType.TEXT && type != TSDataType.STRING && type != TSDataType.BLOB) {
      throw wrongType(getter);
    }
    return cells[row];
  }

  private IllegalStateException wrongType(String getter) {
    return new IllegalStateException(getter + " cannot read column " + this);
  }

  @Override
  public String toString() {
    return name() + " " + type;
  }
}
