package io.walfeed.replay.attempt;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.Positions;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Where each stream ended when the replay started, or when its DataNode first answered. */
final class CatchUpTarget {
  private final Map<RegionStream, Position> ends = new HashMap<>();
  private @Nullable Set<Integer> unseenNodes;

  void update(TopicInfo topic) {
    for (TopicInfo.Range range : topic.streams()) {
      if (unseenNodes == null || unseenNodes.contains(range.stream().node())) {
        ends.put(range.stream(), range.end());
      }
      // A DataNode that was restored from a backup no longer has the earlier end.
      ends.computeIfPresent(range.stream(), (stream, end) -> Positions.min(end, range.end()));
    }
    if (unseenNodes == null) {
      unseenNodes = new HashSet<>(topic.missingNodes());
    }
    unseenNodes.retainAll(topic.missingNodes());
    // An agent drops a stream only after the group has committed all of it.
    ends.keySet().removeIf(topic::isGone);
  }

  /** The DataNodes that have not answered yet, or that have a stream which is not caught up. */
  Set<Integer> awaitedNodes(Map<RegionStream, Checkpoint> checkpoints) {
    Set<Integer> nodes = new TreeSet<>(requireNonNull(unseenNodes));
    for (Position end : ends.values()) {
      Checkpoint checkpoint = checkpoints.get(end.stream());
      if (checkpoint == null || checkpoint.position().isBefore(end)) {
        nodes.add(end.stream().node());
      }
    }
    return nodes;
  }
}
