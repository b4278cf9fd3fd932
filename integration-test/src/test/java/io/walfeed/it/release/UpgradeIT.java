package io.walfeed.it.release;

import static io.walfeed.it.support.Errors.assertMentions;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.cli.WalfeedCommand;
import io.walfeed.it.replay.Database;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.Sandbox;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Map;
import org.junit.Rule;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * One DataNode, first with an earlier release's agent and then with today's, read by the commands
 * of both. Each group and each replay is named after the releases that run it. Another IoTDB than
 * 2.0.1-beta takes over for the last part.
 */
@RunWith(Parameterized.class)
public class UpgradeIT {
  private static final String DEVICE = "root.plant.d";
  private static final String TAIL = "tail --until-caught-up --format jsonl --topic ";
  private static final String ROWS =
      "SELECT (extract(epoch FROM time) * 1000)::int, v FROM plant WHERE v IS NOT NULL ORDER BY 1";

  /** A command line of some release. */
  private interface Commands {
    String run(int exitCode, String... arguments) throws Exception;
  }

  @Parameterized.Parameter public EarlierRelease release;

  @Rule public final Database upgradedTarget = new Database();
  @Rule public final Database upgradedTables = new Database();
  @Rule public final Database oldTarget = new Database();
  @Rule public final Database newTarget = new Database();

  private final Commands earlier = (exitCode, arguments) -> release.walfeed(exitCode, arguments);
  private final Commands today = UpgradeIT::runToday;
  private Sandbox sandbox;
  private final Iotdb iotdb = new Iotdb(() -> sandbox);

  @Parameterized.Parameters(name = "{0}")
  public static List<EarlierRelease> releases() throws Exception {
    return EarlierRelease.all();
  }

  @Test
  public void whatItStoredOpensWholeAndEachClientWorksWithEachAgent() throws Exception {
    assumeTrue(
        "The earlier release runs on 2.0.1-beta, which cannot be upgraded to this IoTDB",
        Host.IOTDB.hasTableModel());
    try (Sandbox started =
        SharedSandbox.builder("upgrade")
            .distribution(IotdbInstallation.ofTheBuild())
            .agentJar(release.agentJar())
            .set("default_data_region_group_num_per_database", "1")
            .jvmFlag("-XX:TieredStopAtLevel=1")
            .start()) {
      sandbox = started;
      storeWithTheEarlierRelease();
      useTodaysCommandsOnTheEarlierAgent();
      List<JsonObject> tree = changes(earlier, "tree --from beginning");
      List<JsonObject> table = changes(earlier, "tables --from beginning");
      assertEquals(
          List.of("1=10", "2=20", "delete 1", "3=30", "4=40", "delete 3", "2=21"), summary(tree));
      assertEquals(List.of("1=10", "2=20", "delete 1"), summary(table));

      DataNode node = sandbox.dataNode();
      node.stop();
      node.agentJar(Checkout.agentJar()).start();
      iotdb.reconnect();

      readWhatWasStored(tree, table);
      continueTheReplays();
      if (Host.IOTDB.home().isPresent()) {
        sandbox.restartOn(Host.IOTDB);
        iotdb.reconnect();
      }
      useTheEarlierCommandsOnTodaysAgent();
    } finally {
      iotdb.reconnect();
    }
  }

  /** Leaves each group and replay part of the way through. */
  private void storeWithTheEarlierRelease() throws Exception {
    iotdb.treeSql("CREATE DATABASE root.plant");
    iotdb.treeSql("CREATE TIMESERIES " + DEVICE + ".v INT32");
    iotdb.tableSql("CREATE DATABASE grid");
    iotdb.tableSql("CREATE TABLE grid.meters (id STRING TAG, v INT32 FIELD)");
    iotdb.treeSql("CREATE TOPIC tree WITH ('mode'='incremental', 'path'='root.plant.**')");
    iotdb.tableSql("CREATE TOPIC tables WITH ('mode'='incremental', 'database'='grid')");
    for (String group :
        List.of("tree --group upgraded", "tree --group new", "tables --group all")) {
      assertEquals(List.of(), changes(group.endsWith("new") ? today : earlier, group));
    }
    insert(1, 10);
    insert(2, 20);
    delete(1);
    iotdb.tableSql("INSERT INTO grid.meters (time, id, v) VALUES (1, 'a', 10)");
    assertEquals(
        List.of("1=10", "2=20", "delete 1"), summary(changes(earlier, "tree --group upgraded")));
    replay(
        earlier, upgradedTarget, "tree --name upgraded_replay --latest --rejects --copy-existing");
    replay(
        earlier, upgradedTables, "tables --name upgraded_tables --layout narrow --copy-existing");
    replay(earlier, oldTarget, "tree --name old_replay --copy-existing");
    replay(today, newTarget, "tree --name new_replay --copy-existing");
    insert(3, 30);
    long insertedMs = System.currentTimeMillis();
    Await.until("the clock moves on", () -> System.currentTimeMillis() > insertedMs + 1);
    insert(4, 40);
    delete(3);
    insert(2, 21);
    iotdb.tableSql("INSERT INTO grid.meters (time, id, v) VALUES (2, 'a', 20)");
    // IoTDB's own recovery cannot read past a table delete, so it comes last.
    iotdb.tableSql("DELETE FROM grid.meters WHERE time = 1");
  }

  private void useTodaysCommandsOnTheEarlierAgent() throws Exception {
    assertEquals(
        List.of("1=10", "2=20", "delete 1", "3=30", "4=40", "delete 3", "2=21"),
        summary(changes(today, "tree --group new")));
    assertMentions(run(today, "status"), "group upgraded,", "group new,");
    assertMentions(run(today, "doctor"), "the WAL and the settings are usable");
    assertMentions(run(today, "group reset --topic tree --group new --to beginning"), "rewinds");
    replay(today, newTarget, "tree --name new_replay");
    newTarget.assertRows(ROWS, "2|21", "4|40");
  }

  /** Positions, arrival times and events are as the earlier release delivered them. */
  private void readWhatWasStored(List<JsonObject> tree, List<JsonObject> table) throws Exception {
    assertEquals(tree.subList(3, 7), changes(today, "tree --group upgraded"));
    assertEquals(List.of(), changes(today, "tree --group new"));
    assertEquals(table, changes(today, "tables --group all"));
    assertEquals(tree, changes(today, "tree --from beginning"));
    assertEquals(
        tree.subList(4, 7),
        changes(today, "tree --from " + tree.get(4).get("arrival").getAsString()));
    runToday(0, "wal", "verify", sandbox.dataNode().walDir().resolveSibling("walfeed").toString());
  }

  private void continueTheReplays() throws Exception {
    insert(5, 50);
    replay(earlier, oldTarget, "tree --name old_replay");
    oldTarget.assertRows(ROWS, "2|21", "4|40", "5|50");
    // A replay that started over would erase this row, and one that copied would set no region.
    upgradedTarget.execute("INSERT INTO plant (device, time, v) VALUES ('own', 'epoch', 7)");
    replay(today, upgradedTarget, "tree --name upgraded_replay --latest --rejects");
    upgradedTarget.assertRows(ROWS, "0|7", "2|21", "4|40", "5|50");
    upgradedTarget.assertRows("SELECT count(*) FROM plant WHERE _region IS NOT NULL", "3");
    replay(today, upgradedTables, "tables --name upgraded_tables --layout narrow");
    upgradedTables.assertRows("SELECT id, measurement, value_int32 FROM meters", "a|v|20");
    replay(today, newTarget, "tree --name new_replay");
    newTarget.assertRows(ROWS, "2|21", "4|40", "5|50");
  }

  private void useTheEarlierCommandsOnTodaysAgent() throws Exception {
    run(earlier, "group reset --topic tree --group upgraded --to end --execute");
    // IoTDB reads the name as a regular expression, and so deletes the other series as well.
    iotdb.treeSql("INSERT INTO " + DEVICE + "(time, `x.y`, `x-y`) VALUES (6, 1, 1)");
    iotdb.treeSql("DELETE FROM " + DEVICE + ".`x.y`");
    insert(7, 70);
    assertMentions(run(today, "tail --until-caught-up --topic tree --group new"), "unknown effect");
    List<JsonObject> seen = changes(earlier, "tree --group upgraded");
    assertTrue(seen.toString(), summary(seen).contains("notice unobserved"));
    assertEquals("7=70", summary(seen).get(seen.size() - 1));
    replay(earlier, oldTarget, "tree --name old_replay");
    oldTarget.assertRows(ROWS, "2|21", "4|40", "5|50", "7|70");
    assertMentions(run(earlier, "status"), "group upgraded,");
    assertMentions(run(earlier, "doctor"), "the WAL and the settings are usable");
    run(earlier, "group delete --topic tree --group upgraded");
  }

  private void insert(int time, int value) throws Exception {
    iotdb.treeSql("INSERT INTO %s(time, v) VALUES (%d, %d)".formatted(DEVICE, time, value));
  }

  private void delete(int time) throws Exception {
    iotdb.treeSql("DELETE FROM %s.v WHERE time = %d".formatted(DEVICE, time));
  }

  private void replay(Commands commands, Database target, String arguments) throws Exception {
    run(
        commands,
        "replay --until-caught-up --workers 2 --target " + target.url() + " --topic " + arguments);
  }

  private List<JsonObject> changes(Commands commands, String arguments) throws Exception {
    return run(commands, TAIL + arguments)
        .lines()
        .filter(line -> line.startsWith("{"))
        .map(line -> JsonParser.parseString(line).getAsJsonObject())
        .toList();
  }

  private static List<String> summary(List<JsonObject> changes) {
    return changes.stream()
        .map(
            change ->
                switch (change.get("type").getAsString()) {
                  case "insert" ->
                      change.get("time") + "=" + change.getAsJsonObject("values").get("v");
                  case "delete" -> "delete " + change.get("endTime");
                  default -> "notice " + change.get("kind").getAsString();
                })
        .toList();
  }

  private String run(Commands commands, String line) throws Exception {
    return commands.run(0, (line + " --source " + Sandbox.HOST + ":" + sandbox.port()).split(" "));
  }

  private static String runToday(int exitCode, String... arguments) {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    int actual = WalfeedCommand.run(Map.of(), printed, printed, arguments);
    assertEquals(String.join(" ", arguments) + "\n" + printed.toString(UTF_8), exitCode, actual);
    return printed.toString(UTF_8);
  }
}
