package io.walfeed.it.hosts;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.sandbox.Sandbox;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Walfeed's consumer, which tells each change as a short text. */
final class OwnClient implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);

  private final WalfeedConsumer consumer;

  OwnClient(Iotdb iotdb, String user, String password, String group, String topic) {
    Source source = Source.of(Sandbox.HOST + ":" + iotdb.port(), user, password);
    consumer = iotdb.closeLater(WalfeedConsumer.builder(source).group(group).build());
    consumer.subscribe(topic);
  }

  static OwnClient ofRoot(Iotdb iotdb, String group, String topic) {
    return new OwnClient(iotdb, Sandbox.USER, Sandbox.PASSWORD, group, topic);
  }

  /**
   * Polls until that many have come, and commits. A row is {@code TARGET@TIME}, and any other
   * change its type.
   */
  List<String> take(int count) throws Exception {
    List<String> changes = new ArrayList<>();
    Await.until(
        count + " changes have come",
        () -> {
          consumer.poll(POLL).forEach(change -> describe(change, changes));
          return changes.size() >= count;
        });
    consumer.commit();
    return changes;
  }

  private static void describe(Change change, List<String> into) {
    if (change instanceof Insert insert) {
      for (int row = 0; row < insert.rowCount(); row++) {
        into.add(insert.target() + "@" + insert.time(row));
      }
    } else {
      into.add(change.getClass().getSimpleName());
    }
  }

  /** Nothing may come before the refusal. Returns its message. */
  String awaitDenial() {
    WalfeedException failure =
        assertThrows(
            WalfeedException.class,
            () ->
                Await.until(
                    "a poll is refused",
                    () -> {
                      assertEquals(List.of(), consumer.poll(POLL));
                      return false;
                    }));
    assertEquals(failure.getMessage(), WalfeedException.Kind.DENIED, failure.kind());
    return failure.getMessage();
  }

  @Override
  public void close() {
    consumer.close();
  }
}
