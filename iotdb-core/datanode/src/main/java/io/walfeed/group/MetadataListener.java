package io.walfeed.group;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Receives the ConfigNode's announcements of topics and groups, on IoTDB's threads. Work that needs
 * a lock or the disk goes to the control thread, in order. IoTDB's thread waits for it only if a
 * client is waiting for that change.
 */
public final class MetadataListener {
  private static final Logger LOG = LoggerFactory.getLogger(MetadataListener.class);
  private static final long LONGEST_WAIT_MS = 30_000;

  private final TopicRegistry topics;
  private final GroupCoordinator groups;
  private final RemovalDrain removals;
  private final TopicAlterations alterations;
  private final Executor control;
  private List<Registration> registeredAtStart = List.of();
  private Set<String> groupsAtStart = Set.of();
  private volatile boolean started;

  public MetadataListener(
      TopicRegistry topics,
      GroupCoordinator groups,
      RemovalDrain removals,
      TopicAlterations alterations,
      Executor control) {
    this.topics = topics;
    this.groups = groups;
    this.removals = removals;
    this.alterations = alterations;
    this.control = control;
  }

  public List<Registration> registeredAtStart() {
    return registeredAtStart;
  }

  /** Call once the saved subscriptions have been opened. */
  public void start() {
    started = true;
    alterations.applyAnnounced();
    groups.reconcile(registeredAtStart, groupsAtStart);
  }

  public void topicAnnounced(String name, long createdMs, Map<String, String> attributes) {
    if (topics.put(name, createdMs, attributes)) {
      control.execute(groups::topicsChanged);
    }
  }

  /** Waits until the revision is in force here, since the client that made it is waiting too. */
  public void topicAltered(StoredRevision revision) throws InterruptedException {
    alterations.announced(revision);
    if (started) {
      await(alterations::applyAnnounced);
    }
  }

  /** Call before {@link #groupsListed}. */
  public void revisionListed(StoredRevision revision) {
    alterations.announced(revision);
  }

  public void topicDropped(String name) {
    topics.remove(name);
    control.execute(groups::topicsChanged);
  }

  /** Waits until the new group has its start position here, since its client is waiting too. */
  public void registered(Registration registration) throws InterruptedException {
    if (started) {
      await(() -> groups.registered(registration));
    }
  }

  /** The group is identified by the {@linkplain GroupKey#digest digest} of its key. */
  public void unregistered(String digest) throws InterruptedException {
    await(() -> groups.unregistered(digest));
  }

  public void nodeRemoved(NodeRemoval removal) {
    removals.announced(removal);
  }

  public void groupsListed(List<Registration> registered, Set<String> groupsWithConsumers) {
    if (started) {
      control.execute(alterations::applyAnnounced);
      control.execute(() -> groups.reconcile(registered, groupsWithConsumers));
    } else {
      registeredAtStart = registered;
      groupsAtStart = groupsWithConsumers;
    }
  }

  /** One of IoTDB's consumers has come, gone, subscribed or unsubscribed, on any DataNode. */
  public void groupChanged(
      String group, boolean hasConsumers, Function<String, Set<String>> subscribersOfTopic)
      throws InterruptedException {
    List<Subscription> returned = groups.dropUnsubscribedMembers(group, subscribersOfTopic);
    if (!hasConsumers && GeneratedGroupIds.isGenerated(group)) {
      control.execute(() -> groups.discardAll(group));
    } else if (!returned.isEmpty()) {
      await(() -> returned.forEach(groups::restart));
    }
  }

  private void await(Runnable change) throws InterruptedException {
    CountDownLatch done = new CountDownLatch(1);
    control.execute(
        () -> {
          try {
            change.run();
          } finally {
            done.countDown();
          }
        });
    if (!done.await(LONGEST_WAIT_MS, TimeUnit.MILLISECONDS)) {
      LOG.error(
          "Walfeed: a change to a group or a topic is still not applied after {} s; it may take effect late on this DataNode",
          LONGEST_WAIT_MS / 1000);
    }
  }
}
