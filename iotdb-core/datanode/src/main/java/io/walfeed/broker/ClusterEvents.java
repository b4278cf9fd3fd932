package io.walfeed.broker;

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
 * What the ConfigNode announces, on the host's threads. Whatever needs a lock or the disk goes to
 * the control thread, in order. The caller waits only if a client is waiting for that very change.
 */
public final class ClusterEvents {
  private static final Logger LOG = LoggerFactory.getLogger(ClusterEvents.class);
  private static final long LONGEST_WAIT_MS = 30_000;

  private final Topics topics;
  private final Groups groups;
  private final ClusterView cluster;
  private final Executor control;
  private List<Registration> registeredAtStart = List.of();
  private Set<String> groupsAtStart = Set.of();
  private volatile boolean started;

  ClusterEvents(Topics topics, Groups groups, ClusterView cluster, Executor control) {
    this.topics = topics;
    this.groups = groups;
    this.cluster = cluster;
    this.control = control;
  }

  List<Registration> registeredAtStart() {
    return registeredAtStart;
  }

  /** The stored groups are open. */
  void start() {
    started = true;
    groups.synced(registeredAtStart, groupsAtStart);
  }

  public void topicAnnounced(String name, long createdMs, Map<String, String> attributes) {
    if (topics.put(name, createdMs, attributes)) {
      control.execute(groups::topicsChanged);
    }
  }

  public void topicDropped(String name) {
    topics.remove(name);
    control.execute(groups::topicsChanged);
  }

  /** A group is being created, and must have its start here before its subscriber goes on. */
  public void registered(Registration registration) throws InterruptedException {
    if (started) {
      await(() -> groups.registered(registration));
    }
  }

  /** Takes the {@linkplain GroupKey#digest digest} of its key. */
  public void unregistered(String digest) throws InterruptedException {
    await(() -> groups.unregistered(digest));
  }

  public void nodeRemoved(NodeRemoval removal) {
    cluster.removed(removal);
  }

  public void groupsListed(List<Registration> registered, Set<String> groupsWithConsumers) {
    if (started) {
      control.execute(() -> groups.synced(registered, groupsWithConsumers));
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
    if (!hasConsumers && GeneratedIds.isGenerated(group)) {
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
      LOG.error("Walfeed: a change to a group is late here, so a new group may start late");
    }
  }
}
