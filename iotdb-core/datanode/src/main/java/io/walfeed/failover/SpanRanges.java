package io.walfeed.failover;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import io.walfeed.log.OriginScan;
import io.walfeed.log.OriginSpan;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import java.util.function.Predicate;

/**
 * The parts of a log in which all that one origin has passes a test.
 *
 * @param lastIndex the highest index in them, or 0
 */
record SpanRanges(RangeSet<LogPosition> ranges, long lastIndex) {
  /** It reads the spans that begin in {@code [from, until)}. */
  static SpanRanges of(
      RegionLog log, int origin, LogPosition from, LogPosition until, Predicate<OriginSpan> test) {
    RangeSet<LogPosition> ranges = TreeRangeSet.create();
    long lastIndex = 0;
    LogPosition start = null;
    OriginScan scan = new OriginScan(log, from);
    for (OriginSpan span = scan.next(origin);
        span != null && span.from().isBefore(until);
        span = scan.next(origin)) {
      if (test.test(span)) {
        start = start == null ? span.from() : start;
        ranges.add(Range.closedOpen(start, span.to()));
        lastIndex = Math.max(lastIndex, span.lastIndex());
      } else {
        start = null;
      }
    }
    return new SpanRanges(ranges, lastIndex);
  }
}
