package io.walfeed.group;

import io.walfeed.cluster.ClusterView;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Feature;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicGains;
import io.walfeed.topic.TopicRevision;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Alters topics. IoTDB has no statement for that, so each revision is a record on the ConfigNode,
 * which tells every DataNode of it. Each then marks the revision at the tail of its logs.
 */
public final class TopicAlterations {
  private static final Logger LOG = LoggerFactory.getLogger(TopicAlterations.class);

  /** The revisions that the ConfigNode has of one topic. */
  private static final class Announced {
    final StoredRevision any;
    final Map<Integer, StoredRevision> byNumber = new ConcurrentHashMap<>();
    int savedNumber;

    Announced(StoredRevision any) {
      this.any = any;
    }
  }

  private final ConfigNodeStore configNode;
  private final Authorizer catalog;
  private final TopicRegistry topics;
  private final SubscriptionRegistry subscriptions;
  private final AccessControl access;
  private final ClusterView cluster;
  private final AppliedRevisions applied;
  private final Map<String, Announced> byTopicDigest = new ConcurrentHashMap<>();

  public TopicAlterations(
      ConfigNodeStore configNode,
      Authorizer catalog,
      TopicRegistry topics,
      SubscriptionRegistry subscriptions,
      AccessControl access,
      ClusterView cluster,
      AppliedRevisions applied) {
    this.configNode = configNode;
    this.catalog = catalog;
    this.topics = topics;
    this.subscriptions = subscriptions;
    this.access = access;
    this.cluster = cluster;
    this.applied = applied;
  }

  /** Returns the number of the revision that has those attributes, once the ConfigNode has it. */
  public int alter(String name, Map<String, String> set, List<String> unset) throws IOException {
    Topic topic = topics.requireIncremental(name);
    access.requireRead(topic);
    for (Subscription subscription : subscriptions.ofTopic(topic)) {
      if (!access.mayControl(subscription)) {
        throw new RequestRefusedException(
            Failure.Code.DENIED,
            "other users have groups in topic %s, so only the administrator may alter it"
                .formatted(name));
      }
    }
    TopicRevision current = topic.current();
    TopicRevision next;
    try {
      next = current.altered(set, unset);
      RequestLimits.requireRoomForRevision(name, next.attributes(), next.number());
    } catch (IllegalArgumentException e) {
      throw RequestRefusedException.badRequest(
          "cannot alter topic " + name + ": " + e.getMessage());
    }
    if (next.attributes().equals(current.attributes())) {
      return current.number();
    }
    access.requireRead(topic, next);
    cluster.requireOnAllNodes(Feature.TOPICS, "alter topic " + name);
    StoredRevision revision =
        new StoredRevision(name, topic.createdMs(), next.number(), next.attributes());
    if (!configNode.recordRevision(revision).equals(revision)) {
      throw new RequestRefusedException(
          Failure.Code.UNAVAILABLE,
          "topic %s has just been altered by someone else; look at it, and try again"
              .formatted(name));
    }
    return next.number();
  }

  /** It takes no lock. {@link #applyAnnounced} does the work. */
  void announced(StoredRevision revision) {
    byTopicDigest
        .computeIfAbsent(revision.topicDigest(), digest -> new Announced(revision))
        .byNumber
        .put(revision.number(), revision);
  }

  private @Nullable Topic topicOf(Announced announced) {
    return topics.find(announced.any.topic(), announced.any.topicCreatedMs());
  }

  /** At start, before the groups are opened: adds the revisions that earlier runs have marked. */
  public synchronized void restore() {
    byTopicDigest.forEach(
        (digest, announced) -> {
          int last = applied.read(digest);
          announced.savedNumber = last == Integer.MAX_VALUE ? 0 : last;
          advance(announced, last, (topic, next) -> topic.add(next, () -> {}));
        });
  }

  /** Puts every revision that has been announced into force, and saves that. It may be repeated. */
  public synchronized void applyAnnounced() {
    byTopicDigest.forEach(
        (digest, announced) -> {
          advance(
              announced,
              Integer.MAX_VALUE,
              (topic, next) -> subscriptions.alter(topic, next, log -> mark(log, topic, next)));
          save(digest, announced);
        });
  }

  private void advance(Announced announced, int last, BiConsumer<Topic, TopicRevision> add) {
    Topic topic = topicOf(announced);
    while (topic != null && topic.current().number() < last) {
      StoredRevision next = announced.byNumber.get(topic.current().number() + 1);
      if (next == null) {
        return;
      }
      add.accept(topic, topics.parse(topic.name(), next.number(), next.attributes()));
    }
  }

  /** A run that died in the middle of a change has marked some logs already. */
  private void mark(RegionLog log, Topic topic, TopicRevision next) {
    if (topic.markOf(log, next.number()) == null) {
      String database = log.name().database();
      TopicRevision before = topic.current();
      Event.TopicChange change =
          new Event.TopicChange(topic.name(), topic.createdMs(), before.number(), next.number());
      List<String> tables = topic.tableModel() ? catalog.tablesOf(database) : List.of();
      log.record(
          new TopicGains(before, next, database).marks(change, tables),
          subscriptions.wallClockMs());
    }
  }

  /** Only once the marks are on disk, since a restart would not make them again. */
  private void save(String digest, Announced announced) {
    Topic topic = topicOf(announced);
    if (topic != null
        && topic.current().number() > announced.savedNumber
        && subscriptions.logsOf(topic).stream().allMatch(log -> log.events().isSaved())) {
      try {
        applied.write(digest, topic.current().number());
        announced.savedNumber = topic.current().number();
      } catch (IOException e) {
        LOG.debug("Walfeed: will try again to save the revision of topic {}", topic.name(), e);
      }
    }
  }

  /** Removes the revisions of dropped topics. That can be slow, so it runs on its own thread. */
  public void forgetDropped() {
    try {
      for (Map.Entry<String, Announced> entry : byTopicDigest.entrySet()) {
        Announced announced = entry.getValue();
        if (topicOf(announced) == null
            && !configNode.hasTopic(announced.any.topic(), announced.any.topicCreatedMs())
            && cluster.findDownNode().isEmpty()) {
          for (StoredRevision revision : announced.byNumber.values()) {
            configNode.forgetRevision(revision);
          }
          applied.delete(entry.getKey());
          byTopicDigest.remove(entry.getKey());
        }
      }
    } catch (IOException | RuntimeException e) {
      LOG.debug("Walfeed: will try again to remove a dropped topic's revisions", e);
    }
  }
}
