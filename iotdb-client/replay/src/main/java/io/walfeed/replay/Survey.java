package io.walfeed.replay;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the source knows of the replay's group.
 *
 * @param gone the streams that the group has committed to their end, and that no longer exist
 * @param nodes every registered DataNode
 * @param missingNodes those that did not answer, whose streams are not listed
 * @param removedNodes those that left a record as they were removed: whether the group was drained
 */
record Survey(
    List<Standing> standings,
    List<Gone> gone,
    Set<Integer> nodes,
    Set<Integer> missingNodes,
    Map<Integer, Boolean> removedNodes) {

  /**
   * Where the group stands in one stream.
   *
   * @param past null if the agent keeps no history
   */
  record Standing(
      StreamId stream,
      String database,
      LogPosition beginning,
      LogPosition end,
      LogPosition committed,
      long epoch,
      @Nullable Past past) {}

  /** A stream that no longer exists. */
  record Gone(StreamId stream, String database, Past past) {}

  /**
   * The group's history in one stream.
   *
   * @param selectedEnd the topic selects nothing between this and the committed position
   */
  record Past(LogPosition start, LogPosition selectedEnd) {}
}
