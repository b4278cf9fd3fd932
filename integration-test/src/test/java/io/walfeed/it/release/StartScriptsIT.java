package io.walfeed.it.release;

import static io.walfeed.it.support.Errors.assertMentions;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assume.assumeTrue;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Sql;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.Ports;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iotdb.session.Session;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/**
 * The manual's steps on a copy of the distribution that {@code --iotdb-home} names, started by its
 * own scripts and without a locale, as a service is.
 */
public class StartScriptsIT {
  private static final String JAVA_HOME = System.getProperty("java.home");
  private static final String NAME = "root.plant.温度";

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private final Deque<Program> nodes = new ArrayDeque<>();
  private Path work;
  private Path home;
  private Path conf;
  private Path command;
  private int port;

  @After
  public void stopNodes() throws Exception {
    while (!nodes.isEmpty()) {
      nodes.pop().close();
    }
  }

  @Test
  public void installRestartProbeTailAndUninstall() throws Exception {
    assumeTrue("It needs a distribution: give --iotdb-home", Host.IOTDB.home().isPresent());
    unpack(Host.IOTDB.home().orElseThrow());
    String stock = Files.readString(conf.resolve("datanode-env.sh"));
    nodes.push(start("confignode"));
    startDataNode();
    String report = walfeed(1, "doctor", "--probe", "--source", source());
    assertMentions(report, "without the Walfeed agent", "no DataNode was proved", "IoTDB ");
    assertFalse(report, report.contains("subscription_enabled"));

    String[] folders = {"--iotdb-home", home.toString(), "--iotdb-conf", conf.toString()};
    String installed = walfeed(0, with("install", folders));
    assertMentions(installed, conf.resolve("datanode-env.sh").toString(), "datanode-env.bat");
    assertFalse(installed, installed.contains("warning"));
    nodes.pop().close();
    startDataNode();
    assertMentions(
        walfeed(0, "doctor", "--probe", "--source", source()), "  proved in the tree model");

    String[] tail = {"--source", source(), "--topic", "t", "--group", "g", "--until-caught-up"};
    try (Session session = session()) {
      session.executeNonQueryStatement("CREATE TOPIC t WITH ('mode'='incremental')");
      walfeed(0, with("tail", tail));
      session.executeNonQueryStatement("INSERT INTO " + NAME + "(time, s) VALUES (1, 'süd')");
    }
    assertMentions(walfeed(0, with("tail", tail)), NAME, "süd");

    walfeed(0, with("uninstall", folders));
    assertEquals(stock, Files.readString(conf.resolve("datanode-env.sh")));
    assertEquals(stock, Files.readString(home.resolve("conf/datanode-env.sh")));
  }

  private void unpack(Path original) throws Exception {
    work = folder.getRoot().toPath();
    home = Files.createDirectory(work.resolve("iotdb"));
    conf = work.resolve("etc");
    for (String part : List.of("conf", "sbin")) {
      Program.run(work, "cp", "-RL", original.resolve(part).toString(), home.toString());
    }
    Files.createSymbolicLink(home.resolve("lib"), original.resolve("lib"));
    Files.writeString(home.resolve("conf/iotdb-system.properties"), settings());
    Program.run(work, "cp", "-R", home.resolve("conf").toString(), conf.toString());
    Path archive = ReleaseIT.archiveIn(Checkout.root());
    Program.run(work, "tar", "-xzf", archive.toString());
    command = work.resolve(archive.getFileName().toString().replace(".tar.gz", "/bin/walfeed"));
    for (Path scripts : List.of(home.resolve("conf"), conf)) {
      limitMemory(scripts.resolve("confignode-env.sh"), "512M");
      limitMemory(scripts.resolve("datanode-env.sh"), "1536M");
    }
  }

  private static void limitMemory(Path script, String size) throws IOException {
    String text = Files.readString(script);
    assertMentions(text, "\nMEMORY_SIZE=");
    Files.writeString(script, text.replaceFirst("\nMEMORY_SIZE=.*", "\nMEMORY_SIZE=" + size));
  }

  private String settings() {
    Map<String, Object> settings = new LinkedHashMap<>();
    Stream.of("cn_internal", "dn_internal", "dn_rpc")
        .forEach(service -> settings.put(service + "_address", Sandbox.HOST));
    Stream.of(
            "cn_internal",
            "cn_consensus",
            "dn_rpc",
            "dn_internal",
            "dn_mpp_data_exchange",
            "dn_schema_region_consensus",
            "dn_data_region_consensus")
        .forEach(service -> settings.put(service + "_port", Ports.claim(work)));
    port = (Integer) settings.get("dn_rpc_port");
    String seed = Sandbox.HOST + ":" + settings.get("cn_internal_port");
    settings.put("cn_seed_config_node", seed);
    settings.put("dn_seed_config_node", seed);
    settings.put("disk_space_warning_threshold", "0.001");
    settings.put("subscription_consensus_retention_min_free_disk_in_bytes", "256MB");
    StringBuilder text = new StringBuilder();
    settings.forEach((key, value) -> text.append(key).append('=').append(value).append('\n'));
    return text.toString();
  }

  /** In the foreground the script becomes the JVM, so closing the program stops the node. */
  private Program start(String node) throws IOException {
    return new Program(
        work,
        Map.of(),
        List.of(
            "env",
            "-i",
            "PATH=" + System.getenv("PATH"),
            "JAVA_HOME=" + JAVA_HOME,
            "IOTDB_CONF=" + conf,
            // IoTDB takes names that are not ASCII only if its ConfigNode runs in UTF-8 too.
            "CONFIGNODE_JMX_OPTS=-Dfile.encoding=UTF-8",
            "bash",
            home.resolve("sbin/start-" + node + ".sh").toString()));
  }

  private void startDataNode() throws Exception {
    nodes.push(start("datanode"));
    nodes.element().awaitOutput("DataNode is set up successfully");
    Await.untilAsserted(
        () -> {
          try (Session session = session()) {
            assertEquals(List.of("Running"), Sql.column(session, "SHOW DATANODES", "Status"));
          }
        });
  }

  private Session session() throws Exception {
    Session session =
        new Session.Builder().host(Sandbox.HOST).port(port).enableAutoFetch(false).build();
    session.open();
    return session;
  }

  private String source() {
    return Sandbox.HOST + ":" + port;
  }

  private static String[] with(String first, String[] rest) {
    return Stream.concat(Stream.of(first), Stream.of(rest)).toArray(String[]::new);
  }

  private String walfeed(int exitCode, String... arguments) throws Exception {
    List<String> line = new ArrayList<>(List.of(with(command.toString(), arguments)));
    return new Program(work, Map.of("JAVA_HOME", JAVA_HOME), line).finish(exitCode, Await.TIMEOUT);
  }
}
