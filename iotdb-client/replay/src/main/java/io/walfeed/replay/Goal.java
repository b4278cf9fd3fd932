package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.TopicInfo;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Where each stream ended when the replay started, or when its node first answered. */
final class Goal {
  private final Map<StreamId, LogPosition> ends = new HashMap<>();
  private @Nullable Set<Integer> unseenNodes;

  void update(TopicInfo topic) {
    Set<StreamId> existing = new HashSet<>();
    for (TopicInfo.Range range : topic.streams()) {
      StreamId stream = Feed.id(range.stream());
      existing.add(stream);
      if (unseenNodes == null || unseenNodes.contains(stream.node())) {
        ends.put(stream, range.end().place());
      }
      // A DataNode that was restored from a backup no longer has the earlier end.
      ends.computeIfPresent(stream, (id, end) -> LogPosition.min(end, range.end().place()));
    }
    if (unseenNodes == null) {
      unseenNodes = new HashSet<>(topic.missingNodes());
    }
    unseenNodes.retainAll(topic.missingNodes());
    // A stream goes only after its end is committed.
    ends.keySet()
        .removeIf(id -> !existing.contains(id) && !topic.missingNodes().contains(id.node()));
  }

  /** The nodes whose share is not yet applied, or not known. */
  Set<Integer> awaitedNodes(Map<StreamId, Mark> marks) {
    Set<Integer> nodes = new TreeSet<>(requireNonNull(unseenNodes));
    ends.forEach(
        (stream, end) -> {
          Mark mark = marks.get(stream);
          if (mark == null || mark.position().isBefore(end)) {
            nodes.add(stream.node());
          }
        });
    return nodes;
  }
}
