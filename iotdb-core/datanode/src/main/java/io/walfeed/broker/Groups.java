package io.walfeed.broker;

import com.google.common.util.concurrent.Striped;
import io.walfeed.config.Setting;
import io.walfeed.protocol.Failure;
import io.walfeed.queue.BatchSpec;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates and deletes groups throughout the cluster, and follows what the ConfigNode announces. */
final class Groups {
  private static final Logger LOG = LoggerFactory.getLogger(Groups.class);

  private final Host host;
  private final Topics topics;
  private final Subscriptions subscriptions;
  private final Access access;
  private final ClusterView cluster;
  private final long mostQueues;
  private final Striped<Lock> creating = Striped.lock(64);

  /** Gone from here, and still to be removed from the ConfigNode. */
  private final Set<GroupKey> obsolete = ConcurrentHashMap.newKeySet();

  /** Registered for a topic that this DataNode does not know, or not yet. */
  private final Set<GroupKey> orphans = ConcurrentHashMap.newKeySet();

  Groups(
      Host host,
      Topics topics,
      Subscriptions subscriptions,
      Access access,
      ClusterView cluster,
      long mostQueues) {
    this.mostQueues = mostQueues;
    this.host = host;
    this.topics = topics;
    this.subscriptions = subscriptions;
    this.access = access;
    this.cluster = cluster;
  }

  /** Makes the member part of the group, which starts at the end of the topic if it is new. */
  Subscription join(Topic topic, String group, Member member, boolean temporary)
      throws IOException {
    if (group.isBlank()
        || group.length() > Limits.LONGEST_NAME
        || group.startsWith(Registration.GROUP_PREFIX)) {
      throw new Refusal(
          Failure.Code.BAD_REQUEST,
          "a group's name must have 1 to %d characters, and not start with %s"
              .formatted(Limits.LONGEST_NAME, Registration.GROUP_PREFIX));
    }
    access.requireRead(topic);
    Lock lock = creating.get(group);
    lock.lock();
    try {
      String owner = access.user();
      for (Subscription sibling : subscriptions.ofGroup(group)) {
        access.requireControl(sibling);
        owner = sibling.registration.owner();
      }
      Registration registration =
          new Registration(GroupKey.of(topic, group), owner, subscriptions.wallClockMs());
      if (subscriptions.find(registration.key()) == null) {
        requireRoom(topic);
        if (!temporary) {
          register(registration);
        }
      }
      while (true) {
        Subscription subscription = subscriptions.startAtEnd(topic, registration, temporary);
        synchronized (subscriptions) {
          // Otherwise it has expired or lost its last temporary member since it was found.
          if (subscriptions.find(registration.key()) == subscription) {
            access.requireControl(subscription);
            if (subscription.isTemporary() != temporary) {
              throw new Refusal(
                  Failure.Code.BAD_REQUEST,
                  registration.key() + " exists already; use another name");
            }
            subscription.join(member);
            return subscription;
          }
          if (!temporary && subscriptions.find(registration.key()) == null) {
            throw new Refusal(
                Failure.Code.NOT_JOINED, registration.key() + " has just been deleted");
          }
        }
      }
    } finally {
      lock.unlock();
    }
  }

  private void requireRoom(Topic topic) {
    int node = host.facts().nodeId();
    if (subscriptions.all().size() >= Limits.MOST_GROUPS) {
      throw new Refusal(
          Failure.Code.BAD_REQUEST,
          "DataNode %d has %d groups, which is the limit; delete some with walfeed group delete"
              .formatted(node, Limits.MOST_GROUPS));
    }
    if (subscriptions.queueCount() + subscriptions.logsOf(topic).size() > mostQueues) {
      throw new Refusal(
          Failure.Code.BAD_REQUEST,
          "DataNode %d has room for %d pairs of a group and a region; delete groups, or raise %s"
              .formatted(node, mostQueues, Setting.MEMORY_BUDGET_IN_BYTES.key()));
    }
  }

  private void register(Registration registration) throws IOException {
    cluster.requireAllUp("create " + registration.key());
    obsolete.remove(registration.key());
    try {
      host.register(registration);
    } catch (IOException e) {
      subscriptions.delete(registration.key());
      throw e;
    }
  }

  void delete(Subscription subscription) throws IOException {
    if (!subscription.members().isEmpty()) {
      throw new Refusal(
          Failure.Code.BAD_REQUEST, subscription.key() + " still has members; stop them first");
    }
    cluster.requireAllUp("delete " + subscription.key());
    host.unregister(subscription.key());
    subscriptions.delete(subscription.key());
  }

  /** Deletes it here now, and elsewhere soon. */
  void discard(GroupKey key) {
    subscriptions.delete(key);
    obsolete.add(key);
  }

  /** A group is being created, and its subscriber waits for every DataNode to get here. */
  void registered(Registration registration) {
    Topic topic = topics.of(registration.key());
    if (topic != null) {
      subscriptions.startAtEnd(topic, registration, false);
    }
  }

  void unregistered(String digest) {
    obsolete.removeIf(key -> key.digest().equals(digest));
    for (Subscription subscription : subscriptions.all()) {
      if (subscription.key().digest().equals(digest)) {
        subscriptions.delete(subscription.key());
      }
    }
  }

  /** The ConfigNode's whole list, at start and every few minutes. */
  void synced(Collection<Registration> registered, Set<String> groupsWithConsumers) {
    for (Registration registration : registered) {
      String group = registration.key().group();
      if (topics.of(registration.key()) == null) {
        orphans.add(registration.key());
      } else if (GeneratedIds.isGenerated(group) && !groupsWithConsumers.contains(group)) {
        discard(registration.key());
      } else if (!obsolete.contains(registration.key())) {
        subscriptions.adopt(registration);
      }
    }
  }

  /**
   * It takes no lock that is held across I/O.
   *
   * @return the group's expired subscriptions that have a subscriber again
   */
  List<Subscription> dropUnsubscribedMembers(
      String group, Function<String, Set<String>> subscribersOf) {
    List<Subscription> returned = new ArrayList<>();
    for (Subscription subscription : subscriptions.ofGroup(group)) {
      Set<String> subscribers = subscribersOf.apply(subscription.key().topic());
      if (subscription.isExpired() && !subscribers.isEmpty()) {
        returned.add(subscription);
      }
      for (Member member : subscription.members()) {
        if (member.format == BatchSpec.Format.TABLETS && !subscribers.contains(member.id)) {
          subscription.leave(member);
        }
      }
    }
    return returned;
  }

  void restart(Subscription expired) {
    if (subscriptions.find(expired.key()) == expired) {
      subscriptions.startAtEnd(expired.topic, expired.registration, false);
    }
  }

  void discardAll(String group) {
    subscriptions.ofGroup(group).forEach(subscription -> discard(subscription.key()));
  }

  void topicsChanged() {
    for (Subscription subscription : subscriptions.all()) {
      if (topics.of(subscription.key()) == null) {
        discard(subscription.key());
      }
    }
  }

  void expireIdle(long expiryMs) {
    for (Subscription subscription : subscriptions.all()) {
      if (!subscription.isExpired() && subscription.idleMs() >= expiryMs) {
        expireUnlessJoined(subscription, expiryMs);
      }
    }
  }

  private void expireUnlessJoined(Subscription subscription, long expiryMs) {
    synchronized (subscriptions) {
      if (!subscription.closeIfIdleFor(expiryMs)) {
        return;
      }
      if (GeneratedIds.isGenerated(subscription.key().group())) {
        discard(subscription.key());
      } else {
        subscriptions.expire(subscription);
      }
    }
  }

  /** Waits for the ConfigNode, so it has a thread apart from other chores. */
  void unregisterObsolete() {
    try {
      for (GroupKey key : orphans) {
        if (!host.hasTopic(key.topic(), key.topicCreatedMs())) {
          obsolete.add(key);
        }
        orphans.remove(key);
      }
      for (GroupKey key : obsolete) {
        cluster.requireAllUp("delete " + key);
        host.unregister(key);
        obsolete.remove(key);
      }
    } catch (IOException | RuntimeException e) {
      LOG.debug("Walfeed: will try again to remove groups from the ConfigNode", e);
    }
  }
}
