package io.walfeed.group;

import com.google.common.collect.ImmutableRangeSet;
import com.google.common.collect.Lists;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import io.walfeed.io.StoredPosition;
import io.walfeed.protocol.LogPosition;
import java.util.List;
import java.util.stream.Stream;

/** Sets of half-open ranges as files and messages have them: the two ends of each range in turn. */
public final class RangeLists {
  private RangeLists() {}

  public static <T extends Comparable<T>> List<T> ends(RangeSet<T> ranges) {
    return ranges.asRanges().stream()
        .flatMap(range -> Stream.of(range.lowerEndpoint(), range.upperEndpoint()))
        .toList();
  }

  /** Throws IllegalArgumentException if they do not rise, or one is missing. */
  public static <T extends Comparable<T>> ImmutableRangeSet<T> ranges(List<T> ends) {
    if (ends.size() % 2 != 0) {
      throw new IllegalArgumentException("a range has only one end");
    }
    ImmutableRangeSet.Builder<T> ranges = ImmutableRangeSet.builder();
    Lists.partition(ends, 2)
        .forEach(pair -> ranges.add(Range.closedOpen(pair.get(0), pair.get(1))));
    return ranges.build();
  }

  static List<StoredPosition> stored(RangeSet<LogPosition> ranges) {
    return ends(ranges).stream().map(StoredPosition::of).toList();
  }

  static ImmutableRangeSet<LogPosition> ofStored(List<StoredPosition> ends) {
    return ranges(ends.stream().map(StoredPosition::toPosition).toList());
  }
}
