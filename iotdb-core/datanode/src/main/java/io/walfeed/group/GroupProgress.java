package io.walfeed.group;

import io.walfeed.protocol.HistoryPart;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that a DataNode remembers of a subscription across a restart.
 *
 * @param idleMs how long the group has had no member, counting only while the DataNode ran
 * @param streams a region that is not listed is read from its very beginning
 * @param missedSinceMs if it has expired: when its oldest uncommitted change arrived, or 0
 * @param unreportedGap describes changes that the group has missed, until a member has been told
 * @param history the parts of the topic's history that the group has begun
 */
record GroupProgress(
    Registration registration,
    long idleMs,
    boolean expired,
    List<StreamProgress> streams,
    long missedSinceMs,
    @Nullable String unreportedGap,
    List<HistoryPart> history,
    ReplicaProgress replica) {
  GroupProgress(
      Registration registration,
      long idleMs,
      boolean expired,
      List<StreamProgress> streams,
      long missedSinceMs,
      @Nullable String unreportedGap) {
    this(
        registration,
        idleMs,
        expired,
        streams,
        missedSinceMs,
        unreportedGap,
        List.of(),
        ReplicaProgress.NONE);
  }

  static GroupProgress starting(
      Registration registration, List<StreamProgress> streams, @Nullable String unreportedGap) {
    return new GroupProgress(registration, 0, false, streams, 0, unreportedGap);
  }

  GroupProgress updated(long nowIdleMs, List<StreamProgress> nowStreams, @Nullable String gap) {
    return new GroupProgress(
        registration, nowIdleMs, expired, nowStreams, missedSinceMs, gap, history, replica);
  }

  GroupProgress with(List<HistoryPart> parts, ReplicaProgress asReplica) {
    return new GroupProgress(
        registration, idleMs, expired, streams, missedSinceMs, unreportedGap, parts, asReplica);
  }
}
