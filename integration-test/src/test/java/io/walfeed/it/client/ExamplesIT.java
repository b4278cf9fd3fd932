package io.walfeed.it.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Change;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.Sandbox;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import org.junit.Rule;
import org.junit.Test;

public class ExamplesIT {
  private static final String SOURCE =
      "integration-test/src/test/java/io/walfeed/it/client/Examples.java";

  @Rule public final Iotdb iotdb = new Iotdb();

  private final Clients clients = new Clients(iotdb);
  private final String group = Names.unique("group");
  private final ByteArrayOutputStream printed = new ByteArrayOutputStream();
  private String device;

  private Examples examples() throws Exception {
    device = iotdb.treeDatabase() + ".d";
    String topic = iotdb.treeTopic("'path'='" + device + ".**'");
    clients.subscribe(group, topic).close();
    write(7);
    return new Examples(Sandbox.HOST, iotdb.port(), topic, new PrintStream(printed, true, UTF_8));
  }

  private void write(int time) throws Exception {
    iotdb.treeSql("INSERT INTO " + device + " (time, power) VALUES (" + time + ", 1.5)");
  }

  private static BooleanSupplier until(BooleanSupplier done) {
    long deadline = System.nanoTime() + Await.TIMEOUT.toNanos();
    return () -> !done.getAsBoolean() && System.nanoTime() - deadline < 0;
  }

  private List<String> lines() {
    return printed.toString(UTF_8).lines().distinct().sorted().toList();
  }

  private static List<String> blocks(String file, String start, String end) throws Exception {
    return Pattern.compile(start + "\n(.*?)\n *" + end + "\n", Pattern.DOTALL)
        .matcher(Files.readString(Checkout.root().resolve(file)))
        .results()
        .map(block -> block.group(1).stripIndent())
        .toList();
  }

  @Test
  public void thePageShowsTheCodeThatRuns() throws Exception {
    List<String> code = blocks(SOURCE, "// example", "// end");
    assertFalse(code.isEmpty());
    assertEquals(
        "docs/consuming.md must repeat the examples of " + SOURCE,
        code,
        blocks("docs/consuming.md", "```java", "```"));
  }

  @Test
  public void theCommandsOfTheManualRun() throws Exception {
    Examples examples = examples();
    // It keeps WAL for `wal verify`, after the manual has deleted its own group.
    clients.subscribe(Names.unique("g"), examples.topic);
    int ran = 0;
    for (String page : List.of("docs/consuming.md", "docs/operating.md")) {
      for (String line : String.join("\n", blocks(page, "```sh", "```")).split("\n")) {
        String command =
            line.replaceAll("^walfeed | +[>#].*", "")
                .replace("--topic plant", "--topic " + examples.topic)
                .replace("--group export", "--group " + group)
                .replaceFirst("^tail (?!.*--until-caught-up)", "tail --until-caught-up ");
        if (command.startsWith("wal ")) {
          String dataDir = iotdb.node().walDir().getParent().toString();
          String[] words = command.split(" ");
          Arrays.setAll(words, i -> words[i].replace("/opt/iotdb/data/datanode", dataDir));
          // The DataNode may be freeing the files of an earlier test.
          Await.untilAsserted(() -> clients.run(0, Map.of(), words));
        } else {
          clients.run(0, command);
        }
        ran++;
      }
    }
    assertTrue(ran > 5);
  }

  @Test
  public void theOfficialConsumerPrintsATablet() throws Exception {
    examples().official(group, until(() -> printed.size() > 0));
    assertEquals(List.of(device + ": 1"), lines());
  }

  @Test
  public void ourConsumerPrintsARowAndADelete() throws Exception {
    Examples examples = examples();
    iotdb.treeSql("DELETE FROM " + device + ".power");
    examples.walfeed(group, until(() -> lines().size() >= 2));
    assertEquals(List.of("delete from " + device + ".power", device + " 7 1.5"), lines());
  }

  @Test
  public void theListenerPrintsARowUntilItIsShutDown() throws Exception {
    Examples examples = examples();
    WalfeedConsumer consumer = WalfeedConsumer.builder(clients.root()).group(group).build();
    CompletableFuture<Void> shutdown = new CompletableFuture<>();
    CompletableFuture<Void> program =
        CompletableFuture.runAsync(() -> examples.listener(consumer, shutdown));
    Await.until("it has printed", () -> printed.size() > 0 || program.isDone());
    shutdown.complete(null);
    program.get();
    assertEquals(1, lines().size());
    assertEquals(List.of(), Clients.drain(clients.subscribe(group, examples.topic)));
  }

  /** Fails once, after it has stored changes and before the consumer can commit them. */
  private static final class CrashingStore implements Examples.Store {
    final List<Change> applied = new ArrayList<>();
    final Map<RegionStream, String> saved = new HashMap<>();
    boolean crashes = true;

    @Override
    public void fence(Map<RegionStream, Long> tokens) {
      // It has one reader at a time.
    }

    @Override
    public List<Position> positions() {
      return saved.values().stream().map(Position::parse).toList();
    }

    @Override
    public void applyAtomically(List<Change> changes, Map<RegionStream, Position> positions) {
      positions.forEach((stream, position) -> saved.put(stream, position.toString()));
      if (applied.addAll(changes) && crashes && applied.size() == 1) {
        throw new ArithmeticException("crash");
      }
    }
  }

  @Test
  public void storedPositionsSurviveACrashBeforeTheCommit() throws Exception {
    Examples examples = examples();
    CrashingStore store = new CrashingStore();
    WalfeedConsumer.Builder builder = WalfeedConsumer.builder(clients.root()).group(group);
    try (WalfeedConsumer first = builder.build()) {
      assertThrows(
          ArithmeticException.class, () -> examples.exactlyOnce(first, store, until(() -> false)));
    }
    write(8);
    try (WalfeedConsumer second = builder.build()) {
      examples.exactlyOnce(second, store, until(() -> store.applied.size() >= 2));
    }
    assertEquals(List.of(7L, 8L), Clients.times(store.applied));
  }

  /** Runs the recipe in a new consumer until the store holds that many changes. */
  private void resume(Examples examples, CrashingStore store, int changes) {
    try (WalfeedConsumer consumer = WalfeedConsumer.builder(clients.root()).group(group).build()) {
      examples.exactlyOnce(consumer, store, until(() -> store.applied.size() >= changes));
    }
  }

  private void assertGap(Examples examples, CrashingStore store) {
    assertEquals(
        WalfeedException.Kind.OUT_OF_RANGE,
        assertThrows(WalfeedException.class, () -> resume(examples, store, 0)).kind());
  }

  @Test
  public void aStoreThatWasRestoredGetsItsChangesAgainOrHearsOfTheGap() throws Exception {
    Examples examples = examples();
    write(8);
    CrashingStore store = new CrashingStore();
    store.crashes = false;
    resume(examples, store, 2);

    store.saved.clear();
    store.applied.clear();
    resume(examples, store, 2);
    assertEquals(List.of(7L, 8L), Clients.times(store.applied));

    Map<RegionStream, String> backup = Map.copyOf(store.saved);
    write(9);
    iotdb.treeSql("DROP DATABASE " + device.substring(0, device.lastIndexOf('.')));
    try (WalfeedConsumer consumer = clients.subscribe(group, examples.topic)) {
      Await.until(
          "the streams are gone",
          () -> {
            store.applyAtomically(consumer.poll(Clients.POLL), consumer.positions());
            consumer.commit();
            return consumer.describe().streams().isEmpty();
          });
    }
    resume(examples, store, 0);
    store.saved.putAll(backup);
    assertGap(examples, store);
    store.saved.clear();
    assertGap(examples, store);
  }
}
