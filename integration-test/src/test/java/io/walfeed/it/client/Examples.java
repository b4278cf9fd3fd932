package io.walfeed.it.client;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import io.walfeed.client.Position;
import io.walfeed.client.PositionStore;
import io.walfeed.client.RegionStream;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedListener;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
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

  void listener(WalfeedConsumer consumer, CompletableFuture<Void> shutdown) {
    // example
    consumer.subscribe(topic);
    try (WalfeedListener listener =
        WalfeedListener.start(consumer, changes -> changes.forEach(out::println))) {
      CompletableFuture.anyOf(listener.ended(), shutdown).join();
    }
    // end
  }

  /** A program's own database. */
  interface Store extends PositionStore {
    void applyAtomically(List<Change> changes, Map<RegionStream, Position> positions);
  }

  void exactlyOnce(WalfeedConsumer consumer, Store store, BooleanSupplier running) {
    // example
    consumer.subscribe(topic, store);
    while (running.getAsBoolean()) {
      List<Change> changes = consumer.poll(Duration.ofSeconds(1));
      store.applyAtomically(changes, consumer.positions());
      consumer.commit(); // lets the DataNodes free their WAL
    }
    // end
  }
}
