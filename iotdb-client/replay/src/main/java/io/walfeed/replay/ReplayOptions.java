package io.walfeed.replay;

import io.walfeed.client.Source;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/**
 * What to replay, where to, and how. Each setter throws {@link IllegalArgumentException} for a
 * value that cannot work. Do not change it once a replay has it.
 */
public final class ReplayOptions {
  private static final int MAX_WORKERS = 256;
  private static final int WINDOW_PER_WORKER = 8;
  private static final long MAX_WINDOW_BYTES = 64 << 20;

  final Source source;
  final String topic;
  final Target target;
  String name;
  String schema = "public";
  boolean narrow;
  boolean rejects;
  boolean latest;
  boolean copyExisting;
  boolean allowErase;
  boolean untilCaughtUp;
  int workers = Math.max(8, Math.min(32, Runtime.getRuntime().availableProcessors()));
  Consumer<String> log = LoggerFactory.getLogger(Replay.class)::info;
  private int window;
  private int batchWrites = 1024;
  private long batchBytes = 16 << 20;

  /**
   * The defaults, for one topic and one target.
   *
   * @param target {@code postgresql://USER@HOST:PORT/DATABASE} or a JDBC URL. Without a password in
   *     it, that comes from PGPASSWORD or .pgpass.
   */
  public ReplayOptions(Source source, String topic, String target) {
    check(!topic.isBlank(), "the topic's name is empty");
    this.source = source;
    this.topic = topic;
    this.target = new Target(target, System.getenv(), line -> this.log.accept(line));
    name = topic;
  }

  /** Identifies the replay in the target, and its group in the source. The topic by default. */
  public ReplayOptions name(String name) {
    check(!name.isBlank(), "the replay's name is empty");
    this.name = name;
    return this;
  }

  /** Where the tables go; {@code public} by default. */
  public ReplayOptions schema(String schema) {
    check(Names.fits(schema), "a schema's name must have 1 to " + Names.MAX_BYTES + " bytes");
    check(!schema.equals("_walfeed"), "schema _walfeed is for the replay's own tables");
    this.schema = schema;
    return this;
  }

  /** One row a point, in place of a column for each measurement. */
  public ReplayOptions narrow(boolean narrow) {
    this.narrow = narrow;
    return this;
  }

  /** Sets aside the rows that PostgreSQL cannot hold, in place of stopping at them. */
  public ReplayOptions rejects(boolean rejects) {
    this.rejects = rejects;
    return this;
  }

  /** Also keeps each series' newest value. Once on for a replay, it stays on. */
  public ReplayOptions latest(boolean latest) {
    this.latest = latest;
    return this;
  }

  /** First copies what IoTDB holds, unless an earlier run has, or again if the feed has a gap. */
  public ReplayOptions copyExisting(boolean copyExisting) {
    this.copyExisting = copyExisting;
    return this;
  }

  /**
   * Lets a copy erase every selected row of its range that IoTDB does not return: also those past a
   * TTL, those that no delete explains, and while a DataNode is down. With {@link #copyExisting},
   * the whole topic is read again at each start.
   */
  public ReplayOptions allowErase(boolean allowErase) {
    this.allowErase = allowErase;
    return this;
  }

  /** Ends once all that was written before the start is applied. */
  public ReplayOptions untilCaughtUp(boolean untilCaughtUp) {
    this.untilCaughtUp = untilCaughtUp;
    return this;
  }

  /** Concurrent transactions; by default one a CPU, from 8 to 32. The server may allow fewer. */
  public ReplayOptions workers(int workers) {
    check(workers >= 1 && workers <= MAX_WORKERS, "workers must be from 1 to " + MAX_WORKERS);
    this.workers = workers;
    return this;
  }

  /** How many full batches may lie beyond the progress; by default 8 for each worker. */
  public ReplayOptions window(int batches) {
    check(batches >= 1, "the window must be at least 1");
    window = batches;
    return this;
  }

  /** The most source writes in one transaction. */
  public ReplayOptions batchWrites(int writes) {
    check(writes >= 1, "a batch must take at least 1 write");
    batchWrites = writes;
    return this;
  }

  /** The most bytes in one transaction, unless a single write has more. */
  public ReplayOptions batchBytes(long bytes) {
    check(bytes >= 1, "a batch must take at least 1 byte");
    batchBytes = bytes;
    return this;
  }

  /** Takes what an operator should hear of, a line at a time. SLF4J by default. */
  public ReplayOptions log(Consumer<String> log) {
    this.log = log;
    return this;
  }

  Scheduler.Limits limits(int actualWorkers) {
    long batches = window > 0 ? window : WINDOW_PER_WORKER * actualWorkers;
    long heapShare = Runtime.getRuntime().maxMemory() / 4;
    long windowBytes = Math.min(heapShare, Math.max(MAX_WINDOW_BYTES, batchBytes));
    return new Scheduler.Limits(batchWrites, batchBytes, batches * batchWrites, windowBytes);
  }

  private static void check(boolean condition, String otherwise) {
    if (!condition) {
      throw new IllegalArgumentException(otherwise);
    }
  }
}
