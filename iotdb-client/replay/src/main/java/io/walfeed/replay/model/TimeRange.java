package io.walfeed.replay.model;

import java.time.Instant;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Timestamps in IoTDB's unit. Both ends are included. */
public record TimeRange(long first, long last) {
  public static final TimeRange ALL = new TimeRange(Long.MIN_VALUE, Long.MAX_VALUE);

  /** Null stands for an open end, and {@code until} is not included. */
  public static TimeRange of(@Nullable Instant from, @Nullable Instant until, TimeUnit unit) {
    long end = until == null ? Long.MAX_VALUE : firstAtOrAfter(until, unit);
    return new TimeRange(
        from == null ? Long.MIN_VALUE : firstAtOrAfter(from, unit),
        end == Long.MAX_VALUE || end == Long.MIN_VALUE ? end : end - 1);
  }

  /** Beyond what a timestamp can say, it returns the smallest or the largest one. */
  private static long firstAtOrAfter(Instant instant, TimeUnit unit) {
    long whole = unit.convert(instant.getEpochSecond(), TimeUnit.SECONDS);
    long part = -Math.floorDiv(-instant.getNano(), unit.toNanos(1));
    if (whole == Long.MIN_VALUE) {
      return whole;
    }
    return whole > Long.MAX_VALUE - part ? Long.MAX_VALUE : whole + part;
  }

  public TimeRange within(long start, long end) {
    return new TimeRange(Math.max(first, start), Math.min(last, end));
  }

  public boolean isEmpty() {
    return first > last;
  }

  public boolean contains(long time) {
    return time >= first && time <= last;
  }
}
