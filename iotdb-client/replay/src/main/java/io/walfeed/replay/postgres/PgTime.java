package io.walfeed.replay.postgres;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.concurrent.TimeUnit;

/** Converts IoTDB's timestamps and dates to PostgreSQL's binary form, exactly or not at all. */
public final class PgTime {
  // PostgreSQL counts days or microseconds from the year 2000, between 4714 BC and 294276 AD.
  private static final long DAYS_TO_2000 = 10_957;
  private static final long MICROS_TO_2000 = 946_684_800_000_000L;
  private static final long FIRST_MICROS = -211_813_488_000_000_000L;
  private static final long LAST_MICROS = 9_223_371_331_200_000_000L - 1;

  private PgTime() {}

  /** A fixed-width value, for a column of that type. Only timestamps and dates are changed. */
  public static long encode(long value, PgType type, TimeUnit unit)
      throws UnstorableValueException {
    return type == PgType.TIMESTAMPTZ
        ? timestamp(value, unit)
        : type == PgType.DATE ? date((int) value) : value;
  }

  private static long date(int date) throws UnstorableValueException {
    try {
      return LocalDate.of(date / 10_000, date / 100 % 100, date % 100).toEpochDay() - DAYS_TO_2000;
    } catch (DateTimeException e) {
      throw new UnstorableValueException(date + " is not a date of the form yyyymmdd");
    }
  }

  static long timestamp(long time, TimeUnit unit) throws UnstorableValueException {
    if (hasNanoseconds(time, unit)) {
      throw new UnstorableValueException("timestamptz cannot hold the nanoseconds of " + time);
    }
    long micros = floorMicros(time, unit);
    if (micros < FIRST_MICROS || micros > LAST_MICROS) {
      throw new UnstorableValueException(
          "timestamp " + time + " is outside the range of timestamptz");
    }
    return micros;
  }

  /** The earliest timestamptz at or after the time, which may be one of the infinities. */
  public static long lowerBound(long time, TimeUnit unit) {
    return orInfinity(floorMicros(time, unit) + (hasNanoseconds(time, unit) ? 1 : 0));
  }

  /** The latest timestamptz at or before the time, which may be one of the infinities. */
  public static long upperBound(long time, TimeUnit unit) {
    return orInfinity(floorMicros(time, unit));
  }

  /** SQL that turns a timestamptz back into IoTDB's number. */
  public static String decodeSql(String column, TimeUnit unit) {
    long perSecond = unit.convert(1, TimeUnit.SECONDS);
    return "(extract(epoch FROM " + column + ") * " + perSecond + ")::bigint";
  }

  private static boolean hasNanoseconds(long time, TimeUnit unit) {
    return unit == TimeUnit.NANOSECONDS && time % 1000 != 0;
  }

  private static long orInfinity(long micros) {
    return micros < FIRST_MICROS ? Long.MIN_VALUE : micros > LAST_MICROS ? Long.MAX_VALUE : micros;
  }

  /** On overflow, it returns the smallest or the largest long. */
  private static long floorMicros(long time, TimeUnit unit) {
    if (unit == TimeUnit.NANOSECONDS) {
      return Math.floorDiv(time, 1000) - MICROS_TO_2000;
    }
    long factor = unit.toMicros(1);
    try {
      return Math.multiplyExact(Math.subtractExact(time, MICROS_TO_2000 / factor), factor);
    } catch (ArithmeticException e) {
      return time < 0 ? Long.MIN_VALUE : Long.MAX_VALUE;
    }
  }
}
