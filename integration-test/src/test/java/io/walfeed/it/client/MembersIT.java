package io.walfeed.it.client;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.client.Change;
import io.walfeed.client.GroupMember;
import io.walfeed.client.Insert;
import io.walfeed.client.Position;
import io.walfeed.client.PositionStore;
import io.walfeed.client.RegionStream;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.client.WalfeedListener;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Listeners, members that share a store, eviction, and {@code tail --exec}. */
public class MembersIT {
  private static final int DEVICES = 8;

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private final Clients clients = new Clients(iotdb);
  private final String group = Names.unique("group");
  private String database;
  private String topic;

  @Before
  public void createGroup() throws Exception {
    database = iotdb.treeDatabase();
    topic = iotdb.treeTopic("'path'='" + database + ".**'");
    clients.subscribe(group, topic).close();
  }

  private WalfeedConsumer.Builder member(String name) {
    return WalfeedConsumer.builder(clients.root()).group(group).name(name);
  }

  private void write(long from, long to) throws Exception {
    Rows.write(iotdb.tree(), database + ".d", from, to);
  }

  private String run(int expectedCode, String line) {
    return clients.run(expectedCode, line + " --topic " + topic + " --group " + group);
  }

  private List<Long> uncommitted() throws Exception {
    try (WalfeedConsumer consumer = clients.subscribe(group, topic)) {
      return Clients.times(Clients.drain(consumer));
    }
  }

  private static void assertEndsWith(Class<?> cause, WalfeedListener listener) {
    ExecutionException failure =
        assertThrows(
            ExecutionException.class,
            () -> listener.ended().get(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
    assertEquals(cause, failure.getCause().getClass());
  }

  @Test
  public void aListenerCommitsEachCallThatReturnsAndNoOther() throws Exception {
    List<Long> seen = new CopyOnWriteArrayList<>();
    WalfeedListener failing =
        WalfeedListener.start(
            clients.subscribe(group, topic),
            changes -> {
              seen.addAll(Clients.times(changes));
              if (seen.contains(1L)) {
                throw new IOException("the sink is full");
              }
            });
    write(0, 1);
    Await.until("the first row is handled", () -> !seen.isEmpty());
    write(1, 2);
    assertEndsWith(IOException.class, failing);
    assertEquals(List.of(1L), uncommitted());

    CompletableFuture<WalfeedListener> self = new CompletableFuture<>();
    self.complete(
        WalfeedListener.start(clients.subscribe(group, topic), changes -> self.get().close()));
    self.get().ended().get(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    assertEquals(List.of(), uncommitted());
    assertThrows(
        IllegalStateException.class,
        () -> WalfeedListener.start(member("a").build(), changes -> {}));
  }

  /** Keeps each row's device and time, in the order in which it accepts them. */
  private static final class Store implements PositionStore {
    final Map<String, List<Long>> rows = new TreeMap<>();
    final Map<RegionStream, Long> tokens = new HashMap<>();
    final Map<RegionStream, String> saved = new HashMap<>();
    int refused;

    @Override
    public synchronized void fence(Map<RegionStream, Long> given) {
      given.forEach((stream, token) -> tokens.merge(stream, token, Math::max));
    }

    @Override
    public synchronized List<Position> positions() {
      return saved.values().stream().map(Position::parse).toList();
    }

    synchronized void apply(List<Change> changes, Map<RegionStream, Position> positions) {
      for (Insert insert : Clients.inserts(changes)) {
        if (isCurrent(insert.position())) {
          rows.computeIfAbsent(insert.target(), device -> new ArrayList<>()).add(insert.time(0));
        } else {
          refused++;
        }
      }
      positions.values().stream()
          .filter(this::isCurrent)
          .forEach(p -> saved.put(p.stream(), p.toString()));
    }

    private boolean isCurrent(Position position) {
      return position.epoch() >= tokens.get(position.stream());
    }

    synchronized boolean hasReached(long time) {
      return rows.size() == DEVICES
          && rows.values().stream().allMatch(times -> times.contains(time));
    }
  }

  private void writeToEachDevice(long time) throws Exception {
    for (int device = 0; device < DEVICES; device++) {
      Rows.write(iotdb.tree(), database + ".d" + device, time, time + 1);
    }
  }

  private WalfeedListener feed(Store store, String name, Await.Action beforeApplying) {
    WalfeedConsumer consumer = member(name).build();
    consumer.subscribe(topic, store);
    return iotdb.closeLater(
        WalfeedListener.start(
            consumer,
            changes -> {
              beforeApplying.run();
              store.apply(changes, consumer.positions());
            }));
  }

  @Test
  public void membersThatShareAStoreGiveItEachRowOnceThoughOneHangsAndIsEvicted() throws Exception {
    Store store = new Store();
    CountDownLatch holding = new CountDownLatch(1);
    CountDownLatch goOn = new CountDownLatch(1);
    writeToEachDevice(0);
    WalfeedListener hung =
        feed(
            store,
            "a",
            () -> {
              holding.countDown();
              assertTrue(goOn.await(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
            });
    iotdb.closeLater(goOn::countDown);
    assertTrue(holding.await(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
    WalfeedListener second = feed(store, "b", () -> {});
    writeToEachDevice(1);

    JsonObject shown =
        JsonParser.parseString(run(0, "status --json"))
            .getAsJsonObject()
            .getAsJsonArray("groups")
            .get(0)
            .getAsJsonObject()
            .getAsJsonArray("memberDetails")
            .get(0)
            .getAsJsonObject();
    assertEquals(ProcessHandle.current().pid(), shown.get("pid").getAsLong());
    String id = shown.get("id").getAsString();
    assertMentions(
        run(0, "status"),
        "Member " + id + ": host ",
        "process " + shown.get("pid") + ", from 127.0.0.1");
    assertMentions(run(0, "group evict --member " + id), "Evicted a-");
    Await.until("the second member has it all", () -> store.hasReached(1));
    goOn.countDown();
    assertEndsWith(WalfeedException.class, hung);

    for (int time = 2; time < 8; time++) {
      WalfeedListener next = feed(store, time % 2 == 0 ? "a" : "c", () -> {});
      writeToEachDevice(time);
      second.close();
      second = next;
    }
    Await.until("the last member has it all", () -> store.hasReached(7));
    second.close();
    assertEquals(Set.of(Rows.times(0, 8)), Set.copyOf(store.rows.values()));
    assertTrue(store.refused > 0);
  }

  @Test
  public void oneOfIotdbsConsumersShowsItsAddressAndCannotBeEvicted() throws Exception {
    new Feed().pollAndCommit(iotdb.subscribe(group, topic));
    GroupMember member =
        clients.admin().members().stream()
            .filter(one -> one.group().equals(group))
            .findFirst()
            .orElseThrow();
    assertEquals("127.0.0.1", member.address());
    assertMentions(run(1, "group evict --member " + member.id()), "one of IoTDB's consumers");
  }

  @Test
  public void thePreviewOfAResetSaysHowMuchItSkips() throws Exception {
    write(0, 1_000);
    assertTrue(
        Pattern.compile("skips [\\d.]+ s, 15\\.\\d KiB")
            .matcher(run(0, "group reset --to end"))
            .find());
    assertMentions(run(0, "group reset --to end --json"), "\"walBytes\":16", "\"seconds\":");
  }

  private String exec(int expectedCode, String command) {
    String line = "tail --until-caught-up --format csv --topic %s --group %s --source %s --exec";
    List<String> words =
        new ArrayList<>(List.of(line.formatted(topic, group, clients.address()).split(" ")));
    words.add(command);
    return clients.run(expectedCode, Map.of(), words.toArray(String[]::new));
  }

  @Test
  public void tailCommitsABatchOnlyIfItsCommandSucceeds() throws Exception {
    // It is more than a pipe holds.
    write(0, 5_000);
    Path file = folder.newFile().toPath();
    assertMentions(exec(1, "exit 7"), "exited with 7", "not committed");
    assertMentions(exec(1, "cat > /dev/null; kill -9 $$"), "not committed");
    assertEquals("", exec(0, "cat >> '" + file + "'"));
    assertEquals("", exec(0, "exit 1"));

    List<String> lines = Files.readAllLines(file);
    assertTrue(lines.get(0), lines.get(0).startsWith("type,position,"));
    assertEquals(
        Rows.times(0, 5_000),
        lines.stream().skip(1).map(line -> Long.valueOf(line.split(",")[5])).toList());
    assertMentions(clients.run(2, "tail --exec cat --topic " + topic), "needs --group");
  }
}
