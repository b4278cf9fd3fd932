package io.walfeed.it.sandbox;

import static io.walfeed.it.support.Errors.assertMentions;
import static io.walfeed.it.support.Errors.assertRefused;
import static java.util.stream.Collectors.toMap;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.bench.Bench;
import io.walfeed.demo.Demo;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Disk;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.Sql;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.Ports;
import io.walfeed.sandbox.Sandbox;
import io.walfeed.sandbox.SandboxCommand;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iotdb.session.Session;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** The main classes behind the scripts. The scripts themselves would build in mid-build. */
public class LaunchersIT {
  private static final String SIMPLE_CONSENSUS =
      "data_region_consensus_protocol_class=org.apache.iotdb.consensus.simple.SimpleConsensus";

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test
  public void theDemoChecksItsRowsAndLeavesNothingBehind() throws Exception {
    // It always runs the build's IoTDB, whose consumer it is compiled against.
    String output = run(0, Demo.class);

    assertMentions(output, "temperature", "median", "Check against SELECT: OK");
    assertEquals(
        List.of(),
        Disk.files(folder.getRoot().toPath()).stream()
            .filter(file -> file.toString().contains("walfeed-sandbox-"))
            .toList());
  }

  @Test
  public void thePostgresDemoChecksHistoryAndLiveRows() throws Exception {
    // Under root, PostgreSQL runs as another user, who must reach its folder.
    assertTrue(folder.getRoot().setExecutable(true, false));
    String output = run(0, Demo.class, "postgres");

    assertMentions(
        output, "history has arrived: 3,000", "live rows", "degC", "OK. PostgreSQL's 3,300 rows");
  }

  @Test
  public void aSandboxRestartsWithItsSettingsChangesNoDistributionAndKillsNoStranger()
      throws Exception {
    Path dir = folder.getRoot().toPath().resolve("my sandbox");
    String port = Integer.toString(Ports.claim(folder.getRoot().toPath()));
    Path home = Host.IOTDB.home().isPresent() ? Host.IOTDB.home().get() : unpackTheBuildsIotdb();
    Map<Path, String> homeBefore = stateOf(home);
    assertMentions(
        sandbox(
            0,
            "start",
            dir.toString(),
            "--port",
            port,
            "--set",
            SIMPLE_CONSENSUS,
            "--iotdb-home",
            home.toString()),
        "every interface",
        "password");
    try (Sandbox sandbox = Sandbox.open(dir)) {
      DataNode node = sandbox.dataNode();
      Cells written;
      try (Session session = node.session()) {
        assertEquals(List.of(), Sql.rows(session, "SHOW DATABASES"));
        written = Rows.write(session, "root.a.d", 0, 10);
        session.executeNonQueryStatement("FLUSH");
      }
      Path pidFile = dir.resolve("datanode-1/pid");
      long pid = Long.parseLong(Files.readString(pidFile).strip());
      assertEquals(node.pid(), pid);
      node.kill();

      // The id has since been given to another process: this one.
      Files.writeString(pidFile, Long.toString(ProcessHandle.current().pid()));
      assertFalse(node.isRunning());
      assertMentions(sandbox(0, "start", dir.toString()), ":" + port);
      assertNotEquals(pid, node.pid());
      for (Path each : List.of(node.dir(), sandbox.configNodeDir())) {
        assertMentions(Files.readString(each.resolve("conf/classpath.args")), home + "/lib/");
      }
      try (Session session = node.session()) {
        written.addAll(Rows.write(session, "root.a.d", 10, 20));
        Cells.selectTree(session, "root.a").assertEquals(written);
        // The saved consensus protocol keeps no WAL that the agent could serve.
        assertRefused(
            () -> session.executeNonQueryStatement("CREATE TOPIC t WITH ('mode'='incremental')"),
            "IoTConsensus");
      }

      sandbox(0, "stop", dir.toString());
      assertFalse(node.isRunning());
      assertTrue(Files.notExists(dir.resolve("confignode/pid")));
    }
    assertEquals(homeBefore, stateOf(home));
  }

  /** A distribution's layout, of the jars that Maven has resolved. */
  private Path unpackTheBuildsIotdb() throws IOException {
    Path lib = folder.newFolder("my iotdb", "lib").toPath();
    List<Path> jars = IotdbInstallation.ofTheBuild().jars();
    for (int i = 0; i < jars.size(); i++) {
      Files.createSymbolicLink(lib.resolve("%03d.jar".formatted(i)), jars.get(i));
    }
    return lib.getParent();
  }

  /** Folders too, whose date shows a file that has come and gone. */
  private static Map<Path, String> stateOf(Path home) throws IOException {
    try (Stream<Path> files = Files.walk(home)) {
      return files.collect(
          toMap(file -> file, file -> file.toFile().length() + " " + file.toFile().lastModified()));
    }
  }

  @Test
  public void aHomeThatIsNoDistributionIsRefusedByEveryScript() throws Exception {
    String dir = folder.getRoot().toPath().resolve("never").toString();
    Path clientOnly = folder.newFolder("client", "lib").toPath();
    Files.copy(Checkout.agentJar(), clientOnly.resolve("other.jar"));
    String empty = folder.newFolder("empty").toString();
    Map<Object, String> causes =
        Map.of(
            folder.getRoot().toPath().resolve("missing"),
            "does not exist",
            folder.newFile("iotdb.zip"),
            "unpack it",
            empty,
            "no folder lib",
            clientOnly.getParent(),
            "DataNode");
    causes.forEach(
        (home, cause) ->
            assertRefused(
                () -> IotdbInstallation.at(Path.of(home.toString())), home.toString(), cause));

    String refusal = empty + " is not an unpacked IoTDB distribution";
    assertMentions(sandbox(1, "start", dir, "--iotdb-home", empty), refusal);
    assertTrue(Files.notExists(Path.of(dir)));
    assertMentions(run(2, Bench.class, "--iotdb-home", empty), refusal);
    String script = Checkout.root().resolve("scripts/test").toString();
    assertMentions(run(1, List.of(script, "--iotdb-home", empty)), refusal);
  }

  @Test
  public void figuresOfAnotherIotdbNeedItsName() throws Exception {
    String home = unpackTheBuildsIotdb().toString();
    assertMentions(
        run(2, Bench.class, "latency", "--write-docs", "--iotdb-home", home),
        "give both --iotdb-home and --release");
  }

  @Test
  public void badRequestsAreRefusedBeforeAnythingIsMade() throws Exception {
    String dir = folder.getRoot().toPath().resolve("never").toString();
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String port = Integer.toString(taken.getLocalPort());
      assertMentions(sandbox(1, "start", dir, "--port", port), port, "in use");
    }
    assertMentions(sandbox(1, "start", dir, "--replicas", "2"), "2 replicas");
    assertMentions(sandbox(2, "start", dir, "--set", "nonsense"), "nonsense");
    assertMentions(sandbox(1, "stop", dir), "not a sandbox");
    assertTrue(Files.notExists(Path.of(dir)));
  }

  private String sandbox(int exitCode, String... args) throws Exception {
    return run(exitCode, SandboxCommand.class, args);
  }

  private String run(int exitCode, Class<?> main, String... args) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Checkout.java().toString());
    if (main == Demo.class) {
      command.add("-Djava.io.tmpdir=" + folder.getRoot());
    }
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(List.of(args));
    return run(exitCode, command);
  }

  private static String run(int exitCode, List<String> command) throws Exception {
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes());
    assertEquals(output, exitCode, process.waitFor());
    return output;
  }
}
