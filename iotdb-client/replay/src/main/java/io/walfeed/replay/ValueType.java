package io.walfeed.replay;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** IoTDB's data types. STRING counts as TEXT. */
enum ValueType {
  BOOLEAN(PgType.BOOLEAN),
  INT32(PgType.INTEGER),
  INT64(PgType.BIGINT),
  FLOAT(PgType.REAL),
  DOUBLE(PgType.DOUBLE),
  TEXT(PgType.TEXT),
  TIMESTAMP(PgType.TIMESTAMPTZ),
  DATE(PgType.DATE),
  BLOB(PgType.BYTEA);

  private static final long DAYS_TO_2000 = 10_957;

  /** Where a point of this type goes in the narrow layout. */
  final ColumnId narrowColumn = ColumnId.field("value_" + name().toLowerCase(Locale.ROOT));

  private final PgType usual;

  ValueType(PgType usual) {
    this.usual = usual;
  }

  static ValueType of(String iotdbName) {
    try {
      return "STRING".equals(iotdbName) ? TEXT : valueOf(iotdbName);
    } catch (IllegalArgumentException e) {
      throw new ReplayException(
          "the topic has a column of type " + iotdbName + ", which the replay cannot store", e);
    }
  }

  boolean isBinary() {
    return usual.width == 0;
  }

  /** The type of a new column. timestamptz has no nanoseconds. */
  PgType columnType(Precision precision) {
    return this == TIMESTAMP && precision == Precision.NS ? PgType.BIGINT : usual;
  }

  boolean fits(@Nullable PgType type) {
    return type == usual || (this == TIMESTAMP && type == PgType.BIGINT);
  }

  /** A fixed-width value as a column of the type that {@link #fits} it takes it in binary form. */
  static long encode(long value, PgType type, Precision precision) throws UnholdableException {
    if (type == PgType.TIMESTAMPTZ) {
      return precision.toPostgres(value);
    }
    if (type != PgType.DATE) {
      return value;
    }
    int date = (int) value;
    try {
      return LocalDate.of(date / 10_000, date / 100 % 100, date % 100).toEpochDay() - DAYS_TO_2000;
    } catch (DateTimeException e) {
      throw new UnholdableException(date + " is not a date of the form yyyymmdd");
    }
  }
}
