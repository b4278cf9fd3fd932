package io.walfeed.it.client;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.cli.WalfeedCommand;
import io.walfeed.client.Change;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Errors;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.Checkout;
import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.utils.Binary;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class CommandsIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private final Clients clients = new Clients(iotdb);
  private final String group = Names.unique("group");
  private Map<String, String> environment = Map.of();
  private String device;
  private String topic;

  @Before
  public void createTopic() throws Exception {
    device = iotdb.treeDatabase() + ".d";
    topic = iotdb.treeTopic("'path'='" + device + ".**'");
  }

  private String[] arguments(String line) {
    return (line + " --source " + clients.address())
        .replace("TOPIC", "--topic " + topic)
        .replace("GROUP", "--group " + group)
        .split(" ");
  }

  private String run(int expectedCode, String line) {
    return clients.run(expectedCode, environment, arguments(line));
  }

  private static JsonObject json(String line) {
    return JsonParser.parseString(line).getAsJsonObject();
  }

  private JsonObject onlyStream() {
    JsonObject status = json(run(0, "status TOPIC GROUP --json"));
    assertEquals(0, status.getAsJsonArray("missingNodes").size());
    return status
        .getAsJsonArray("groups")
        .get(0)
        .getAsJsonObject()
        .getAsJsonArray("streams")
        .asList()
        .stream()
        .map(stream -> stream.getAsJsonObject())
        .max((a, b) -> a.get("lagBytes").getAsInt() - b.get("lagBytes").getAsInt())
        .orElseThrow();
  }

  @Test
  public void tailPrintsExactValuesInEachFormatAndLeavesNothingBehind() throws Exception {
    clients.subscribe(group, topic).close();
    iotdb
        .tree()
        .insertRecord(
            device,
            1_500,
            List.of("nan", "big", "raw", "note"),
            List.of(TSDataType.DOUBLE, TSDataType.INT64, TSDataType.BLOB, TSDataType.TEXT),
            List.of(Double.NaN, Long.MAX_VALUE, new Binary(new byte[] {0, -1}), "=1,\n\"é\""));
    iotdb.treeSql("DELETE FROM " + device + ".nan WHERE time < 9");
    String tail = "tail TOPIC --from beginning --until-caught-up --format ";

    List<JsonObject> lines = run(0, tail + "jsonl").lines().map(CommandsIT::json).toList();
    JsonObject row = lines.stream().filter(line -> line.has("values")).findFirst().orElseThrow();
    assertEquals(
        json("{nan:'NaN', big:'9223372036854775807', raw:'0x00ff', note:'=1,\\n\"é\"'}"),
        row.get("values"));
    assertTrue(
        lines.stream()
            .anyMatch(line -> line.has("endTime") && line.get("endTime").getAsInt() == 8));
    assertEquals(run(0, tail + "jsonl"), run(0, tail + "jsonl --compress"));
    assertMentions(
        run(0, tail + "csv"),
        "type,position,",
        device + ",,1500,big,INT64,9223372036854775807\n",
        ",note,TEXT,\"'=1,\n\"\"é\"\"\"\n",
        "\ndelete,w1");
    assertMentions(
        run(0, tail + "table"), "1970-01-01T00:00:01.500Z", "note=\"=1,\\n\\\"é\\\"\"", "(delete)");
    assertEquals(1, json(run(0, "status TOPIC --json")).getAsJsonArray("groups").size());
  }

  @Test
  public void statusShowsTheLagOfAGroupWithoutMembersAndTailCommits() throws Exception {
    assertEquals("", run(0, "tail TOPIC GROUP --until-caught-up --format jsonl"));
    Rows.write(iotdb.tree(), device, 0, 100);
    Await.until("the lag shows", () -> onlyStream().get("lagBytes").getAsInt() >= 1_600);
    assertMentions(
        run(0, "status"), "Topic " + topic + ", group " + group + ", owner root, members: none");
    assertEquals(100, run(0, "tail TOPIC GROUP --until-caught-up --format jsonl").lines().count());
    assertEquals("", run(0, "tail TOPIC GROUP --until-caught-up --format jsonl"));
    Await.untilAsserted(() -> assertEquals("caught up", onlyStream().get("state").getAsString()));
    assertEquals(0, onlyStream().get("lagBytes").getAsInt());
  }

  @Test
  public void aGroupOfOfficialConsumersIsRewoundOnlyWithExecute() throws Exception {
    OfficialConsumer official = iotdb.subscribe(group, topic);
    Cells written = Rows.write(iotdb.tree(), device, 0, 10);
    new Feed().drain(official, written);
    assertMentions(run(0, "group reset TOPIC GROUP --to beginning"), "rewinds", "--execute");
    assertFalse(new Feed().pollAndCommit(official));
    assertMentions(run(0, "group reset TOPIC GROUP --to beginning --execute"), "has moved");
    new Feed().drain(official, written).assertNoRepeats();
  }

  @Test
  public void resetGoesToAPositionATimeAndTheEndOfOneRegion() throws Exception {
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    Rows.write(iotdb.tree(), device, 0, 2);
    long firstDoneMs = System.currentTimeMillis();
    Await.until("the clock moves on", () -> System.currentTimeMillis() > firstDoneMs + 1);
    Rows.write(iotdb.tree(), device, 2, 5);
    Change second = Clients.drain(consumer).get(1);
    consumer.close();
    String reset = "group reset TOPIC GROUP --execute --to ";
    String rest = "tail TOPIC GROUP --until-caught-up --format jsonl";

    run(0, reset + second.position());
    assertEquals(3, run(0, rest).lines().count());
    run(0, reset + second.arrivalTime());
    assertEquals(3, run(0, rest).lines().count());
    run(0, reset + "beginning");
    JsonObject moved = json(run(0, reset + "end --json --region " + second.stream().region()));
    assertEquals(1, moved.getAsJsonArray("moves").size());
    assertEquals("", run(0, rest));
    assertMentions(run(5, reset + "end --region 999999"), "no region 999999");
  }

  @Test
  public void aGroupIsDeletedOnlyWithoutMembers() throws Exception {
    WalfeedConsumer consumer = clients.subscribe(group, topic);
    assertMentions(run(1, "group delete TOPIC GROUP"), "members");
    consumer.close();
    Rows.write(iotdb.tree(), device, 0, 1);
    run(0, "group delete TOPIC GROUP");
    assertMentions(run(5, "status TOPIC GROUP"), group);
    assertEquals("", run(0, "tail TOPIC GROUP --until-caught-up --format jsonl"));
  }

  @Test
  public void doctorPassesAndRefusalsHaveTheirExitCodes() {
    assertTrue(json(run(0, "doctor --json")).get("healthy").getAsBoolean());
    assertMentions(run(5, "tail --topic nope"), "nope");
    environment = Map.of("WALFEED_PASSWORD", "wrong");
    assertMentions(run(4, "status"), "WALFEED_PASSWORD");
  }

  @Test
  public void doctorAndTailSayWhatThisIotdbLacks() throws Exception {
    String doctor = run(0, "doctor");
    assertTrue(doctor, Pattern.compile("DataNode 1 +IoTDB \\d").matcher(doctor).find());
    assertEquals(doctor, !Host.IOTDB.hasTableModel(), doctor.contains("has no table model"));
    if (!Host.IOTDB.hasTableModel()) {
      Errors.assertRefused(() -> iotdb.treeTopic("'database'='plant'"), "no table model");
      return;
    }
    boolean lacksAttributes = !Host.IOTDB.logsAttributes();
    assertEquals(doctor, lacksAttributes, doctor.contains("lacks the ATTRIBUTE columns"));
    topic = iotdb.tableTopic("'database'='" + iotdb.tableDatabase() + "'");
    String tail = run(0, "tail TOPIC --until-caught-up");
    assertEquals(tail, lacksAttributes, tail.contains("ATTRIBUTE columns are not shown"));
  }

  @Test
  public void statusNamesAGroupThatDoesNotExist() throws Exception {
    String other = iotdb.treeTopic("'path'='" + device + "2.**'");
    clients.subscribe(group, other);
    assertMentions(run(0, "status --group nope"), "No group named nope.");
    assertMentions(run(0, "status TOPIC"), "No group in topic " + topic);
    assertMentions(run(0, "status GROUP"), "Topic " + other);
  }

  private Process start(String line, File errors) throws Exception {
    List<String> command = new ArrayList<>();
    command.addAll(List.of(Checkout.java().toString(), "-XX:TieredStopAtLevel=1", "-cp"));
    command.addAll(List.of(System.getProperty("java.class.path"), WalfeedCommand.class.getName()));
    command.addAll(List.of(arguments(line)));
    Process process = new ProcessBuilder(command).redirectError(errors).start();
    iotdb.closeLater(process::destroyForcibly);
    assertNotNull("it prints a first line", process.inputReader().readLine());
    return process;
  }

  private static void assertEndsQuietly(Process process, File errors) throws Exception {
    assertTrue(process.waitFor(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
    assertEquals("", Files.readString(errors.toPath()));
    assertEquals(0, process.exitValue());
  }

  @Test
  public void aClosedPipeEndsTailQuietlyAndCommitsNothingUnprinted() throws Exception {
    File errors = folder.newFile();
    Process tail = start("tail TOPIC GROUP", errors);
    tail.getInputStream().close();
    Rows.write(iotdb.tree(), device, 0, 3);
    assertEndsQuietly(tail, errors);
    assertEquals(3, run(0, "tail TOPIC GROUP --until-caught-up --format jsonl").lines().count());
  }

  @Test
  public void aSignalEndsTailCleanly() throws Exception {
    File errors = folder.newFile();
    Process tail = start("tail TOPIC", errors);
    tail.toHandle().destroy();
    assertEndsQuietly(tail, errors);
    assertEquals(0, json(run(0, "status TOPIC --json")).getAsJsonArray("groups").size());
  }

  @Test
  public void statusKeepsWatchingUntilItsPipeCloses() throws Exception {
    File errors = folder.newFile();
    Process status = start("status --watch --json", errors);
    clients.subscribe(group, topic);
    Await.until("the new group shows", () -> status.inputReader().readLine().contains(group));
    status.getInputStream().close();
    assertEndsQuietly(status, errors);
  }
}
