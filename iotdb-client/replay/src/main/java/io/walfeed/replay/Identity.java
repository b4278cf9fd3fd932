package io.walfeed.replay;

import org.jspecify.annotations.Nullable;

/**
 * What a replay's progress and tables depend on, and so must stay the same from run to run.
 *
 * @param topicCreatedMs tells the topic from an earlier one of its name
 */
record Identity(
    String clusterId,
    String topic,
    long topicCreatedMs,
    Precision precision,
    String schema,
    boolean narrow) {

  /** Why a replay that began with this identity cannot go on as that one; null if it can. */
  @Nullable String conflictWith(Identity now) {
    if (!clusterId.equals(now.clusterId) || precision != now.precision) {
      return "holds the progress of another source, IoTDB cluster " + clusterId;
    }
    if (!topic.equals(now.topic)) {
      return "holds the progress of another topic, " + topic;
    }
    if (topicCreatedMs != now.topicCreatedMs) {
      return "holds the progress of an earlier topic " + topic + ", which was dropped";
    }
    if (!schema.equals(now.schema) || narrow != now.narrow) {
      return "began with --schema " + schema + " --layout " + (narrow ? "narrow" : "wide");
    }
    return null;
  }
}
