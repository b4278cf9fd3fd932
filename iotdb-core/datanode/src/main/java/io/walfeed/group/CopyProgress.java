package io.walfeed.group;

import com.google.common.collect.ImmutableRangeSet;
import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import io.walfeed.protocol.LogPosition;

/**
 * How far a group has got in the writes that a log has received from another DataNode.
 *
 * @param log the incarnation of this DataNode's log
 * @param originLog what the indexes belong to
 * @param since the log's earlier entries belong to an earlier log of the origin
 * @param committedIndex the origin says that the group has committed every write up to this one
 * @param served the indexes that the group has committed in takeovers
 * @param offeredIndex a takeover may have delivered the writes up to this one
 * @param settled the ranges of the log that have nothing of the origin left to deliver
 * @param complete the log is known to have all that was replicated of what is left
 */
public record CopyProgress(
    long log,
    int origin,
    OriginLog originLog,
    LogPosition since,
    long committedIndex,
    ImmutableRangeSet<Long> served,
    long offeredIndex,
    ImmutableRangeSet<LogPosition> settled,
    boolean complete) {

  /**
   * Indexes can be compared only if all of this is equal.
   *
   * @param incarnation of the origin's log; 0 if it has none, or has not said
   * @param run see {@link WalRun#firstFile}
   * @param rewinds see {@link StreamScope#rewinds}
   */
  public record OriginLog(long incarnation, long run, long rewinds) {
    public static final OriginLog UNKNOWN = new OriginLog(0, 0, 0);
  }

  /** The first position that is not settled. */
  public LogPosition floor() {
    return floorOf(settled);
  }

  public static LogPosition floorOf(RangeSet<LogPosition> settled) {
    Range<LogPosition> first = settled.rangeContaining(LogPosition.ZERO);
    return first == null ? LogPosition.ZERO : first.upperEndpoint();
  }

  /** A floor that has moved within its file frees nothing, and is found again after a restart. */
  boolean isWorthSavingAfter(CopyProgress saved) {
    return floor().file() != saved.floor().file()
        || !originLog.equals(saved.originLog)
        || committedIndex != saved.committedIndex
        || !served.equals(saved.served)
        || offeredIndex != saved.offeredIndex
        || complete != saved.complete;
  }
}
