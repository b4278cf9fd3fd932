package io.walfeed.replay;

import io.walfeed.client.Source;
import io.walfeed.replay.model.Mapping;
import io.walfeed.replay.postgres.ConnectionSettings;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.PgTimeouts;
import io.walfeed.replay.schema.PgNames;
import io.walfeed.replay.support.ReplayConfig;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/**
 * What to replay, where to, and how. Each setter throws {@link IllegalArgumentException} for a
 * value that cannot work. Do not change it once a replay has it.
 */
public final class ReplayOptions {
  private static final int MAX_WORKERS = 256;

  /**
   * The index on a new table's time column. BRIN costs a write less, and needs rows in time order.
   */
  public enum TimeIndex {
    BTREE,
    BRIN,
    NONE
  }

  final ReplayConfig config;
  final PgConnector target;

  /**
   * The defaults, for one topic and one target.
   *
   * @param target {@code postgresql://USER@HOST:PORT/DATABASE} or a JDBC URL. Without a password in
   *     it, that comes from PGPASSWORD or .pgpass.
   */
  public ReplayOptions(Source source, String topic, String target) {
    this(source, topic, target, System.getenv());
  }

  /** The same, with PGPASSWORD and libpq's other variables from this map. */
  public ReplayOptions(
      Source source, String topic, String target, Map<String, String> environment) {
    check(!topic.isBlank(), "the topic's name is empty");
    config = new ReplayConfig(source, topic, LoggerFactory.getLogger(Replay.class)::info);
    ConnectionSettings settings = new ConnectionSettings(target, environment);
    this.target = new PgConnector(settings, PgTimeouts.DEFAULTS, line -> config.log.accept(line));
  }

  /** Identifies the replay in the target, and its group in the source. The topic by default. */
  public ReplayOptions name(String name) {
    check(!name.isBlank(), "the replay's name is empty");
    config.name = name;
    return this;
  }

  /** Where the tables go; {@code public} by default. */
  public ReplayOptions schema(String schema) {
    check(PgNames.fits(schema), "a schema's name must have 1 to " + PgNames.MAX_BYTES + " bytes");
    check(!schema.equals("_walfeed"), "schema _walfeed is for the replay's own tables");
    config.schema = schema;
    return this;
  }

  /** Stores one row for each point, instead of one column for each measurement. */
  public ReplayOptions narrow(boolean narrow) {
    config.narrow = narrow;
    return this;
  }

  /**
   * Adds a rule for which table devices go to, such as {@code root.plant.{line}.{machine} as
   * machines}. The first rule that matches decides. A replay's mapping, which includes {@link
   * #rename} and {@link #lowerCase}, is stored with its first table; later runs may leave it out.
   */
  public ReplayOptions map(String rule) {
    Mapping checked = new Mapping(with(config.maps, rule), config.renames, config.lowerCase);
    config.maps.add(checked.maps().get(config.maps.size()));
    return this;
  }

  /** Adds a rule for a column's name: {@code COLUMN [in TABLE] as NAME}. */
  public ReplayOptions rename(String rule) {
    Mapping checked = new Mapping(config.maps, with(config.renames, rule), config.lowerCase);
    config.renames.add(checked.renames().get(config.renames.size()));
    return this;
  }

  private static List<String> with(List<String> rules, String rule) {
    return Stream.concat(rules.stream(), Stream.of(rule)).toList();
  }

  /** Gives tables and columns names in lower case, which need no quotes in SQL. */
  public ReplayOptions lowerCase(boolean lowerCase) {
    config.lowerCase = lowerCase;
    return this;
  }

  /** Partitions new tables by time, and makes partitions as rows need them. It is stored. */
  public ReplayOptions partition(Duration length) {
    check(
        length.toHours() >= 1
            && length.toDays() <= 3_660
            && length.equals(Duration.ofHours(length.toHours())),
        "the partition length must be whole hours, from 1 hour to 10 years");
    config.partitionMs = length.toMillis();
    return this;
  }

  /** BTREE by default. It is stored. */
  public ReplayOptions timeIndex(TimeIndex index) {
    config.timeIndex = index == TimeIndex.NONE ? "" : index.name().toLowerCase(Locale.ROOT);
    return this;
  }

  /** Erases nothing, and records deletes in {@code _walfeed.deletes}. Once on, it stays on. */
  public ReplayOptions keepDeleted(boolean keepDeleted) {
    config.keepDeleted = keepDeleted;
    return this;
  }

  /** How often the tables of devices and series are updated; 10 s by default, never if zero. */
  public ReplayOptions metadataInterval(Duration interval) {
    check(!interval.isNegative(), "the metadata interval is negative");
    config.metadataIntervalMs = interval.toMillis();
    return this;
  }

  /** Waits while another process runs this replay, and takes over when that ends. */
  public ReplayOptions standby(boolean standby) {
    config.standby = standby;
    return this;
  }

  /** Sets aside the rows that PostgreSQL cannot hold, instead of stopping at them. */
  public ReplayOptions rejects(boolean rejects) {
    config.rejects = rejects;
    return this;
  }

  /** Also keeps each series' newest value. Once on for a replay, it stays on. */
  public ReplayOptions latest(boolean latest) {
    config.latest = latest;
    return this;
  }

  /** Backfills what IoTDB holds, unless an earlier run has, and fills any gap in the feed. */
  public ReplayOptions copyExisting(boolean copyExisting) {
    config.copyExisting = copyExisting;
    return this;
  }

  /**
   * Lets a backfill erase every selected row of its range that IoTDB does not return: also those
   * past a TTL, those that no delete explains, and while a DataNode is down. With {@link
   * #copyExisting}, the whole topic is read again at each start.
   */
  public ReplayOptions allowErase(boolean allowErase) {
    config.allowErase = allowErase;
    return this;
  }

  /** Ends once all that was written before the start is applied. */
  public ReplayOptions untilCaughtUp(boolean untilCaughtUp) {
    config.untilCaughtUp = untilCaughtUp;
    return this;
  }

  /** Concurrent transactions; by default one a CPU, from 8 to 32. The server may allow fewer. */
  public ReplayOptions workers(int workers) {
    check(workers >= 1 && workers <= MAX_WORKERS, "workers must be from 1 to " + MAX_WORKERS);
    config.workers = workers;
    return this;
  }

  /** How many full batches may lie beyond the checkpoint; by default 4 for each worker. */
  public ReplayOptions window(int batches) {
    check(batches >= 1, "the window must be at least 1");
    config.windowBatches = batches;
    return this;
  }

  /**
   * The most source writes in one transaction; by default 4096, and up to 32768 with fewer than 8
   * workers.
   */
  public ReplayOptions batchWrites(int writes) {
    check(writes >= 1, "batch-writes must be at least 1");
    config.batchWrites = writes;
    return this;
  }

  /** The most bytes in one transaction, unless a single write has more. */
  public ReplayOptions batchBytes(long bytes) {
    check(bytes >= 1, "batch-bytes must be at least 1");
    config.batchBytes = bytes;
    return this;
  }

  /** Takes the messages for an operator, a line at a time. They go to SLF4J by default. */
  public ReplayOptions log(Consumer<String> log) {
    config.log = log;
    return this;
  }

  private static void check(boolean condition, String otherwise) {
    if (!condition) {
      throw new IllegalArgumentException(otherwise);
    }
  }
}
