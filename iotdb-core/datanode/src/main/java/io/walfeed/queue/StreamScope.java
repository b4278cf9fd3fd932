package io.walfeed.queue;

import com.google.common.collect.ImmutableRangeSet;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import io.walfeed.log.EventJournal;
import io.walfeed.log.WriteOrigin;
import io.walfeed.protocol.LogPosition;

/**
 * Which changes of a log belong to one group's stream.
 *
 * @param origin {@link WriteOrigin#LOCAL}, or the DataNode whose replicated changes it delivers
 * @param incarnation tells the stream from others of the same region
 * @param skipped ranges that the group gets, or has got, from another stream
 * @param repeatsUntil another stream may have delivered the changes before this too
 * @param rewinds how often the group has been moved back to read changes again. What replicas have
 *     delivered counts only until the next time.
 * @param lastIndex the highest of the origin's indexes that a takeover has
 */
public record StreamScope(
    Kind kind,
    int origin,
    long incarnation,
    ImmutableRangeSet<LogPosition> skipped,
    LogPosition repeatsUntil,
    long rewinds,
    long lastIndex) {

  /** After every position of a log. */
  public static final LogPosition NO_END = LogPosition.at(Long.MAX_VALUE, 0);

  /** Why the stream exists. */
  public enum Kind {
    /** The writes that this DataNode took. */
    OWN,
    /** The writes of a DataNode that is down. It ends early if that returns. */
    TAKEOVER,
    /** The writes that a DataNode had replicated, and then lost from its own WAL in a crash. */
    RESCUE
  }

  public static StreamScope own(long incarnation) {
    return new StreamScope(
        Kind.OWN, WriteOrigin.LOCAL, incarnation, ImmutableRangeSet.of(), LogPosition.ZERO, 0, 0);
  }

  /** A stream of the origin's changes in those ranges. */
  public static StreamScope ofReplica(
      Kind kind, int origin, long incarnation, RangeSet<LogPosition> ranges, long lastIndex) {
    RangeSet<LogPosition> rest =
        ranges.complement().subRangeSet(Range.closedOpen(LogPosition.ZERO, NO_END));
    return new StreamScope(
        kind, origin, incarnation, ImmutableRangeSet.copyOf(rest), NO_END, 0, lastIndex);
  }

  public boolean isOwn() {
    return kind == Kind.OWN;
  }

  /** That position or, if it is in a skipped range, the end of the range. */
  public LogPosition skipFrom(LogPosition position) {
    Range<LogPosition> range = skipped.rangeContaining(position);
    return range == null ? position : range.upperEndpoint();
  }

  /** Where the stream ends in a log that has that tail. */
  public LogPosition end(LogPosition tail) {
    Range<LogPosition> last = skipped.rangeContaining(tail);
    return last != null && last.upperEndpoint().equals(NO_END) ? last.lowerEndpoint() : tail;
  }

  boolean has(EventJournal.JournaledEvent event) {
    return event.origin().node() == origin && !skipped.contains(event.position());
  }

  StreamScope with(RangeSet<LogPosition> newSkipped, LogPosition newRepeatsUntil, long newRewinds) {
    return new StreamScope(
        kind,
        origin,
        incarnation,
        ImmutableRangeSet.copyOf(newSkipped),
        newRepeatsUntil,
        newRewinds,
        lastIndex);
  }
}
