package io.walfeed.it.events;

import io.walfeed.client.Change;
import io.walfeed.client.Position;
import io.walfeed.client.Source;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.sandbox.Sandbox;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A new group of Walfeed's client. */
public final class Changes {
  private final WalfeedConsumer consumer;

  public Changes(Iotdb iotdb, String topic) {
    this(iotdb, topic, Names.unique("g"));
  }

  public Changes(Iotdb iotdb, String topic, String group) {
    Source source = Source.of(Sandbox.HOST + ":" + iotdb.port(), Sandbox.USER, Sandbox.PASSWORD);
    consumer = iotdb.closeLater(WalfeedConsumer.builder(source).group(group).build());
    consumer.subscribe(topic);
  }

  public WalfeedConsumer consumer() {
    return consumer;
  }

  /** All that has happened since the last call, without committing it. */
  public List<Change> next() throws Exception {
    List<TopicInfo.Range> ranges = consumer.describe().streams();
    List<Change> changes = new ArrayList<>();
    Await.until(
        "the consumer reaches " + ranges,
        () -> {
          changes.addAll(consumer.poll(Duration.ofMillis(20)));
          return ranges.stream().map(TopicInfo.Range::end).allMatch(this::hasReached);
        });
    return changes;
  }

  /** The same as text, with DB for the database. */
  public List<String> nextAsText(String database) throws Exception {
    return next().stream().map(change -> change.toString().replace(database, "DB")).toList();
  }

  private boolean hasReached(Position end) {
    Position position = consumer.positions().get(end.stream());
    return position != null && !position.isBefore(end);
  }
}
