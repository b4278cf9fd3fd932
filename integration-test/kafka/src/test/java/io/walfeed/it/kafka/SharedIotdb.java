package io.walfeed.it.kafka;

import static org.junit.Assert.assertEquals;

import io.walfeed.client.Source;
import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.ClassArchive;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.Sandbox;
import java.util.Arrays;
import java.util.List;
import org.apache.iotdb.session.Session;

/**
 * The IoTDB of all these tests: three DataNodes with two replicas, or one DataNode with {@code
 * -Dwalfeed.kafka.oneNode}. It starts at first use and ends with the JVM.
 */
final class SharedIotdb {
  static final boolean ONE_NODE = Boolean.getBoolean("walfeed.kafka.oneNode");

  /** Whether to run what is too slow for every build. */
  static final boolean SLOW_TESTS = Boolean.getBoolean("walfeed.long");

  static final String DATABASE = "root.plant";

  private static Sandbox sandbox;

  private SharedIotdb() {}

  static synchronized Sandbox get() {
    if (sandbox == null) {
      sandbox =
          SharedSandbox.builder("kafka-iotdb")
              .dataNodes(ONE_NODE ? 1 : 3)
              .replicas(ONE_NODE ? 1 : 2)
              .heap("768m")
              .jvmFlag("-XX:TieredStopAtLevel=1")
              .jvmFlag("-XX:+UseSerialGC")
              .jvmFlag(ClassArchive.jvmFlag())
              // Otherwise IoTDB itself loses acknowledged writes in a kill.
              .set("wal_mode", "SYNC")
              // A restart must not outlast it on a busy machine. Retiring a DataNode ends the wait.
              .set("subscription_consensus_failover_after_in_ms", "10m")
              .set("heartbeat_interval_in_ms", "250")
              .set("wal_file_size_threshold_in_byte", "65536")
              .set("delete_wal_files_period_in_ms", "250")
              .start();
      try (Session session = sandbox.dataNode().session()) {
        session.executeNonQueryStatement("CREATE DATABASE " + DATABASE);
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    }
    return sandbox;
  }

  static WalfeedAdmin admin() {
    return WalfeedAdmin.connect(
        Source.of(Sandbox.HOST + ":" + get().port(), Sandbox.USER, Sandbox.PASSWORD));
  }

  static List<TopicInfo.Range> ranges(String topic, String group) {
    try (WalfeedAdmin admin = admin()) {
      return admin.describe(topic, group).streams();
    }
  }

  /** Each stream in which the group has not committed everything. */
  static List<String> uncommitted(String topic, String group) {
    return ranges(topic, group).stream()
        .filter(range -> range.committed().isBefore(range.end()))
        .map(
            range ->
                "%s: %s to %s"
                    .formatted(
                        range.stream(),
                        Arrays.toString(range.committed().sortKey()),
                        Arrays.toString(range.end().sortKey())))
        .toList();
  }

  static void awaitAllCommitted(String topic, String group) throws Exception {
    Await.untilAsserted(() -> assertEquals(List.of(), uncommitted(topic, group)));
  }
}
