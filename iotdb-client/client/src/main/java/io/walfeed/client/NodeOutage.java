package io.walfeed.client;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A DataNode that is down, and what its replicas have of its writes. None has those that it had not
 * replicated.
 *
 * @param lastHeard when another DataNode last heard from it; null if none has
 * @param failsOver false if failover was off there, or its agent too old
 * @param retired see {@link WalfeedAdmin#retire}
 * @param streams each of its streams, once for each group that the user may see
 */
public record NodeOutage(
    int node,
    @Nullable Instant lastHeard,
    boolean failsOver,
    boolean retired,
    List<Stream> streams) {

  /** How much of a stream a group can get without its DataNode. */
  public enum Cover {
    /** No replica that is up is known to have all that the group has not committed. */
    NONE,
    /** A replica has it, and the group has yet to commit some. */
    PENDING,
    /** The group has committed all that was replicated. */
    DELIVERED
  }

  /**
   * One group's state in one stream.
   *
   * @param replica the DataNode that delivers it, or has done so; null if none can
   */
  public record Stream(
      String topic,
      String group,
      RegionStream stream,
      String database,
      Cover cover,
      @Nullable Integer replica) {}
}
