package io.walfeed.failover;

import com.google.common.collect.ImmutableRangeSet;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import io.walfeed.failover.Reports.LogState;
import io.walfeed.failover.Reports.OwnProgress;
import io.walfeed.group.CopyProgress;
import io.walfeed.group.CopyProgress.OriginLog;
import io.walfeed.group.RangeLists;
import io.walfeed.log.OriginScan;
import io.walfeed.log.OriginSpan;
import io.walfeed.log.RegionLog;
import io.walfeed.log.WalRun;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Works out which of one origin's changes in one log a group still needs. It is the working form of
 * a {@link CopyProgress}, which explains its fields.
 */
final class ReplicaCopy {
  /** More ranges than this are dropped, which repeats their writes. */
  private static final int MOST_SERVED_RANGES = 1024;

  /**
   * All that this log had of the origin before {@code tail} was then in the origin's log, or on its
   * way there. So it is settled once the group has committed that much, whether or not its indexes
   * are recorded here.
   */
  private record Milestone(LogPosition tail, long originIndex, LogPosition originTail) {}

  final RegionLog log;
  final int origin;

  private OriginLog originLog;
  private LogPosition since;
  private long committedIndex;
  private long offeredIndex;
  private boolean complete;
  private final RangeSet<Long> served = TreeRangeSet.create();
  private final RangeSet<LogPosition> settled = TreeRangeSet.create();
  private @Nullable Milestone milestone;

  /** Whether the last search has found a change to deliver, and nothing has changed since. */
  private boolean pending;

  ReplicaCopy(RegionLog log, CopyProgress from) {
    this.log = log;
    origin = from.origin();
    originLog = from.originLog();
    since = from.since();
    committedIndex = from.committedIndex();
    offeredIndex = from.offeredIndex();
    complete = from.complete();
    served.addAll(from.served());
    settled.addAll(from.settled());
  }

  /** A group that began at the log's very start may be older than this replica. */
  ReplicaCopy(RegionLog log, int origin, LogPosition groupStart) {
    this.log = log;
    this.origin = origin;
    originLog = OriginLog.UNKNOWN;
    since = groupStart;
    complete = !groupStart.equals(LogPosition.ZERO);
    settleBefore(groupStart);
  }

  CopyProgress progress() {
    return new CopyProgress(
        log.name().incarnation(),
        origin,
        originLog,
        since,
        committedIndex,
        ImmutableRangeSet.copyOf(served),
        offeredIndex,
        ImmutableRangeSet.copyOf(settled),
        complete);
  }

  OriginLog originLog() {
    return originLog;
  }

  boolean isComplete() {
    return complete && log.range().isCompleteFrom(floor());
  }

  boolean isPending() {
    return pending;
  }

  LogPosition floor() {
    return CopyProgress.floorOf(settled);
  }

  void settleBefore(LogPosition position) {
    if (floor().isBefore(position)) {
      settled.add(Range.closedOpen(LogPosition.ZERO, position));
      pending = false;
    }
  }

  /** The origin has no such group, or has recorded that the group has all its changes. */
  void owesNothingBefore(LogPosition tail) {
    settleBefore(tail);
    complete = true;
  }

  /** The origin's log is gone, so what came before that position will never be asked for. */
  void forgetLog(LogPosition tail) {
    settleBefore(tail);
    since = tail;
    restart(OriginLog.UNKNOWN);
  }

  private void restart(OriginLog next) {
    originLog = next;
    committedIndex = 0;
    offeredIndex = 0;
    served.clear();
    complete = false;
    milestone = null;
    pending = false;
  }

  /**
   * Whether the origin has restarted, so that {@link #beginRun} must come before {@link #follow}.
   */
  boolean isOfEarlierRun(LogState state) {
    return originLog.incarnation() == state.incarnation() && originLog.run() != state.run();
  }

  /** The writes before that position that the origin had replicated, and has lost in a crash. */
  SpanRanges lostBy(LogState state, LogPosition until) {
    long lastKept = WalRun.lastKeptAfter(originLog.run(), state.runs());
    return undelivered(until, span -> span.lastIndex() > lastKept);
  }

  /**
   * From now on the indexes that the origin uses again do not count as delivered.
   *
   * @param from the writes of its new run have arrived from here on
   * @param rescued a stream of their own has been opened for these
   */
  void beginRun(LogState state, LogPosition from, RangeSet<LogPosition> rescued) {
    settled.addAll(rescued);
    settled.addAll(SpanRanges.of(log, origin, floor(), from, isUndelivered().negate()).ranges());
    // New writes may have passed for the old ones of the same index, before this report came.
    settled.remove(Range.atLeast(LogPosition.max(from, since)));
    long reused = WalRun.firstReusedAfter(originLog.run(), state.runs());
    committedIndex = Math.max(0, Math.min(committedIndex, reused - 1));
    offeredIndex = Math.max(0, Math.min(offeredIndex, reused - 1));
    served.remove(Range.atLeast(reused));
    milestone = null;
    pending = false;
  }

  /** Takes in the origin's report. This log had that tail before the report was asked for. */
  void follow(LogState state, OwnProgress own, LogPosition tail) {
    OriginLog reported = new OriginLog(state.incarnation(), state.run(), own.rewinds());
    if (originLog.incarnation() != 0 && !reported.equals(originLog)) {
      changeLog(reported, tail);
    }
    originLog = reported;
    if (own.committedIndex() > committedIndex) {
      committedIndex = own.committedIndex();
      pending = false;
    }
    if (!served.isEmpty() && served.span().upperEndpoint() <= committedIndex + 1) {
      served.clear();
    }
    offeredIndex = offeredIndex <= committedIndex ? 0 : offeredIndex;
    complete |= committedIndex >= state.lastIndex();
    passMilestone(own);
    if (milestone == null) {
      milestone = new Milestone(tail, state.lastIndex(), state.tail());
      passMilestone(own);
    }
  }

  private void changeLog(OriginLog reported, LogPosition tail) {
    if (reported.incarnation() != originLog.incarnation()) {
      forgetLog(tail);
    } else if (reported.rewinds() != originLog.rewinds()) {
      settled.clear();
      settleBefore(since);
      restart(reported);
    }
  }

  private void passMilestone(OwnProgress own) {
    if (milestone != null
        && own.committedIndex() >= milestone.originIndex
        && !own.committed().isBefore(milestone.originTail)) {
      owesNothingBefore(milestone.tail);
      milestone = null;
    }
  }

  /** Takes in what another replica has delivered. */
  void merge(Reports.CopyState other) {
    RangeSet<Long> theirs = RangeLists.ranges(other.served());
    if (other.originLog().equals(originLog)) {
      offeredIndex = Math.max(offeredIndex, other.offeredIndex());
      if (!served.enclosesAll(theirs)) {
        served.addAll(theirs);
        pending = false;
      }
    }
  }

  /** Takes in what the group has committed in a takeover. */
  void absorb(ConsensusPrefetchingQueue takeover) {
    if (takeover.counts().deliveredBytes() > 0) {
      offeredIndex = Math.max(offeredIndex, takeover.scope().lastIndex());
    }
    LogPosition at = LogPosition.min(takeover.progress().position(), takeover.end());
    LogPosition committed = at.row() > 0 ? LogPosition.ofRow(at.file(), at.offset(), 0) : at;
    if (!floor().isBefore(committed)) {
      return;
    }
    OriginScan scan = new OriginScan(log, floor());
    for (OriginSpan span = scan.next(origin);
        span != null && !committed.isBefore(span.to());
        span = scan.next(origin)) {
      if (span.hasIndexes() && !isSettled(span)) {
        served.add(span.indexes());
      }
    }
    if (!served.isEmpty() && committedIndex > 0) {
      // For a replica that has missed the origin's last reports.
      served.add(Range.closedOpen(0L, committedIndex + 1));
    }
    List.copyOf(served.asRanges()).stream().skip(MOST_SERVED_RANGES).forEach(served::remove);
    settleBefore(committed);
  }

  /**
   * A write can have several entries, so only the next index shows that all of them were served.
   */
  private RangeSet<Long> wholeWritesServed() {
    RangeSet<Long> whole = TreeRangeSet.create();
    served
        .asRanges()
        .forEach(
            range -> whole.add(Range.closedOpen(range.lowerEndpoint(), range.upperEndpoint() - 1)));
    return whole;
  }

  /** Null if the other DataNodes need not know of it. */
  Reports.@Nullable CopyState state(boolean silent, boolean serving) {
    return served.isEmpty() && offeredIndex == 0 && !serving && !(silent && pending)
        ? null
        : new Reports.CopyState(
            log.name().region(),
            origin,
            originLog,
            RangeLists.ends(wholeWritesServed()),
            offeredIndex,
            silent && pending,
            serving);
  }

  private boolean isSettled(OriginSpan span) {
    return settled.encloses(Range.closedOpen(span.from(), span.to()));
  }

  private Predicate<OriginSpan> isUndelivered() {
    RangeSet<Long> delivered = wholeWritesServed();
    delivered.add(Range.closedOpen(0L, committedIndex + 1));
    return span -> !span.isWithin(delivered) && !isSettled(span);
  }

  /** Settles the log up to the first change that the group still needs. */
  void advance() {
    if (!log.range().isCompleteFrom(floor())) {
      complete = false;
      settleBefore(log.beginning());
    }
    if (pending || !floor().isBefore(log.tail().position())) {
      return;
    }
    Predicate<OriginSpan> undelivered = isUndelivered();
    OriginScan scan = new OriginScan(log, floor());
    for (OriginSpan span = scan.next(origin); span != null; span = scan.next(origin)) {
      // Replication has no holes, so a log with a write that is next or earlier has all later ones.
      complete |= span.hasIndexes() && span.firstIndex() <= committedIndex + 1;
      if (undelivered.test(span)) {
        settleBefore(span.from());
        pending = true;
        return;
      }
    }
    settleBefore(scan.end());
  }

  /** The changes before that position that the group still needs, and that pass the test. */
  SpanRanges undelivered(LogPosition until, Predicate<OriginSpan> test) {
    SpanRanges found = SpanRanges.of(log, origin, floor(), until, isUndelivered().and(test));
    found.ranges().removeAll(settled);
    found.ranges().remove(Range.atLeast(until));
    return found;
  }
}
