package io.walfeed.it.client;

import static io.walfeed.it.client.Clients.drain;
import static io.walfeed.it.client.Clients.readHistory;
import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonParser;
import io.walfeed.client.Change;
import io.walfeed.client.HistoryProgress;
import io.walfeed.client.Insert;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.HostTsFile;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.tsfile.write.record.Tablet;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** History by query, on a real IoTDB. RestartIT reads it through writes, deletes and kills. */
public class HistoryIT {
  private static final String NAMES = "b, i, l, f, d, t, s, x, ts, dt";
  private static final String VALUES =
      "true, -1, 9223372036854775807, 0.1, 1e-300, 'é''s', '', X'00ff', 1, '2024-02-29'";
  private static final String TYPES =
      "b BOOLEAN#, i INT32#, l INT64#, f FLOAT#, d DOUBLE#, t TEXT#, s STRING#, x BLOB#, ts TIMESTAMP#, dt DATE#";

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private final Clients clients = new Clients(iotdb);

  private WalfeedConsumer.Builder member(String group) {
    return WalfeedConsumer.builder(clients.root()).group(group).fromHistory();
  }

  @Test
  public void aTablesValuesNullsAndTagsComeAsSelectHasThem() throws Exception {
    String db = iotdb.tableDatabase();
    iotdb.tableSql(
        "CREATE TABLE m (site STRING TAG, unit STRING TAG, " + TYPES.replace("#", " FIELD") + ")");
    iotdb.tableSql(
        "INSERT INTO m(time, site, unit, " + NAMES + ") VALUES (-5, 'a*', 'u', " + VALUES + ")");
    iotdb.tableSql(
        "INSERT INTO m(time, site, unit, i) VALUES (7, 'a*', 'u', 1), (8, 'b', null, 2)");
    String topic = iotdb.tableTopic("'database'='" + db + "'");

    Clients.cells(readHistory(clients.subscribe(member(Names.unique("g")), topic)))
        .assertEquals(Cells.selectTables(iotdb.table(), db));
  }

  @Test
  public void aFleetIsReadOnceInOrderThroughCrashesAndWithLittleMemory() throws Exception {
    String db = iotdb.treeDatabase();
    iotdb.treeSql("CREATE ALIGNED TIMESERIES " + db + ".all(" + TYPES.replace("#", "") + ")");
    iotdb.treeSql(
        "INSERT INTO " + db + ".all(time, " + NAMES + ") ALIGNED VALUES (-1, " + VALUES + ")");
    iotdb.treeSql("INSERT INTO " + db + ".all(time, t) ALIGNED VALUES (2, 'alone')");
    Map<String, Tablet> fleet = new HashMap<>();
    for (int i = 0; i < 400; i++) {
      fleet.put(db + ".d" + i, Rows.tablet(db + ".d" + i, 0, i == 0 ? 80_000 : 5));
    }
    iotdb.tree().insertTablets(fleet);
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    String group = Names.unique("g");

    List<Change> committed = new ArrayList<>();
    HistoryProgress progress;
    do {
      try (WalfeedConsumer consumer = member(group).fetchAheadBytes(100_000).build()) {
        consumer.subscribe(topic);
        // Each life ends within the large device, or after a share of the small ones.
        List<Change> read = new ArrayList<>();
        Await.until(
            "a share is read",
            () -> {
              read.addAll(consumer.poll(Clients.POLL));
              return read.size() > 150
                  || Clients.times(read).size() > 30_000
                  || consumer.historyProgress().finished();
            });
        assertTrue(consumer.commit());
        committed.addAll(read);
        progress = consumer.historyProgress();
        consumer.poll(Clients.POLL);
      }
      assertEquals(401, progress.devicesTotal());
    } while (!progress.finished());

    Cells truth = Cells.selectTree(iotdb.tree(), db);
    Cells cells = Clients.cells(committed);
    cells.assertEquals(truth);
    assertEquals(truth.size(), cells.written());
    Map<RegionStream, Position> reached = new HashMap<>();
    for (Insert insert : Clients.inserts(committed)) {
      assertTrue(insert.isHistory() && insert.stream().isHistory());
      Position before = reached.put(insert.stream(), insert.nextPosition());
      assertTrue(before == null || !insert.position().isBefore(before));
    }
  }

  @Test
  public void tailPrintsHistoryOnceAndThenOnlyFollows() throws Exception {
    String db = iotdb.treeDatabase();
    Rows.write(iotdb.tree(), db + ".d", 0, 3);
    String topic = iotdb.treeTopic("'path'='" + db + ".**', 'start-time'='1'");
    String tail = "tail --from history --until-caught-up --format jsonl --topic " + topic;
    String inGroup = tail + " --group " + Names.unique("g");

    assertEquals(List.of("1 history", "2 history"), rows(clients.run(0, inGroup)));
    Rows.write(iotdb.tree(), db + ".d", 3, 4);
    assertEquals(List.of("3"), rows(clients.run(0, inGroup)));
    assertEquals(List.of("1 history", "2 history", "3 history"), rows(clients.run(0, tail)));
  }

  private static List<String> rows(String printed) {
    return printed
        .lines()
        .filter(line -> line.startsWith("{"))
        .map(line -> JsonParser.parseString(line).getAsJsonObject())
        .map(row -> row.get("time") + (row.has("history") ? " history" : ""))
        .toList();
  }

  @Test
  public void theRowsOfALoadedFileAndOfAWidenedTopicArriveAsInserts() throws Exception {
    String db = iotdb.treeDatabase();
    Path file =
        HostTsFile.of(iotdb, db, Rows.tablet(db + ".a", 100, 200), folder.getRoot().toPath());
    String topic = iotdb.treeTopic("'path'='" + db + ".a.*'");
    WalfeedConsumer consumer =
        clients.subscribe(
            WalfeedConsumer.builder(clients.root()).group(Names.unique("g")).answerNotices(),
            topic);
    Rows.write(iotdb.tree(), db + ".a", 0, 3);
    Rows.write(iotdb.tree(), db + ".b", 0, 3);
    iotdb.treeSql("LOAD '" + file + "'");
    clients.admin().alterTopic(topic, Map.of("path", db + ".a.*," + db + ".b.*"), List.of());

    Cells truth = Cells.selectTree(iotdb.tree(), db);
    assertEquals(106, truth.size());
    Clients.cells(drain(consumer)).assertEquals(truth);
  }

  @Test
  public void aUserWhoCannotListTheSeriesIsToldSoAndGetsThemAfterTheGrant() throws Exception {
    String db = iotdb.treeDatabase();
    Cells written = Rows.write(iotdb.tree(), db + ".d", 0, 3);
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    String user = Names.unique("u");
    iotdb.treeSql("CREATE USER " + user + " 'Reader_pass_1'");
    iotdb.closeLater(() -> iotdb.treeSql("DROP USER " + user));
    iotdb.treeSql("GRANT READ_DATA ON " + db + ".** TO USER " + user);
    WalfeedConsumer.Builder builder =
        WalfeedConsumer.builder(Source.of(clients.address(), user, "Reader_pass_1"))
            .group(Names.unique("g"))
            .fromHistory();

    WalfeedConsumer refused = clients.subscribe(builder, topic);
    assertMentions(
        Clients.assertPollFails(WalfeedException.Kind.DENIED, refused),
        "GRANT READ_SCHEMA ON " + db + ".**");
    refused.close();
    iotdb.treeSql("GRANT READ_SCHEMA ON " + db + ".** TO USER " + user);
    Clients.cells(readHistory(clients.subscribe(builder, topic))).assertEquals(written);
  }
}
