package io.walfeed.replay.model;

import io.walfeed.client.Position;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Changes that the target may lack and that the feed cannot deliver. The gap stays recorded in the
 * target until a backfill is requested for it.
 *
 * @param database what has to be backfilled; empty for the whole topic
 * @param description the cause and the range, for the operator
 */
public record FeedGap(String database, String description) {
  public static FeedGap ofTopic(String cause, long lastArrivalMs) {
    return new FeedGap("", cause + " (the whole topic" + since(lastArrivalMs) + ")");
  }

  /** The range has no end if {@code to} is null. */
  public static FeedGap ofStream(
      String cause, String database, Checkpoint from, @Nullable Position to) {
    String stream = database + ", " + Positions.describe(from.position().stream());
    String end = to == null ? "" : " to " + Positions.describe(to);
    String range = "from " + Positions.describe(from.position()) + end + since(from.arrivalMs());
    return new FeedGap(database, cause + " (" + stream + ", " + range + ")");
  }

  /** The stream has lost its changes from that position on. */
  public static FeedGap ofRestoredNode(String database, Position from) {
    String cause =
        "the DataNode no longer has what this target applied, as after a restore from a backup";
    return ofStream(cause, database, Checkpoint.initial(from), null);
  }

  private static String since(long lastArrivalMs) {
    return lastArrivalMs == 0
        ? ""
        : "; the last change applied arrived at " + Instant.ofEpochMilli(lastArrivalMs);
  }
}
