package io.walfeed.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.BigEndian;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.Objects;
import org.apache.tsfile.enums.TSDataType;
import org.jspecify.annotations.Nullable;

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

  /**
   * All but where the values are. A batch's short rows share it, which keeps their views small.
   *
   * @param cells for the types of variable width, how far each cell's length is from the first's
   */
  record Layout(Schema schema, TSDataType type, byte[] data, int rows, int nullsAt, int[] cells) {
    static Layout ofShortRows(Schema schema, byte[] data) {
      return new Layout(schema, schema.type, data, 1, NO_NULLS, new int[1]);
    }
  }

  private final Layout layout;
  private final int valuesAt;

  Column(Layout layout, int valuesAt) {
    this.layout = layout;
    this.valuesAt = valuesAt;
  }

  /** The measurement, as IoTDB writes it in a path, or the table's column. */
  public String name() {
    return layout.schema.name;
  }

  public TSDataType type() {
    return layout.type;
  }

  public Category category() {
    return layout.schema.category;
  }

  /** False only if no row is null. */
  public boolean mayHaveNulls() {
    return layout.nullsAt != NO_NULLS;
  }

  public boolean isNull(int row) {
    Objects.checkIndex(row, layout.rows);
    return layout.nullsAt != NO_NULLS
        && (layout.data[layout.nullsAt + (row >>> 3)] & (1 << (row & 7))) != 0;
  }

  /** Reads a BOOLEAN. */
  public boolean getBoolean(int row) {
    return layout.data[slot(row, 1, layout.type == TSDataType.BOOLEAN, "getBoolean")] != 0;
  }

  /** Reads an INT32, or a DATE as stored: the number yyyymmdd. */
  public int getInt(int row) {
    boolean fits = layout.type == TSDataType.INT32 || layout.type == TSDataType.DATE;
    return BigEndian.getInt(layout.data, slot(row, Integer.BYTES, fits, "getInt"));
  }

  /** Reads an INT64 or a TIMESTAMP. */
  public long getLong(int row) {
    boolean fits = layout.type == TSDataType.INT64 || layout.type == TSDataType.TIMESTAMP;
    return BigEndian.getLong(layout.data, slot(row, Long.BYTES, fits, "getLong"));
  }

  /** Reads a FLOAT. */
  public float getFloat(int row) {
    int at = slot(row, Float.BYTES, layout.type == TSDataType.FLOAT, "getFloat");
    return Float.intBitsToFloat(BigEndian.getInt(layout.data, at));
  }

  /** Reads a DOUBLE. */
  public double getDouble(int row) {
    int at = slot(row, Double.BYTES, layout.type == TSDataType.DOUBLE, "getDouble");
    return Double.longBitsToDouble(BigEndian.getLong(layout.data, at));
  }

  /** Reads an INT32, an INT64 or a TIMESTAMP. */
  public long getAsLong(int row) {
    return switch (layout.type) {
      case INT32 -> getInt(row);
      case INT64, TIMESTAMP -> getLong(row);
      default -> throw wrongType("getAsLong");
    };
  }

  /** Reads any number: a FLOAT, a DOUBLE, or what {@link #getAsLong} reads, rounded above 2^53. */
  public double getAsDouble(int row) {
    return switch (layout.type) {
      case INT32, INT64, TIMESTAMP -> (double) getAsLong(row);
      case FLOAT -> getFloat(row);
      case DOUBLE -> getDouble(row);
      default -> throw wrongType("getAsDouble");
    };
  }

  /** Whether {@link #getAsDouble} reads this column. */
  public boolean isNumeric() {
    return switch (layout.type) {
      case INT32, INT64, TIMESTAMP, FLOAT, DOUBLE -> true;
      default -> false;
    };
  }

  /**
   * Reads any type, as a Boolean, Integer, Long (also a TIMESTAMP), Float, Double, LocalDate,
   * String (a TEXT or a STRING) or byte[] (a BLOB). A null is null.
   *
   * @throws java.time.DateTimeException as {@link #getDate} does
   */
  public @Nullable Object getObject(int row) {
    if (isNull(row)) {
      return null;
    }
    return switch (layout.type) {
      case BOOLEAN -> getBoolean(row);
      case INT32 -> getInt(row);
      case INT64, TIMESTAMP -> getLong(row);
      case FLOAT -> getFloat(row);
      case DOUBLE -> getDouble(row);
      case DATE -> getDate(row);
      case TEXT, STRING -> getString(row);
      default -> getBytes(row);
    };
  }

  /**
   * Reads a DATE.
   *
   * @throws java.time.DateTimeException if the number stored is not in the calendar
   */
  public LocalDate getDate(int row) {
    int date =
        BigEndian.getInt(
            layout.data, slot(row, Integer.BYTES, layout.type == TSDataType.DATE, "getDate"));
    return LocalDate.of(date / 10_000, date / 100 % 100, date % 100);
  }

  /** Decodes a TEXT, STRING or BLOB as UTF-8. Bytes that are not UTF-8 become U+FFFD. */
  public String getString(int row) {
    int at = cell(row, "getString");
    return new String(layout.data, at + Integer.BYTES, BigEndian.getInt(layout.data, at), UTF_8);
  }

  /** Copies the bytes of a TEXT, STRING or BLOB. */
  public byte[] getBytes(int row) {
    int at = cell(row, "getBytes");
    int start = at + Integer.BYTES;
    return Arrays.copyOfRange(layout.data, start, start + BigEndian.getInt(layout.data, at));
  }

  /** A read-only view of the bytes of a TEXT, STRING or BLOB, without a copy. */
  public ByteBuffer getBuffer(int row) {
    int at = cell(row, "getBuffer");
    return ByteBuffer.wrap(layout.data, at + Integer.BYTES, BigEndian.getInt(layout.data, at))
        .slice()
        .asReadOnlyBuffer();
  }

  private int slot(int row, int width, boolean fits, String getter) {
    if (!fits) {
      throw wrongType(getter);
    }
    return valuesAt + width * Objects.checkIndex(row, layout.rows);
  }

  private int cell(int row, String getter) {
    if (layout.type != TSDataType.TEXT
        && layout.type != TSDataType.STRING
        && layout.type != TSDataType.BLOB) {
      throw wrongType(getter);
    }
    return valuesAt + layout.cells[row];
  }

  private IllegalStateException wrongType(String getter) {
    return new IllegalStateException(getter + " cannot read column " + this);
  }

  @Override
  public String toString() {
    return name() + " " + layout.type;
  }
}
