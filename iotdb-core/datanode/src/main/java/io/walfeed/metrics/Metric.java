package io.walfeed.metrics;

import io.walfeed.group.SubscriptionStatus;
import io.walfeed.group.SubscriptionStatus.QueueState;
import io.walfeed.group.SubscriptionStatus.QueueStatus;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * Every metric. The reference page is generated from this.
 *
 * @param name without the {@code _total} that the host's Prometheus endpoint adds to a counter
 * @param <T> what it is read from
 */
public record Metric<T>(String name, boolean counter, String meaning, ToLongFunction<T> reader) {
  static final List<Metric<MetricsSnapshot>> OF_NODE =
      List.of(
          gauge(
              "problems",
              "How many things keep the agent from serving, or from part of its work. `walfeed doctor` names them.",
              s -> s.health().problems().size()),
          gauge(
              "updated_timestamp_seconds",
              "When these metrics were last updated. If it does not advance, all the others are stale.",
              s -> s.takenMs() / 1000),
          gauge(
              "failed_queues",
              "Streams that have failed, summed over all groups.",
              MetricsSnapshot::failedQueues),
          gauge(
              "down_nodes",
              "DataNodes that are down, and whose writes this one serves as far as it has them.",
              MetricsSnapshot::downNodes),
          gauge(
              "memory_bytes",
              "Heap in use for queues, for pending, prefetched and cached data, and for replies on their way out.",
              s -> s.usage().memoryBytes()),
          gauge(
              "memory_budget_bytes",
              "The limit of `walfeed_memory_bytes`.",
              s -> s.usage().memoryBudgetBytes()),
          gauge("retained_bytes", "WAL retained on disk.", s -> s.usage().retainedBytes()),
          gauge(
              "retention_cap_bytes",
              "The limit of `walfeed_retained_bytes`, past which the oldest WAL is deleted.",
              s -> s.usage().retentionCapBytes()),
          gauge(
              "free_disk_bytes",
              "Free space where the WAL is retained.",
              s -> s.usage().freeDiskBytes()),
          gauge(
              "free_disk_floor_bytes",
              "With less free space than this, the oldest WAL is deleted.",
              s -> s.usage().freeDiskFloorBytes()),
          counter(
              "cache_hits", "WAL segments found in the cache.", s -> s.reads().cacheHits().sum()),
          counter(
              "cache_misses",
              "WAL segments that had to be read from a file.",
              s -> s.reads().cacheMisses().sum()),
          counter(
              "wal_read_bytes", "Bytes read from WAL files.", s -> s.reads().bytesRead().sum()));

  static final List<Metric<SubscriptionStatus>> OF_GROUP =
      List.of(
          gauge(
              "group_members",
              "Members connected to this DataNode.",
              group -> group.members().size()),
          gauge(
              "group_failed",
              "1 if the group has expired, its topic cannot be served, or its progress is damaged or cannot be saved.",
              group -> group.failure() == null ? 0 : 1));

  static final List<Metric<QueueStatus>> OF_QUEUE =
      List.of(
          gauge(
              "lag_bytes", "Uncompressed WAL after the committed position.", QueueStatus::lagBytes),
          gauge(
              "lag_seconds",
              "The age of the oldest write that is not committed.",
              queue -> queue.lagMs() / 1000),
          gauge(
              "in_flight_batches",
              "Batches delivered and not committed.",
              queue -> queue.counts().inFlight()),
          gauge(
              "queue_stalled",
              "1 if the group is behind and its progress has not moved for a while.",
              queue -> queue.state() == QueueState.STALLED ? 1 : 0),
          gauge(
              "queue_failed",
              "1 if the stream has stopped at lost or damaged data.",
              queue -> queue.state() == QueueState.FAILED ? 1 : 0),
          counter(
              "delivered_bytes",
              "Bytes sent to the group's members. Its rate is the throughput.",
              queue -> queue.counts().deliveredBytes()),
          counter("redeliveries", "Batches sent again.", queue -> queue.counts().redeliveries()));

  static final List<Metric<QueueStatus>> OF_TAKEOVER =
      List.of(
          gauge(
              "takeover_lag_bytes",
              "Uncompressed WAL that is left of a stream in which this DataNode serves the writes of the DataNode `origin`.",
              QueueStatus::lagBytes));

  private static <T> Metric<T> gauge(String name, String meaning, ToLongFunction<T> reader) {
    return new Metric<>("walfeed_" + name, false, meaning, reader);
  }

  private static <T> Metric<T> counter(String name, String meaning, ToLongFunction<T> reader) {
    return new Metric<>("walfeed_" + name, true, meaning, reader);
  }
}
