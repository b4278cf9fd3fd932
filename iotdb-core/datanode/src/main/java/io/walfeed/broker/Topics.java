package io.walfeed.broker;

import io.walfeed.protocol.Failure;
import io.walfeed.topic.Syntax;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicAttributes;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The topics that the ConfigNode has told this DataNode of. */
final class Topics {
  private static final Logger LOG = LoggerFactory.getLogger(Topics.class);

  private final Syntax syntax;
  private final Map<String, Topic> incremental = new ConcurrentHashMap<>();

  /** Created through a DataNode that had no agent to refuse them. */
  private final Map<String, String> invalid = new ConcurrentHashMap<>();

  private final Map<String, Map<String, String>> stock = new ConcurrentHashMap<>();

  Topics(Syntax syntax) {
    this.syntax = syntax;
  }

  void put(String name, long createdMs, Map<String, String> attributes) {
    Topic known = incremental.get(name);
    if (known != null && known.createdMs() == createdMs) {
      return;
    }
    remove(name);
    if (!TopicAttributes.isIncremental(attributes)) {
      stock.put(name, Map.copyOf(attributes));
      return;
    }
    try {
      incremental.put(name, new Topic(name, createdMs, attributes, syntax));
    } catch (IllegalArgumentException e) {
      LOG.warn("Walfeed: topic {} cannot be served: {}", name, e.getMessage());
      invalid.put(name, String.valueOf(e.getMessage()));
    }
  }

  void remove(String name) {
    incremental.remove(name);
    invalid.remove(name);
    stock.remove(name);
  }

  boolean isIncremental(String name) {
    return incremental.containsKey(name) || invalid.containsKey(name);
  }

  /** Null if that life of the topic is over. */
  @Nullable Topic of(GroupKey key) {
    Topic topic = incremental.get(key.topic());
    return topic != null && topic.createdMs() == key.topicCreatedMs() ? topic : null;
  }

  Topic require(String name) {
    Topic topic = incremental.get(name);
    if (topic != null) {
      return topic;
    }
    String cause = invalid.get(name);
    String problem =
        cause != null
            ? "cannot be served: " + cause + "; drop it and create it again"
            : (stock.containsKey(name) ? "is not incremental" : "does not exist")
                + "; create one with CREATE TOPIC ... WITH ('mode'='incremental')";
    throw new Refusal(Failure.Code.UNKNOWN_TOPIC, "topic " + name + " " + problem);
  }

  /**
   * The host's messages name no database, but current clients take one to mean the table model. So
   * a stock table topic's {@code database} attribute stands in for it.
   */
  @Nullable String stockTableDatabase(String name) {
    Map<String, String> attributes = stock.getOrDefault(name, Map.of());
    return TopicAttributes.isTableModel(attributes)
        ? attributes.getOrDefault("database", ".*")
        : null;
  }
}
