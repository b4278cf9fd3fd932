package io.walfeed.host;

import io.walfeed.metrics.Snapshot;
import io.walfeed.metrics.Snapshot.Series;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.iotdb.commons.service.metric.MetricService;
import org.apache.iotdb.metrics.config.MetricConfigDescriptor;
import org.apache.iotdb.metrics.type.Counter;
import org.apache.iotdb.metrics.utils.MetricLevel;
import org.apache.iotdb.metrics.utils.MetricType;

/**
 * Copies snapshots into the host's metric service. Values are pushed, so a scrape never waits for
 * the agent; and all of them each time, since the host forgets its metrics when it is reconfigured.
 */
final class HostMetrics {
  private Set<Series> published = Set.of();

  /** Call it from one thread. It takes no snapshot while the host has no reporter. */
  void publish(Supplier<Snapshot> snapshot) {
    boolean wanted =
        !MetricConfigDescriptor.getInstance().getMetricConfig().getMetricReporterList().isEmpty();
    Map<Series, Long> values = wanted ? snapshot.get().values() : Map.of();
    published.stream().filter(series -> !values.containsKey(series)).forEach(HostMetrics::remove);
    published = values.keySet();
    values.forEach(HostMetrics::set);
  }

  private static void set(Series series, long value) {
    if (!series.metric().counter()) {
      MetricService.getInstance()
          .gauge(value, series.metric().name(), MetricLevel.CORE, tags(series));
      return;
    }
    Counter counter = counter(series);
    if (value < counter.getCount()) {
      // Its group was deleted and created again.
      remove(series);
      counter = counter(series);
    }
    counter.inc(value - counter.getCount());
  }

  private static Counter counter(Series series) {
    return MetricService.getInstance()
        .getOrCreateCounter(series.metric().name(), MetricLevel.CORE, tags(series));
  }

  private static void remove(Series series) {
    MetricType type = series.metric().counter() ? MetricType.COUNTER : MetricType.GAUGE;
    MetricService.getInstance().remove(type, series.metric().name(), tags(series));
  }

  /** The host prints labels as they are, so a quote in a group's name would spoil every scrape. */
  private static String[] tags(Series series) {
    return series.labels().stream()
        .map(text -> text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n"))
        .toArray(String[]::new);
  }
}
