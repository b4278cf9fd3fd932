package io.walfeed.replay;

import io.walfeed.client.NodeInfo;
import io.walfeed.client.Source;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * The cluster at one moment.
 *
 * @param unavailable those that do not answer, or that the ConfigNode does not count on
 * @param addresses of those that answer, whether or not the user named them
 */
record DataNodes(
    Set<Integer> registered, Set<Integer> unavailable, List<InetSocketAddress> addresses) {
  private static final Set<String> SERVING = Set.of("Running", "ReadOnly");

  static DataNodes of(List<NodeInfo> nodes) {
    Set<Integer> registered = new TreeSet<>();
    Set<Integer> unavailable = new TreeSet<>();
    List<InetSocketAddress> addresses = new ArrayList<>();
    for (NodeInfo node : nodes) {
      registered.add(node.id());
      // The ConfigNode's view lags. A node that is alone has no replica to be behind.
      if (node.agent() == null || (nodes.size() > 1 && !SERVING.contains(node.status()))) {
        unavailable.add(node.id());
      }
      if (node.agent() != null) {
        addresses.addAll(Source.of(node.address(), "", "").addresses());
      }
    }
    return new DataNodes(registered, unavailable, addresses);
  }
}
