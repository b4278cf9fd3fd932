package io.walfeed.bench;

import io.walfeed.client.SeekTarget;
import io.walfeed.client.Source;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.postgres.PostgresCluster;
import io.walfeed.replay.Replay;
import io.walfeed.replay.ReplayOptions;
import io.walfeed.replay.Verifier;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import org.apache.iotdb.session.Session;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** An IoTDB database whose writes are replayed again and again, each time into an empty target. */
final class ReplayBench implements AutoCloseable {
  private static final String HOLDER = "holder";
  private static final long LOOK_EVERY_NANOS = 1_000_000;
  private static final Duration NO_LIMIT = Duration.ofDays(1);

  /**
   * What one replay took.
   *
   * @param applying seconds from when it was connected to its last commit
   * @param whole seconds with connecting, the last checkpoint and leaving
   */
  record Timing(double applying, double whole) {}

  final DataNode node;
  final String database;
  final String topic;

  private final boolean tableModel;
  private final PostgresCluster postgres;
  private final WalfeedAdmin admin;
  private String target;
  private String preparation = "";

  ReplayBench(BenchRun run, boolean tableModel) throws Exception {
    this(run, run.dataNode(), tableModel);
  }

  ReplayBench(BenchRun run, DataNode node, boolean tableModel) throws Exception {
    this.tableModel = tableModel;
    this.node = node;
    postgres = PostgresCluster.start();
    target = postgres.createDatabase();
    database = run.uniqueName(tableModel ? "replayed" : "root.replayed");
    topic = run.uniqueName("topic");
    String filter = (tableModel ? "'database'='%s'" : "'path'='%s.**'").formatted(database);
    sql("CREATE DATABASE " + database);
    sql(
        "CREATE TOPIC %s WITH ('mode'='incremental', 'retention.bytes'='8GB', %s)"
            .formatted(topic, filter));
    Source source = source(address());
    admin = WalfeedAdmin.connect(source);
    // The holder never commits, which keeps the WAL for the replay's group to go back to.
    for (String group : new String[] {HOLDER, topic}) {
      try (WalfeedConsumer consumer = WalfeedConsumer.builder(source).group(group).build()) {
        consumer.subscribe(topic);
      }
    }
  }

  String address() {
    return Sandbox.HOST + ":" + node.port();
  }

  static Source source(String address) {
    return Source.of(address, Sandbox.USER, Sandbox.PASSWORD);
  }

  void sql(String statement) throws Exception {
    try (Session session = tableModel ? node.tableSession() : node.session()) {
      session.executeNonQueryStatement(statement);
    }
  }

  /** Call it after writing, so that no replay shares the machine with a flush. */
  void settle() throws Exception {
    try (Session session = node.session()) {
      session.executeNonQueryStatement("FLUSH");
    }
    new Jvm(node.pid()).awaitQuiet();
  }

  /** Statements to run in each new target. */
  void prepareTargets(String statements) {
    preparation = statements;
  }

  /** Replaces the target with an empty one, and rewinds the group. Returns the target's URL. */
  String restart() throws SQLException {
    execute("postgres", "DROP DATABASE " + target + " WITH (FORCE)");
    target = postgres.createDatabase();
    execute(target, "SET ROLE " + PostgresCluster.REPLAY_USER + "; " + preparation);
    admin.reset(topic, topic, SeekTarget.beginning());
    return postgres.url(target);
  }

  Connection connect() throws SQLException {
    return postgres.connect(target);
  }

  static CopyManager copier(Connection connection) throws SQLException {
    return connection.unwrap(PGConnection.class).getCopyAPI();
  }

  private void execute(String in, String sql) throws SQLException {
    try (Connection connection = postgres.connect(in);
        Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /** Replays all that was written, which must be so many rows. */
  Timing replay(long rows, UnaryOperator<ReplayOptions> choices) throws Exception {
    return replay(rows, NO_LIMIT, choices);
  }

  /**
   * The same, but it stops applying after the limit, and counts the other rows at the same rate.
   */
  Timing replay(long rows, Duration limit, UnaryOperator<ReplayOptions> choices) throws Exception {
    return time(choices.apply(options(restart())), rows, limit);
  }

  /**
   * Copies all that was written by query, with nothing to read from the feed. Returns the seconds.
   */
  double copyExisting(long rows, UnaryOperator<ReplayOptions> choices) throws Exception {
    String url = restart();
    admin.reset(topic, topic, SeekTarget.end());
    Replay replay =
        new Replay(
            choices.apply(options(url)).copyExisting(true).untilCaughtUp(true).log(line -> {}));
    long start = System.nanoTime();
    if (!replay.run() || replay.progress().copiedRows() < rows || replay.progress().rows() != 0) {
      throw new IllegalStateException("Not " + rows + " copied rows: " + replay.progress());
    }
    return (System.nanoTime() - start) / 1e9;
  }

  private ReplayOptions options(String url) {
    return new ReplayOptions(source(address()), topic, url);
  }

  static Timing time(ReplayOptions options, long rows) throws Exception {
    return time(options, rows, NO_LIMIT);
  }

  private static Timing time(ReplayOptions options, long rows, Duration limit) throws Exception {
    Replay replay = new Replay(options.untilCaughtUp(true).log(line -> {}));
    FutureTask<Boolean> task = new FutureTask<>(replay::run);
    long start = System.nanoTime();
    new Thread(task, "replay").start();
    try {
      long connected = start;
      while (replay.progress().state() == Replay.State.STARTING) {
        connected = System.nanoTime();
        LockSupport.parkNanos(LOOK_EVERY_NANOS);
      }
      while (replay.progress().rows() < rows && !task.isDone()) {
        long nanos = System.nanoTime() - connected;
        if (nanos > limit.toNanos()) {
          double applying = nanos / 1e9 * rows / replay.progress().rows();
          replay.stop();
          task.get();
          return new Timing(applying, (connected - start) / 1e9 + applying);
        }
        LockSupport.parkNanos(LOOK_EVERY_NANOS);
      }
      long applied = System.nanoTime();
      task.get();
      if (replay.progress().rows() != rows) {
        throw new IllegalStateException("Not " + rows + " rows: " + replay.progress());
      }
      return new Timing((applied - connected) / 1e9, (System.nanoTime() - start) / 1e9);
    } finally {
      replay.stop();
    }
  }

  /** The table of a tree model database. */
  String table() {
    return database.substring("root.".length());
  }

  /** Compares the last replay's tables with IoTDB. */
  Verifier.Summary verify() throws InterruptedException {
    return Verifier.verify(
        options(postgres.url(target)),
        Duration.ofDays(1),
        difference -> {
          throw new IllegalStateException("The replay differs: " + difference);
        });
  }

  @Override
  public void close() throws Exception {
    postgres.close();
    admin.close();
    sql("DROP TOPIC " + topic);
    sql("DROP DATABASE " + database);
  }
}
