package io.walfeed.it.sandbox;

import static io.walfeed.it.support.Errors.assertMentions;
import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.demo.Demo;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Disk;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.Sql;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Ports;
import io.walfeed.sandbox.Sandbox;
import io.walfeed.sandbox.SandboxCommand;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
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
    String output = run(0, Demo.class);

    assertMentions(output, "temperature", "median", "Check against SELECT: OK");
    assertEquals(
        List.of(),
        Disk.files(folder.getRoot().toPath()).stream()
            .filter(file -> file.toString().contains("walfeed-sandbox-"))
            .toList());
  }

  @Test
  public void aSandboxRestartsWithItsSettingsAndKillsNoStranger() throws Exception {
    Path dir = folder.getRoot().toPath().resolve("my sandbox");
    String port = Integer.toString(Ports.claim(folder.getRoot().toPath()));
    assertMentions(
        sandbox(0, "start", dir.toString(), "--port", port, "--set", SIMPLE_CONSENSUS),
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
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes());
    assertEquals(output, exitCode, process.waitFor());
    return output;
  }
}
