package io.walfeed.it.cluster;

import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.Sandbox;
import org.jspecify.annotations.Nullable;
import org.junit.rules.ExternalResource;

/**
 * Three DataNodes with two replicas and one database. A cluster is slow to start, so tests share it
 * until one discards it.
 */
final class SharedCluster extends ExternalResource {
  static final String DATABASE = "root.plant";
  private static final long TIMES_FOR_A_TEST = 10_000_000;

  private @Nullable Sandbox sandbox;
  private long tests;

  Sandbox get() throws Exception {
    if (sandbox == null) {
      sandbox =
          SharedSandbox.builder("cluster")
              .dataNodes(3)
              .replicas(2)
              .heap("768m")
              .jvmFlag("-XX:TieredStopAtLevel=1")
              .jvmFlag("-XX:+UseSerialGC")
              .set("default_data_region_group_num_per_database", "3")
              .set("heartbeat_interval_in_ms", "250")
              // These periodic procedures can derail a migration, and could hide a missed
              // announcement.
              .set("subscription_meta_syncer_initial_sync_delay_minutes", "60")
              .set("pipe_meta_syncer_initial_sync_delay_minutes", "60")
              .set("subscription_consensus_ack_timeout_in_ms", "3600000")
              // These tests count points, and a takeover repeats some. A removal does not wait for
              // it.
              .set("subscription_consensus_failover_after_in_ms", "10m")
              .set("subscription_consensus_removal_wait_in_ms", "2s")
              .start();
      new Topology(sandbox, sandbox.dataNode(2)).execute("CREATE DATABASE " + DATABASE);
    }
    return sandbox;
  }

  /** The first of a range of timestamps that no other test uses. */
  long reserveTimes() {
    return 1 + TIMES_FOR_A_TEST * tests++;
  }

  /** The next test gets a new cluster. */
  void discard() {
    if (sandbox != null) {
      sandbox.close();
      sandbox = null;
    }
  }

  @Override
  protected void after() {
    discard();
  }
}
