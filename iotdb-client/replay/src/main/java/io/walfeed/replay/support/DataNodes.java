package io.walfeed.replay.support;

import io.walfeed.client.NodeInfo;
import io.walfeed.common.HostPort;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * The cluster's DataNodes at one moment.
 *
 * @param unavailable those that do not answer, or that the ConfigNode does not list as serving
 * @param addresses of those that answer, whether or not the user named them
 */
public record DataNodes(
    Set<Integer> registered, Set<Integer> unavailable, List<InetSocketAddress> addresses) {
  private static final int DEFAULT_PORT = 6667;
  private static final Set<String> SERVING = Set.of("Running", "ReadOnly");

  public static DataNodes of(List<NodeInfo> nodes) {
    Set<Integer> registered = new TreeSet<>();
    Set<Integer> unavailable = new TreeSet<>();
    List<InetSocketAddress> addresses = new ArrayList<>();
    for (NodeInfo node : nodes) {
      registered.add(node.id());
      // The ConfigNode's status lags, and is ignored for a single node, which cannot miss writes.
      if (node.agent() == null || (nodes.size() > 1 && !SERVING.contains(node.status()))) {
        unavailable.add(node.id());
      }
      if (node.agent() != null) {
        addresses.add(HostPort.parse(node.address(), DEFAULT_PORT));
      }
    }
    return new DataNodes(registered, unavailable, addresses);
  }
}
