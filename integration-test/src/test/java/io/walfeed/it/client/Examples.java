package io.walfeed.it.client;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.GroupHistory;
import io.walfeed.client.Insert;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.apache.iotdb.session.subscription.consumer.SubscriptionPullConsumer;
import org.apache.iotdb.session.subscription.payload.SubscriptionMessage;

/** The Java in docs/consuming.md. {@link ExamplesIT} runs it, and compares it with the page. */
final class Examples {
  private final String host;
  private final int port;
  final String topic;
  private final PrintStream out;

  Examples(String host, int port, String topic, PrintStream out) {
    this.host = host;
    this.port = port;
    this.topic = topic;
    this.out = out;
  }

  void official(String group, BooleanSupplier running) {
    // example
    try (SubscriptionPullConsumer consumer =
        new SubscriptionPullConsumer.Builder()
            .host(host)
            .port(port)
            .consumerGroupId(group)
            .consumerId("reader1")
            .autoCommit(false)
            .buildPullConsumer()) {
      consumer.open();
      consumer.subscribe(topic);
      while (running.getAsBoolean()) {
        List<SubscriptionMessage> messages = consumer.poll(1000);
        for (SubscriptionMessage message : messages) {
          message
              .getSessionDataSetsHandler()
              .tabletIterator()
              .forEachRemaining(t -> out.println(t.getDeviceId() + ": " + t.getRowSize()));
        }
        consumer.commitSync(messages);
      }
    }
    // end
  }

  void walfeed(String group, BooleanSupplier running) {
    // example
    Source source = Source.of(host + ":" + port, "root", "root");
    try (WalfeedConsumer consumer = WalfeedConsumer.builder(source).group(group).build()) {
      consumer.subscribe(topic);
      while (running.getAsBoolean()) {
        for (Change change : consumer.poll(Duration.ofSeconds(1))) {
          if (change instanceof Insert insert) {
            Column power = insert.column("power");
            for (int row = 0; power != null && row < insert.rowCount(); row++) {
              if (!power.isNull(row)) {
                out.println(insert.target() + " " + insert.time(row) + " " + power.getDouble(row));
              }
            }
          } else {
            out.println(change); // a Delete or a Notice
          }
        }
        consumer.commit();
      }
    }
    // end
  }

  /** A program's own database. */
  interface Store {
    List<String> positions();

    void applyAtomically(List<Change> changes, Map<RegionStream, Position> positions);
  }

  void exactlyOnce(
      WalfeedConsumer consumer,
      WalfeedAdmin admin,
      String group,
      Store store,
      BooleanSupplier running) {
    // example
    consumer.subscribe(topic);
    Map<RegionStream, Position> stored = new HashMap<>();
    store.positions().stream().map(Position::parse).forEach(p -> stored.put(p.stream(), p));
    GroupHistory history = admin.history(topic, group);
    boolean gap = history.removedNodes().containsValue(false);
    List<Position> resume = new ArrayList<>();
    for (GroupHistory.Stream stream : history.streams()) {
      Position next = Objects.requireNonNullElse(stored.remove(stream.stream()), stream.start());
      if (stream.gone()) {
        gap |= next.isBefore(stream.selectedEnd());
      } else {
        resume.add(next);
      }
    }
    stored.keySet().removeIf(stream -> history.removedNodes().containsKey(stream.node()));
    if (gap || !stored.isEmpty() || !history.missingNodes().isEmpty()) {
      throw new IllegalStateException("changes are lost, or a DataNode is down: " + history);
    }
    consumer.seek(resume); // OUT_OF_RANGE means a gap, too
    while (running.getAsBoolean()) {
      List<Change> changes = consumer.poll(Duration.ofSeconds(1));
      store.applyAtomically(changes, consumer.positions()); // saves each position's toString()
      consumer.commit(); // lets the DataNodes free their WAL
    }
    // end
  }
}
