package io.walfeed.host;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import io.walfeed.broker.Broker;
import io.walfeed.metrics.Snapshot;
import io.walfeed.metrics.Snapshot.Series;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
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
  private static final long PERIOD_MS = 1000;

  private Set<Series> published = Set.of();

  private HostMetrics() {}

  @SuppressWarnings("FutureReturnValueIgnored") // withBroker catches what a round throws.
  static void start() {
    HostMetrics metrics = new HostMetrics();
    Executors.newSingleThreadScheduledExecutor(
            new ThreadFactoryBuilder().setNameFormat("walfeed-metrics").setDaemon(true).build())
        .scheduleWithFixedDelay(
            () -> Lifecycle.withBroker("publish the metrics", metrics::publish),
            0,
            PERIOD_MS,
            TimeUnit.MILLISECONDS);
  }

  private static Snapshot snapshot(Broker broker) {
    return new Snapshot(
        System.currentTimeMillis(),
        broker.problems().size(),
        broker.resources(),
        broker.readCounters(),
        broker.status().groups());
  }

  private void publish(Broker broker) {
    boolean wanted =
        !MetricConfigDescriptor.getInstance().getMetricConfig().getMetricReporterList().isEmpty();
    Map<Series, Long> values = wanted ? snapshot(broker).values() : Map.of();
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
