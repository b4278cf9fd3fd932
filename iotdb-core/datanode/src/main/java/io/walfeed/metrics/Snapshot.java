package io.walfeed.metrics;

import io.walfeed.protocol.Replies;
import io.walfeed.wal.ReadCounters;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The agent's state at one moment, as {@code status} and {@code doctor} see it too. */
public record Snapshot(
    long takenMs,
    int problems,
    Replies.Resources resources,
    ReadCounters reads,
    List<Replies.Group> groups) {

  /**
   * One time series.
   *
   * @param labels names and values in turn
   */
  public record Series(Metric<?> metric, List<String> labels) {}

  long failedQueues() {
    return groups.stream()
        .flatMap(group -> group.queues().stream())
        .filter(queue -> queue.state() == Replies.State.FAILED)
        .count();
  }

  public Map<Series, Long> values() {
    Map<Series, Long> values = new HashMap<>();
    read(Metric.OF_NODE, this, List.of(), values);
    for (Replies.Group group : groups) {
      List<String> ofGroup = List.of("topic", group.topic(), "group", group.group());
      read(Metric.OF_GROUP, group, ofGroup, values);
      for (Replies.Queue queue : group.queues()) {
        List<String> ofQueue = new ArrayList<>(ofGroup);
        ofQueue.addAll(
            List.of("database", queue.database(), "region", "" + queue.stream().region()));
        read(Metric.OF_QUEUE, queue, ofQueue, values);
      }
    }
    return values;
  }

  private static <T> void read(
      List<Metric<T>> metrics, T subject, List<String> labels, Map<Series, Long> values) {
    for (Metric<T> metric : metrics) {
      // A region that left this node and came back has two streams until the first is committed.
      values.merge(
          new Series(metric, labels),
          metric.reader().applyAsLong(subject),
          metric.counter() ? Long::sum : Long::max);
    }
  }
}
