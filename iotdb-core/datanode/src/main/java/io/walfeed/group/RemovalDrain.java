package io.walfeed.group;

import io.walfeed.queue.ConsensusPrefetchingQueue;
import java.io.IOException;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A DataNode that is removed from the cluster takes its WAL with it. So it first waits for its
 * groups to catch up, and records which did. The other DataNodes report that to the groups.
 */
public final class RemovalDrain {
  private static final Logger LOG = LoggerFactory.getLogger(RemovalDrain.class);
  private static final long CHECK_MS = 200;

  private final ConfigNodeStore configNode;
  private final SubscriptionRegistry subscriptions;
  private final InstantSource monotonic;
  private final Map<Integer, NodeRemoval> removals = new ConcurrentHashMap<>();

  public RemovalDrain(
      ConfigNodeStore configNode, SubscriptionRegistry subscriptions, InstantSource monotonic) {
    this.configNode = configNode;
    this.subscriptions = subscriptions;
    this.monotonic = monotonic;
  }

  /** On the DataNode that is being removed. */
  public void awaitDrained(int thisNode, long timeoutMs) throws InterruptedException, IOException {
    long giveUpMs = monotonic.millis() + timeoutMs;
    List<Subscription> all = List.copyOf(subscriptions.all());
    List<Subscription> behind = behind(all);
    while (!behind.isEmpty() && monotonic.millis() < giveUpMs) {
      Thread.sleep(CHECK_MS);
      behind = behind(behind);
    }
    for (Subscription subscription : behind) {
      LOG.error(
          "Walfeed: this DataNode is being removed, and {} has not committed all the writes that"
              + " it took in. Those that no replica takes over are LOST to that group: bring its target"
              + " up to date from IoTDB if its consumer reports a gap.",
          subscription.key());
    }
    Map<String, NodeRemoval.Outcome> groups = new HashMap<>();
    for (Subscription subscription : all) {
      boolean drained = !behind.contains(subscription) && !subscription.isExpired();
      groups.put(
          subscription.key().digest(),
          new NodeRemoval.Outcome(subscription.registration().createdMs(), drained));
    }
    if (!groups.isEmpty()) {
      configNode.recordRemoval(new NodeRemoval(thisNode, groups));
    }
  }

  /** Lag would not do: it includes replicated writes, and rows that the topic filters out. */
  private static List<Subscription> behind(List<Subscription> subscriptions) {
    return subscriptions.stream()
        .filter(
            one ->
                one.streams().queues().stream()
                    .anyMatch(ConsensusPrefetchingQueue::hasUncommittedChanges))
        .toList();
  }

  void announced(NodeRemoval removal) {
    removals.put(removal.node(), removal);
  }

  /** For each removed DataNode that served the group, by id: whether the group had caught up. */
  public Map<Integer, Boolean> drainedByNode(Subscription subscription) {
    Map<Integer, Boolean> found = new LinkedHashMap<>();
    for (NodeRemoval removal : removals.values()) {
      NodeRemoval.Outcome outcome = removal.groups().get(subscription.key().digest());
      // Each DataNode creates a temporary group separately, so its creation times differ.
      if (outcome != null
          && (subscription.isTemporary()
              || outcome.createdMs() == subscription.registration().createdMs())) {
        found.put(removal.node(), outcome.drained());
      }
    }
    return found;
  }
}
