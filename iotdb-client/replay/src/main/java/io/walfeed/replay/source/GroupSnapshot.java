package io.walfeed.replay.source;

import io.walfeed.client.GroupHistory;
import io.walfeed.client.NodeInfo;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the source knows of the replay's group when the replay joins it.
 *
 * @param gone the streams that the group has committed to their end, and that no longer exist
 * @param nodes every registered DataNode
 * @param missingNodes those that did not answer, whose streams are not listed
 * @param removedNodes those that left a record of their removal: whether the group had drained them
 */
public record GroupSnapshot(
    List<StreamState> streams,
    List<GroupHistory.Stream> gone,
    Set<Integer> nodes,
    Set<Integer> missingNodes,
    Map<Integer, Boolean> removedNodes) {
  /** One stream's retained range, and the group's place in it. An old agent gives no history. */
  public record StreamState(
      TopicInfo.Range range,
      Position committed,
      long epoch,
      GroupHistory.@Nullable Stream history) {}

  static GroupSnapshot of(List<NodeInfo> nodes, TopicInfo topic, GroupHistory history) {
    Map<RegionStream, GroupHistory.Stream> histories = new HashMap<>();
    history.streams().forEach(stream -> histories.put(stream.stream(), stream));
    Set<Integer> registered = new HashSet<>(topic.missingNodes());
    nodes.forEach(node -> registered.add(node.id()));
    List<StreamState> streams = new ArrayList<>();
    for (TopicInfo.Range range : topic.streams()) {
      Position committed = range.committed();
      GroupHistory.Stream past = histories.get(range.stream());
      registered.add(range.stream().node());
      if (committed != null && (past == null || !past.gone())) {
        streams.add(new StreamState(range, committed, committed.epoch(), past));
      }
    }
    List<GroupHistory.Stream> gone = history.streams().stream().filter(s -> s.gone()).toList();
    return new GroupSnapshot(
        streams, gone, registered, Set.copyOf(topic.missingNodes()), history.removedNodes());
  }
}
