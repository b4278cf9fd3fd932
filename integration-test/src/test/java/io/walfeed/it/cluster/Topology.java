package io.walfeed.it.cluster;

import static org.junit.Assert.assertEquals;

import io.walfeed.client.Source;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Sql;
import io.walfeed.sandbox.Checkout;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.iotdb.session.Session;

/** Looks at a cluster and reshapes it, by the means that an operator has. */
final class Topology {
  /** One node's copy of a data region. */
  record Replica(int region, int node, boolean leader) {}

  private final Sandbox sandbox;
  private final DataNode steady;

  /** Asks through {@code steady}, which must stay up. */
  Topology(Sandbox sandbox, DataNode steady) {
    this.sandbox = sandbox;
    this.steady = steady;
  }

  /** Names the first three DataNodes. Any later one has to be discovered. */
  Source source() {
    String addresses =
        sandbox.dataNodes().stream()
            .limit(3)
            .map(node -> Sandbox.HOST + ":" + node.port())
            .collect(Collectors.joining(","));
    return Source.of(addresses, Sandbox.USER, Sandbox.PASSWORD);
  }

  List<Replica> replicas() throws Exception {
    return query("SHOW DATA REGIONS").stream()
        .map(
            row ->
                new Replica(
                    Integer.parseInt(row.get("RegionId")),
                    Integer.parseInt(row.get("DataNodeId")),
                    row.get("Role").equals("Leader")))
        .toList();
  }

  private List<Integer> nodesOf(int region) throws Exception {
    return replicas().stream().filter(r -> r.region == region).map(Replica::node).toList();
  }

  /** Runs the action while the node leads no region. IoTDB takes them from a read-only node. */
  void withoutLeaders(DataNode node, Await.Action action) throws Exception {
    setStatus(node, "ReadOnly");
    try {
      awaitNoLeaders(node);
      action.run();
    } finally {
      setStatus(node, "Running");
    }
  }

  /** Runs the action while that node leads the region. */
  void ledBy(int region, int node, Await.Action action) throws Exception {
    if (replicas().contains(new Replica(region, node, true))) {
      action.run();
    } else {
      withoutLeaders(otherReplica(region, node), action);
    }
  }

  /** A sandbox numbers its nodes as IoTDB does. */
  DataNode otherReplica(int region, int node) throws Exception {
    return sandbox.dataNode(nodesOf(region).stream().filter(n -> n != node).findAny().get());
  }

  /** A region of the node's; one that it leads, if there is any. */
  int regionOn(int node) throws Exception {
    return replicas().stream()
        .filter(replica -> replica.node == node)
        .max(Comparator.comparing(Replica::leader))
        .orElseThrow()
        .region;
  }

  /** With as many regions as nodes, IoTDB gives each node one to lead. */
  void awaitBalance() throws Exception {
    Await.until(
        "no node leads two regions",
        () -> {
          List<Replica> leaders = replicas().stream().filter(Replica::leader).toList();
          return leaders.stream().map(Replica::node).distinct().count() == leaders.size();
        });
  }

  void awaitAllRunning() throws Exception {
    Await.until(
        "every DataNode is running",
        () ->
            query("SHOW DATANODES").stream().allMatch(row -> row.get("Status").equals("Running")));
  }

  void awaitNoticedDown(int node) throws Exception {
    Await.until(
        "the ConfigNode misses DataNode " + node,
        () ->
            query("SHOW DATANODES").stream()
                .filter(row -> row.get("NodeID").equals(Integer.toString(node)))
                .allMatch(row -> row.get("Status").startsWith("Unknown")));
  }

  void awaitNoLeaders(DataNode node) throws Exception {
    int id = node.id();
    Await.until(
        node.name() + " leads no region",
        () -> replicas().stream().noneMatch(replica -> replica.node == id && replica.leader));
  }

  void setStatus(DataNode node, String status) throws Exception {
    try (Session session = node.session()) {
      session.executeNonQueryStatement("SET SYSTEM TO " + status + " ON LOCAL");
    }
    String id = Integer.toString(node.id());
    Await.until(
        node.name() + " and its regions are " + status,
        () ->
            query("SHOW REGIONS").stream()
                .filter(row -> row.get("DataNodeId").equals(id))
                .allMatch(row -> row.get("Status").equals(status)));
  }

  void migrate(int region, int from, int to) throws Exception {
    execute("MIGRATE REGION %d FROM %d TO %d".formatted(region, from, to));
    Await.until("the region has left", () -> !nodesOf(region).contains(from));
  }

  /** The removal goes on in the background. */
  void startRemoving(DataNode node) throws Exception {
    if (sandbox.distribution().hasStatement("RemoveDataNode")) {
      execute("REMOVE DATANODE " + node.id());
    } else {
      removeAsTheScriptDoes(node);
    }
  }

  private static void removeAsTheScriptDoes(DataNode node) throws Exception {
    Path output = node.dir().resolve("logs/remove.log");
    Process process =
        new ProcessBuilder(
                Checkout.java().toString(),
                "-XX:TieredStopAtLevel=1",
                "--add-opens=java.base/java.lang=ALL-UNNAMED",
                "@conf/classpath.args",
                "-DIOTDB_HOME=" + node.dir(),
                "-DIOTDB_CONF=" + node.dir().resolve("conf"),
                "-Dlogback.configurationFile=conf/logback.xml",
                "org.apache.iotdb.db.service.DataNode",
                "-r",
                Integer.toString(node.id()))
            .directory(node.dir().toFile())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    try {
      Await.until("the removal is submitted", () -> !process.isAlive());
    } finally {
      process.destroyForcibly();
    }
    assertEquals(Files.readString(output), 0, process.exitValue());
  }

  /** Runs the action while the node's process is suspended. */
  void frozen(DataNode node, Await.Action action) throws Exception {
    signal(node, "-STOP");
    try {
      action.run();
    } finally {
      signal(node, "-CONT");
    }
  }

  private static void signal(DataNode node, String signal) throws Exception {
    // The shell has kill built in, and a slim image has no other.
    String command = "kill " + signal + " " + node.pid();
    assertEquals(0, new ProcessBuilder("sh", "-c", command).start().waitFor());
  }

  void execute(String statement) throws Exception {
    try (Session session = steady.session()) {
      session.executeNonQueryStatement(statement);
    }
  }

  private List<Map<String, String>> query(String query) throws Exception {
    try (Session session = steady.session()) {
      return Sql.rows(session, query);
    }
  }
}
