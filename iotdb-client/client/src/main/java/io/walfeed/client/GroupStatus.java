package io.walfeed.client;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A group's subscription to one topic, over all DataNodes that answered.
 *
 * @param owner the user who created the group
 * @param failure why the whole of it cannot be served on some node
 */
public record GroupStatus(
    String topic,
    String group,
    @Nullable String owner,
    List<String> members,
    @Nullable String failure,
    List<Progress> streams) {

  /** How a group is doing in a stream. */
  public enum State {
    CAUGHT_UP,
    CATCHING_UP,
    /** Behind, and its progress has not moved for a while. */
    STALLED,
    FAILED
  }

  /**
   * A group's progress in one stream.
   *
   * @param reason why it is stalled or has failed
   * @param lagBytes uncompressed WAL after the committed position
   * @param lag the age of the oldest write that is not committed
   * @param inFlight batches delivered and not committed
   * @param retainedBytes on disk for this stream, shared by all groups
   * @param origin the DataNode that took its writes. It differs from the stream's in a failover.
   */
  public record Progress(
      RegionStream stream,
      String database,
      State state,
      @Nullable String reason,
      Position committed,
      Position end,
      long lagBytes,
      Duration lag,
      int inFlight,
      long redeliveries,
      long retainedBytes,
      int origin) {
    /** For a stream that its origin serves. */
    public Progress(
        RegionStream stream,
        String database,
        State state,
        @Nullable String reason,
        Position committed,
        Position end,
        long lagBytes,
        Duration lag,
        int inFlight,
        long redeliveries,
        long retainedBytes) {
      this(
          stream,
          database,
          state,
          reason,
          committed,
          end,
          lagBytes,
          lag,
          inFlight,
          redeliveries,
          retainedBytes,
          stream.node());
    }
  }
}
