package io.walfeed.broker;

import com.google.common.base.Suppliers;
import io.walfeed.protocol.Failure;
import io.walfeed.topic.Syntax;
import io.walfeed.topic.Topic;
import io.walfeed.topic.TopicAttributes;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The topics that the ConfigNode has told this DataNode of. */
final class Topics {
  static final String STOCK_TOPICS_OFF =
      "this IoTDB has its own live and snapshot topics switched off, and Walfeed leaves them so; use 'mode'='incremental'";

  private static final Logger LOG = LoggerFactory.getLogger(Topics.class);

  /** It is parsed at its first use, since the host announces it under a lock of its own. */
  private record Known(
      long createdMs, Map<String, String> attributes, boolean incremental, Supplier<Topic> topic) {}

  private final Syntax syntax;
  private final Map<String, Known> known = new ConcurrentHashMap<>();

  Topics(Syntax syntax) {
    this.syntax = syntax;
  }

  /** Returns whether it has replaced an earlier topic of that name. */
  boolean put(String name, long createdMs, Map<String, String> attributes) {
    Known before = known.get(name);
    if (before != null && before.createdMs == createdMs) {
      return false;
    }
    Map<String, String> copy = Map.copyOf(attributes);
    Supplier<Topic> topic = Suppliers.memoize(() -> parse(name, createdMs, copy));
    known.put(name, new Known(createdMs, copy, TopicAttributes.isIncremental(copy), topic));
    return before != null;
  }

  /** It may come from a later release, or through a DataNode that had no agent to refuse it. */
  private Topic parse(String name, long createdMs, Map<String, String> attributes) {
    try {
      if (!TopicAttributes.isIncremental(attributes)) {
        throw new IllegalArgumentException("its mode is not one that this agent serves");
      }
      return new Topic(name, createdMs, attributes, syntax);
    } catch (RuntimeException e) {
      String cause = Limits.shorten(String.valueOf(e.getMessage()));
      LOG.warn("Walfeed: topic {} cannot be served: {}", name, cause);
      return Topic.unservable(name, createdMs, attributes, syntax, cause);
    }
  }

  void remove(String name) {
    known.remove(name);
  }

  boolean isIncremental(String name) {
    Known topic = known.get(name);
    return topic != null && topic.incremental;
  }

  boolean exists(String name) {
    return known.containsKey(name);
  }

  boolean isTableModel(String name) {
    Known topic = known.get(name);
    return topic != null && TopicAttributes.isTableModel(topic.attributes);
  }

  int incrementalCount() {
    return (int) known.values().stream().filter(Known::incremental).count();
  }

  /** Null if that life of the topic is over. One that cannot be served here is not. */
  @Nullable Topic of(GroupKey key) {
    Known topic = known.get(key.topic());
    return topic != null && topic.createdMs == key.topicCreatedMs() ? topic.topic.get() : null;
  }

  Topic require(String name) {
    Known found = known.get(name);
    if (found == null || !found.incremental) {
      throw new Refusal(
          Failure.Code.UNKNOWN_TOPIC,
          "topic %s %s; create one with CREATE TOPIC ... WITH ('mode'='incremental')"
              .formatted(name, found == null ? "does not exist" : "is not incremental"));
    }
    Topic topic = found.topic.get();
    String failure = topic.failure();
    if (failure != null) {
      throw new Refusal(Failure.Code.MISCONFIGURED, failure);
    }
    return topic;
  }

  /**
   * The host's messages name no database, but current clients take one to mean the table model. So
   * a stock table topic's {@code database} attribute stands in for it.
   */
  @Nullable String stockTableDatabase(String name) {
    Known topic = known.get(name);
    return topic != null && !topic.incremental && TopicAttributes.isTableModel(topic.attributes)
        ? topic.attributes.getOrDefault("database", ".*")
        : null;
  }
}
