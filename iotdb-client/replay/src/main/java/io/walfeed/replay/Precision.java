package io.walfeed.replay;

import java.util.Locale;

/** The unit of the source's timestamps. */
enum Precision {
  MS(1_000_000),
  US(1_000),
  NS(1);

  /** PostgreSQL counts microseconds from the year 2000, between 4714 BC and 294276 AD. */
  private static final long MICROS_TO_2000 = 946_684_800_000_000L;

  private static final long FIRST_MICROS = -211_813_488_000_000_000L;
  private static final long LAST_MICROS = 9_223_371_331_200_000_000L - 1;

  private final long nanos;

  Precision(long nanos) {
    this.nanos = nanos;
  }

  static Precision of(String name) {
    return valueOf(name.toUpperCase(Locale.ROOT));
  }

  long perSecond() {
    return 1_000_000_000L / nanos;
  }

  /** The binary form of a timestamptz. */
  long toPostgres(long time) throws UnholdableException {
    if (this == NS && time % 1000 != 0) {
      throw new UnholdableException("timestamptz cannot hold the nanoseconds of " + time);
    }
    long micros = floorMicros(time);
    if (micros < FIRST_MICROS || micros > LAST_MICROS) {
      throw new UnholdableException("timestamp " + time + " is outside the range of timestamptz");
    }
    return micros;
  }

  /** The earliest timestamptz at or after the time, which may be one of the infinities. */
  long lowerBound(long time) {
    return orInfinity(floorMicros(time) + (this == NS && time % 1000 != 0 ? 1 : 0));
  }

  /** The latest timestamptz at or before the time, which may be one of the infinities. */
  long upperBound(long time) {
    return orInfinity(floorMicros(time));
  }

  private static long orInfinity(long micros) {
    return micros < FIRST_MICROS ? Long.MIN_VALUE : micros > LAST_MICROS ? Long.MAX_VALUE : micros;
  }

  /** Saturates. */
  private long floorMicros(long time) {
    if (this == NS) {
      return Math.floorDiv(time, 1000) - MICROS_TO_2000;
    }
    long factor = nanos / 1000;
    try {
      return Math.multiplyExact(Math.subtractExact(time, MICROS_TO_2000 / factor), factor);
    } catch (ArithmeticException e) {
      return time < 0 ? Long.MIN_VALUE : Long.MAX_VALUE;
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
