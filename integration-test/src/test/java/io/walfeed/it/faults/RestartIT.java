package io.walfeed.it.faults;

import static io.walfeed.it.support.Errors.assertMentions;
import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.SeekTarget;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.BackgroundWrites;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.tsfile.write.record.Tablet;
import org.junit.Before;
import org.junit.ClassRule;
import org.junit.Rule;
import org.junit.Test;

/** What is left after the DataNode has stopped, died, or had its files damaged. */
public class RestartIT {
  @ClassRule public static final FaultSandbox SANDBOX = new FaultSandbox("restart");
  @Rule public final Iotdb iotdb = new Iotdb(SANDBOX);

  /** One group's view of one topic. */
  private record Reader(String group, String topic, String db, Instant beforeLastWrite) {}

  @Before
  public void start() {
    SANDBOX.runWith(Map.of());
  }

  @Test
  public void aCleanRestartRepeatsAndLosesNothingForAnyGroup() throws Exception {
    String db = iotdb.treeDatabase();
    List<String> topics = new ArrayList<>(List.of(iotdb.treeTopic("'path'='" + db + ".**'")));
    String tables = Host.IOTDB.hasTableModel() ? iotdb.tableDatabase() : null;
    if (tables != null) {
      iotdb.tableSql("CREATE TABLE t (site STRING TAG, v INT64 FIELD)");
      topics.add(iotdb.tableTopic("'database'='" + tables + "'"));
    }
    String ahead = Names.unique("ahead");
    String behind = Names.unique("behind");
    List<OfficialConsumer> first = iotdb.subscribeToBothModels(ahead, topics);
    iotdb.subscribeToBothModels(behind, topics).forEach(OfficialConsumer::close);

    Cells committed = write(db, tables, 0);
    new Feed().drain(first, committed);
    Cells rest = write(db, tables, 10);
    new Feed().hold(first, rest);
    first.forEach(OfficialConsumer::close);
    // Only the host's stop writes these rows to the WAL, just before it deletes the WAL.
    rest.addAll(write(db, tables, 20));
    SANDBOX.node().stop();
    restart();
    rest.addAll(write(db, tables, 30));

    new Feed().drain(iotdb.subscribeToBothModels(ahead, topics), rest).assertNoRepeats();
    Cells all = select(db, tables);
    Feed feed = new Feed().drain(iotdb.subscribeToBothModels(behind, topics), all);
    feed.assertNoRepeats();
    assertEquals(Rows.times(0, 40), feed.times(db + ".d0"));
  }

  /** Returns what it has added to both databases. Without a table model, there is one. */
  private Cells write(String db, String tables, int from) throws Exception {
    for (int device = 0; device < 4; device++) {
      Rows.write(iotdb.tree(), db + ".d" + device, from, from + 10);
      if (tables != null) {
        iotdb.tableSql(
            "INSERT INTO %s.t(time, site, v) VALUES (%d, 's%d', 1)"
                .formatted(tables, from, device));
      }
    }
    return select(db, tables).removeIf(key -> key.time() < from);
  }

  private Cells select(String db, String tables) throws Exception {
    Cells cells = Cells.selectTree(iotdb.tree(), db);
    return tables == null ? cells : cells.addAll(Cells.selectTables(iotdb.table(), tables));
  }

  @Test
  public void historyAndTheFeedFoldToWhatSelectReturnsThroughWritesDeletesAndKills()
      throws Exception {
    String db = iotdb.treeDatabase();
    int devices = 120;
    Map<String, Tablet> fleet = new HashMap<>();
    for (int i = 0; i < devices; i++) {
      fleet.put(db + ".d" + i, Rows.tablet(db + ".d" + i, 0, 100));
    }
    iotdb.tree().insertTablets(fleet);
    String topic = iotdb.treeTopic("'path'='" + db + ".d*.v'");
    Random random = new Random(1);
    Await.Action change =
        () -> {
          int device = random.nextInt(devices);
          int time = random.nextInt(150);
          // After a crash IoTDB can apply a delete to later writes, so no device gets both.
          iotdb.treeSql(
              device % 4 == 0
                  ? "DELETE FROM %s.d%d.v WHERE time >= %d AND time <= %d"
                      .formatted(db, device, time, time + 20)
                  : "INSERT INTO %s.d%d(time, v) VALUES (%d, %d)"
                      .formatted(db, device, time, random.nextInt(1000)));
        };
    Source source = Source.of(Sandbox.HOST + ":" + iotdb.port(), Sandbox.USER, Sandbox.PASSWORD);
    try (HistoryMirror mirror = new HistoryMirror(source, topic)) {
      try (BackgroundWrites writes = new BackgroundWrites(Duration.ofMillis(10), change)) {
        Await.until("a third is read", () -> stepped(mirror, 20).historyRows > 4_000);
      }
      try (WalfeedAdmin admin = SANDBOX.admin()) {
        // This waits for the WAL, and the change must outlast the kill.
        admin.alterTopic(topic, Map.of("path", db + ".**"), List.of());
      }
      assertTrue(mirror.isInHistory());
      SANDBOX.node().kill();
      mirror.step(0);
      SANDBOX.node().start();
      iotdb.reconnect();
      Rows.write(iotdb.tree(), db + ".late", 0, 3);
      try (BackgroundWrites writes = new BackgroundWrites(Duration.ofMillis(10), change)) {
        Await.until("the feed is reached", () -> stepped(mirror, 20).deletes > 10);
      }
      Await.until("the group has caught up", () -> stepped(mirror, 0).isCaughtUp());

      mirror.cells.assertEquals(Cells.selectTree(iotdb.tree(), db));
      assertTrue(mirror.deaths + " deaths", mirror.deaths > 0 && mirror.deletes > 0);
    }
  }

  private static HistoryMirror stepped(HistoryMirror mirror, int deathOneIn) {
    mirror.step(deathOneIn);
    return mirror;
  }

  @Test
  public void writesAfterATableDeleteSurviveTheHostsCrashRepair() throws Exception {
    String db = iotdb.tableDatabase();
    iotdb.tableSql("CREATE TABLE t (site STRING TAG, v INT64 FIELD)");
    String topic = iotdb.tableTopic("'database'='" + db + "'");
    String absent = Names.unique("absent");
    String witnesses = Names.unique("witness");
    iotdb.subscribe(absent, topic).close();
    OfficialConsumer witness = iotdb.subscribe(witnesses, topic);

    // The witness proves that each write is in the WAL file, in a segment of its own.
    Feed seen = new Feed();
    Cells inserted = new Cells();
    for (int time = 1; time <= 5; time++) {
      iotdb.tableSql("INSERT INTO t(time, site, v) VALUES (" + time + ", 'a', 1)");
      seen.drain(witness, inserted.addAll(Cells.selectTables(iotdb.table(), db)));
      if (time == 2) {
        iotdb.tableSql("DELETE FROM t WHERE time = 1");
      }
    }
    SANDBOX.awaitSavedProgress(topic, witnesses);
    SANDBOX.node().kill();
    witness.close();
    restart();
    iotdb.tableSql("INSERT INTO " + db + ".t(time, site, v) VALUES (6, 'a', 1)");
    Cells afterKill = Cells.selectTables(iotdb.table(), db).removeIf(key -> key.time() < 6);

    new Feed().drain(iotdb.subscribe(witnesses, topic), afterKill);
    Feed feed = new Feed().drain(iotdb.subscribe(absent, topic), inserted.addAll(afterKill));
    assertEquals(Rows.times(1, 7), feed.times("t"));
  }

  @Test
  public void aDamagedFileStopsOnlyItsReaderAndIsNamed() throws Exception {
    Reader healthy = readerWithBacklog();
    Reader missing = readerWithBacklog();
    Reader truncated = readerWithBacklog();
    Reader garbled = readerWithBacklog();
    List<Path> others = SANDBOX.progressFiles();
    Reader forgetful = readerWithBacklog();
    SANDBOX.node().stop();

    Path missingFile = secondFullFile(missing);
    byte[] backup = Files.readAllBytes(missingFile);
    Files.delete(missingFile);
    Path truncatedFile = secondFullFile(truncated);
    rot(truncatedFile, Arrays.copyOf(Files.readAllBytes(truncatedFile), 1000));
    Path garbledFile = secondFullFile(garbled);
    byte[] wal = Files.readAllBytes(garbledFile);
    Arrays.fill(wal, 6, 200, (byte) 0x7f);
    rot(garbledFile, wal);
    List<Path> added = new ArrayList<>(SANDBOX.progressFiles());
    added.removeAll(others);
    assertEquals(1, added.size());
    Path progressFile = added.get(0);
    byte[] progress = Files.readAllBytes(progressFile);
    progress[progress.length / 2] ^= 1;
    Files.write(progressFile, progress);
    restart();

    assertStopsAt(missing, missingFile);
    assertStopsAt(truncated, truncatedFile);
    assertStopsAt(garbled, garbledFile);
    String progressName = progressFile.getFileName().toString();
    assertRefused(() -> subscribe(forgetful).poll(Await.TIMEOUT), progressName);
    assertMentions(SANDBOX.node().log(), progressName);
    new Feed().drain(subscribe(healthy), Cells.selectTree(iotdb.tree(), healthy.db()));
    assertTrue("Its WAL must wait for the repair", SANDBOX.retained(forgetful.db()).size() >= 3);

    // The remedies of docs/failures.md.
    Files.write(missingFile, backup);
    OfficialConsumer restored = subscribe(missing);
    Feed rest = new Feed();
    Await.untilAsserted(
        () -> {
          rest.pollAndCommit(restored);
          assertEquals(Rows.times(1, 4), rest.times(missing.db() + ".d"));
        });
    try (WalfeedAdmin admin = SANDBOX.admin()) {
      admin.reset(forgetful.topic(), forgetful.group(), SeekTarget.beginning());
      new Feed().drain(subscribe(forgetful), Cells.selectTree(iotdb.tree(), forgetful.db()));
      for (Reader reader : List.of(truncated, garbled)) {
        admin.reset(reader.topic(), reader.group(), SeekTarget.time(reader.beforeLastWrite()));
        Cells last = Cells.selectTree(iotdb.tree(), reader.db()).removeIf(key -> key.time() < 3);
        new Feed().drain(subscribe(reader), last);
      }
    }
  }

  @Test
  public void progressThatCannotBeSavedIsReportedAndSavedLater() throws Exception {
    Reader reader = readerWithBacklog();
    OfficialConsumer consumer = subscribe(reader);
    Path folder = SANDBOX.progressFiles().get(0).getParent();
    Path aside = folder.resolveSibling("aside");
    Files.move(folder, aside);
    Files.createFile(folder);

    new Feed().drain(consumer, Cells.selectTree(iotdb.tree(), reader.db()));
    String report = "cannot save the progress of group " + reader.group();
    Await.until("it is reported", () -> SANDBOX.node().log().contains(report));

    Files.delete(folder);
    Await.until("it is saved", () -> !SANDBOX.progressFiles().isEmpty());
  }

  private Reader readerWithBacklog() throws Exception {
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    String group = Names.unique("g");
    iotdb.subscribe(group, topic).close();
    Backlog.write(SANDBOX, iotdb.tree(), db, 0, 3);
    // Arrival times count whole milliseconds.
    Instant between = Instant.ofEpochMilli(System.currentTimeMillis() + 1);
    Await.until("the clock has moved on", () -> Instant.now().isAfter(between));
    Backlog.write(SANDBOX, iotdb.tree(), db, 3, 4);
    return new Reader(group, topic, db, between);
  }

  /** As a failing disk would, which leaves the file's date as it was. */
  private static void rot(Path file, byte[] content) throws IOException {
    FileTime modified = Files.getLastModifiedTime(file);
    Files.setLastModifiedTime(Files.write(file, content), modified);
  }

  private static Path secondFullFile(Reader reader) {
    return SANDBOX.retained(reader.db()).stream()
        .filter(file -> file.toFile().length() > FaultSandbox.WAL_FILE_BYTES)
        .toList()
        .get(1);
  }

  private void assertStopsAt(Reader reader, Path file) {
    OfficialConsumer consumer = subscribe(reader);
    Feed feed = new Feed();
    for (int attempt = 0; attempt < 2; attempt++) {
      assertRefused(
          () ->
              Await.until(
                  "the poll fails",
                  () -> {
                    feed.pollAndCommit(consumer);
                    return false;
                  }),
          file.getParent().getFileName() + "/" + file.getFileName());
    }
    List<Long> times = feed.times(reader.db() + ".d");
    assertTrue("What precedes the damage is delivered", times.contains(0L));
    assertFalse("The damage is not skipped", times.contains(3L));
  }

  private OfficialConsumer subscribe(Reader reader) {
    return iotdb.subscribe(reader.group(), reader.topic());
  }

  private void restart() {
    SANDBOX.node().start();
    iotdb.reconnect();
  }
}
