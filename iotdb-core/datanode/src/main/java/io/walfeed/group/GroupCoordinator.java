package io.walfeed.group;

import com.google.common.util.concurrent.Striped;
import io.walfeed.cluster.ClusterView;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.config.Setting;
import io.walfeed.protocol.Failure;
import io.walfeed.queue.BatchSpec;
import io.walfeed.topic.Topic;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates and deletes groups throughout the cluster, and follows what the ConfigNode announces. */
public final class GroupCoordinator {
  private static final Logger LOG = LoggerFactory.getLogger(GroupCoordinator.class);

  private final ConfigNodeStore configNode;
  private final int nodeId;
  private final TopicRegistry topics;
  private final SubscriptionRegistry subscriptions;
  private final AccessControl access;
  private final ClusterView cluster;
  private final long mostQueues;
  private final Striped<Lock> joinLocks = Striped.lock(64);

  /** Deleted on this DataNode, and still to be removed from the ConfigNode. */
  private final Set<GroupKey> toUnregister = ConcurrentHashMap.newKeySet();

  /** Registered for a topic that was dropped, or has not been announced here yet. */
  private final Set<GroupKey> withUnknownTopic = ConcurrentHashMap.newKeySet();

  public GroupCoordinator(
      ConfigNodeStore configNode,
      int nodeId,
      TopicRegistry topics,
      SubscriptionRegistry subscriptions,
      AccessControl access,
      ClusterView cluster,
      long mostQueues) {
    this.configNode = configNode;
    this.nodeId = nodeId;
    this.topics = topics;
    this.subscriptions = subscriptions;
    this.access = access;
    this.cluster = cluster;
    this.mostQueues = mostQueues;
  }

  /** Adds the member. A new group is registered, and starts at the end of the topic. */
  public Subscription join(Topic topic, String group, Member member, boolean temporary)
      throws IOException {
    if (group.isBlank()
        || group.length() > RequestLimits.LONGEST_NAME
        || group.startsWith(Registration.GROUP_PREFIX)) {
      throw RequestRefusedException.badRequest(
          "a group's name must have 1 to %d characters, and not start with %s"
              .formatted(RequestLimits.LONGEST_NAME, Registration.GROUP_PREFIX));
    }
    access.requireRead(topic);
    Lock lock = joinLocks.get(group);
    lock.lock();
    try {
      String owner = access.requireUser();
      for (Subscription sibling : subscriptions.ofGroup(group)) {
        access.requireControl(sibling);
        owner = sibling.registration().owner();
      }
      GroupKey key = GroupKey.of(topic, group);
      Registration registration = new Registration(key, owner, subscriptions.wallClockMs());
      if (subscriptions.find(key) == null) {
        requireWithinLimits(topic);
        if (!temporary) {
          register(registration);
        }
      }
      while (true) {
        Subscription subscription = subscriptions.startAtEnd(topic, registration, temporary);
        if (subscriptions.tryJoin(
            subscription, member, () -> requireJoinable(subscription, temporary))) {
          return subscription;
        }
        if (!temporary && subscriptions.find(key) == null) {
          throw new RequestRefusedException(
              Failure.Code.NOT_JOINED, key + " has just been deleted");
        }
      }
    } finally {
      lock.unlock();
    }
  }

  private void requireJoinable(Subscription subscription, boolean temporary) {
    access.requireControl(subscription);
    if (subscription.isTemporary() != temporary) {
      throw RequestRefusedException.badRequest(
          subscription.key() + " exists already; use another name");
    }
  }

  /** The ConfigNode tells every DataNode of a change to a group, and cannot undo a failed one. */
  private void requireAllNodesUp(String purpose) throws IOException {
    Optional<DataNodeInfo> down = cluster.findDownNode();
    if (down.isPresent()) {
      throw new RequestRefusedException(
          Failure.Code.UNAVAILABLE,
          "DataNode %d is down, and all must be up to %s".formatted(down.get().id(), purpose));
    }
  }

  private void requireWithinLimits(Topic topic) {

    if (subscriptions.all().size() >= RequestLimits.MOST_GROUPS) {
      throw RequestRefusedException.badRequest(
          "DataNode %d has %d groups, which is the limit; delete some with walfeed group delete"
              .formatted(nodeId, RequestLimits.MOST_GROUPS));
    }
    if (subscriptions.queueCount() + subscriptions.logsOf(topic).size() > mostQueues) {
      throw RequestRefusedException.badRequest(
          "DataNode %d has room for %d pairs of a group and a region; delete groups, or raise %s"
              .formatted(nodeId, mostQueues, Setting.MEMORY_BUDGET_IN_BYTES.key()));
    }
  }

  private void register(Registration registration) throws IOException {
    requireAllNodesUp("create " + registration.key());
    toUnregister.remove(registration.key());
    try {
      configNode.register(registration);
    } catch (IOException e) {
      subscriptions.delete(registration.key());
      throw e;
    }
  }

  public void delete(Subscription subscription) throws IOException {
    if (!subscription.members().isEmpty()) {
      throw RequestRefusedException.badRequest(
          subscription.key() + " still has members; stop them first");
    }
    requireAllNodesUp("delete " + subscription.key());
    configNode.unregister(subscription.key());
    subscriptions.delete(subscription.key());
  }

  /** Deletes the group on this DataNode now, and from the ConfigNode in the background. */
  public void discard(GroupKey key) {
    subscriptions.delete(key);
    toUnregister.add(key);
  }

  /** Starts a group that a client is creating through any DataNode. That client is waiting. */
  void registered(Registration registration) {
    Topic topic = topics.find(registration.key());
    if (topic != null) {
      subscriptions.startAtEnd(topic, registration, false);
    }
  }

  void unregistered(String digest) {
    toUnregister.removeIf(key -> key.digest().equals(digest));
    for (Subscription subscription : subscriptions.all()) {
      if (subscription.key().digest().equals(digest)) {
        subscriptions.delete(subscription.key());
      }
    }
  }

  /** Catches up with the ConfigNode's whole list of groups, at start and every few minutes. */
  void reconcile(Collection<Registration> registered, Set<String> groupsWithConsumers) {
    for (Registration registration : registered) {
      String group = registration.key().group();
      if (topics.find(registration.key()) == null) {
        withUnknownTopic.add(registration.key());
      } else if (GeneratedGroupIds.isGenerated(group) && !groupsWithConsumers.contains(group)) {
        discard(registration.key());
      } else if (!toUnregister.contains(registration.key())) {
        subscriptions.adopt(registration);
      }
    }
  }

  /**
   * Removes IoTDB's consumers that have unsubscribed. It takes no lock that is held across I/O.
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
        if (member.format() == BatchSpec.Format.TABLETS && !subscribers.contains(member.id())) {
          subscription.leave(member);
        }
      }
    }
    return returned;
  }

  void restart(Subscription expired) {
    if (subscriptions.find(expired.key()) == expired) {
      subscriptions.startAtEnd(expired.topic(), expired.registration(), false);
    }
  }

  void discardAll(String group) {
    subscriptions.ofGroup(group).forEach(subscription -> discard(subscription.key()));
  }

  void topicsChanged() {
    for (Subscription subscription : subscriptions.all()) {
      if (topics.find(subscription.key()) == null) {
        discard(subscription.key());
      }
    }
  }

  public void expireIdle(long expiryMs) {
    for (Subscription subscription : subscriptions.all()) {
      if (!subscription.isExpired() && subscription.idleMs() >= expiryMs) {
        subscriptions.expireIfIdle(subscription, expiryMs, this::discard);
      }
    }
  }

  /** Removes discarded groups from the ConfigNode. That can be slow, so it has its own thread. */
  public void unregisterDiscarded() {
    try {
      for (GroupKey key : withUnknownTopic) {
        if (!configNode.hasTopic(key.topic(), key.topicCreatedMs())) {
          toUnregister.add(key);
        }
        withUnknownTopic.remove(key);
      }
      for (GroupKey key : toUnregister) {
        requireAllNodesUp("delete " + key);
        configNode.unregister(key);
        toUnregister.remove(key);
      }
    } catch (IOException | RuntimeException e) {
      LOG.debug("Walfeed: will try again to remove groups from the ConfigNode", e);
    }
  }
}
