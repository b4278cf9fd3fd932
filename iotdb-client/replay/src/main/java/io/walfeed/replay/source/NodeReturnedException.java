package io.walfeed.replay.source;

import java.util.Set;
import java.util.TreeSet;

/**
 * A missing DataNode is back, or has left the cluster. Either can mean a gap, so the attempt ends
 * before it applies anything more.
 */
public final class NodeReturnedException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private NodeReturnedException(Set<Integer> nodes) {
    super("DataNodes " + nodes + " are no longer missing; checking them for a gap");
  }

  /** Throws if one of the nodes that were missing no longer is. */
  public static void check(Set<Integer> missingBefore, Set<Integer> missingNow) {
    if (!missingNow.containsAll(missingBefore)) {
      Set<Integer> returned = new TreeSet<>(missingBefore);
      returned.removeAll(missingNow);
      throw new NodeReturnedException(returned);
    }
  }
}
