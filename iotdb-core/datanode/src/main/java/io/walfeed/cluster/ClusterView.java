package io.walfeed.cluster;

import io.walfeed.common.HostPort;
import io.walfeed.protocol.Feature;
import java.io.IOException;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A cached list of the DataNodes. It is refreshed from the ConfigNode in the background. */
public final class ClusterView {
  private static final Logger LOG = LoggerFactory.getLogger(ClusterView.class);
  private static final long FRESH_MS = 1000;
  private static final long RECENT_MS = 10_000;
  private static final long WAIT_MS = 500;
  private static final long FIRST_WAIT_MS = 15_000;

  private final ClusterClient client;
  private final int thisNode;
  private final Executor executor;
  private final MissingAgentDetector agents;
  private final InstantSource monotonic;

  /** It keeps those that have left, which may still answer for a moment. */
  private final Map<Integer, DataNodeInfo> everListed = new ConcurrentHashMap<>();

  private volatile List<DataNodeInfo> nodes = List.of();
  private volatile long listedMs;
  private @Nullable Future<?> lastRefresh;
  private long lastRefreshMs;

  public ClusterView(
      ClusterClient client, int thisNode, Executor executor, InstantSource monotonic) {
    this.monotonic = monotonic;
    this.client = client;
    this.thisNode = thisNode;
    this.executor = executor;
    this.agents = new MissingAgentDetector(client, thisNode);
  }

  /** Never waits. */
  public boolean hasSeveralNodes() {
    return cachedNodes(false).size() > 1;
  }

  /** Never waits, and is empty at first. If urgent, it is refreshed every second. */
  public List<DataNodeInfo> cachedNodes(boolean urgent) {
    refreshIfOlderThan(urgent ? FRESH_MS : RECENT_MS);
    return nodes;
  }

  /** Whether the ConfigNode has just said so. Never waits. */
  public boolean isKnownToBeUp(int node) {
    return monotonic.millis() - listedMs < RECENT_MS / 2
        && nodes.stream().anyMatch(one -> one.id() == node && one.isUp());
  }

  /** As it was last listed in this run. */
  public @Nullable DataNodeInfo lastListed(int node) {
    return everListed.get(node);
  }

  DataNodeInfo find(int node) throws IOException {
    if (!everListed.containsKey(node)) {
      nodes();
    }
    DataNodeInfo found = everListed.get(node);
    if (found == null) {
      throw new IOException("the ConfigNode lists no DataNode " + node);
    }
    return found;
  }

  /** Never waits. */
  public boolean isKnownToBeDown(int node) {
    return nodes.stream().anyMatch(one -> one.id() == node && one.isDown());
  }

  /** Refreshes the list if it is over a second old, and waits briefly for that. */
  public List<DataNodeInfo> nodes() {
    try {
      refreshIfOlderThan(FRESH_MS)
          .get(nodes.isEmpty() ? FIRST_WAIT_MS : WAIT_MS, TimeUnit.MILLISECONDS);
    } catch (ExecutionException | TimeoutException e) {
      LOG.debug("Walfeed: the ConfigNode has not listed the DataNodes", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return nodes;
  }

  private synchronized Future<?> refreshIfOlderThan(long ageMs) {
    if (lastRefresh == null
        || (lastRefresh.isDone() && monotonic.millis() - lastRefreshMs >= ageMs)) {
      lastRefreshMs = monotonic.millis();
      FutureTask<List<DataNodeInfo>> task = new FutureTask<>(this::refresh);
      lastRefresh = task;
      executor.execute(task);
    }
    return lastRefresh;
  }

  private List<DataNodeInfo> refresh() throws IOException {
    List<DataNodeInfo> listed = List.copyOf(client.nodes());
    listed.forEach(node -> everListed.put(node.id(), node));
    nodes = listed;
    listedMs = monotonic.millis();
    agents.check(nodes);
    return nodes;
  }

  /** Asks the ConfigNode now, on the calling thread, for another DataNode that is down. */
  public Optional<DataNodeInfo> findDownNode() throws IOException {
    return client.nodes().stream()
        .filter(node -> node.id() != thisNode && node.isDown())
        .findFirst();
  }

  /**
   * Asks every other DataNode now, on the calling thread.
   *
   * @throws IOException if one is down, or cannot be asked
   * @throws IllegalArgumentException if one lacks the feature
   */
  public void requireOnAllNodes(Feature feature, String purpose) throws IOException {
    for (DataNodeInfo node : client.nodes()) {
      if (node.id() != thisNode && !featuresOf(node, purpose).contains(feature)) {
        throw new IllegalArgumentException(
            "DataNode %d has no Walfeed agent, or one that is too old to %s; upgrade it first"
                .formatted(node.id(), purpose));
      }
    }
  }

  private Set<Feature> featuresOf(DataNodeInfo node, String purpose) throws IOException {
    if (node.isDown()) {
      throw new IOException(
          "DataNode %d is down, and all must be up to %s".formatted(node.id(), purpose));
    }
    try {
      return client.featuresOf(node);
    } catch (IOException e) {
      throw new IOException(
          "DataNode %d cannot ask DataNode %d at %s whether its agent can %s: %s"
              .formatted(
                  thisNode,
                  node.id(),
                  HostPort.format(node.host(), node.port()),
                  purpose,
                  e.getMessage()),
          e);
    }
  }
}
