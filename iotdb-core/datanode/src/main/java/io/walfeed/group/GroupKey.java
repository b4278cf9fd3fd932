package io.walfeed.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import io.walfeed.topic.Topic;

/** Identifies a subscription. The creation time tells a topic from an earlier one of its name. */
public record GroupKey(String topic, long topicCreatedMs, String group) {

  public static GroupKey of(Topic topic, String group) {
    return new GroupKey(topic.name(), topic.createdMs(), group);
  }

  /** A hash that is safe as a file name and as a consumer group id, whatever the names contain. */
  public String digest() {
    return Hashing.sha256()
        .hashString(topic.length() + ":" + topic + ":" + topicCreatedMs + ":" + group, UTF_8)
        .toString()
        .substring(0, 32);
  }

  /** The remedy for a group that has stopped at lost or damaged data. */
  String howToReset() {
    return "to go on, choose a new position with: walfeed group reset --topic %s --group %s --to beginning|end|TIME"
        .formatted(topic, group);
  }

  @Override
  public String toString() {
    return "group " + group + " of topic " + topic;
  }
}
