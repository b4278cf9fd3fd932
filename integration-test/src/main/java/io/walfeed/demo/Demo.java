package io.walfeed.demo;

import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.Sandbox;
import io.walfeed.sandbox.SandboxException;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.subscription.exception.SubscriptionException;
import org.apache.iotdb.session.Session;
import org.apache.iotdb.session.subscription.consumer.SubscriptionPullConsumer;
import org.apache.iotdb.session.subscription.payload.SubscriptionMessage;
import org.apache.iotdb.session.subscription.payload.SubscriptionSessionDataSet;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.read.common.RowRecord;

/**
 * The main class of {@code scripts/demo}. Without arguments, it talks to IoTDB through the official
 * client alone.
 */
public final class Demo {
  private static final String DEVICE = "root.plant.boiler";
  private static final String CREATE_TOPIC =
      "CREATE TOPIC plant WITH ('mode'='incremental', 'path'='root.plant.**')";
  private static final int ROWS = 500;
  private static final int ROWS_SHOWN_EVERY = 50;
  private static final long PAUSE_MS = 10;
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private record Reading(long time, double temperature, double pressure) {
    static Reading of(RowRecord row, List<String> columns) {
      return new Reading(
          row.getTimestamp(), value(row, columns, "temperature"), value(row, columns, "pressure"));
    }

    private static double value(RowRecord row, List<String> columns, String sensor) {
      // The first column is the time, which is not among the fields.
      return row.getFields().get(columns.indexOf(DEVICE + "." + sensor) - 1).getDoubleV();
    }
  }

  private final Session session;
  private final long firstTime = System.currentTimeMillis();
  private final Map<Long, Long> sentAtNanos = new ConcurrentHashMap<>();
  private final List<Reading> received = new ArrayList<>();
  private final List<Double> latenciesMs = new ArrayList<>();

  private Demo(Session session) {
    this.session = session;
  }

  public static void main(String[] args) throws InterruptedException {
    boolean postgres = List.of(args).equals(List.of("postgres"));
    if (args.length > 0 && !postgres) {
      System.err.println("Usage: scripts/demo [postgres]");
      System.exit(Arrays.asList(args).contains("--help") ? 0 : 2);
    }
    boolean equal = false;
    System.out.println("Starting IoTDB with the agent...");
    try (Sandbox sandbox =
            Sandbox.temporary().distribution(IotdbInstallation.ofTheBuild()).start();
        Session session = sandbox.dataNode().session()) {
      System.out.printf("IoTDB is on port %d until the demo ends.%n%n", sandbox.port());
      equal =
          postgres
              ? PostgresDemo.run(session, sandbox.port())
              : new Demo(session).run(sandbox.port());
    } catch (SandboxException
        | IOException
        | SQLException
        | SubscriptionException
        | IoTDBConnectionException
        | StatementExecutionException
        | ExecutionException e) {
      System.err.println("error: " + e.getMessage());
    }
    System.exit(equal ? 0 : 1);
  }

  private boolean run(int port)
      throws IoTDBConnectionException,
          StatementExecutionException,
          ExecutionException,
          InterruptedException {
    // IoTDB makes the database, series and region now. This row precedes the subscription.
    write(firstTime - PAUSE_MS, 0);
    System.out.println(CREATE_TOPIC);
    session.executeNonQueryStatement(CREATE_TOPIC);
    try (SubscriptionPullConsumer consumer =
        new SubscriptionPullConsumer.Builder()
            .host(Sandbox.HOST)
            .port(port)
            .consumerGroupId("demo")
            .autoCommit(false)
            .buildPullConsumer()) {
      consumer.open();
      consumer.subscribe("plant");
      System.out.printf(
          "Writing %d rows to %s, with no flush. Every %dth, as IoTDB's own consumer gets it:%n%n",
          ROWS, DEVICE, ROWS_SHOWN_EVERY);
      System.out.printf("%15s %12s %9s %11s%n", "time", "temperature", "pressure", "latency");
      FutureTask<Void> writer = new FutureTask<>(this::writeAll, null);
      new Thread(writer, "writer").start();
      long deadline = System.nanoTime() + PATIENCE.toNanos();
      while (received.size() < ROWS && System.nanoTime() - deadline < 0) {
        List<SubscriptionMessage> messages = consumer.poll(Duration.ofSeconds(1));
        messages.forEach(this::receive);
        consumer.commitSync(messages);
        if (writer.isDone()) {
          writer.get();
        }
      }
      writer.get();
    }
    return report();
  }

  private void writeAll() {
    try {
      for (int row = 0; row < ROWS; row++) {
        write(firstTime + row * PAUSE_MS, row);
        Thread.sleep(PAUSE_MS);
      }
    } catch (IoTDBConnectionException | StatementExecutionException | InterruptedException e) {
      throw new IllegalStateException("A write failed: " + e.getMessage(), e);
    }
  }

  private void write(long time, int row)
      throws IoTDBConnectionException, StatementExecutionException {
    sentAtNanos.put(time, System.nanoTime());
    session.insertRecord(
        DEVICE,
        time,
        List.of("temperature", "pressure"),
        List.of(TSDataType.DOUBLE, TSDataType.DOUBLE),
        List.of(80 + 5 * Math.sin(row / 40.0), 2 + Math.cos(row / 90.0) / 4));
  }

  private void receive(SubscriptionMessage message) {
    long now = System.nanoTime();
    for (SubscriptionSessionDataSet rows : message.getSessionDataSetsHandler()) {
      while (rows.hasNext()) {
        Reading reading = Reading.of(rows.next(), rows.getColumnNames());
        double latencyMs = (now - sentAtNanos.getOrDefault(reading.time(), now)) / 1e6;
        received.add(reading);
        latenciesMs.add(latencyMs);
        if (received.size() % ROWS_SHOWN_EVERY == 0) {
          System.out.printf(
              Locale.ROOT,
              "%15d %12.2f %9.3f %8.1f ms%n",
              reading.time(),
              reading.temperature(),
              reading.pressure(),
              latencyMs);
        }
      }
    }
  }

  private boolean report() throws IoTDBConnectionException, StatementExecutionException {
    List<Reading> selected = new ArrayList<>();
    try (SessionDataSet rows =
        session.executeQueryStatement("SELECT * FROM " + DEVICE + " WHERE time >= " + firstTime)) {
      while (rows.hasNext()) {
        selected.add(Reading.of(rows.next(), rows.getColumnNames()));
      }
    }
    if (selected.size() != ROWS || !received.equals(selected)) {
      System.out.printf(
          "%nCheck against SELECT: FAILED. The feed's %d rows differ from SELECT's %d.%n",
          received.size(), selected.size());
      return false;
    }
    latenciesMs.sort(null);
    System.out.printf(
        Locale.ROOT,
        "%nLatency from the start of a write to the consumer: median %.1f ms, p99 %.1f ms%n"
            + "Check against SELECT: OK. All %d rows are equal, and came once and in order.%n",
        latenciesMs.get(ROWS / 2),
        latenciesMs.get(ROWS * 99 / 100),
        ROWS);
    return true;
  }
}
