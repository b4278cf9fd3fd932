package io.walfeed.group;

import java.util.Map;

/**
 * What a DataNode tells the cluster as it is removed, so that the others can tell each group
 * whether it has lost writes.
 *
 * @param groups by the {@linkplain GroupKey#digest digest} of their keys
 */
public record NodeRemoval(int node, Map<String, Outcome> groups) {
  /**
   * How one group fared.
   *
   * @param createdMs tells it from a later group of the same name
   * @param drained it had committed every change that its topic selects
   */
  public record Outcome(long createdMs, boolean drained) {}
}
