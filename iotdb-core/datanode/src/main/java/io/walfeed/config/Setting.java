package io.walfeed.config;

import static io.walfeed.common.Quantity.BYTES;
import static io.walfeed.common.Quantity.COUNT;
import static io.walfeed.common.Quantity.MILLISECONDS;

import io.walfeed.common.Quantity;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Every setting. The reference page and the sample file are generated from this. */
public enum Setting {
  BATCH_MAX_SIZE_IN_BYTES(
      BYTES, "384KB", 1024, 1 << 28, "The largest message. A single larger row is sent alone."),
  BATCH_MAX_TABLET_COUNT(
      COUNT, "4096", 1, Integer.MAX_VALUE, "The most tablets, or changes, in one message."),
  BATCH_MAX_WAL_ENTRIES(
      COUNT, "16384", 1, Integer.MAX_VALUE, "The most WAL entries read for one message."),
  BATCH_MAX_DELAY_IN_MS(
      MILLISECONDS,
      "20",
      1,
      60_000,
      "The longest time spent gathering one message. A message never waits for more writes."),
  POLL_HOLD_IN_MS(
      MILLISECONDS,
      "1000",
      0,
      10_000,
      "How long an empty poll of an IoTDB consumer waits for a write. It waits a tenth as long"
          + " while that consumer has messages to commit."),
  FLUSH_DEADLINE_IN_MS(
      MILLISECONDS,
      "20",
      0,
      1000,
      "The longest that a write stays in IoTDB's WAL buffer while a consumer is polling its"
          + " region. The wait is far shorter under light load, and five times as long when"
          + " nobody polls."),
  ACK_TIMEOUT_IN_MS(
      MILLISECONDS,
      "60s",
      100,
      Long.MAX_VALUE / 4,
      "A message of an IoTDB consumer is delivered again if it is not committed in this time. A"
          + " Walfeed client loses its streams to other members if it is silent for this long."),
  IN_FLIGHT_MAX_SIZE_IN_BYTES(
      BYTES,
      "256MB",
      1,
      Long.MAX_VALUE,
      "The most that IoTDB consumers of one group may hold uncommitted from one region. It"
          + " protects their heap; the DataNode keeps only the positions."),
  MEMORY_BUDGET_IN_BYTES(
      BYTES,
      Setting.AUTO,
      1 << 20,
      Long.MAX_VALUE,
      "Heap for queues, for pending, prefetched and cached data, and for replies on their way"
          + " out, for all groups together. auto is 10% of the heap."),
  GROUP_IDLE_EXPIRY_IN_MS(
      MILLISECONDS,
      "7d",
      1000,
      Long.MAX_VALUE / 4,
      "A group that has had no member for this long loses its progress, and WAL is no longer retained for it."),
  RETENTION_MAX_SIZE_IN_BYTES(
      BYTES,
      "50GB",
      1,
      Long.MAX_VALUE,
      "The most WAL retained on this DataNode. Past it, the oldest files are deleted, committed ones"
          + " first."),
  RETENTION_MIN_FREE_DISK_IN_BYTES(
      BYTES,
      Setting.AUTO,
      0,
      Long.MAX_VALUE,
      "With less free space than this, the oldest retained files are deleted. auto is 6% of the disk, just"
          + " above the 5% at which IoTDB turns read-only."),
  RETENTION_DIRS(
      null,
      Setting.AUTO,
      0,
      0,
      "Where retained WAL is linked: one folder for each of dn_wal_dirs, on the same file system"
          + " and outside it, separated by commas. auto is a folder named walfeed beside each."
          + " To change it, move the folders' contents while the DataNode is stopped."),
  TRUST_STORE_PATH(
      null,
      Setting.AUTO,
      0,
      0,
      "With enable_thrift_ssl, the PEM, PKCS12 or JKS file whose certificates the agent trusts when it"
          + " calls another DataNode. auto is key_store_path."),
  TRUST_STORE_PWD(
      null,
      Setting.AUTO,
      0,
      0,
      "That file's password. auto is key_store_pwd for the key store, and otherwise none."),
  FAILOVER_AFTER_IN_MS(
      MILLISECONDS,
      "30s",
      0,
      Long.MAX_VALUE / 4,
      "How long another DataNode must be unreachable before this one serves the writes that it has"
          + " received from it. Less than 3s counts as 3s. 0 switches failover off on this DataNode,"
          + " for its own writes too."),
  REMOVAL_WAIT_IN_MS(
      MILLISECONDS,
      "30s",
      0,
      50_000,
      "How long a DataNode that is being removed from the cluster waits for its groups to catch"
          + " up."),
  WORKER_THREADS(
      COUNT,
      Setting.AUTO,
      1,
      256,
      "Threads that read and convert the WAL. auto is half the processors, from 2 to 8.");

  public static final String PREFIX = "subscription_consensus_";
  static final String AUTO = "auto";

  final @Nullable Quantity quantity;
  final String defaultValue;
  final long min;
  final long max;
  final String description;

  Setting(
      @Nullable Quantity quantity, String defaultValue, long min, long max, String description) {
    this.quantity = quantity;
    this.defaultValue = defaultValue;
    this.min = min;
    this.max = max;
    this.description = description;
  }

  public String key() {
    return PREFIX + name().toLowerCase(Locale.ROOT);
  }
}
