package io.walfeed.replay;

import java.util.Set;
import java.util.TreeSet;

/**
 * A DataNode is no longer missing: it is back, or has left the cluster. Either can mean a gap, so
 * the run ends before it applies anything more.
 */
final class NodeReturned extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private NodeReturned(Set<Integer> nodes) {
    super("DataNodes " + nodes + " are no longer missing; checking the progress against them");
  }

  /** Throws if one of the nodes that were missing no longer is. */
  static void check(Set<Integer> missingBefore, Set<Integer> missingNow) {
    if (!missingNow.containsAll(missingBefore)) {
      Set<Integer> returned = new TreeSet<>(missingBefore);
      returned.removeAll(missingNow);
      throw new NodeReturned(returned);
    }
  }
}
