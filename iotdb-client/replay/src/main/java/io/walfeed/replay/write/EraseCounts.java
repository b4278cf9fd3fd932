package io.walfeed.replay.write;

import java.util.Locale;
import java.util.StringJoiner;

/**
 * What became of the target's rows that IoTDB did not return, in whole or in part. A row that lost
 * some values and kept others is counted as both erased and left.
 */
public record EraseCounts(long erased, long pastTtl, long unexplained, long awaitingReplica) {
  public static final EraseCounts NONE = new EraseCounts(0, 0, 0, 0);

  public EraseCounts plus(EraseCounts other) {
    return new EraseCounts(
        erased + other.erased,
        pastTtl + other.pastTtl,
        unexplained + other.unexplained,
        awaitingReplica + other.awaitingReplica);
  }

  public long left() {
    return pastTtl + unexplained + awaitingReplica;
  }

  /** Why rows were left, and how to erase them. */
  public String describeLeft() {
    StringJoiner reasons = new StringJoiner(", ");
    add(reasons, pastTtl, "past a TTL");
    add(reasons, unexplained, "that no delete in the feed explains");
    add(reasons, awaitingReplica, "until every DataNode is up");
    String remedy = "To erase them all, replay with --copy-existing --allow-erase";
    boolean temporary = left() == awaitingReplica;
    return reasons + (temporary ? "" : ". PostgreSQL may hold their only copy. " + remedy);
  }

  private static void add(StringJoiner reasons, long rows, String reason) {
    if (rows > 0) {
      reasons.add(String.format(Locale.ROOT, "%,d %s", rows, reason));
    }
  }
}
