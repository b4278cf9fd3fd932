package io.walfeed.flink.table;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RawValueData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.types.RowKind;
import org.apache.flink.types.variant.Variant;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.tsfile.enums.TSDataType;
import org.jspecify.annotations.Nullable;

/** One row of an insert, as a view of the received bytes: reading a number makes no object. */
final class InsertRow implements RowData {
  /** Stands among the constants for the row's own time. */
  enum Marker {
    TIME
  }

  /**
   * Where each field of an insert's rows comes from: its column if it has one, or else its
   * constant. A field that has neither is null.
   *
   * @param neverNull spares the look at a column for the usual field, which no row lacks
   */
  record Fields(
      Insert insert,
      @Nullable Column[] columns,
      @Nullable Object[] constants,
      boolean[] neverNull,
      TimeUnit timePrecision) {}

  private static final int NANOS_PER_MILLI = 1_000_000;

  private final Fields fields;
  private final int row;
  private RowKind kind = RowKind.INSERT;

  InsertRow(Fields fields, int row) {
    this.fields = fields;
    this.row = row;
  }

  private Column column(int field) {
    return requireNonNull(fields.columns[field]);
  }

  private Object constant(int field) {
    return requireNonNull(fields.constants[field]);
  }

  @Override
  public int getArity() {
    return fields.columns.length;
  }

  @Override
  public RowKind getRowKind() {
    return kind;
  }

  @Override
  public void setRowKind(RowKind kind) {
    this.kind = kind;
  }

  @Override
  public boolean isNullAt(int field) {
    if (fields.neverNull[field]) {
      return false;
    }
    Column column = fields.columns[field];
    return column == null || column.isNull(row);
  }

  @Override
  public boolean getBoolean(int field) {
    Column column = fields.columns[field];
    return column == null ? (Boolean) constant(field) : column.getBoolean(row);
  }

  /** Flink holds a DATE as the days since 1970. */
  @Override
  public int getInt(int field) {
    Column column = fields.columns[field];
    if (column == null) {
      return (Integer) constant(field);
    }
    return column.type() == TSDataType.DATE ? (int) date(column).toEpochDay() : column.getInt(row);
  }

  private LocalDate date(Column column) {
    try {
      return column.getDate(row);
    } catch (DateTimeException e) {
      throw new FlinkRuntimeException(
          "column %s of the %s has %d, which is no date; declare it as STRING, and restore the job"
              .formatted(column.name(), fields.insert, column.getInt(row)),
          e);
    }
  }

  @Override
  public long getLong(int field) {
    Column column = fields.columns[field];
    return column == null ? fields.insert.time(row) : column.getAsLong(row);
  }

  @Override
  public float getFloat(int field) {
    return column(field).getFloat(row);
  }

  @Override
  public double getDouble(int field) {
    Column column = column(field);
    return column.type() == TSDataType.DOUBLE ? column.getDouble(row) : column.getAsDouble(row);
  }

  @Override
  public StringData getString(int field) {
    Column column = fields.columns[field];
    if (column == null) {
      return (StringData) constant(field);
    }
    return switch (column.type()) {
      case TEXT, STRING -> StringData.fromBytes(column.getBytes(row));
      case DATE -> StringData.fromString(dateAsText(column.getInt(row)));
      default -> StringData.fromString(String.valueOf(column.getObject(row)));
    };
  }

  /** Also for a number that is not in the calendar. */
  private static String dateAsText(int date) {
    return String.format(
        Locale.ROOT, "%04d-%02d-%02d", date / 10_000, date / 100 % 100, date % 100);
  }

  @Override
  public byte[] getBinary(int field) {
    return column(field).getBytes(row);
  }

  /** Cuts off the digits beyond the precision. */
  @Override
  public TimestampData getTimestamp(int field, int precision) {
    if (fields.constants[field] instanceof TimestampData constant) {
      return constant;
    }
    long time = getLong(field);
    if (fields.timePrecision == TimeUnit.MILLISECONDS && precision >= 3) {
      return TimestampData.fromEpochMillis(time);
    }
    long perSecond = fields.timePrecision.convert(1, TimeUnit.SECONDS);
    long nanos = fields.timePrecision.toNanos(Math.floorMod(time, perSecond));
    nanos -= nanos % (long) Math.pow(10, 9 - precision);
    return TimestampData.fromEpochMillis(
        Math.floorDiv(time, perSecond) * 1000 + nanos / NANOS_PER_MILLI,
        (int) (nanos % NANOS_PER_MILLI));
  }

  // TableColumn refuses the remaining types.

  @Override
  public byte getByte(int field) {
    throw new UnsupportedOperationException("TINYINT");
  }

  @Override
  public short getShort(int field) {
    throw new UnsupportedOperationException("SMALLINT");
  }

  @Override
  public DecimalData getDecimal(int field, int precision, int scale) {
    throw new UnsupportedOperationException("DECIMAL");
  }

  @Override
  public <T> RawValueData<T> getRawValue(int field) {
    throw new UnsupportedOperationException("RAW");
  }

  @Override
  public ArrayData getArray(int field) {
    throw new UnsupportedOperationException("ARRAY");
  }

  @Override
  public MapData getMap(int field) {
    throw new UnsupportedOperationException("MAP");
  }

  @Override
  public RowData getRow(int field, int fieldCount) {
    throw new UnsupportedOperationException("ROW");
  }

  @Override
  public Variant getVariant(int field) {
    throw new UnsupportedOperationException("VARIANT");
  }
}
