package io.walfeed.group;

import io.walfeed.common.StoredAs;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** All the attributes of a topic after a change, as the ConfigNode stores them. */
public record StoredRevision(
    @StoredAs("topic") String topic,
    @StoredAs("topicCreatedMs") long topicCreatedMs,
    @StoredAs("number") int number,
    @StoredAs("attributes") Map<String, String> attributes) {
  public StoredRevision {
    Objects.requireNonNull(topic, "topic is missing");
    attributes = Collections.unmodifiableMap(new TreeMap<>(attributes));
  }

  /** The same for all revisions of a topic. It is safe as a file's name, and in a group's id. */
  public String topicDigest() {
    return new GroupKey(topic, topicCreatedMs, "").digest();
  }
}
