package io.walfeed.replay.model;

import io.walfeed.client.TopicInfo;
import io.walfeed.replay.support.FatalException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What a replay's checkpoints and tables depend on, and so must stay as it was at the first start.
 * {@code topicCreatedMs} tells the topic from an earlier one of the same name.
 */
public record FixedSettings(
    String clusterId,
    String topic,
    long topicCreatedMs,
    TimeUnit precision,
    String schema,
    boolean narrow) {
  public static FixedSettings of(TopicInfo topic, String schema, boolean narrow) {
    long createdMs = topic.created().toEpochMilli();
    return new FixedSettings(
        topic.clusterId(), topic.name(), createdMs, topic.timePrecision(), schema, narrow);
  }

  /** Throws unless the replay, which began with these settings, can go on with those. */
  public void requireSame(FixedSettings now, String replay) {
    String conflict = conflictWith(now);
    if (conflict != null) {
      String reset = ". To start it afresh: walfeed replays forget --name " + replay;
      throw new FatalException("replay " + replay + " in this target " + conflict + reset);
    }
  }

  /** Why a replay that began with these settings cannot go on with those; null if it can. */
  public @Nullable String conflictWith(FixedSettings now) {
    if (!clusterId.equals(now.clusterId) || precision != now.precision) {
      return "holds the checkpoints of another source, IoTDB cluster " + clusterId;
    }
    if (!topic.equals(now.topic)) {
      return "holds the checkpoints of another topic, " + topic;
    }
    if (topicCreatedMs != now.topicCreatedMs) {
      return "holds the checkpoints of an earlier topic " + topic + ", which was dropped";
    }
    if (!schema.equals(now.schema) || narrow != now.narrow) {
      return "began with --schema " + schema + " --layout " + (narrow ? "narrow" : "wide");
    }
    return null;
  }
}
