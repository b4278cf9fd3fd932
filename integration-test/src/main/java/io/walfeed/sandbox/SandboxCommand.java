package io.walfeed.sandbox;

import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;

/** The main class of {@code scripts/sandbox}. */
@Command(
    name = "scripts/sandbox",
    description = "Runs a real IoTDB, with the agent, in a folder.",
    subcommands = {SandboxCommand.Start.class, SandboxCommand.Stop.class})
public final class SandboxCommand {
  private static final int DEFAULT_PORT = 6667;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private SandboxCommand() {}

  public static void main(String[] args) {
    System.exit(
        new CommandLine(new SandboxCommand())
            .setExpandAtFiles(false)
            .setExecutionExceptionHandler(
                (e, command, parsed) -> {
                  if (!(e instanceof SandboxException)) {
                    throw e;
                  }
                  command.getErr().println("error: " + e.getMessage());
                  return 1;
                })
            .execute(args));
  }

  @Command(
      name = "start",
      sortOptions = false,
      description = {
        "Starts a ConfigNode and DataNodes, and returns once writes succeed.",
        "On an existing DIR, restarts whatever is not running, with the saved settings."
      })
  static final class Start implements Runnable {
    @Parameters(paramLabel = "DIR", description = "Holds the settings, data and logs.")
    Path dir = Path.of("");

    @Option(
        names = "--port",
        paramLabel = "N",
        description = "The first DataNode's RPC port (6667). Other ports are chosen freely.")
    @Nullable Integer port;

    @Option(
        names = "--iotdb-home",
        paramLabel = "HOME",
        description = {
          "Run the unpacked distribution in HOME, which is only read.",
          "On an existing DIR, this upgrades IoTDB under the same data."
        })
    @Nullable Path iotdbHome;

    @Option(names = "--no-agent", description = "Run a stock IoTDB.")
    boolean noAgent;

    @Option(names = "--agent", description = "Undo a saved --no-agent.")
    boolean agent;

    @Option(
        names = "--set",
        paramLabel = "key=value",
        description = "A line for every node's iotdb-system.properties.")
    Map<String, String> settings = new LinkedHashMap<>();

    @Option(names = "--datanodes", paramLabel = "N", description = "How many DataNodes (1).")
    @Nullable Integer dataNodes;

    @Option(names = "--replicas", paramLabel = "N", description = "Copies of each region (1).")
    @Nullable Integer replicas;

    @Override
    public void run() {
      if (agent && noAgent) {
        throw new SandboxException("--agent and --no-agent exclude each other");
      }
      Sandbox.Builder builder = Sandbox.in(dir).detached();
      boolean exists = Sandbox.exists(dir);
      if (port != null) {
        builder.port(port);
      } else if (!exists && !settings.containsKey(DataNode.RPC_PORT)) {
        builder.port(DEFAULT_PORT);
      }
      if (iotdbHome != null) {
        builder.distribution(IotdbInstallation.at(iotdbHome));
      }
      if (agent || noAgent) {
        builder.agent(agent);
      }
      if (dataNodes != null) {
        builder.dataNodes(dataNodes);
      }
      if (replicas != null) {
        builder.replicas(replicas);
      }
      settings.forEach(builder::set);
      List<String> running =
          exists
              ? Sandbox.open(dir).dataNodes().stream()
                  .filter(DataNode::isRunning)
                  .map(DataNode::name)
                  .toList()
              : List.of();

      boolean changed = agent || noAgent || iotdbHome != null || !settings.isEmpty();
      for (DataNode node : builder.start().dataNodes()) {
        System.out.printf(
            "%s: %s:%d, pid %d, %s, log in %s%n",
            node.name(),
            Sandbox.HOST,
            node.port(),
            node.pid(),
            running.contains(node.name())
                ? "already running" + (changed ? " (changes apply from its next start)" : "")
                : node.hasAgent() ? "with the agent" : "without the agent",
            node.logFile());
      }
      System.err.println(
          "warning: some IoTDB releases listen on every interface. This one has its default"
              + " password (user root, password root). Do not run it on a network that you do not"
              + " trust.");
    }
  }

  @Command(name = "stop", description = "Stops every node cleanly. The data stays in DIR.")
  static final class Stop implements Runnable {
    @Parameters(paramLabel = "DIR")
    Path dir = Path.of("");

    @Override
    public void run() {
      Sandbox.open(dir).stop();
      System.out.println("Stopped " + dir);
    }
  }
}
