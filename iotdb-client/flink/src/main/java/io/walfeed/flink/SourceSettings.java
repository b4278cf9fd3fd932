package io.walfeed.flink;

import io.walfeed.client.GroupHistory;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.io.Serializable;
import java.time.Duration;
import java.time.Instant;
import org.apache.flink.util.FlinkRuntimeException;
import org.apache.flink.util.function.SerializableSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What the builder was told. It travels with the job, and is not part of a checkpoint.
 *
 * @param startTime only for {@link Start#TIME}
 */
record SourceSettings(
    SerializableSupplier<Source> source,
    String topic,
    String group,
    Start start,
    @Nullable Instant startTime,
    boolean bounded,
    boolean answersNotices,
    Duration discoveryInterval)
    implements Serializable {

  /** Where a job without a checkpoint begins. */
  enum Start {
    COMMITTED,
    HISTORY,
    BEGINNING,
    END,
    TIME
  }

  /**
   * The group's streams. Unlike subscribing, this never creates the group: a new one would start at
   * the end, and so skip the regions that a checkpoint does not know.
   */
  GroupHistory groupHistory(WalfeedAdmin admin) {
    try {
      return admin.history(topic, group);
    } catch (WalfeedException e) {
      if (e.kind() != WalfeedException.Kind.UNKNOWN_GROUP) {
        throw e;
      }
      throw new FlinkRuntimeException(
          ("group %s of topic %s, which retained this job's changes, is gone (%s);"
                  + " start the job from history, without its checkpoint")
              .formatted(group, topic, e.getMessage()),
          e);
    }
  }
}
