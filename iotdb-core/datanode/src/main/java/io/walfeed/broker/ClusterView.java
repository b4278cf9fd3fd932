package io.walfeed.broker;

import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Replies;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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

/** The DataNodes, as last heard from the ConfigNode. No request waits long for that. */
final class ClusterView {
  private static final Logger LOG = LoggerFactory.getLogger(ClusterView.class);
  private static final long FRESH_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long ROUGH_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final long PATIENCE_MS = 500;
  private static final long FIRST_PATIENCE_MS = 15_000;

  private final Host host;
  private final Executor asker;
  private final Map<Integer, NodeRemoval> removals = new ConcurrentHashMap<>();
  private final AgentWatch agents;
  private volatile List<Replies.Node> nodes = List.of();
  private @Nullable Future<?> answer;
  private long askedNanos;

  ClusterView(Host host, Executor asker) {
    this.host = host;
    this.asker = asker;
    this.agents = new AgentWatch(host);
  }

  /** Never waits. */
  boolean hasSeveralNodes() {
    refreshIfOlderThan(ROUGH_NANOS);
    return nodes.size() > 1;
  }

  /** Never waits. */
  boolean isKnownToBeDown(int node) {
    return nodes.stream().anyMatch(one -> one.id() == node && one.status().startsWith("Unknown"));
  }

  void removed(NodeRemoval removal) {
    removals.put(removal.node(), removal);
  }

  /** The removed DataNodes that had served that group. */
  List<Replies.RemovedNode> removedNodes(Subscription subscription) {
    List<Replies.RemovedNode> found = new ArrayList<>();
    for (NodeRemoval removal : removals.values()) {
      NodeRemoval.Group group = removal.groups().get(subscription.key().digest());
      // Each DataNode creates a temporary group by itself, at a time of its own.
      if (group != null
          && (subscription.isTemporary()
              || group.createdMs() == subscription.registration.createdMs())) {
        found.add(new Replies.RemovedNode(removal.node(), group.drained()));
      }
    }
    return found;
  }

  List<Replies.Node> nodes() {
    try {
      refreshIfOlderThan(FRESH_NANOS)
          .get(nodes.isEmpty() ? FIRST_PATIENCE_MS : PATIENCE_MS, TimeUnit.MILLISECONDS);
    } catch (ExecutionException | TimeoutException e) {
      LOG.debug("Walfeed: the ConfigNode has not listed the DataNodes", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return nodes;
  }

  private synchronized Future<?> refreshIfOlderThan(long ageNanos) {
    if (answer == null || (answer.isDone() && System.nanoTime() - askedNanos > ageNanos)) {
      askedNanos = System.nanoTime();
      FutureTask<List<Replies.Node>> task = new FutureTask<>(this::refresh);
      answer = task;
      asker.execute(task);
    }
    return answer;
  }

  private List<Replies.Node> refresh() throws IOException {
    nodes = List.copyOf(host.nodes());
    agents.check(nodes);
    return nodes;
  }

  /** The ConfigNode tells every DataNode of a change to a group, and cannot undo a failed one. */
  void requireAllUp(String purpose) throws IOException {
    for (Replies.Node node : host.nodes()) {
      if (node.id() != host.facts().nodeId() && node.status().startsWith("Unknown")) {
        throw new Refusal(
            Failure.Code.UNAVAILABLE,
            "DataNode %d is down, and all must be up to %s".formatted(node.id(), purpose));
      }
    }
  }
}
