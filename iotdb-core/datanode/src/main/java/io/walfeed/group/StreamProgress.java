package io.walfeed.group;

import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionName;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.CommitState;
import io.walfeed.queue.StreamScope;

/**
 * How far a group has got in one stream.
 *
 * @param log the incarnation of the log that it reads
 * @param start where the group began
 * @param gone the region has left this DataNode or the takeover has ended, and the group no longer
 *     needs its WAL
 */
public record StreamProgress(
    int region,
    long log,
    StreamScope scope,
    String database,
    LogPosition start,
    CommitState.Progress committed,
    boolean gone) {

  static StreamProgress of(
      RegionLog log, StreamScope scope, LogPosition start, CommitState.Progress committed) {
    RegionName name = log.name();
    return new StreamProgress(
        name.region(), name.incarnation(), scope, name.database(), start, committed, false);
  }

  public long incarnation() {
    return scope.incarnation();
  }

  StreamProgress begunAt(LogPosition first) {
    return new StreamProgress(region, log, scope, database, first, committed, gone);
  }

  StreamProgress asGone() {
    return new StreamProgress(region, log, scope, database, start, committed, true);
  }

  /** Gone, and there may have been selected changes after the committed position. */
  StreamProgress asLost() {
    LogPosition beyond = LogPosition.at(committed.position().file() + 1, 0);
    CommitState.Progress lost =
        new CommitState.Progress(committed.epoch(), committed.position(), beyond);
    return new StreamProgress(region, log, scope, database, start, lost, true);
  }
}
