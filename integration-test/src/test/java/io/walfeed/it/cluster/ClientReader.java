package io.walfeed.it.cluster;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.support.Cells;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A mirror that is kept with Walfeed's client, in the way that docs/clusters.md advises. */
final class ClientReader implements Reader {
  private final Source source;
  private final String topic;
  private final String group;
  private final Cells cells = new Cells();
  private final Map<Cells.Key, Instant> arrivals = new HashMap<>();
  private final List<Insert> inserts = new ArrayList<>();
  private long points;
  private WalfeedConsumer consumer;

  ClientReader(Source source, String topic, String group) {
    this.source = source;
    this.topic = topic;
    this.group = group;
  }

  /** In the order in which polls returned them. */
  List<Insert> inserts() {
    return inserts;
  }

  Set<Integer> missingNodes() {
    return consumer.missingNodes();
  }

  @Override
  public String group() {
    return group;
  }

  @Override
  public void connect() {
    consumer = WalfeedConsumer.builder(source).group(group).build();
    consumer.subscribe(topic);
  }

  @Override
  public Cells read() {
    for (Change change : consumer.poll(Duration.ofMillis(100))) {
      apply((Insert) change);
    }
    consumer.commit();
    return cells;
  }

  private void apply(Insert insert) {
    inserts.add(insert);
    points += insert.rowCount();
    cells.addAll(new Cells().add(insert.toTablet()).removeIf(key -> isOvertaken(key, insert)));
  }

  private boolean isOvertaken(Cells.Key key, Insert insert) {
    Instant arrival = insert.arrivalTime();
    return arrivals.merge(key, arrival, (a, b) -> a.isAfter(b) ? a : b).isAfter(arrival);
  }

  @Override
  public long points() {
    return points;
  }

  @Override
  public void disconnect() {
    if (consumer != null) {
      consumer.close();
      consumer = null;
    }
  }
}
