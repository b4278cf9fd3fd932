package io.walfeed.demo;

import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.LocalFlink;
import io.walfeed.sandbox.Sandbox;
import io.walfeed.sandbox.SandboxException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;

/** The main class of {@code scripts/demo flink}: history and live rows in a Flink SQL job. */
public final class FlinkDemo {
  private static final String DEVICE = "root.plant.boiler";
  private static final int OLD_ROWS = 200;
  private static final int LIVE_ROWS = 300;
  private static final int ROWS_SHOWN_EVERY = 50;
  private static final long PAUSE_MS = 10;
  private static final long PATIENCE_S = 120;

  private record Reading(long time, double temperature) {}

  private final Session session;
  private final long firstTime = System.currentTimeMillis();

  private FlinkDemo(Session session) {
    this.session = session;
  }

  public static void main(String[] args) throws Exception {
    if (args.length > 0) {
      System.err.println("Usage: scripts/demo flink");
      System.exit(args[0].equals("--help") ? 0 : 2);
    }
    boolean equal = false;
    System.out.println("Starting IoTDB with the agent, and Flink...");
    try (Sandbox sandbox =
            Sandbox.temporary().distribution(IotdbInstallation.ofTheBuild()).start();
        Session session = sandbox.dataNode().session()) {
      equal = new FlinkDemo(session).run(sandbox.port());
    } catch (SandboxException | ExecutionException e) {
      System.err.println("error: " + e.getMessage());
    } catch (TimeoutException e) {
      System.err.println("error: the rows did not arrive within " + PATIENCE_S + " s");
    }
    System.exit(equal ? 0 : 1);
  }

  private boolean run(int port) throws Exception {
    for (int row = 0; row < OLD_ROWS; row++) {
      write(row);
    }
    String topic = "CREATE TOPIC plant WITH ('mode'='incremental', 'path'='root.plant.**')";
    System.out.printf("%nIoTDB holds %d rows.%nIoTDB> %s%n", OLD_ROWS, topic);
    session.executeNonQueryStatement(topic);

    TableEnvironment flink =
        TableEnvironment.create(
            LocalFlink.configuration()
                .set(CoreOptions.DEFAULT_PARALLELISM, 1)
                .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofMillis(200)));
    String table =
        """
        CREATE TABLE plant (
          device STRING METADATA, history BOOLEAN METADATA, `time` BIGINT, temperature DOUBLE
        ) WITH (
          %s,
          'scan.startup.mode'='history')"""
            .formatted(LocalFlink.tableOptions(port, "plant", "demo"));
    String query = "SELECT device, history, `time`, temperature FROM plant";
    System.out.printf("Flink> %s%nFlink> %s%n%n", table, query);
    flink.executeSql(table);

    List<Reading> received = new ArrayList<>();
    try (CloseableIterator<Row> rows = flink.executeSql(query).collect()) {
      System.out.printf("Every %dth row:%n", ROWS_SHOWN_EVERY);
      receive(rows, received, OLD_ROWS).get(PATIENCE_S, TimeUnit.SECONDS);
      System.out.printf("Writing %d more rows, with no flush:%n", LIVE_ROWS);
      CompletableFuture<Void> live = receive(rows, received, OLD_ROWS + LIVE_ROWS);
      for (int row = OLD_ROWS; row < OLD_ROWS + LIVE_ROWS; row++) {
        write(row);
        Thread.sleep(PAUSE_MS);
      }
      live.get(PATIENCE_S, TimeUnit.SECONDS);
    }
    return check(received);
  }

  private static CompletableFuture<Void> receive(
      Iterator<Row> rows, List<Reading> into, int total) {
    return CompletableFuture.runAsync(
        () -> {
          while (into.size() < total) {
            Row row = rows.next();
            Reading reading = new Reading(row.getFieldAs("time"), row.getFieldAs("temperature"));
            into.add(reading);
            if (into.size() % ROWS_SHOWN_EVERY == 0) {
              System.out.printf(
                  Locale.ROOT,
                  "  %s %15d %8.2f  %s%n",
                  row.getField("device"),
                  reading.time(),
                  reading.temperature(),
                  row.<Boolean>getFieldAs("history") ? "history" : "live");
            }
          }
        });
  }

  private void write(int row) throws IoTDBConnectionException, StatementExecutionException {
    session.insertRecord(
        DEVICE,
        firstTime + row * PAUSE_MS,
        List.of("temperature"),
        List.of(TSDataType.DOUBLE),
        List.of(80 + 5 * Math.sin(row / 40.0)));
  }

  private boolean check(List<Reading> received)
      throws IoTDBConnectionException, StatementExecutionException {
    List<Reading> selected = new ArrayList<>();
    try (SessionDataSet result =
        session.executeQueryStatement("SELECT temperature FROM " + DEVICE)) {
      for (SessionDataSet.DataIterator row = result.iterator(); row.next(); ) {
        selected.add(new Reading(row.getLong(1), row.getDouble(2)));
      }
    }
    if (!received.equals(selected)) {
      System.out.printf(
          "%nCheck against SELECT: FAILED. Flink's %d rows differ from SELECT's %d.%n",
          received.size(), selected.size());
      return false;
    }
    System.out.printf(
        "%nCheck against SELECT: OK. All %d rows are equal, and came once and in order.%n",
        selected.size());
    return true;
  }
}
