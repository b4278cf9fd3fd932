package io.walfeed.client;

import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a group has committed over its life. A program that stores its own positions compares them
 * with this, to tell whether it has missed a change: after its store was restored from a backup,
 * say.
 *
 * @param removedNodes the DataNodes known to have left the cluster since the group was created, or
 *     to be retired, each with whether that leaves the group no gap: it had committed all of that
 *     node's changes, or replicas have all that the node had replicated. A DataNode without
 *     failover that was down when it was removed leaves no record, and is not listed.
 * @param missingNodes the DataNodes that did not answer, or whose agent is too old to know. Their
 *     streams are not listed.
 * @param unfinishedNodes the DataNodes of whose writes replicas still have some to deliver
 */
public record GroupHistory(
    List<Stream> streams,
    Map<Integer, Boolean> removedNodes,
    Set<Integer> missingNodes,
    Set<Integer> unfinishedNodes) {

  /**
   * The group's history in one stream.
   *
   * @param start where the group began
   * @param selectedEnd the end of the last committed change that the topic selects, or where the
   *     group began or was last moved to if that is later. The DataNode commits by itself over what
   *     the topic does not select, so the committed position can be later than this.
   * @param gone the stream has ended for good: its region has left its DataNode and the group has
   *     committed all of it, or it was a replica's in place of another DataNode
   */
  public record Stream(
      RegionStream stream, String database, Position start, Position selectedEnd, boolean gone) {}
}
