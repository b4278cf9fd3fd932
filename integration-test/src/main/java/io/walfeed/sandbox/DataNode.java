package io.walfeed.sandbox;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.session.Session;

/** One DataNode of a sandbox. What its setters change is saved, and holds from its next start. */
public final class DataNode {
  static final String RPC_PORT = "dn_rpc_port";
  private static final List<String> PORT_KEYS =
      List.of(
          RPC_PORT,
          "dn_internal_port",
          "dn_mpp_data_exchange_port",
          "dn_schema_region_consensus_port",
          "dn_data_region_consensus_port");

  private final NodeProcess process;
  private final PropertyFile launch;
  private final boolean detached;

  DataNode(Path dir, boolean detached) {
    this.process = new NodeProcess(dir, PORT_KEYS);
    this.launch = process.launch();
    this.detached = detached;
  }

  /** Writes the configuration of a new node, which is launched as {@code sibling} is, if any. */
  void create(Map<String, String> settings, DataNode sibling) {
    process
        .settings()
        .update(
            values -> {
              values.putAll(settings);
              process.claimPorts(values);
            });
    launch.update(
        values -> {
          values.putAll(Map.of("agent", "true", "heap", "2g", "flags", ""));
          values.putAll(sibling.launch.read());
        });
  }

  public String name() {
    return process.name();
  }

  /** The client RPC port, on {@link Sandbox#HOST}. */
  public int port() {
    return process.settings().getInt(RPC_PORT);
  }

  /** The id that IoTDB has given this node. */
  public int id() {
    return new PropertyFile(systemDir().resolve("system.properties")).getInt("data_node_id");
  }

  public long pid() {
    return handle().pid();
  }

  public ProcessHandle handle() {
    return process.handle().orElseThrow(() -> new SandboxException(name() + " is not running"));
  }

  public boolean isRunning() {
    return process.handle().isPresent();
  }

  public boolean hasAgent() {
    return Boolean.parseBoolean(launch.get("agent"));
  }

  public Path dir() {
    return process.dir();
  }

  public Path settingsFile() {
    return process.settings().path();
  }

  /** The default system folder. */
  public Path systemDir() {
    return dir().resolve("data/datanode/system");
  }

  /** The default WAL root. */
  public Path walDir() {
    return dir().resolve("data/datanode/wal");
  }

  public Path logFile() {
    return process.logFile();
  }

  /** Everything that the node has logged, over all its runs. */
  public String log() {
    return process.log(0);
  }

  public DataNode set(String key, String value) {
    process.settings().update(values -> values.put(key, value));
    return this;
  }

  public DataNode unset(String key) {
    process.settings().update(values -> values.remove(key));
    return this;
  }

  public DataNode agent(boolean enabled) {
    launch.update(values -> values.put("agent", Boolean.toString(enabled)));
    return this;
  }

  /** Uses this jar in place of the checkout's. */
  public DataNode agentJar(Path jar) {
    launch.update(values -> values.put("agent.jar", jar.toAbsolutePath().toString()));
    return this;
  }

  /** Runs the same data on another IoTDB, as one step of a rolling upgrade does. */
  public DataNode distribution(IotdbInstallation next) {
    process.distribution(next);
    return this;
  }

  /** Sets the heap, spelled as for {@code -Xmx}. */
  public DataNode heap(String size) {
    launch.update(values -> values.put("heap", size));
    return this;
  }

  /** Replaces the extra JVM flags. */
  public DataNode jvmFlags(List<String> flags) {
    launch.update(values -> values.put("flags", String.join("\n", flags)));
    return this;
  }

  /** Starts the node unless it is running, and returns once it accepts writes. */
  public void start() {
    launchIfDown();
    Readiness.await(this);
  }

  /** Stops the node cleanly, with SIGTERM. */
  public void stop() {
    process.stop();
  }

  /** Kills the node with SIGKILL. */
  public void kill() {
    process.kill();
  }

  /** Opens a tree-dialect session as root, which talks to this node only. */
  public Session session() throws IoTDBConnectionException {
    return open(sessionBuilder());
  }

  private Session open(Session.Builder builder) throws IoTDBConnectionException {
    Session session = builder.build();
    session.open(
        Boolean.parseBoolean(process.settings().read().get("dn_rpc_thrift_compression_enable")));
    return session;
  }

  /** Opens a table-dialect session as root, which talks to this node only. */
  public Session tableSession() throws IoTDBConnectionException {
    Session.Builder builder = sessionBuilder();
    builder.sqlDialect = "table";
    return open(builder);
  }

  /** A session that neither retries nor redirects, so that its user sees each failure. */
  public Session.Builder sessionBuilder() {
    Map<String, String> settings = process.settings().read();
    return new Session.Builder()
        .useSSL(Boolean.parseBoolean(settings.get("enable_thrift_ssl")))
        .trustStore(settings.get("key_store_path"))
        .trustStorePwd(settings.get("key_store_pwd"))
        .host(Sandbox.HOST)
        .port(port())
        .username(Sandbox.USER)
        .password(Sandbox.PASSWORD)
        .enableAutoFetch(false)
        .enableRedirection(false)
        .maxRetryCount(0);
  }

  void launchIfDown() {
    if (isRunning()) {
      return;
    }
    List<String> flags = new ArrayList<>();
    flags.add("-Xmx" + launch.get("heap"));
    // Each region takes 32 MB of direct memory. IoTDB learns the limit from the property.
    flags.addAll(List.of("-XX:MaxDirectMemorySize=4G", "-DOFF_HEAP_MEMORY=4G"));
    if (hasAgent()) {
      flags.add("-javaagent:" + copyAgent());
    }
    flags.addAll(launch.get("flags").lines().toList());
    process.start(IotdbInstallation.DATA_NODE, flags, detached, "DataNode is set up successfully");
  }

  /** The JVM reads a jar lazily, so a rebuild would break a node that ran from the original. */
  private String copyAgent() {
    String copy = "walfeed-agent.jar";
    Path jar = Path.of(launch.read().getOrDefault("agent.jar", Checkout.agentJar().toString()));
    try {
      Files.copy(jar, dir().resolve(copy), StandardCopyOption.REPLACE_EXISTING);
    } catch (IOException e) {
      throw new SandboxException("Cannot copy the agent; `mvn package` builds it", e);
    }
    return copy;
  }
}
