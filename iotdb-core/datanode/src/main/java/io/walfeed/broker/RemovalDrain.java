package io.walfeed.broker;

import io.walfeed.config.Setting;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The last chance of the groups on a DataNode that is leaving the cluster, and its WAL with it. */
final class RemovalDrain {
  private static final Logger LOG = LoggerFactory.getLogger(RemovalDrain.class);
  private static final long CHECK_MS = 200;

  private final Parts parts;

  RemovalDrain(Parts parts) {
    this.parts = parts;
  }

  /** Waits for the groups, and then tells the cluster which of them have lost nothing. */
  void awaitDrained() throws InterruptedException, IOException {
    long giveUpMs = parts.nowMs() + parts.settings().get(Setting.REMOVAL_WAIT_IN_MS);
    List<Subscription> all = List.copyOf(parts.subscriptions().all());
    List<Subscription> behind = behind(all);
    while (!behind.isEmpty() && parts.nowMs() < giveUpMs) {
      Thread.sleep(CHECK_MS);
      behind = behind(behind);
    }
    for (Subscription subscription : behind) {
      LOG.error(
          "Walfeed: this DataNode is being removed, and {} has not committed all the writes that"
              + " it took in. They are LOST to that group: bring its target up to date from IoTDB.",
          subscription.key());
    }
    Map<String, NodeRemoval.Group> groups = new HashMap<>();
    for (Subscription subscription : all) {
      boolean drained = !behind.contains(subscription) && !subscription.isExpired();
      groups.put(
          subscription.key().digest(),
          new NodeRemoval.Group(subscription.registration.createdMs(), drained));
    }
    if (!groups.isEmpty()) {
      parts.host().recordRemoval(new NodeRemoval(parts.host().facts().nodeId(), groups));
    }
  }

  /** Lag alone does not tell: it counts the peers' writes, and what the topic does not select. */
  private static List<Subscription> behind(List<Subscription> subscriptions) {
    return subscriptions.stream()
        .filter(one -> one.queues().stream().anyMatch(ConsensusPrefetchingQueue::owesChanges))
        .toList();
  }
}
