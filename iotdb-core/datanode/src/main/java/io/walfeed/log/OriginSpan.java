package io.walfeed.log;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import io.walfeed.protocol.LogPosition;

/**
 * A part of a log that has one origin: consecutive entries of one file whose indexes rise without a
 * hole, or one event.
 *
 * @param origin see {@link WriteOrigin#node}
 * @param firstIndex {@link WriteOrigin#NO_INDEX} if there is none, or none is recorded
 * @param reusesIndex see {@link WriteOrigin#reusesIndex}; it concerns the first index
 */
public record OriginSpan(
    LogPosition from,
    LogPosition to,
    int origin,
    long firstIndex,
    long lastIndex,
    boolean reusesIndex) {

  static OriginSpan ofEntries(long file, long offset, long end, WriteOrigin first, long lastIndex) {
    return new OriginSpan(
        LogPosition.ofRow(file, offset, 0),
        LogPosition.at(file, end),
        first.node(),
        first.index(),
        lastIndex,
        first.reusesIndex());
  }

  /** Entries whose origins are not recorded. */
  static OriginSpan unknown(long file, long offset, long end) {
    WriteOrigin none = new WriteOrigin(WriteOrigin.UNKNOWN, WriteOrigin.NO_INDEX);
    return ofEntries(file, offset, end, none, WriteOrigin.NO_INDEX);
  }

  static OriginSpan ofEvent(EventJournal.JournaledEvent event) {
    WriteOrigin origin = event.origin();
    return new OriginSpan(
        event.position(),
        event.next(),
        origin.node(),
        origin.index(),
        origin.index(),
        origin.reusesIndex());
  }

  public boolean mayBeOf(int node) {
    return origin == node || origin == WriteOrigin.UNKNOWN;
  }

  public boolean hasIndexes() {
    return firstIndex != WriteOrigin.NO_INDEX;
  }

  /** Half-open, so that the ranges of consecutive spans join. */
  public Range<Long> indexes() {
    return Range.closedOpen(firstIndex, lastIndex + 1);
  }

  public boolean isWithin(RangeSet<Long> indexSet) {
    return hasIndexes() && indexSet.encloses(indexes());
  }
}
