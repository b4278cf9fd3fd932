package io.walfeed.client;

import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a group has committed over its life. A program that stores its own positions compares them
 * with this, to tell whether it has missed a change: after its store was restored from a backup,
 * say.
 *
 * @param removedNodes the DataNodes known to have left the cluster since the group was created,
 *     each with whether the group had committed all of that node's changes by then. A DataNode that
 *     was down when it was removed leaves no record, and is not listed.
 * @param missingNodes the DataNodes that did not answer, or whose agent is too old to know. Their
 *     streams are not listed.
 */
public record GroupHistory(
    List<Stream> streams, Map<Integer, Boolean> removedNodes, Set<Integer> missingNodes) {

  /**
   * The group's history in one stream.
   *
   * @param start where the group began
   * @param selectedEnd the end of the last committed change that the topic selects, or where the
   *     group began or was last moved to if that is later. The DataNode commits by itself over what
   *     the topic does not select, so the committed position can be later than this.
   * @param gone the region has left its DataNode, the group has committed all of it, and its WAL
   *     has been deleted
   */
  public record Stream(
      RegionStream stream, String database, Position start, Position selectedEnd, boolean gone) {}
}
