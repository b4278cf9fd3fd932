package io.walfeed.it.flink;

import io.walfeed.client.Source;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.LocalFlink;
import io.walfeed.sandbox.Sandbox;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.util.TestStreamEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.jspecify.annotations.Nullable;

/**
 * The IoTDB and the Flink that the tests share. Each starts at first use, and ends with the JVM.
 */
final class Clusters {
  /** A region is slow to create, so tests share this database, each with devices of its own. */
  static final String TREE_DATABASE = "root.plant";

  private static @Nullable Sandbox iotdb;
  private static @Nullable MiniCluster flink;

  private Clusters() {}

  /** Three DataNodes with two replicas, and three regions in each database. */
  static synchronized Sandbox iotdb() {
    if (iotdb == null) {
      String existing = System.getProperty("walfeed.sandbox");
      iotdb = existing == null ? startIotdb() : Sandbox.open(Path.of(existing));
    }
    return iotdb;
  }

  private static Sandbox startIotdb() {
    return SharedSandbox.builder("flink")
        .set("default_data_region_group_num_per_database", "3")
        .jvmFlag("-XX:TieredStopAtLevel=1")
        .jvmFlag("-XX:+UseSerialGC")
        // A restart must not outlast it on a busy machine. Retiring a DataNode ends the wait.
        .set("subscription_consensus_failover_after_in_ms", "10m")
        .heap("1g")
        .replicas(2)
        .dataNodes(3)
        .start();
  }

  static Source source(int port) {
    return Source.of(Sandbox.HOST + ":" + port, Sandbox.USER, Sandbox.PASSWORD);
  }

  static synchronized MiniCluster flink() throws Exception {
    if (flink == null) {
      flink = LocalFlink.start(10);
    }
    return flink;
  }

  /** The settings of a job that does not restart, and has no checkpoints. */
  static Configuration job(int parallelism) {
    return new Configuration()
        .set(CoreOptions.DEFAULT_PARALLELISM, parallelism)
        .set(RestartStrategyOptions.RESTART_STRATEGY, "none");
  }

  static Configuration checkpointedJob(int parallelism) {
    return job(parallelism)
        .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofMillis(200));
  }

  static StreamExecutionEnvironment environment(Configuration job) throws Exception {
    return new TestStreamEnvironment(
        flink(), job, job.get(CoreOptions.DEFAULT_PARALLELISM), List.of(), List.of());
  }

  static StreamTableEnvironment tables(Configuration job) throws Exception {
    return StreamTableEnvironment.create(
        environment(job), EnvironmentSettings.newInstance().withConfiguration(job).build());
  }
}
