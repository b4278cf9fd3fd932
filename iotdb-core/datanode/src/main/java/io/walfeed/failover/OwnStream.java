package io.walfeed.failover;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import io.walfeed.failover.Reports.CopyState;
import io.walfeed.failover.Reports.OwnProgress;
import io.walfeed.group.RangeLists;
import io.walfeed.log.OriginScan;
import io.walfeed.log.OriginSpan;
import io.walfeed.log.RegionLog;
import io.walfeed.log.WalRun;
import io.walfeed.log.WriteOrigin;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Translates between the positions in a stream of this DataNode's writes and their search indexes.
 */
final class OwnStream {
  final ConsensusPrefetchingQueue queue;
  private final RegionLog log;

  // The search for the first write after the committed position, which goes on as the log grows.
  private @Nullable LogPosition committed;
  private LogPosition searchedTo = LogPosition.ZERO;
  private @Nullable OriginSpan firstUncommitted;

  OwnStream(ConsensusPrefetchingQueue queue) {
    this.queue = queue;
    this.log = queue.log();
  }

  /** Every write up to {@code writtenIndex} must have been in the log before the call. */
  OwnProgress progress(long writtenIndex) {
    long rewinds = queue.scope().rewinds();
    LogPosition position = queue.progress().position();
    if (!position.equals(committed)) {
      committed = position;
      searchedTo = position;
      firstUncommitted = null;
    }
    if (firstUncommitted == null && searchedTo.isBefore(log.tail().position())) {
      OriginScan scan = new OriginScan(log, searchedTo);
      OriginSpan span = scan.next(WriteOrigin.LOCAL);
      while (span != null && span.origin() == WriteOrigin.LOCAL && !span.hasIndexes()) {
        span = scan.next(WriteOrigin.LOCAL);
      }
      firstUncommitted = span;
      searchedTo = scan.end();
    }
    long next = Math.min(writtenIndex + 1, WalRun.firstReusedAfter(position.file(), log.runs()));
    if (firstUncommitted != null) {
      next = Math.min(next, firstUncommitted.firstIndex());
    }
    long index = log.range().isCompleteFrom(position) ? Math.max(0, next - 1) : 0;
    return new OwnProgress(rewinds, index, position);
  }

  /** Makes the queue pass over what the group has committed on a replica. */
  void skipServed(CopyState copy) {
    if (copy.originLog().incarnation() != log.name().incarnation()
        || (copy.served().isEmpty() && copy.offeredIndex() == 0)) {
      return;
    }
    List<WalRun> runs = log.runs();
    RangeSet<Long> served = TreeRangeSet.create(RangeLists.ranges(copy.served()));
    served.remove(Range.atLeast(WalRun.firstReusedAfter(copy.originLog().run(), runs)));
    long lastIndex =
        Math.max(copy.offeredIndex(), served.isEmpty() ? 0 : served.span().upperEndpoint());

    LogPosition from = queue.progress().position();
    // A write that fails in part leaves rows that no replica has, and its index to the next write.
    // Where a crash may have taken the record of that next one, the index is not trusted either.
    runs.forEach(run -> served.remove(only(run.lastIndexBefore())));
    OriginScan scan = new OriginScan(log, from);
    OriginSpan span = scan.next(WriteOrigin.LOCAL);
    for (long before = 0;
        span != null && span.firstIndex() <= lastIndex;
        span = scan.next(WriteOrigin.LOCAL)) {
      if (span.reusesIndex() || span.origin() == WriteOrigin.UNKNOWN) {
        served.remove(only(span.reusesIndex() ? span.firstIndex() : before));
      }
      before = span.hasIndexes() ? span.lastIndex() : before;
    }
    LogPosition until = span == null ? scan.end() : span.from();
    SpanRanges skipped =
        SpanRanges.of(
            log,
            WriteOrigin.LOCAL,
            from,
            until,
            one ->
                one.isWithin(served)
                    && one.lastIndex() < WalRun.firstReusedAfter(one.from().file(), runs));
    if (from.isBefore(until)) {
      queue.skip(
          copy.originLog().rewinds(),
          skipped.ranges(),
          LogPosition.at(until.file(), until.offset()));
    }
  }

  private static Range<Long> only(long index) {
    return Range.closedOpen(index, index + 1);
  }
}
