package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.Ports;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Two processes of one replay, as a supervisor and a real Prometheus see them. */
public class ReplayServiceIT {
  private static final Path RULES = Checkout.root().resolve("docs/alerts.yml");

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test
  public void eachAlertFiresForItsFaultAndNoOther() throws Exception {
    Path cases = Checkout.root().resolve("integration-test/src/test/resources/alerts-test.yml");
    Process promtool =
        new ProcessBuilder("promtool", "test", "rules", cases.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(promtool.getInputStream().readAllBytes(), UTF_8);
    assertEquals(output, 0, promtool.waitFor());
    assertMentions(
        Files.readString(cases),
        matches("alert: (\\w+)", Files.readString(RULES)).toArray(String[]::new));
  }

  private static List<String> matches(String pattern, String text) {
    return Pattern.compile(pattern).matcher(text).results().map(found -> found.group(1)).toList();
  }

  private static int status(int port, String path) throws IOException {
    URI uri = URI.create("http://127.0.0.1:" + port + path);
    return ((HttpURLConnection) uri.toURL().openConnection()).getResponseCode();
  }

  @Test
  public void aStandbyTakesOverAndEveryQueryOfTheDashboardHasData() throws Exception {
    Path home = folder.getRoot().toPath();
    int first = Ports.claim(home);
    int second = Ports.claim(home);
    String setting = "(?m)^" + SharedSandbox.METRICS_PORT + " *= *(\\d+)";
    int agent =
        Integer.parseInt(matches(setting, Files.readString(iotdb.node().settingsFile())).get(0));
    PrometheusServer prometheus =
        iotdb.closeLater(new PrometheusServer(home, RULES, first, second, agent));
    String database = iotdb.treeDatabase();
    String table = database.substring("root.".length());
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    db.audit();
    Replays.Child active = replays.start("--metrics=" + first, "--workers=2");
    active.awaitOutput("following");
    Path password = Files.writeString(home.resolve("password"), Sandbox.PASSWORD + "\r\n");
    Replays.Child standby =
        replays.start("--metrics=" + second, "--workers=2", "--password-file=" + password);
    Rows.write(iotdb.tree(), database + ".d", 0, 100);
    assertMentions(
        replays.run(1, "replay", "--layout=narrow"), "waiting as a standby", "began with");
    standby.awaitOutput("waiting as a standby");
    assertEquals(
        List.of(200, 200, 503),
        List.of(status(first, "/ready"), status(second, "/health"), status(second, "/ready")));
    assertDashboardHasData(prometheus, replays.topic());

    // As if its machine had vanished: PostgreSQL drops it, and IoTDB still has it as a member.
    try (Freeze frozen = new Freeze((int) active.process().pid())) {
      db.rows(
          "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_database d ON d.oid = database"
              + " WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND datname = current_database()");
      Rows.write(iotdb.tree(), database + ".d", 100, 200);
      Await.until("the standby has taken over", () -> standby.isAlive() && db.count(table) == 200);
    }
    active.awaitOutput("waiting as a standby");
    assertEquals(List.of(503, 200), List.of(status(first, "/ready"), status(second, "/ready")));
    standby.kill();
    Rows.write(iotdb.tree(), database + ".d", 200, 300);
    Await.until("it has taken over again", () -> active.isAlive() && db.count(table) == 300);
    active.stopCleanly();
    db.assertNothingAppliedTwice();
    active
        .output()
        .lines()
        .filter(line -> !line.startsWith("Stopped: "))
        .forEach(line -> assertTrue(line, line.matches("\\d{4}-\\d\\d-\\d\\dT\\S+ .+")));
    Files.writeString(password, "wrong");
    replays.run(4, "verify", "--password-file=" + password);
  }

  private static void assertDashboardHasData(PrometheusServer prometheus, String name)
      throws Exception {
    String text = Files.readString(Checkout.root().resolve("docs/grafana-dashboard.json"));
    List<JsonObject> targets = new ArrayList<>();
    for (JsonElement panel :
        JsonParser.parseString(text).getAsJsonObject().getAsJsonArray("panels")) {
      JsonArray ofPanel = panel.getAsJsonObject().getAsJsonArray("targets");
      Stream.ofNullable(ofPanel)
          .flatMap(all -> all.asList().stream())
          .forEach(t -> targets.add(t.getAsJsonObject()));
    }
    assertFalse(targets.isEmpty());
    for (JsonObject target : targets) {
      String query =
          target.get("expr").getAsString().replace("$replay", name).replace("$topic", name);
      assertHasLabels(
          prometheus, query, matches("\\{\\{(\\w+)}}", target.get("legendFormat").getAsString()));
    }
    for (String variable : matches("label_values\\((.*?)\\)", text)) {
      assertHasLabels(prometheus, variable.split(", ")[0], List.of(variable.split(", ")[1]));
    }
    // The rules' own cases make up their series, so they would not notice a name that has changed.
    for (String metric : matches("\\b(walfeed_\\w+|up_time)", Files.readString(RULES))) {
      assertHasLabels(prometheus, metric, List.of());
    }
    assertEquals("[]", prometheus.query("ALERTS{replay=\"" + name + "\"}").toString());
  }

  private static void assertHasLabels(
      PrometheusServer prometheus, String query, List<String> labels) throws Exception {
    Await.untilAsserted(
        () -> {
          JsonArray series = prometheus.query(query);
          assertFalse("no data for " + query, series.isEmpty());
          Set<String> found = series.get(0).getAsJsonObject().getAsJsonObject("metric").keySet();
          assertTrue(query + " has only " + found, found.containsAll(labels));
        });
  }
}
