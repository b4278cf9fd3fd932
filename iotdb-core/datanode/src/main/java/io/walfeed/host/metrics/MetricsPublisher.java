package io.walfeed.host.metrics;

import io.walfeed.broker.Broker;
import io.walfeed.broker.DaemonScheduler;
import io.walfeed.host.support.RunningAgent;
import io.walfeed.metrics.MetricsSnapshot.MetricSeries;
import java.util.Map;
import java.util.Set;
import org.apache.iotdb.commons.service.metric.MetricService;
import org.apache.iotdb.metrics.config.MetricConfigDescriptor;
import org.apache.iotdb.metrics.type.Counter;
import org.apache.iotdb.metrics.utils.MetricLevel;
import org.apache.iotdb.metrics.utils.MetricType;

/**
 * Copies the metrics into IoTDB's metric service every second, so a scrape never waits for the
 * agent. All values are set each time, since IoTDB forgets its metrics when it is reconfigured.
 */
public final class MetricsPublisher {
  private static final long PERIOD_MS = 1000;

  private Set<MetricSeries> published = Set.of();

  private MetricsPublisher() {}

  public static void start() {
    MetricsPublisher metrics = new MetricsPublisher();
    new DaemonScheduler()
        .repeat(
            "metrics",
            PERIOD_MS,
            () -> RunningAgent.withBroker("publish the metrics", metrics::publish));
  }

  private void publish(Broker broker) {
    boolean wanted =
        !MetricConfigDescriptor.getInstance().getMetricConfig().getMetricReporterList().isEmpty();
    Map<MetricSeries, Long> values = wanted ? broker.metrics().values() : Map.of();
    published.stream()
        .filter(series -> !values.containsKey(series))
        .forEach(MetricsPublisher::remove);
    published = values.keySet();
    values.forEach(MetricsPublisher::set);
  }

  private static void set(MetricSeries series, long value) {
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

  private static Counter counter(MetricSeries series) {
    return MetricService.getInstance()
        .getOrCreateCounter(series.metric().name(), MetricLevel.CORE, tags(series));
  }

  private static void remove(MetricSeries series) {
    MetricType type = series.metric().counter() ? MetricType.COUNTER : MetricType.GAUGE;
    MetricService.getInstance().remove(type, series.metric().name(), tags(series));
  }

  /** IoTDB does not escape labels, so a quote in a group's name would break every scrape. */
  private static String[] tags(MetricSeries series) {
    return series.labels().stream()
        .map(text -> text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n"))
        .toArray(String[]::new);
  }
}
