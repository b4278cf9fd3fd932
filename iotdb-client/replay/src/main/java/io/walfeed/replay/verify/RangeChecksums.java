package io.walfeed.replay.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.SourceRows;
import java.util.HashSet;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** The count and an order-independent hash of one device's points, for each time range. */
final class RangeChecksums {
  /** The points of one range. */
  record Sum(long count, long hash) {
    static final Sum NONE = new Sum(0, 0);
  }

  private final long rangeLength;
  private final NavigableMap<Long, long[]> ranges = new TreeMap<>();

  // The range that was last added to, and its first and last time. They spare most points a
  // division.
  private long currentFrom;
  private long currentThrough;
  private long @Nullable [] current;

  /** Null to count every time. */
  private final @Nullable LongPredicate times;

  /** Stand for the series and time of each point: those that were added, and those that count. */
  private @Nullable Set<Long> added;

  private @Nullable Set<Long> counted;

  /** Counts only the points of those times, or all if that is null. */
  RangeChecksums(long rangeLength, @Nullable LongPredicate times) {
    this.rangeLength = rangeLength;
    this.times = times;
  }

  /** Makes the {@link #counterpart} count only points that this has too. That takes memory. */
  RangeChecksums rememberingPoints() {
    added = new HashSet<>();
    return this;
  }

  /** Empty checksums for the other side. */
  RangeChecksums counterpart() {
    RangeChecksums other = new RangeChecksums(rangeLength, times);
    other.counted = added;
    return other;
  }

  /** Stands for a series' name and type in {@link #add}. */
  static long seed(String measurement, DataType type) {
    return mix(hash(measurement.getBytes(UTF_8)) + type.ordinal());
  }

  static long hash(byte[] bytes) {
    long hash = bytes.length;
    for (byte next : bytes) {
      hash = mix(hash + (next & 0xFF) + 1);
    }
    return hash;
  }

  /** The bits of a number, with all NaNs made equal: PostgreSQL's text form has only one. */
  private static long canonical(DataType type, long bits) {
    return switch (type) {
      case FLOAT -> Float.floatToIntBits(Float.intBitsToFloat((int) bits));
      case DOUBLE -> Double.doubleToLongBits(Double.longBitsToDouble(bits));
      default -> bits;
    };
  }

  void add(long seed, long time, long value) {
    if ((times != null && !times.test(time))
        || (counted != null && !counted.contains(seed + time))) {
      return;
    }
    if (added != null) {
      added.add(seed + time);
    }
    if (current == null || time < currentFrom || time > currentThrough) {
      long from = time - Math.floorMod(time, rangeLength);
      long through = from + (rangeLength - 1);
      currentFrom = from > time ? Long.MIN_VALUE : from;
      currentThrough = through < time ? Long.MAX_VALUE : through;
      current = ranges.computeIfAbsent(Math.floorDiv(time, rangeLength), any -> new long[2]);
    }
    current[0]++;
    current[1] += mix(mix(seed + time) + value);
  }

  void add(SourceRows rows) {
    for (ColumnValues field : rows.fields()) {
      long seed = seed(field.id.name(), field.type);
      for (int row = rows.from(); row < rows.to(); row++) {
        if (field.has(row)) {
          long value =
              field.isBinary() ? hash(field.bytes(row)) : canonical(field.type, field.number(row));
          add(seed, rows.times()[row], value);
        }
      }
    }
  }

  /** Range n starts at time n times the length. */
  Set<Long> ranges() {
    return ranges.keySet();
  }

  /** The ranges in which either has points, in order. */
  Set<Long> rangesWith(RangeChecksums other) {
    Set<Long> both = new TreeSet<>(ranges());
    both.addAll(other.ranges());
    return both;
  }

  Sum sum(long range) {
    long[] sum = ranges.getOrDefault(range, new long[2]);
    return new Sum(sum[0], sum[1]);
  }

  /** SplitMix64's finalizer, under which every input bit reaches every output bit. */
  private static long mix(long value) {
    long mixed = (value ^ (value >>> 30)) * 0xBF58476D1CE4E5B9L;
    mixed = (mixed ^ (mixed >>> 27)) * 0x94D049BB133111EBL;
    return mixed ^ (mixed >>> 31);
  }
}
