package io.walfeed.demo;

import io.walfeed.client.Source;
import io.walfeed.postgres.PostgresCluster;
import io.walfeed.replay.Replay;
import io.walfeed.replay.ReplayOptions;
import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.read.common.RowRecord;

/** Shows history and live rows arriving in a throwaway PostgreSQL, and checks them by query. */
final class PostgresDemo {
  private static final String CREATE_TOPIC =
      "CREATE TOPIC plant WITH ('mode'='incremental', 'path'='root.plant.**')";
  private static final String MAP = "root.plant.{line}.{machine} as machines";
  private static final List<String> DEVICES =
      List.of("root.plant.north.boiler", "root.plant.north.oven", "root.plant.south.boiler");
  private static final int HISTORY_ROWS = 1_000;
  private static final long HISTORY_STEP_MS = 180_000;
  private static final int LIVE_ROUNDS = 5;
  private static final int ROWS_A_ROUND = 20;
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private record Reading(String device, long time, double temperature) {}

  private final Session iotdb;
  private final Connection postgres;
  private final FutureTask<Boolean> replaying;
  private final Replay replay;
  private long written;

  private PostgresDemo(Session iotdb, Connection postgres, Replay replay) {
    this.iotdb = iotdb;
    this.postgres = postgres;
    this.replay = replay;
    replaying = new FutureTask<>(replay::run);
  }

  /** Returns whether both sides are equal. */
  static boolean run(Session iotdb, int port)
      throws IOException,
          SQLException,
          IoTDBConnectionException,
          StatementExecutionException,
          ExecutionException,
          InterruptedException {
    try (PostgresCluster cluster = PostgresCluster.start()) {
      String database = cluster.createDatabase();
      Source source = Source.of(Sandbox.HOST + ":" + port, Sandbox.USER, Sandbox.PASSWORD);
      ReplayOptions options =
          new ReplayOptions(source, "plant", cluster.url(database), Map.of())
              .copyExisting(true)
              .map(MAP)
              .partition(Duration.ofDays(1))
              .log(line -> System.out.println("  " + line));
      try (Connection postgres = cluster.connect(database)) {
        return new PostgresDemo(iotdb, postgres, new Replay(options)).show(cluster.url(database));
      }
    }
  }

  private boolean show(String url)
      throws SQLException,
          IoTDBConnectionException,
          StatementExecutionException,
          ExecutionException,
          InterruptedException {
    for (String device : DEVICES) {
      iotdb.executeNonQueryStatement(
          "CREATE TIMESERIES " + device + ".temperature DOUBLE ATTRIBUTES(unit='degC')");
    }
    long now = System.currentTimeMillis();
    write(now - HISTORY_ROWS * HISTORY_STEP_MS, HISTORY_STEP_MS, HISTORY_ROWS);
    System.out.printf(
        Locale.ROOT, "IoTDB holds %,d rows of history.%n%n%s%n", written, CREATE_TOPIC);
    iotdb.executeNonQueryStatement(CREATE_TOPIC);
    System.out.printf(
        "walfeed replay --topic plant --target %s \\%n    --copy-existing --map '%s' --partition 1d%n",
        url, MAP);
    new Thread(replaying, "replay").start();
    try {
      await("machines", written);
      System.out.printf(Locale.ROOT, "  The history has arrived: %,d rows%n", written);
      for (int round = 0; round < LIVE_ROUNDS; round++) {
        long start = System.nanoTime();
        write(now + round * ROWS_A_ROUND, 1, ROWS_A_ROUND);
        await("machines", written);
        System.out.printf(
            Locale.ROOT,
            "  %d live rows were written, and were in PostgreSQL after %.0f ms%n",
            ROWS_A_ROUND * DEVICES.size(),
            (System.nanoTime() - start) / 1e6);
      }
      await("machines_series", DEVICES.size());
    } finally {
      replay.stop();
      replaying.get();
    }
    print(
        """
        SELECT line, machine, count(*), round(avg(temperature)::numeric, 1), attributes->>'unit' AS unit
        FROM machines JOIN machines_series USING (device) GROUP BY 1, 2, 5 ORDER BY 1, 2""");
    return check();
  }

  private void write(long first, long stepMs, int rows)
      throws IoTDBConnectionException, StatementExecutionException {
    for (String device : DEVICES) {
      StringJoiner values = new StringJoiner(", ");
      for (int row = 0; row < rows; row++) {
        double temperature = 80 + 20 * DEVICES.indexOf(device) + 5 * Math.sin(written++ / 40.0);
        values.add("(" + (first + row * stepMs) + ", " + temperature + ")");
      }
      iotdb.executeNonQueryStatement(
          "INSERT INTO " + device + "(time, temperature) VALUES " + values);
    }
  }

  /** If the rows do not come, the check at the end says so. */
  private void await(String table, long rows) throws SQLException, InterruptedException {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!replaying.isDone()
        && System.nanoTime() - deadline < 0
        && (number("SELECT count(to_regclass('" + table + "'))") == 0
            || number("SELECT count(*) FROM " + table) < rows)) {
      Thread.sleep(2);
    }
  }

  private long number(String sql) throws SQLException {
    try (Statement statement = postgres.createStatement();
        ResultSet row = statement.executeQuery(sql)) {
      row.next();
      return row.getLong(1);
    }
  }

  private void print(String sql) throws SQLException {
    System.out.printf("%n%s%n", sql);
    try (Statement statement = postgres.createStatement();
        ResultSet row = statement.executeQuery(sql)) {
      while (row.next()) {
        for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
          System.out.printf("  %-7s", row.getString(i));
        }
        System.out.println();
      }
    }
  }

  private boolean check()
      throws SQLException, IoTDBConnectionException, StatementExecutionException {
    List<Reading> expected = new ArrayList<>();
    for (String device : DEVICES) {
      try (SessionDataSet rows = iotdb.executeQueryStatement("SELECT temperature FROM " + device)) {
        while (rows.hasNext()) {
          RowRecord row = rows.next();
          expected.add(
              new Reading(device, row.getTimestamp(), row.getFields().get(0).getDoubleV()));
        }
      }
    }
    List<Reading> found = new ArrayList<>();
    String sql =
        "SELECT concat_ws('.', 'root.plant', line, machine), time, temperature FROM machines ORDER BY 1, 2";
    try (Statement statement = postgres.createStatement();
        ResultSet row = statement.executeQuery(sql)) {
      while (row.next()) {
        found.add(new Reading(row.getString(1), row.getTimestamp(2).getTime(), row.getDouble(3)));
      }
    }
    boolean equal = expected.size() == written && expected.equals(found);
    System.out.printf(
        Locale.ROOT,
        equal
            ? "%nCheck against SELECT: OK. PostgreSQL's %,d rows are equal to IoTDB's %,d.%n"
            : "%nCheck against SELECT: FAILED. PostgreSQL's %,d rows differ from IoTDB's %,d.%n",
        found.size(),
        expected.size());
    return equal;
  }
}
