package io.walfeed.connect;

import io.walfeed.sandbox.Ports;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.metadata.storage.Formatter;
import org.apache.kafka.server.common.MetadataVersion;

/**
 * A real Kafka broker and distributed Connect workers, each a process of its own on loopback. The
 * workers have the connector's archive in their plugin path. All end when this JVM does.
 */
public final class KafkaSandbox implements AutoCloseable {
  /** For a JVM that should start quickly and leave the cores to others. */
  public static final List<String> SMALL_JVM =
      List.of("-Xms128m", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

  private final Path dir;
  private final boolean temporary;
  private final List<String> jvmFlags;
  private final String address;
  private final List<KafkaProcess> processes = new ArrayList<>();
  private final KafkaProcess broker;
  private boolean closed;

  private KafkaSandbox(Path dir, boolean temporary, List<String> jvmFlags) throws Exception {
    this.dir = dir;
    this.temporary = temporary;
    this.jvmFlags = jvmFlags;
    address = Sandbox.HOST + ":" + Ports.claim(dir);
    Runtime.getRuntime().addShutdownHook(new Thread(this::close, "kafka-cleanup"));
    PluginArchive.unzipInto(dir.resolve("plugins"));
    broker = startBroker();
  }

  /** In an empty folder, where the logs stay. It does not wait for the broker. */
  public static KafkaSandbox in(Path dir, List<String> jvmFlags) throws Exception {
    return new KafkaSandbox(dir, false, jvmFlags);
  }

  /** In a folder that {@link #close} deletes. */
  public static KafkaSandbox temporary(List<String> jvmFlags) throws Exception {
    return new KafkaSandbox(Files.createTempDirectory("walfeed-kafka-"), true, jvmFlags);
  }

  private KafkaProcess startBroker() throws Exception {
    String data = dir.resolve("data").toString();
    new Formatter()
        .setPrintStream(new PrintStream(OutputStream.nullOutputStream()))
        .setNodeId(1)
        .setClusterId(Uuid.randomUuid().toString())
        .addDirectory(data)
        .setMetadataLogDirectory(data)
        .setControllerListenerName("CONTROLLER")
        .setReleaseVersion(MetadataVersion.LATEST_PRODUCTION)
        .run();
    String controller = Sandbox.HOST + ":" + Ports.claim(dir);
    Map<String, String> settings = new HashMap<>();
    settings.put("node.id", "1");
    settings.put("process.roles", "broker,controller");
    settings.put("listeners", "PLAINTEXT://" + address + ",CONTROLLER://" + controller);
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("controller.quorum.voters", "1@" + controller);
    settings.put("log.dirs", data);
    settings.put("num.partitions", "2");
    settings.put("offsets.topic.num.partitions", "1");
    settings.put("offsets.topic.replication.factor", "1");
    settings.put("transaction.state.log.num.partitions", "1");
    settings.put("transaction.state.log.replication.factor", "1");
    settings.put("transaction.state.log.min.isr", "1");
    settings.put("group.initial.rebalance.delay.ms", "0");
    settings.put("group.min.session.timeout.ms", "1000");
    settings.put("log.cleaner.dedupe.buffer.size", "2097152");
    return launch("broker", "kafka.Kafka", settings);
  }

  /** Starts a worker of the Connect cluster of that name. It does not wait for it. */
  public Worker startWorker(String cluster, boolean exactlyOnce) throws IOException {
    int port = Ports.claim(dir);
    String url = "http://" + Sandbox.HOST + ":" + port;
    Map<String, String> settings = new HashMap<>();
    settings.put("bootstrap.servers", address);
    settings.put("group.id", cluster);
    settings.put("listeners", url);
    settings.put("plugin.path", dir.resolve("plugins").toString());
    settings.put("plugin.discovery", "service_load");
    settings.put("exactly.once.source.support", exactlyOnce ? "enabled" : "disabled");
    settings.put("key.converter", "org.apache.kafka.connect.storage.StringConverter");
    settings.put("value.converter", "org.apache.kafka.connect.json.JsonConverter");
    settings.put("value.converter.schemas.enable", "false");
    for (String store : List.of("config", "offset", "status")) {
      settings.put(store + ".storage.topic", cluster + "-" + store);
      settings.put(store + ".storage.replication.factor", "1");
    }
    settings.put("offset.storage.partitions", "1");
    settings.put("status.storage.partitions", "1");
    settings.put("offset.flush.interval.ms", "500");
    settings.put("session.timeout.ms", "5000");
    settings.put("heartbeat.interval.ms", "300");
    settings.put("scheduled.rebalance.max.delay.ms", "0");
    String main = "org.apache.kafka.connect.cli.ConnectDistributed";
    return new Worker(launch("worker-" + port, main, settings), broker, url);
  }

  private synchronized KafkaProcess launch(String name, String main, Map<String, String> settings)
      throws IOException {
    if (closed) {
      throw new IOException("Interrupted before " + name + " had started");
    }
    KafkaProcess process = new KafkaProcess(dir, name, jvmFlags, main, settings);
    processes.add(process);
    return process;
  }

  public String address() {
    return address;
  }

  @Override
  public synchronized void close() {
    closed = true;
    processes.forEach(KafkaProcess::kill);
    try {
      if (temporary) {
        Utils.delete(dir.toFile());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
