package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.replay.Replay;
import io.walfeed.replay.ReplayOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** A mapping, its plan, and the tables of devices and series, against IoTDB's own metadata. */
public class AnalystTablesIT {
  private static final String SHAPE =
      """
      SELECT table_name, column_name, data_type FROM information_schema.columns
      WHERE table_schema = '%s' AND table_name !~ '\\d$' ORDER BY 1, 2""";

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test
  public void thePlanIsWhatTheReplayThenMakesOfAFleet() throws Exception {
    String template = Names.unique("pump");
    iotdb.treeSql("CREATE DEVICE TEMPLATE " + template + " (Flow INT32)");
    iotdb.closeLater(() -> iotdb.treeSql("DROP DEVICE TEMPLATE " + template));
    String database = iotdb.treeDatabase();
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    for (String statement :
        List.of(
            "SET DEVICE TEMPLATE " + template + " TO DB.north",
            "CREATE TIMESERIES DB.south.oven.Temp(heat) INT32 TAGS(zone='a\"b') ATTRIBUTES(unit='°C')",
            "CREATE TIMESERIES DB.south.kiln.Temp DOUBLE",
            "CREATE TIMESERIES DB.south.odd.Temp TEXT",
            "INSERT INTO DB.south.oven(time, Temp) VALUES (1, 200)",
            "INSERT INTO DB.south.kiln(time, Temp) VALUES (86400000, 0.5)")) {
      iotdb.treeSql(statement.replace("DB", database));
    }
    // So many that they share a query, and that their templates are listed at once.
    List<String> pumps = IntStream.range(0, 40).mapToObj(n -> database + ".north.p" + n).toList();
    iotdb
        .tree()
        .insertRecords(
            pumps,
            Collections.nCopies(40, 1L),
            Collections.nCopies(40, List.of("Flow")),
            Collections.nCopies(40, List.of("7")));
    String options =
        """
        [replay]
        map = template %s root.*.{line}.{machine} as pumps
        map = "root.*.{line}.{machine} as machines"
        rename = Temp as Temperature
        lower-case
        partition = 1d
        latest = true
        """;
    Path file =
        Files.writeString(
            folder.newFile().toPath(),
            "\uFEFF" + options.formatted(template).replace("\n", "\r\n"));

    String plan = replays.run(0, "replay", "--config=" + file, "--plan", "--schema=planned");
    assertMentions(plan, "pumps: 40 devices", "PARTITION BY RANGE", "CREATE INDEX");
    assertFalse(replays.hasGroup());
    db.assertRows("SELECT nspname FROM pg_namespace WHERE nspname IN ('_walfeed', 'planned')");
    db.prepare(plan);
    db.prepare("CREATE TABLE pumps_series (mine integer); INSERT INTO pumps_series VALUES (1)");

    replays.catchUp("--config=" + file, "--copy-existing", "--workers=2");
    // The first type to arrive gets the plain name, so the odd one comes later.
    iotdb.treeSql("INSERT INTO " + database + ".south.odd(time, Temp) VALUES (1, 'hot')");
    replays.catchUp("--workers=2");
    db.prepare("DROP TABLE pumps_series");
    String ours =
        db.rows("SELECT target_table FROM _walfeed.tables WHERE target_table LIKE 'pumps_series_%'")
            .get(0);
    assertEquals(40, db.count(ours));
    assertEquals(
        db.rows(SHAPE.formatted("planned")).stream()
            .filter(row -> !row.startsWith("pumps_series"))
            .toList(),
        db.rows(SHAPE.formatted("public")).stream()
            .filter(row -> !row.startsWith("pumps_series"))
            .toList());
    db.assertRows(
        "SELECT line, count(DISTINCT machine), sum(flow) FROM pumps GROUP BY 1", "north|40|280");
    db.assertRows(
        "SELECT machine, temperature, temperature_text, type, alias, tags->>'zone', attributes->>'unit'"
            + " FROM machines JOIN machines_series USING (device) ORDER BY 1",
        "kiln|0.5|null|DOUBLE|null|null|null",
        "odd|null|hot|TEXT|null|null|null",
        "oven|200|null|INT32|heat|a\"b|°C");
    replays.assertEqual(43);

    iotdb.treeSql("ALTER TIMESERIES " + database + ".south.oven.Temp SET unit='K'");
    iotdb.treeSql("DELETE TIMESERIES " + database + ".south.odd.Temp");
    iotdb.treeSql("CREATE TIMESERIES " + database + ".south.oven.rpm INT64");
    replays.catchUp("--workers=2");
    db.assertRows(
        "SELECT measurement, attributes FROM machines_series ORDER BY device, 1",
        "Temp|{}",
        "Temp|{\"unit\": \"K\"}",
        "rpm|{}");
    assertMentions(
        replays.run(0, "replay", "--plan"),
        "ADD COLUMN \"rpm\" bigint",
        "\"pumps\" needs no change");
  }

  @Test
  public void theTableOfDevicesFollowsUpdatesThatTheFeedLacks() throws Exception {
    String database = iotdb.tableDatabase();
    iotdb.tableSql(
        "CREATE TABLE pumps (line STRING TAG, pump STRING TAG, model STRING ATTRIBUTE, v INT32 FIELD)");
    iotdb.tableSql("CREATE TABLE plain (v INT32 FIELD)");
    iotdb.tableSql(
        "INSERT INTO pumps(time, line, pump, model, v) VALUES (1, 'n', 'a', 'old', 1), (1, null, 'b', 'x', 2)");
    iotdb.tableSql("INSERT INTO plain(time, v) VALUES (1, 1)");
    Replays replays =
        new Replays(iotdb, iotdb.tableTopic("'database'='" + database + "'"), db.url());
    List<String> log = new CopyOnWriteArrayList<>();
    ReplayOptions options = new ReplayOptions(replays.source(), replays.topic(), db.url());
    Replay replay =
        new Replay(
            options
                .copyExisting(true)
                .workers(2)
                .metadataInterval(Duration.ofMillis(100))
                .log(log::add));
    FutureTask<Boolean> running = new FutureTask<>(replay::run);
    new Thread(running).start();
    String all = "SELECT * FROM pumps_devices ORDER BY pump";
    try {
      Await.untilAsserted(() -> db.assertRows(all, "n|a|old", "null|b|x"));
      String untouched = "SELECT xmin FROM pumps_devices WHERE pump = 'b'";
      List<String> version = db.rows(untouched);
      iotdb.tableSql("ALTER TABLE pumps ADD COLUMN site STRING ATTRIBUTE");
      iotdb.tableSql("UPDATE pumps SET model = 'new', site = 's' WHERE pump = 'a'");
      Await.untilAsserted(() -> db.assertRows(all, "n|a|new|s", "null|b|x|null"));
      assertEquals(version, db.rows(untouched));

      db.prepare("ALTER TABLE pumps_devices ADD CHECK (model <> 'refused')");
      iotdb.tableSql("UPDATE pumps SET model = 'refused' WHERE pump = 'b'");
      Await.until("it says so", () -> String.join("\n", log).contains("are not up to date"));
      db.prepare("DROP TABLE pumps_devices");
      iotdb.tableSql("DELETE DEVICES FROM pumps WHERE pump = 'a'");
      Await.untilAsserted(() -> db.assertRows(all, "null|b|refused|null"));
    } finally {
      replay.stop();
      running.get();
    }
    db.assertRows("SELECT to_regclass('plain_devices'), v FROM plain", "null|1");
  }
}
