package io.walfeed.client;

import java.util.Collection;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds the changes that a program's stored positions have missed in streams that no longer exist.
 * A claim finds those of the streams that do.
 */
final class GapCheck {
  private final WalfeedAdmin admin;
  private final String topic;
  private final String group;
  private final @Nullable PositionStore store;
  private final Set<Integer> checkedNodes = new HashSet<>();
  private long dueMs = Long.MIN_VALUE;

  GapCheck(WalfeedAdmin admin, String topic, String group, @Nullable PositionStore store) {
    this.admin = admin;
    this.topic = topic;
    this.group = group;
    this.store = store;
  }

  /** Checks again if one of the nodes has not answered a check yet. */
  void checkIfDue(Set<Integer> upNodes, long nowMs) {
    if (!checkedNodes.containsAll(upNodes) && nowMs >= dueMs) {
      dueMs = nowMs + RecurringFailure.REPEAT_MS;
      checkNow(upNodes);
      dueMs = nowMs + StreamClaimer.RETRY_MS;
    }
  }

  /**
   * Compares the store with the group's history. Those of the nodes that answer count as checked.
   */
  void checkNow(Set<Integer> nodes) {
    if (store == null) {
      return;
    }
    // Other members store and then commit meanwhile, so the store is read after the history.
    GroupHistory history = admin.history(topic, group);
    requireDrained(history);
    Map<RegionStream, Position> stored = Position.byStream(store.positions());
    stored.keySet().removeIf(RegionStream::isHistory);
    Map<RegionStream, String> lost = new TreeMap<>();
    for (GroupHistory.Stream stream : history.streams()) {
      Position next = Objects.requireNonNullElse(stored.remove(stream.stream()), stream.start());
      if (stream.gone() && next.isBefore(stream.selectedEnd())) {
        lost.put(stream.stream(), "it had changes after " + next.logPosition() + ", and is gone");
      }
    }
    Set<Integer> missing = new HashSet<>(history.missingNodes());
    if (!stored.isEmpty()) {
      // For the same reason, a stream may be newer than that history.
      GroupHistory later = admin.history(topic, group);
      missing.addAll(later.missingNodes());
      later.streams().forEach(stream -> stored.remove(stream.stream()));
      for (RegionStream stream : stored.keySet()) {
        if (!later.missingNodes().contains(stream.node())
            && !later.removedNodes().containsKey(stream.node())) {
          lost.put(stream, "the group has no record of that stream");
        }
      }
    }
    throwIfAny(lost);
    nodes.stream().filter(node -> !missing.contains(node)).forEach(checkedNodes::add);
  }

  /** Leaves out the streams of DataNodes that the group drained before they left the cluster. */
  Set<RegionStream> withoutRemovedNodes(Collection<RegionStream> streams, Set<Integer> nodes) {
    GroupHistory history = admin.history(topic, group);
    requireDrained(history);
    Set<RegionStream> live = new TreeSet<>(streams);
    live.removeIf(stream -> history.removedNodes().containsKey(stream.node()));
    Map<RegionStream, String> lost = new TreeMap<>();
    for (RegionStream stream : live) {
      if (!nodes.contains(stream.node())) {
        lost.put(stream, "the cluster has no such DataNode, and no record that it was drained");
      }
    }
    throwIfAny(lost);
    return live;
  }

  private void requireDrained(GroupHistory history) {
    history
        .removedNodes()
        .forEach(
            (node, drained) -> {
              if (!drained) {
                throw gap("DataNode " + node + " left the cluster before the group had drained it");
              }
            });
  }

  /** Throws the gaps, each of which is a stream with its reason. */
  void throwIfAny(Map<RegionStream, String> lost) {
    if (!lost.isEmpty()) {
      throw gap(
          lost.entrySet().stream()
              .map(one -> one.getKey() + ": " + one.getValue())
              .collect(Collectors.joining("; ")));
    }
  }

  private WalfeedException gap(String what) {
    return new WalfeedException(
        WalfeedException.Kind.OUT_OF_RANGE,
        ("there is a gap after the stored positions in topic %s (%s); delete group %s and the stored"
                + " positions, subscribe, and then read the topic's data from IoTDB again")
            .formatted(topic, what, group));
  }
}
