package io.walfeed.metrics;

import io.walfeed.group.SubscriptionStatus;
import io.walfeed.wal.ReadCounters;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The agent's state at one moment, as {@code status} and {@code doctor} see it too. */
public record MetricsSnapshot(
    long takenMs,
    AgentHealth health,
    ReadCounters reads,
    long downNodes,
    List<SubscriptionStatus> groups) {

  /**
   * One time series.
   *
   * @param labels names and values in turn
   */
  public record MetricSeries(Metric<?> metric, List<String> labels) {}

  AgentHealth.ResourceUsage usage() {
    return health.usage();
  }

  long failedQueues() {
    return groups.stream()
        .flatMap(group -> group.queues().stream())
        .filter(queue -> queue.state() == SubscriptionStatus.QueueState.FAILED)
        .count();
  }

  public Map<MetricSeries, Long> values() {
    Map<MetricSeries, Long> values = new HashMap<>();
    read(Metric.OF_NODE, this, List.of(), values);
    for (SubscriptionStatus group : groups) {
      List<String> ofGroup = List.of("topic", group.key().topic(), "group", group.key().group());
      read(Metric.OF_GROUP, group, ofGroup, values);
      for (SubscriptionStatus.QueueStatus queue : group.queues()) {
        List<String> ofQueue = new ArrayList<>(ofGroup);
        ofQueue.addAll(
            List.of(
                "database",
                queue.log().name().database(),
                "region",
                "" + queue.log().name().region()));
        read(Metric.OF_QUEUE, queue, ofQueue, values);
        if (!queue.scope().isOwn()) {
          List<String> ofTakeover = new ArrayList<>(ofQueue);
          ofTakeover.addAll(List.of("origin", "" + queue.scope().origin()));
          read(Metric.OF_TAKEOVER, queue, ofTakeover, values);
        }
      }
    }
    return values;
  }

  private static <T> void read(
      List<Metric<T>> metrics, T subject, List<String> labels, Map<MetricSeries, Long> values) {
    for (Metric<T> metric : metrics) {
      // A region that left this node and came back has two streams until the first is committed.
      // A takeover is a further stream too.
      values.merge(
          new MetricSeries(metric, labels),
          metric.reader().applyAsLong(subject),
          metric.counter() ? Long::sum : Long::max);
    }
  }
}
