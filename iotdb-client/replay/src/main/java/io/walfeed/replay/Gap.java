package io.walfeed.replay;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Changes that the target may lack and that the feed cannot deliver. It stays in the target until a
 * copy is ordered for it. The field names are stored.
 *
 * @param database what has to be copied; empty for the whole topic
 * @param description the cause and the range
 */
record Gap(String database, String description) {
  static Gap ofTopic(String cause, long lastArrivalMs) {
    return new Gap("", cause + " (the whole topic" + since(lastArrivalMs) + ")");
  }

  /** The range has no end if {@code to} is null. */
  static Gap ofStream(
      String cause, StreamId stream, String database, Mark from, @Nullable LogPosition to) {
    return new Gap(
        database,
        String.format(
            "%s (%s, %s, from %s%s%s)",
            cause,
            database,
            Origin.describe(stream),
            from.position(),
            to == null ? "" : " to " + to,
            since(from.arrivalMs())));
  }

  private static String since(long lastArrivalMs) {
    return lastArrivalMs == 0
        ? ""
        : "; the last change applied arrived at " + Instant.ofEpochMilli(lastArrivalMs);
  }
}
