package io.walfeed.group;

import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import io.walfeed.queue.QueueCounts;
import io.walfeed.queue.StreamScope;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How one subscription is doing on this DataNode.
 *
 * @param failure why none of it can be served, or why its progress cannot be saved
 */
public record SubscriptionStatus(
    GroupKey key,
    String owner,
    List<String> members,
    @Nullable String failure,
    List<QueueStatus> queues) {

  /** STALLED is behind, with no commit for a while. */
  public enum QueueState {
    CAUGHT_UP,
    CATCHING_UP,
    STALLED,
    FAILED
  }

  /**
   * How it is doing in one stream.
   *
   * @param reason why it is stalled or has failed
   * @param lagBytes uncompressed WAL after the committed position
   * @param lagMs the age of the oldest write that is not committed
   * @param retainedBytes on disk for this stream, shared by all groups
   */
  public record QueueStatus(
      RegionLog log,
      StreamScope scope,
      QueueState state,
      @Nullable String reason,
      LogPosition committed,
      LogPosition end,
      long lagBytes,
      long lagMs,
      QueueCounts counts,
      long retainedBytes) {}
}
