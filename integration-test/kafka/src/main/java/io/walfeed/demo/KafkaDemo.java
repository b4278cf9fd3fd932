package io.walfeed.demo;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.walfeed.connect.KafkaSandbox;
import io.walfeed.connect.TopicReader;
import io.walfeed.connect.Worker;
import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.Sandbox;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Shows history and live rows arriving in a throwaway Kafka, and checks them against SELECT. */
public final class KafkaDemo {
  private static final String CREATE_TOPIC =
      "CREATE TOPIC plant WITH ('mode'='incremental', 'path'='root.plant.**')";
  private static final List<String> DEVICES = List.of("root.plant.boiler", "root.plant.oven");
  private static final int ROUNDS = 5;
  private static final int ROWS_A_ROUND = 50;
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private record Reading(String device, long time, double temperature) {}

  private final Session iotdb;
  private final TopicReader reader;
  private final List<Reading> received = new ArrayList<>();
  private long time = System.currentTimeMillis();
  private int written;

  private KafkaDemo(Session iotdb, TopicReader reader) {
    this.iotdb = iotdb;
    this.reader = reader;
  }

  public static void main(String[] args) {
    if (args.length > 0) {
      System.err.println("Usage: scripts/demo kafka");
      System.exit(List.of(args).contains("--help") ? 0 : 2);
    }
    boolean equal = false;
    System.out.println("Starting IoTDB with the agent, a Kafka broker and a Connect worker...");
    try (KafkaSandbox kafka = KafkaSandbox.temporary(KafkaSandbox.SMALL_JVM)) {
      Worker worker = kafka.startWorker("connect", true);
      try (Sandbox sandbox =
              Sandbox.temporary().distribution(IotdbInstallation.ofTheBuild()).start();
          Session session = sandbox.dataNode().session();
          TopicReader reader = new TopicReader(kafka, "plant")) {
        worker.awaitReady();
        equal =
            new KafkaDemo(session, reader)
                .show(worker, Worker.walfeedConfig(sandbox.dataNode(), "plant"));
      }
    } catch (Exception e) {
      System.err.println("error: " + e.getMessage());
    }
    System.exit(equal ? 0 : 1);
  }

  private boolean show(Worker worker, Map<String, String> config) throws Exception {
    write();
    System.out.printf("IoTDB holds %d rows of history.%n%n%s%n", written, CREATE_TOPIC);
    iotdb.executeNonQueryStatement(CREATE_TOPIC);
    config.put("from.history", "true");
    config.put("record.format", "flat");
    config.put("exactly.once.support", "required");
    String json = new GsonBuilder().setPrettyPrinting().create().toJson(config);
    System.out.printf("PUT /connectors/plant/config%n%s%n%n", json);
    worker.create("plant", config);
    receive("history");
    for (int round = 0; round < ROUNDS; round++) {
      write();
      receive("live");
    }
    return check();
  }

  private void write() throws IoTDBConnectionException, StatementExecutionException {
    for (int row = 0; row < ROWS_A_ROUND; row++, time++) {
      for (String device : DEVICES) {
        double temperature = Math.round(800 + 50 * Math.sin(written++ / 40.0)) / 10.0;
        iotdb.executeNonQueryStatement(
            "INSERT INTO %s(time, temperature) VALUES (%s, %s)"
                .formatted(device, time, temperature));
      }
    }
  }

  /** If the rows do not come, the check at the end says so. */
  private void receive(String kind) {
    String latest = "";
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (received.size() < written && System.nanoTime() - deadline < 0) {
      for (ConsumerRecord<String, String> record : reader.poll()) {
        latest = record.value();
        JsonObject row = JsonParser.parseString(latest).getAsJsonObject();
        received.add(
            new Reading(
                record.key(), row.get("_time").getAsLong(), row.get("temperature").getAsDouble()));
      }
    }
    System.out.printf("  %3d records  %-7s  %s%n", received.size(), kind, latest);
  }

  private boolean check() throws IoTDBConnectionException, StatementExecutionException {
    List<Reading> selected = new ArrayList<>();
    for (String device : DEVICES) {
      try (SessionDataSet result =
          iotdb.executeQueryStatement("SELECT temperature FROM " + device)) {
        for (SessionDataSet.DataIterator row = result.iterator(); row.next(); ) {
          selected.add(new Reading(device, row.getLong(1), row.getDouble(2)));
        }
      }
    }
    // The sort is stable, so each device's rows must have come in order.
    received.sort(Comparator.comparing(Reading::device));
    boolean equal = selected.size() == written && selected.equals(received);
    System.out.printf(
        "%nCheck against SELECT: %s. Kafka's %d records %s IoTDB's %d rows.%n",
        equal ? "OK" : "FAILED",
        received.size(),
        equal ? "are equal to" : "differ from",
        selected.size());
    return equal;
  }
}
