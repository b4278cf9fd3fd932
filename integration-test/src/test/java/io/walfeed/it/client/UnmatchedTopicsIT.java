package io.walfeed.it.client;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import com.google.gson.JsonParser;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import java.util.Locale;
import java.util.Map;
import org.junit.Rule;
import org.junit.Test;

/** What the commands say of a topic that matches nothing. */
public class UnmatchedTopicsIT {
  private static final String PASSWORD = "user_password";

  @Rule public final Iotdb iotdb = new Iotdb();

  private final Clients clients = new Clients(iotdb);
  private String user = "root";

  private String run(String line) {
    return clients.run(
        0,
        user.equals("root") ? Map.of() : Map.of("WALFEED_PASSWORD", PASSWORD),
        (line + " --user " + user + " --source " + clients.address()).split(" "));
  }

  private String tail(String topic) {
    return run("tail --until-caught-up --format jsonl --topic " + topic)
        .replaceFirst("walfeed: warning: ATTRIBUTE columns .*\n", "");
  }

  private void assertUnmatched(String topic, String... parts) {
    assertMentions(tail(topic), parts);
    assertMentions(run("status --topic " + topic), parts);
  }

  private void assertQuiet(String topic) {
    assertEquals("", tail(topic));
    String status = run("status --json --topic " + topic);
    assertEquals("[]", JsonParser.parseString(status).getAsJsonObject().get("warnings").toString());
  }

  private String plant() throws Exception {
    String database = iotdb.treeDatabase();
    iotdb.treeSql("INSERT INTO " + database + ".line0(time, power, `t.1`) VALUES (1, 1, 1)");
    return database;
  }

  private void becomeUserWith(String... grants) throws Exception {
    String name = Names.unique("user");
    iotdb.treeSql("CREATE USER " + name + " '" + PASSWORD + "'");
    iotdb.closeLater(() -> iotdb.treeSql("DROP USER " + name));
    for (String grant : grants) {
      iotdb.treeSql("GRANT " + grant + " TO USER " + name);
    }
    user = name;
  }

  @Test
  public void aTreeTopicThatMatchesNoSeriesGetsAHint() throws Exception {
    String database = plant();
    String device = iotdb.treeTopic("'path'='" + database + ".line0'");
    assertUnmatched(
        device, "topic " + device + " matches no series", "'" + database + ".line0.**'");
    assertUnmatched(iotdb.treeTopic("'path'='" + database + ".*'"), "matches no series");
    assertUnmatched(iotdb.treeTopic("'path'='" + database + ".Line0.**'"), "letter case");
    assertUnmatched(iotdb.treeTopic("'path'='" + database + "x.**'"), "matches no series");
    assertUnmatched(iotdb.treeTopic("'pattern'='" + database + ".lime'"), "matches no series");
    String whole = iotdb.treeTopic("'path'='" + database + ".line0.**'");
    String doctor = run("doctor");
    assertMentions(doctor, "topic " + device, database + ".line0.**");
    assertFalse(doctor, doctor.contains(whole));
  }

  @Test
  public void aTreeTopicThatMatchesGetsNone() throws Exception {
    String database = plant();
    for (String path : new String[] {".**", ".*.power", ".line0.power", ".line0.`t.1`"}) {
      assertQuiet(iotdb.treeTopic("'path'='" + database + path + "'"));
    }
    for (String prefix : new String[] {"", ".", ".li", ".line0.po", ".line0.power"}) {
      assertQuiet(iotdb.treeTopic("'pattern'='" + database + prefix + "'"));
    }
    assertQuiet(iotdb.treeTopic("'pattern'='" + database.substring(0, 6) + "'"));
  }

  @Test
  public void tailAloneIsQuietBeforeADatabasesFirstWrite() throws Exception {
    String topic = iotdb.treeTopic("'path'='" + iotdb.treeDatabase() + ".**'");
    assertEquals("", tail(topic));
    assertMentions(run("status --topic " + topic), "none exists yet");
  }

  @Test
  public void aSchemaThatIsHiddenFromTheUserIsNotTakenForAnEmptyOne() throws Exception {
    String database = plant();
    String subtree = iotdb.treeTopic("'path'='" + database + ".line0.**'");
    String series = iotdb.treeTopic("'path'='" + database + ".line0.power'");
    String device = iotdb.treeTopic("'path'='" + database + ".line0'");
    String misspelt = iotdb.treeTopic("'path'='" + database + ".lime0.**'");
    String readData = "READ_DATA ON " + database + ".**";
    becomeUserWith(readData, "READ_SCHEMA ON " + database + ".line.**");
    assertQuiet(subtree);
    assertQuiet(series);
    assertUnmatched(device, database + ".line0.**");
    run("tail --until-caught-up --group " + Names.unique("group") + " --topic " + device);
    assertMentions(run("doctor"), "topic " + device);
    becomeUserWith(readData, "READ_SCHEMA ON " + database + ".**");
    assertQuiet(subtree);
    assertUnmatched(misspelt, "matches no series");
  }

  @Test
  public void aTableTopicNamesWhatItCouldMatch() throws Exception {
    String database = iotdb.tableDatabase();
    iotdb.tableSql("CREATE TABLE meter_1 (v INT32 FIELD)");
    String upper = iotdb.tableTopic("'database'='" + database.toUpperCase(Locale.ROOT) + "'");
    String glob = iotdb.tableTopic("'database'='" + database + "', 'table'='meter*'");
    String dotted = iotdb.tableTopic("'database'='root." + database + "'");
    for (int i = 0; i < 2; i++) {
      assertQuiet(upper);
      assertUnmatched(glob, "matches no table", "regular expression", "meter_1");
      assertUnmatched(dotted, "matches no database");
      becomeUserWith();
      if (Host.IOTDB.hasTablePrivileges()) {
        iotdb.tableSql("GRANT SELECT ON ANY TO USER " + user);
      }
    }
    user = "root";
    assertMentions(run("doctor"), "topic " + glob);
  }

  @Test
  public void aDatabaseThatIsHiddenFromTheUserIsNotTakenForAMissingOne() throws Exception {
    Host.assumeTablePrivileges();
    String topic = iotdb.tableTopic("'database'='" + iotdb.tableDatabase() + "'");
    becomeUserWith();
    assertQuiet(topic);
  }
}
