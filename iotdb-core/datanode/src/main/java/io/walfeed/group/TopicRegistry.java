package io.walfeed.group;

import com.google.common.base.Suppliers;
import io.walfeed.cluster.NodeFacts;
import io.walfeed.protocol.Failure;
import io.walfeed.topic.HostSyntax;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicAttributes;
import io.walfeed.topic.TopicRevision;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The topics that the ConfigNode has told this DataNode of. */
public final class TopicRegistry {
  public static final String STOCK_TOPICS_OFF =
      "this IoTDB has its own live and snapshot topics switched off, and Walfeed leaves them so; use 'mode'='incremental'";

  private static final Logger LOG = LoggerFactory.getLogger(TopicRegistry.class);

  /** A topic is parsed at its first use, since IoTDB holds a lock while announcing it. */
  private record AnnouncedTopic(
      long createdMs, Map<String, String> attributes, boolean incremental, Supplier<Topic> topic) {}

  private final HostSyntax syntax;
  private final Map<String, AnnouncedTopic> byName = new ConcurrentHashMap<>();

  public TopicRegistry(HostSyntax syntax) {
    this.syntax = syntax;
  }

  /**
   * Checks the attributes of CREATE TOPIC, and returns those to store.
   *
   * @param problems what keeps the agent from serving
   * @throws IllegalArgumentException with the cause
   */
  public Map<String, String> checkNew(
      String name,
      Map<String, String> typed,
      NodeFacts.HostRelease release,
      List<String> problems) {
    TopicAttributes.requireKnownMode(typed);
    if (!TopicAttributes.isIncremental(typed)) {
      if (!release.stockTopics()) {
        throw new IllegalArgumentException(STOCK_TOPICS_OFF);
      }
      return Map.copyOf(typed);
    }
    if (!problems.isEmpty()) {
      throw new IllegalArgumentException(String.join("; ", problems));
    }
    if (!release.tableModel() && TopicAttributes.namesTables(typed)) {
      throw new IllegalArgumentException(
          "this IoTDB has no table model; select series with 'path'");
    }
    RequestLimits.requireRoomForTopic(
        name, typed, byName.values().stream().filter(AnnouncedTopic::incremental).count());
    return TopicAttributes.forHost(new TopicRevision(0, typed, syntax).attributes());
  }

  /** Returns whether it has replaced an earlier topic of that name. */
  boolean put(String name, long createdMs, Map<String, String> attributes) {
    AnnouncedTopic before = byName.get(name);
    if (before != null && before.createdMs == createdMs) {
      return false;
    }
    Map<String, String> copy = TopicAttributes.fromHost(attributes);
    Supplier<Topic> topic =
        Suppliers.memoize(() -> new Topic(name, createdMs, parse(name, 0, copy)));
    byName.put(
        name, new AnnouncedTopic(createdMs, copy, TopicAttributes.isIncremental(copy), topic));
    return before != null;
  }

  /** A topic can be invalid if a later release or a DataNode without the agent created it. */
  TopicRevision parse(String name, int number, Map<String, String> attributes) {
    try {
      if (!TopicAttributes.isIncremental(attributes)) {
        throw new IllegalArgumentException("its mode is not one that this agent serves");
      }
      return new TopicRevision(number, attributes, syntax);
    } catch (RuntimeException e) {
      String cause = RequestLimits.shorten(String.valueOf(e.getMessage()));
      LOG.warn("Walfeed: topic {} cannot be served: {}", name, cause);
      return TopicRevision.unservable(name, number, attributes, syntax, cause);
    }
  }

  void remove(String name) {
    byName.remove(name);
  }

  public boolean isIncremental(String name) {
    AnnouncedTopic topic = byName.get(name);
    return topic != null && topic.incremental;
  }

  public boolean exists(String name) {
    return byName.containsKey(name);
  }

  public boolean isTableModel(String name) {
    AnnouncedTopic topic = byName.get(name);
    return topic != null && TopicAttributes.isTableModel(topic.attributes);
  }

  /** Null if the topic was dropped or created again. A topic that cannot be served is returned. */
  @Nullable Topic find(GroupKey key) {
    return find(key.topic(), key.topicCreatedMs());
  }

  @Nullable Topic find(String name, long createdMs) {
    AnnouncedTopic topic = byName.get(name);
    return topic != null && topic.createdMs == createdMs ? topic.topic.get() : null;
  }

  /** By name. Those that cannot be served are included. */
  public List<Topic> allIncremental() {
    return byName.values().stream()
        .filter(AnnouncedTopic::incremental)
        .map(one -> one.topic.get())
        .sorted(Comparator.comparing(Topic::name))
        .toList();
  }

  public Topic requireIncremental(String name) {
    AnnouncedTopic found = byName.get(name);
    if (found == null || !found.incremental) {
      throw new RequestRefusedException(
          Failure.Code.UNKNOWN_TOPIC,
          "topic %s %s; create one with CREATE TOPIC ... WITH ('mode'='incremental')"
              .formatted(name, found == null ? "does not exist" : "is not incremental"));
    }
    Topic topic = found.topic.get();
    String failure = topic.failure();
    if (failure != null) {
      throw new RequestRefusedException(Failure.Code.MISCONFIGURED, failure);
    }
    return topic;
  }

  /**
   * IoTDB 2.0.1-beta names no database in a stock topic's messages, but later consumers need one to
   * recognize the table model. The topic's {@code database} attribute is used in its place.
   *
   * @return null unless it is a stock topic of the table model
   */
  public @Nullable String stockTableDatabase(String name) {
    AnnouncedTopic topic = byName.get(name);
    return topic != null && !topic.incremental && TopicAttributes.isTableModel(topic.attributes)
        ? topic.attributes.getOrDefault("database", ".*")
        : null;
  }
}
