package io.walfeed.cli;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The ends that {@code tail --until-caught-up} has yet to reach. */
final class TailEnds {
  /** Longer than a consumer takes to learn whether a node that has left was drained. */
  static final long MISSING_NODE_WAIT_MS = 45_000;

  private final Map<RegionStream, Position> ends = new HashMap<>();
  private final Map<Integer, Long> missingSinceMs = new HashMap<>();

  /** Fails if a DataNode did not answer, since its ends are then unknown. */
  TailEnds(TopicInfo atStart) {
    if (!atStart.missingNodes().isEmpty()) {
      throw nodesDown(atStart.missingNodes());
    }
    atStart.streams().forEach(range -> ends.put(range.stream(), range.end()));
  }

  /** Drops the ends that this member's positions have reached. */
  void printed(Map<RegionStream, Position> positions) {
    positions.values().forEach(this::reach);
  }

  /**
   * Drops the ends that other members have committed, and those of streams that are gone.
   *
   * @param own the streams that the consumer still reads, even if their node is no longer listed
   */
  void described(TopicInfo now, Set<RegionStream> own) {
    ends.keySet().removeIf(stream -> now.isGone(stream) && !own.contains(stream));
    now.streams().forEach(range -> reach(range.committed()));
  }

  private void reach(@Nullable Position position) {
    if (position != null) {
      ends.computeIfPresent(position.stream(), (id, end) -> position.isBefore(end) ? end : null);
    }
  }

  boolean hasEndsLeft() {
    return !ends.isEmpty();
  }

  /**
   * Whether all is printed. A missing node may be one that has left with changes unread, which the
   * consumer reports before it stops listing the node.
   *
   * @throws CommandFailure if a node has been missing for too long
   */
  boolean isReached(Set<Integer> missingNodes, long nowMs) {
    missingSinceMs.keySet().retainAll(missingNodes);
    missingNodes.forEach(node -> missingSinceMs.putIfAbsent(node, nowMs));
    if (missingSinceMs.values().stream().anyMatch(since -> nowMs - since >= MISSING_NODE_WAIT_MS)) {
      throw nodesDown(missingNodes);
    }
    return ends.isEmpty() && missingNodes.isEmpty();
  }

  private static CommandFailure nodesDown(Set<Integer> nodes) {
    return new CommandFailure(
        ExitCode.UNAVAILABLE,
        "cannot catch up while DataNodes %s are down; start them, or leave out --until-caught-up"
            .formatted(nodes));
  }
}
