package io.walfeed.metrics;

import io.walfeed.protocol.Replies;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * Every metric. The reference page is generated from this.
 *
 * @param name without the {@code _total} that the host's Prometheus endpoint adds to a counter
 * @param <T> what it is read from
 */
public record Metric<T>(String name, boolean counter, String meaning, ToLongFunction<T> reader) {
  static final List<Metric<Snapshot>> OF_NODE =
      List.of(
          gauge(
              "problems",
              "How many things keep the agent from serving, or from part of its work. `walfeed doctor` names them.",
              Snapshot::problems),
          gauge(
              "updated_timestamp_seconds",
              "When these metrics were last worked out. If it stands still, so do all the others.",
              s -> s.takenMs() / 1000),
          gauge(
              "failed_queues",
              "Streams that have failed, summed over all groups.",
              Snapshot::failedQueues),
          gauge(
              "memory_bytes",
              "Heap in use for queues, for pending, prefetched and cached data, and for replies on their way out.",
              s -> s.resources().memoryBytes()),
          gauge(
              "memory_budget_bytes", "The limit of that.", s -> s.resources().memoryBudgetBytes()),
          gauge("retained_bytes", "WAL retained on disk.", s -> s.resources().retainedBytes()),
          gauge(
              "retention_cap_bytes",
              "The limit of that, past which the oldest WAL is dropped.",
              s -> s.resources().retentionCapBytes()),
          gauge(
              "free_disk_bytes",
              "Free space where the WAL is retained.",
              s -> s.resources().freeDiskBytes()),
          gauge(
              "free_disk_floor_bytes",
              "With less free space than this, the oldest WAL is dropped.",
              s -> s.resources().freeDiskFloorBytes()),
          counter(
              "cache_hits", "WAL segments found in the cache.", s -> s.reads().cacheHits().sum()),
          counter(
              "cache_misses",
              "WAL segments that had to be read from a file.",
              s -> s.reads().cacheMisses().sum()),
          counter(
              "wal_read_bytes", "Bytes read from WAL files.", s -> s.reads().bytesRead().sum()));

  static final List<Metric<Replies.Group>> OF_GROUP =
      List.of(
          gauge(
              "group_members",
              "Members connected to this DataNode.",
              group -> group.members().size()),
          gauge(
              "group_failed",
              "1 if the group has expired, its topic cannot be served, or its progress is damaged or cannot be saved.",
              group -> group.failure() == null ? 0 : 1));

  static final List<Metric<Replies.Queue>> OF_QUEUE =
      List.of(
          gauge(
              "lag_bytes",
              "Uncompressed WAL after the committed position.",
              Replies.Queue::lagBytes),
          gauge(
              "lag_seconds",
              "The age of the oldest write that is not committed.",
              queue -> queue.lagMs() / 1000),
          gauge(
              "in_flight_batches", "Batches delivered and not committed.", Replies.Queue::inFlight),
          gauge(
              "queue_stalled",
              "1 if the group is behind and its progress has not moved for a while.",
              queue -> queue.state() == Replies.State.STALLED ? 1 : 0),
          gauge(
              "queue_failed",
              "1 if the stream has stopped at lost or damaged data.",
              queue -> queue.state() == Replies.State.FAILED ? 1 : 0),
          counter(
              "delivered_bytes",
              "Bytes sent to the group's members. Its rate is the throughput.",
              Replies.Queue::deliveredBytes),
          counter("redeliveries", "Batches sent again.", Replies.Queue::redeliveries));

  private static <T> Metric<T> gauge(String name, String meaning, ToLongFunction<T> reader) {
    return new Metric<>("walfeed_" + name, false, meaning, reader);
  }

  private static <T> Metric<T> counter(String name, String meaning, ToLongFunction<T> reader) {
    return new Metric<>("walfeed_" + name, true, meaning, reader);
  }
}
