package io.walfeed.broker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import io.walfeed.topic.Topic;

/** A group's subscription to one life of a topic. */
public record GroupKey(String topic, long topicCreatedMs, String group) {

  static GroupKey of(Topic topic, String group) {
    return new GroupKey(topic.name(), topic.createdMs(), group);
  }

  /** Safe as a file's name and as a group's id, whatever the names hold. */
  public String digest() {
    return Hashing.sha256()
        .hashString(topic.length() + ":" + topic + ":" + topicCreatedMs + ":" + group, UTF_8)
        .toString()
        .substring(0, 32);
  }

  @Override
  public String toString() {
    return "group " + group + " of topic " + topic;
  }
}
