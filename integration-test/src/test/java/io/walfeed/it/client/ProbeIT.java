package io.walfeed.it.client;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.cli.WalfeedCommand;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Disk;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.Sql;
import io.walfeed.sandbox.Checkout;
import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.iotdb.session.Session;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** {@code doctor --probe} on one DataNode. {@code ReplicatedChangesIT} runs it on two. */
public class ProbeIT {
  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private final Clients clients = new Clients(iotdb);

  /** The probe's databases, topics and groups. */
  private List<String> scratch() throws Exception {
    List<String> names = new ArrayList<>();
    for (Session session :
        Host.IOTDB.hasTableModel() ? List.of(iotdb.tree(), iotdb.table()) : List.of(iotdb.tree())) {
      names.addAll(Sql.column(session, "SHOW DATABASES", "Database"));
      names.addAll(Sql.column(session, "SHOW TOPICS", "TopicName"));
    }
    names.removeIf(name -> !name.contains("walfeed_probe_"));
    return names;
  }

  @Test
  public void itProvesEachModelAndLeavesTheUsersDatabasesAlone() throws Exception {
    String database = iotdb.treeDatabase();
    Rows.write(iotdb.tree(), database + ".d", 0, 3);
    String other = "root.walfeed_probe_other";
    iotdb.treeSql("CREATE DATABASE " + other);
    iotdb.closeLater(() -> iotdb.treeSql("DROP DATABASE " + other));

    String printed = clients.run(0, "doctor --probe --json");
    JsonObject report = JsonParser.parseString(printed).getAsJsonObject();
    assertTrue(report.get("healthy").getAsBoolean());
    assertMentions(printed, "\"proved in the tree model", other + " belongs to another probe");
    assertEquals(
        printed, Host.IOTDB.hasTableModel(), printed.contains("\"proved in the table model"));
    assertEquals(List.of(other), scratch());
    assertTrue(
        clients.admin().status().groups().stream().noneMatch(g -> g.group().contains("probe")));
    assertFalse("only a flush seals a file", hasSealedFile(database));
    iotdb.treeSql("FLUSH " + database);
    assertTrue(hasSealedFile(database));
  }

  private boolean hasSealedFile(String database) {
    return Disk.files(iotdb.node().dir()).stream()
        .anyMatch(file -> file.toString().matches(".*/" + database + "/.*\\.tsfile\\.resource"));
  }

  @Test
  public void everyMissingPrivilegeIsNamedBeforeAnythingIsMade() throws Exception {
    String user = Names.unique("user");
    iotdb.treeSql("CREATE USER " + user + " 'user_password'");
    iotdb.closeLater(() -> iotdb.treeSql("DROP USER " + user));
    iotdb.treeSql("GRANT WRITE_SCHEMA ON root.** TO USER " + user);
    String[] command = {"doctor", "--probe", "--user", user, "--source", clients.address()};
    String printed = clients.run(4, Map.of("WALFEED_PASSWORD", "user_password"), command);
    assertMentions(
        printed, "not proved", "MANAGE_DATABASE", "USE_PIPE", "WRITE_DATA ON root.**", "FLUSH");
    assertFalse(printed, printed.contains("WRITE_SCHEMA"));
    assertEquals(printed, Host.IOTDB.hasTablePrivileges(), printed.contains("DROP ON ANY"));
    assertEquals(List.of(), scratch());
  }

  @Test
  public void aSignalEndsItUnprovedAndItCleansUp() throws Exception {
    File output = folder.newFile();
    List<String> command = new ArrayList<>();
    command.addAll(List.of(Checkout.java().toString(), "-XX:TieredStopAtLevel=1", "-cp"));
    command.addAll(List.of(System.getProperty("java.class.path"), WalfeedCommand.class.getName()));
    command.addAll(List.of("doctor", "--probe", "--source", clients.address()));
    Process probe =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output).start();
    iotdb.closeLater(probe::destroyForcibly);
    Await.until("it has made something", () -> !scratch().isEmpty() || !probe.isAlive());
    probe.toHandle().destroy();
    assertTrue(probe.waitFor(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS));
    assertMentions(Files.readString(output.toPath()), "not proved", "was interrupted");
    assertEquals(1, probe.exitValue());
    assertEquals(List.of(), scratch());
  }
}
