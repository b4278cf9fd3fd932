package io.walfeed.sandbox;

import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;

/** What a Flink inside this JVM needs to read from a sandbox. */
public final class LocalFlink {
  private LocalFlink() {}

  /** Keeps Flink on loopback and free ports. */
  public static Configuration configuration() {
    return new Configuration()
        .set(RestOptions.ADDRESS, Sandbox.HOST)
        .set(RestOptions.BIND_ADDRESS, Sandbox.HOST)
        .set(RestOptions.BIND_PORT, "0")
        .set(JobManagerOptions.BIND_HOST, Sandbox.HOST)
        .set(TaskManagerOptions.BIND_HOST, Sandbox.HOST)
        .set(TaskManagerOptions.HOST, Sandbox.HOST);
  }

  /** Starts a Flink that runs any number of jobs. */
  public static MiniCluster start(int slots) throws Exception {
    MiniCluster flink =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(configuration())
                .setNumSlotsPerTaskManager(slots)
                .build());
    flink.start();
    return flink;
  }

  /** The options that every table of the connector needs, for a WITH clause. */
  public static String tableOptions(int port, String topic, String group) {
    return ("'connector'='walfeed', 'source'='%s:%d', 'user'='%s', 'password'='%s',"
            + " 'topic'='%s', 'group'='%s'")
        .formatted(Sandbox.HOST, port, Sandbox.USER, Sandbox.PASSWORD, topic, group);
  }
}
