package io.walfeed.replay.verify;

import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TimeRange;
import io.walfeed.replay.source.SourceDevice;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** The ranges that differed at the first look, and what is known to be unapplied in each. */
final class Suspects {
  /** A device, whichever listing it came from. */
  record Device(TableId table, DeviceKey key) {
    static Device of(SourceDevice device) {
      return new Device(device.table(), device.key());
    }
  }

  /** One range of one device. Range n starts at time n times the length. */
  static final class Range {
    final long index;

    /** The points at the last look. */
    long sourcePoints;

    long targetPoints;
    boolean differs;

    /** The first time that an unapplied change touches, from which on nothing is compared. */
    @Nullable Long unappliedFrom;

    /** Whether it must be looked at: it has not been yet, or it differed and has changed since. */
    boolean open = true;

    Range(long index) {
      this.index = index;
    }
  }

  final Map<Device, NavigableMap<Long, Range>> devices = new LinkedHashMap<>();
  final long rangeLength;
  private int size;

  Suspects(long rangeLength) {
    this.rangeLength = rangeLength;
  }

  void add(Device device, long index) {
    devices.computeIfAbsent(device, any -> new TreeMap<>()).put(index, new Range(index));
    size++;
  }

  void clear() {
    devices.clear();
    size = 0;
  }

  int size() {
    return size;
  }

  List<Range> openRanges(Device device) {
    return rangesOf(device).values().stream().filter(range -> range.open).toList();
  }

  private NavigableMap<Long, Range> rangesOf(Device device) {
    return devices.getOrDefault(device, Collections.emptyNavigableMap());
  }

  /** The times of the device that the next look compares. */
  LongPredicate comparedTimes(Device device) {
    Map<Long, Long> lastTimes = new HashMap<>();
    for (Range range : openRanges(device)) {
      Long end = range.unappliedFrom;
      if (end == null || end != Long.MIN_VALUE) {
        lastTimes.put(range.index, end == null ? Long.MAX_VALUE : end - 1);
      }
    }
    return time -> {
      Long last = lastTimes.get(Math.floorDiv(time, rangeLength));
      return last != null && time <= last;
    };
  }

  /** The times from the start of one range through the end of another. */
  TimeRange times(long firstIndex, long lastIndex) {
    boolean firstEver = firstIndex <= Math.floorDiv(Long.MIN_VALUE, rangeLength);
    boolean lastEver = lastIndex >= Long.MAX_VALUE / rangeLength;
    return new TimeRange(
        firstEver ? Long.MIN_VALUE : firstIndex * rangeLength,
        lastEver ? Long.MAX_VALUE : (lastIndex + 1) * rangeLength - 1);
  }

  void markUnapplied(FeedItem change) {
    if (change instanceof FeedItem.RangeEvent event) {
      markUnapplied(Backfill.of(Backfill.Kind.SUSPECT, event));
    } else if (change instanceof FeedItem.Write write) {
      SourceRows rows = write.rows();
      for (int row = rows.from(); row < rows.to(); row++) {
        long time = rows.times()[row];
        Range range =
            rangesOf(new Device(write.table(), rows.devices()[row]))
                .get(Math.floorDiv(time, rangeLength));
        if (range != null) {
          markFrom(range, time);
        }
      }
    }
  }

  void markUnapplied(Backfill scope) {
    BiPredicate<TableId, DeviceKey> covers = scope.devices();
    long first = Math.floorDiv(scope.startTime(), rangeLength);
    long last = Math.floorDiv(scope.endTime(), rangeLength);
    devices.forEach(
        (device, ranges) -> {
          if (first <= last && covers.test(device.table, device.key)) {
            ranges
                .subMap(first, true, last, true)
                .values()
                .forEach(range -> markFrom(range, scope.startTime()));
          }
        });
  }

  /** A range that was found equal stays so: that was true when it was read. */
  private static void markFrom(Range range, long time) {
    if ((range.open || range.differs)
        && (range.unappliedFrom == null || time < range.unappliedFrom)) {
      range.unappliedFrom = time;
      range.open = true;
    }
  }
}
