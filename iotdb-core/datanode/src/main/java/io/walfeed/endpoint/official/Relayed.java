package io.walfeed.endpoint.official;

import io.walfeed.group.GroupKey;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The messages by which one agent serves IoTDB's consumers with another's batches. */
public final class Relayed {
  /** A commit id above this has the id of the DataNode whose batch it is in its upper bits. */
  private static final int NODE_SHIFT = 40;

  private Relayed() {}

  /** The consumer's privileges on those subscriptions have been checked. */
  public record Poll(
      String consumer,
      List<GroupKey> subscriptions,
      ConsumerDialect dialect,
      int batchBytes,
      long roomBytes) {}

  /**
   * The first buffer of the answer. A framed message follows for each batch.
   *
   * @param direct the consumer polls the answering DataNode itself too, and commits there
   * @param quiet there is nothing more until the answering DataNode sends {@link News}
   * @param failure for a consumer that would otherwise never learn of it
   */
  record Answer(
      List<Batch> batches,
      int rebootTimes,
      boolean direct,
      boolean quiet,
      @Nullable String failure) {}

  /** What the asking DataNode needs to check the user's privileges, and to give the batch back. */
  record Batch(GroupKey key, long id, int revision, String database, Set<String> tables) {}

  /** An ACK or a NACK of deliveries. */
  public record Commit(GroupKey key, int rebootTimes, List<Long> ids, boolean nack) {}

  /** The consumer's connection to the asking DataNode has ended. */
  public record Leave(String group, String consumer) {}

  /** The group may have something new on the DataNode that sends this. */
  public record News(String group) {}

  /** For a consumer that can commit only through the DataNode that it polls. */
  static long commitId(int node, long deliveryId) {
    return (node + 1L) << NODE_SHIFT | deliveryId;
  }

  /** Negative unless the id is of another DataNode's batch. */
  static int nodeOf(long commitId) {
    return (int) (commitId >> NODE_SHIFT) - 1;
  }

  static long deliveryIdOf(long commitId) {
    return commitId & ((1L << NODE_SHIFT) - 1);
  }
}
