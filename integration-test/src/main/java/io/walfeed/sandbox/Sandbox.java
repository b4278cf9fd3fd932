package io.walfeed.sandbox;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A real IoTDB on this machine: one ConfigNode and some DataNodes, each a process of its own.
 *
 * <pre>
 * DIR/sandbox.properties   format version, size of the cluster, settings for new nodes
 * DIR/confignode/          pid, conf/, logs/node.log, data/
 * DIR/datanode-K/          the same, and the node's copy of the agent
 * </pre>
 */
public final class Sandbox implements AutoCloseable {
  public static final String HOST = "127.0.0.1";
  public static final String USER = "root";
  public static final String PASSWORD = "root";

  private static final String STATE_FILE = "sandbox.properties";
  private static final String LOCK_FILE = "sandbox.lock";
  private static final int FORMAT_VERSION = 1;
  private static final String SETTING_PREFIX = "set.";

  private final Path dir;
  private final boolean detached;
  private final boolean temporary;
  private final PropertyFile state;
  private final NodeProcess configNode;
  private final Thread closeOnExit = new Thread(this::onExit, "sandbox-cleanup");

  private Sandbox(Path dir, boolean detached, boolean temporary) {
    this.dir = dir;
    this.detached = detached;
    this.temporary = temporary;
    this.state = new PropertyFile(dir.resolve(STATE_FILE));
    this.configNode =
        new NodeProcess(
            dir.resolve("confignode"), List.of("cn_internal_port", "cn_consensus_port"));
  }

  /** A sandbox in {@code dir}, which is made if need be. An existing one keeps its settings. */
  public static Builder in(Path dir) {
    return new Builder(dir, false);
  }

  /** A sandbox in a new temporary folder, which {@link #close} deletes. */
  public static Builder temporary() {
    try {
      return new Builder(Files.createTempDirectory("walfeed-sandbox-"), true);
    } catch (IOException e) {
      throw new SandboxException("Cannot make a temporary folder", e);
    }
  }

  /** An existing sandbox, as it is. Its nodes outlive this JVM. */
  public static Sandbox open(Path dir) {
    if (!Files.exists(dir.resolve(STATE_FILE))) {
      throw new SandboxException(dir + " is not a sandbox: it has no " + STATE_FILE);
    }
    try {
      Sandbox sandbox = new Sandbox(dir.toRealPath(), true, false);
      sandbox.checkFormat();
      return sandbox;
    } catch (IOException e) {
      throw new SandboxException("Cannot open " + dir, e);
    }
  }

  public Path dir() {
    return dir;
  }

  /** The first DataNode's client port. */
  public int port() {
    return dataNode().port();
  }

  /** The first DataNode. */
  public DataNode dataNode() {
    return dataNode(1);
  }

  /** The DataNode in {@code DIR/datanode-K}, counted from 1. */
  public DataNode dataNode(int k) {
    return new DataNode(dir.resolve("datanode-" + k), detached);
  }

  public List<DataNode> dataNodes() {
    int count = Integer.parseInt(state.read().getOrDefault("datanodes", "0"));
    return IntStream.rangeClosed(1, count).mapToObj(this::dataNode).toList();
  }

  /** Adds a DataNode that is set up like the first. It joins the cluster when it is started. */
  public DataNode addDataNode() {
    int k = dataNodes().size() + 1;
    Map<String, String> settings = savedSettings();
    if (k > 1) {
      settings.keySet().removeIf(key -> key.matches("dn_.*_port"));
    }
    settings.put("dn_rpc_address", HOST);
    settings.put("dn_internal_address", HOST);
    settings.put("dn_seed_config_node", configNode.settings().get("cn_seed_config_node"));
    dataNode(k).create(settings, dataNode());
    dataNode(k).distribution(distribution());
    state.update(values -> values.put("datanodes", Integer.toString(k)));
    return dataNode(k);
  }

  /** The IoTDB that the sandbox runs. */
  public IotdbInstallation distribution() {
    return configNode.distribution();
  }

  /** Stops every node cleanly, and starts the same data on another IoTDB: an upgrade. */
  public void restartOn(IotdbInstallation next) {
    stop();
    use(next);
    start();
  }

  private void use(IotdbInstallation next) {
    configNode.distribution(next);
    dataNodes().forEach(node -> node.distribution(next));
  }

  public Path configNodeDir() {
    return configNode.dir();
  }

  /** Starts whatever is not running, and returns once every DataNode accepts writes. */
  public void start() {
    List<Runnable> undo = new ArrayList<>();
    try {
      if (configNode.handle().isEmpty()) {
        configNode.start(
            IotdbInstallation.CONFIG_NODE,
            // It does little work, and should leave the cores to the DataNodes.
            List.of("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
            detached,
            "started and joined the cluster");
        undo.add(configNode::kill);
      }
      // One by one, so that IoTDB numbers the nodes as their folders are numbered.
      for (DataNode node : dataNodes()) {
        if (!node.isRunning()) {
          node.launchIfDown();
          undo.add(node::kill);
        }
      }
      dataNodes().forEach(Readiness::await);
    } catch (RuntimeException e) {
      undo.forEach(Runnable::run);
      throw e;
    }
  }

  /** Stops every node cleanly. The data stays. */
  public void stop() {
    dataNodes().forEach(DataNode::stop);
    configNode.stop();
  }

  /** Kills every node, and deletes the folder of a temporary sandbox. */
  @Override
  public void close() {
    discard();
    try {
      Runtime.getRuntime().removeShutdownHook(closeOnExit);
    } catch (IllegalStateException alreadyExiting) {
      // The hook finds nothing left to do.
    }
  }

  private void onExit() {
    NodeProcess.refuseFurtherStarts();
    discard();
  }

  private synchronized void discard() {
    dataNodes().forEach(DataNode::kill);
    configNode.kill();
    if (temporary && Files.exists(dir)) {
      try (Stream<Path> files = Files.walk(dir)) {
        for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(file);
        }
      } catch (IOException e) {
        throw new SandboxException("Cannot delete " + dir, e);
      }
    }
  }

  private void checkFormat() {
    if (state.getInt("version") != FORMAT_VERSION) {
      throw new SandboxException(dir + " was made by another release of the sandbox");
    }
  }

  private Map<String, String> savedSettings() {
    Map<String, String> settings = new TreeMap<>();
    state
        .read()
        .forEach(
            (key, value) -> {
              if (key.startsWith(SETTING_PREFIX)) {
                settings.put(key.substring(SETTING_PREFIX.length()), value);
              }
            });
    return settings;
  }

  /** Says how a sandbox differs from the defaults or, if it exists, from what it has saved. */
  public static final class Builder {
    private final Path dir;
    private final boolean temporary;
    private final Map<String, String> settings = new LinkedHashMap<>();
    private final List<String> jvmFlags = new ArrayList<>();
    private Consumer<DataNode> nodeChanges = node -> {};
    private @Nullable Integer port;
    private @Nullable Integer dataNodes;
    private @Nullable Integer replicas;
    private @Nullable IotdbInstallation distribution;
    private boolean stockTopics;
    private boolean detached;

    private Builder(Path dir, boolean temporary) {
      this.dir = dir;
      this.temporary = temporary;
    }

    /** The first DataNode's client port. The default is a free one. */
    public Builder port(int port) {
      if (port < 1 || port > 65_535) {
        throw new SandboxException("The port must be between 1 and 65535, not " + port);
      }
      this.port = port;
      return this;
    }

    public Builder dataNodes(int count) {
      this.dataNodes = atLeastOne("DataNodes", count);
      return this;
    }

    public Builder replicas(int count) {
      this.replicas = atLeastOne("replicas", count);
      return this;
    }

    /** A line of iotdb-system.properties, for every node. */
    public Builder set(String key, String value) {
      if (key.isBlank()) {
        throw new SandboxException("A setting needs a key: '=" + value + "'");
      }
      settings.put(key.strip(), value);
      return this;
    }

    /** The IoTDB to run. The default for a new sandbox is {@link IotdbInstallation#chosen}. */
    public Builder distribution(IotdbInstallation distribution) {
      this.distribution = distribution;
      return this;
    }

    /** Switches on IoTDB's own topics, if this IoTDB has a setting for that. */
    public Builder stockTopics() {
      this.stockTopics = true;
      return this;
    }

    public Builder agent(boolean enabled) {
      return onEachNode(node -> node.agent(enabled));
    }

    public Builder agentJar(Path jar) {
      return onEachNode(node -> node.agentJar(jar));
    }

    /** Each DataNode's heap, spelled as for {@code -Xmx}. The default is 2g. */
    public Builder heap(String size) {
      return onEachNode(node -> node.heap(size));
    }

    public Builder jvmFlag(String flag) {
      jvmFlags.add(flag);
      return onEachNode(node -> node.jvmFlags(jvmFlags));
    }

    /** Lets the nodes outlive this JVM. Otherwise its exit closes the sandbox. */
    public Builder detached() {
      this.detached = true;
      return this;
    }

    /** Returns once writes succeed. If it fails, it leaves running only what ran before. */
    public Sandbox start() {
      try {
        Sandbox sandbox = new Sandbox(prepareFolder(), detached, temporary);
        try (FileChannel lock =
            FileChannel.open(
                sandbox.dir.resolve(LOCK_FILE),
                StandardOpenOption.CREATE,
                StandardOpenOption.WRITE)) {
          lock.lock();
          if (!detached) {
            Runtime.getRuntime().addShutdownHook(sandbox.closeOnExit);
          }
          configure(sandbox);
          sandbox.start();
        }
        return sandbox;
      } catch (IOException e) {
        throw new SandboxException("Cannot use " + dir, e);
      }
    }

    private Path prepareFolder() throws IOException {
      if (!Files.exists(dir.resolve(STATE_FILE))) {
        if (distribution == null) {
          distribution = IotdbInstallation.chosen();
        }
        checkReplicas(dataNodes == null ? 1 : dataNodes);
        checkPortIsFree();
        if (Files.exists(dir) && !Files.isDirectory(dir)) {
          throw new SandboxException(dir + " is not a folder");
        }
        Files.createDirectories(dir);
      }
      return dir.toRealPath();
    }

    private void configure(Sandbox sandbox) {
      if (!Files.exists(sandbox.state.path())) {
        create(sandbox);
      }
      sandbox.checkFormat();
      int existing = sandbox.dataNodes().size();
      int wanted = dataNodes == null ? Math.max(1, existing) : dataNodes;
      if (wanted < existing) {
        throw new SandboxException(dir + " has " + existing + " DataNodes, and cannot shrink");
      }
      if (replicas != null && replicas != sandbox.state.getInt("replicas")) {
        throw new SandboxException("The number of replicas in " + dir + " cannot change");
      }
      if (port != null && existing > 0 && port != sandbox.port()) {
        if (sandbox.dataNode().isRunning()) {
          throw new SandboxException(
              dir + " is running on port " + sandbox.port() + "; stop it to change the port");
        }
        checkPortIsFree();
      }
      if (distribution != null) {
        sandbox.use(distribution);
      }
      if (stockTopics
          && sandbox.distribution().stockTopics() == IotdbInstallation.StockTopics.BY_SETTING) {
        settings.putIfAbsent(IotdbInstallation.SUBSCRIPTION_SETTING, "true");
      }
      sandbox.state.update(
          values -> settings.forEach((key, value) -> values.put(SETTING_PREFIX + key, value)));
      sandbox.configNode.settings().update(values -> values.putAll(settings));
      sandbox.dataNodes().forEach(node -> settings.forEach(node::set));
      for (int k = existing; k < wanted; k++) {
        sandbox.addDataNode();
      }
      sandbox.dataNodes().forEach(nodeChanges);
      if (port != null) {
        sandbox.dataNode().set(DataNode.RPC_PORT, port.toString());
      }
    }

    private void create(Sandbox sandbox) {
      int copies = replicas == null ? 1 : replicas;
      // Schema regions use Raft, which needs three copies to outlive the loss of one.
      boolean raft = copies > 1 && dataNodes != null && dataNodes >= 3;
      Map<String, String> initial = new TreeMap<>();
      initial.put("data_replication_factor", Integer.toString(copies));
      initial.put("schema_replication_factor", raft ? "3" : "1");
      // By default IoTDB turns read-only with 5% of the disk free, which is common on a laptop.
      initial.put("disk_space_warning_threshold", "0.001");
      // The agent's own floor lies just above that 5%, and has to come down with it.
      initial.put("subscription_consensus_retention_min_free_disk_in_bytes", "256MB");
      initial.putAll(settings);
      sandbox
          .configNode
          .settings()
          .update(
              values -> {
                values.putAll(initial);
                sandbox.configNode.claimPorts(values);
                values.put("cn_internal_address", HOST);
                values.put("cn_seed_config_node", HOST + ":" + values.get("cn_internal_port"));
              });
      sandbox.state.update(
          values -> {
            values.put("version", Integer.toString(FORMAT_VERSION));
            values.put("replicas", Integer.toString(copies));
            initial.forEach((key, value) -> values.put(SETTING_PREFIX + key, value));
          });
    }

    private void checkReplicas(int nodes) {
      if (replicas != null && replicas > nodes) {
        throw new SandboxException(
            replicas + " replicas need at least as many DataNodes, not " + nodes);
      }
    }

    private void checkPortIsFree() {
      if (port != null && !Ports.isFree(port)) {
        throw new SandboxException("Port " + port + " is in use; choose another with --port");
      }
    }

    private Builder onEachNode(Consumer<DataNode> change) {
      nodeChanges = nodeChanges.andThen(change);
      return this;
    }

    private static int atLeastOne(String what, int count) {
      if (count < 1) {
        throw new SandboxException("The number of " + what + " must be at least 1, not " + count);
      }
      return count;
    }
  }

  static boolean exists(Path dir) {
    return Files.exists(dir.resolve(STATE_FILE));
  }
}
