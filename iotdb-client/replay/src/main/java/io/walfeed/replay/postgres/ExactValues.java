package io.walfeed.replay.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnValues;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;

/**
 * Converts values for a column of another type than their own, exactly or not at all. PostgreSQL's
 * casts would round or cut them without an error.
 *
 * @param column its name, for the error
 */
public record ExactValues(ColumnType type, String column, TimeUnit precision, PgEncoding encoding) {
  private static final int MICROSECOND_DIGITS = 6;
  private static final double TWO_TO_THE_63 = 0x1p63;

  /** Returns by how much the payload grew. */
  public int set(PgColumn into, int row, ColumnValues from, int fromRow)
      throws UnstorableValueException {
    if (from.isBinary()) {
      return into.set(row, text(from.bytes(fromRow)));
    }
    long bits = from.number(fromRow);
    return type.kind() == ColumnType.Kind.NUMERIC
        ? into.set(row, decimal(bits, from.type).getBytes(UTF_8))
        : into.set(row, number(bits, from.type));
  }

  public boolean holdsEvery(ColumnValues values, int from, int to) {
    PgColumn scratch = new PgColumn(type.wire());
    try {
      for (int row = from; row < to; row++) {
        if (values.has(row)) {
          set(scratch, 0, values, row);
        }
      }
      return true;
    } catch (UnstorableValueException e) {
      return false;
    }
  }

  public byte[] text(byte[] utf8) throws UnstorableValueException {
    if (utf8.length > type.limit()) {
      String text = new String(utf8, UTF_8);
      boolean countsBytes = encoding.name().equals("SQL_ASCII");
      int length = countsBytes ? utf8.length : text.codePointCount(0, text.length());
      if (length > type.limit()) {
        throw refusal("a text of " + length + " characters");
      }
    }
    return utf8;
  }

  /** The bits that the wire type has for the value. */
  public long number(long bits, DataType from) throws UnstorableValueException {
    PgType wire = type.wire();
    if (type.kind() == ColumnType.Kind.ROUNDED_TIMESTAMP) {
      long micros = PgTime.encode(bits, wire, precision);
      if (micros % (long) Math.pow(10, MICROSECOND_DIGITS - type.limit()) != 0) {
        throw refusal("timestamp " + bits);
      }
      return micros;
    }
    if (type.kind() == ColumnType.Kind.STANDARD && wire.canHold(from)) {
      return PgTime.encode(bits, wire, precision);
    }
    OptionalLong exact = convert(bits, from, wire.iotdbType);
    boolean small = type.kind() == ColumnType.Kind.SMALLINT;
    if (exact.isEmpty() || (small && exact.getAsLong() != (short) exact.getAsLong())) {
      throw refusal(from + " " + ColumnValues.format(bits, from));
    }
    return exact.getAsLong();
  }

  private static OptionalLong convert(long bits, DataType from, DataType to) {
    if (isIntegral(from) && isIntegral(to)) {
      return when(to == DataType.INT64 || bits == (int) bits, bits);
    }
    double value = toDouble(bits, from);
    if (isIntegral(from) && (value == TWO_TO_THE_63 || (long) value != bits)) {
      return OptionalLong.empty();
    }
    if (isIntegral(to)) {
      boolean whole = Double.compare((double) (long) value, value) == 0 && value != TWO_TO_THE_63;
      return whole ? convert((long) value, DataType.INT64, to) : OptionalLong.empty();
    }
    return to == DataType.DOUBLE
        ? OptionalLong.of(Double.doubleToRawLongBits(value))
        : when(Double.compare((float) value, value) == 0, Float.floatToRawIntBits((float) value));
  }

  private static OptionalLong when(boolean exact, long bits) {
    return exact ? OptionalLong.of(bits) : OptionalLong.empty();
  }

  private static boolean isIntegral(DataType type) {
    return type == DataType.INT32 || type == DataType.INT64;
  }

  private static double toDouble(long bits, DataType type) {
    return switch (type) {
      case FLOAT -> Float.intBitsToFloat((int) bits);
      case DOUBLE -> Double.longBitsToDouble(bits);
      default -> (double) bits;
    };
  }

  /** A numeric holds a float if reading it back gives the same float. It has no negative zero. */
  private String decimal(long bits, DataType from) throws UnstorableValueException {
    String text = ColumnValues.format(bits, from);
    double value = toDouble(bits, from);
    boolean limited = type.limit() != ColumnType.UNLIMITED;
    if (Double.isNaN(value) || (Double.isInfinite(value) && !limited)) {
      return text;
    }
    if (Double.isFinite(value)) {
      BigDecimal given = new BigDecimal(text);
      BigDecimal stored = limited ? given.setScale(type.scale(), RoundingMode.HALF_EVEN) : given;
      double readBack = from == DataType.FLOAT ? stored.floatValue() : stored.doubleValue();
      boolean same =
          isIntegral(from) ? stored.compareTo(given) == 0 : Double.compare(readBack, value) == 0;
      if (same && stored.precision() <= type.limit()) {
        return stored.toString();
      }
    }
    throw refusal(from + " " + text);
  }

  private UnstorableValueException refusal(String value) {
    return new UnstorableValueException(
        "column " + column + " is " + type.sql() + ", which cannot hold " + value + " exactly");
  }
}
