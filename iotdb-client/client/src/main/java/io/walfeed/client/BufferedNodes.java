package io.walfeed.client;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;

/** The DataNodes in a {@link FetchBuffer}, among which it divides the consumer's memory. */
final class BufferedNodes {
  private final long maxBytes;
  private final Map<Integer, NodeBuffer> nodes = new HashMap<>();

  BufferedNodes(long maxBytes) {
    this.maxBytes = maxBytes;
  }

  /** Adds the node if it is new. */
  NodeBuffer get(int id) {
    NodeBuffer node = nodes.get(id);
    if (node == null) {
      node = new NodeBuffer();
      nodes.put(id, node);
      divideMemory();
    }
    return node;
  }

  void setRemoved(int id, boolean removed) {
    get(id).removed = removed;
    divideMemory();
  }

  private void divideMemory() {
    long count = Math.max(1, nodes.values().stream().filter(node -> !node.removed).count());
    nodes.values().forEach(node -> node.setMemory(Math.max(2, maxBytes / count), count == 1));
  }

  /** A copy. */
  SortedSet<Integer> ids() {
    return new TreeSet<>(nodes.keySet());
  }

  boolean isUp(int id) {
    NodeBuffer node = nodes.get(id);
    return node != null && node.up;
  }

  List<Integer> removed() {
    return nodes.keySet().stream().filter(id -> get(id).removed).toList();
  }

  /** Throws a node's failure, once all that it sent has been taken. */
  void throwIfDue(long nowMs) {
    for (NodeBuffer node : nodes.values()) {
      if (node.bytes == 0) {
        node.failure.throwIfDue(nowMs);
      }
    }
  }
}
