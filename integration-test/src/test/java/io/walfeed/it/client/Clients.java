package io.walfeed.it.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import io.walfeed.cli.WalfeedCommand;
import io.walfeed.client.Change;
import io.walfeed.client.Insert;
import io.walfeed.client.Position;
import io.walfeed.client.Source;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Iotdb;
import io.walfeed.sandbox.Sandbox;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Our own consumers and admins on a test's sandbox, closed after the test. */
final class Clients {
  static final Duration POLL = Duration.ofMillis(50);

  private final Iotdb iotdb;

  Clients(Iotdb iotdb) {
    this.iotdb = iotdb;
  }

  String address() {
    return Sandbox.HOST + ":" + iotdb.port();
  }

  Source root() {
    return Source.of(address(), "root", "root");
  }

  WalfeedAdmin admin() {
    return iotdb.closeLater(WalfeedAdmin.connect(root()));
  }

  WalfeedConsumer subscribe(String group, String topic) {
    return subscribe(WalfeedConsumer.builder(root()).group(group), topic);
  }

  WalfeedConsumer subscribe(WalfeedConsumer.Builder builder, String topic) {
    WalfeedConsumer consumer = iotdb.closeLater(builder.build());
    consumer.subscribe(topic);
    return consumer;
  }

  /** Runs a command, and returns standard output and then standard error. */
  String run(int expectedCode, Map<String, String> environment, String... arguments) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    int code = WalfeedCommand.run(environment, out, err, arguments);
    String printed = out.toString(UTF_8) + err.toString(UTF_8);
    assertEquals(String.join(" ", arguments) + "\n" + printed, expectedCode, code);
    return printed;
  }

  /** The same for a line of words, on this sandbox. */
  String run(int expectedCode, String line) {
    return run(expectedCode, Map.of(), (line + " --source " + address()).split(" "));
  }

  /** Polls, without committing, until every stream has reached its present end. */
  static List<Change> drain(WalfeedConsumer consumer) throws Exception {
    List<TopicInfo.Range> ranges = consumer.describe().streams();
    List<Change> changes = new ArrayList<>();
    Await.until(
        "the consumer reaches " + ranges,
        () -> {
          changes.addAll(consumer.poll(POLL));
          return ranges.stream().allMatch(range -> hasReached(consumer, range.end()));
        });
    return changes;
  }

  /** Polls, without committing, until the consumer has finished its history. */
  static List<Change> readHistory(WalfeedConsumer consumer) throws Exception {
    List<Change> changes = new ArrayList<>();
    Await.until(
        "history is read",
        () -> {
          changes.addAll(consumer.poll(POLL));
          return consumer.historyProgress().finished();
        });
    return changes;
  }

  private static boolean hasReached(WalfeedConsumer consumer, Position end) {
    Position position = consumer.positions().get(end.stream());
    return position != null && !position.isBefore(end);
  }

  static List<Insert> inserts(List<Change> changes) {
    return changes.stream().filter(Insert.class::isInstance).map(Insert.class::cast).toList();
  }

  static List<Long> times(List<Change> changes) {
    return inserts(changes).stream()
        .flatMap(insert -> IntStream.range(0, insert.rowCount()).mapToObj(insert::time))
        .toList();
  }

  static Cells cells(List<Change> changes) {
    Cells cells = new Cells();
    inserts(changes).forEach(insert -> cells.add(insert.toTablet()));
    return cells;
  }

  /** Returns the message. */
  static String assertFails(WalfeedException.Kind kind, Await.Action action) {
    WalfeedException failure = assertThrows(WalfeedException.class, action::run);
    assertEquals(failure.getMessage(), kind, failure.kind());
    return failure.getMessage();
  }

  /** Polls until that throws, and returns the message. */
  static String assertPollFails(WalfeedException.Kind kind, WalfeedConsumer consumer) {
    return assertFails(
        kind,
        () ->
            Await.until(
                "a poll fails",
                () -> {
                  assertEquals(List.of(), consumer.poll(POLL));
                  return false;
                }));
  }
}
