package io.walfeed.bench;

import com.google.gson.stream.JsonReader;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.connect.KafkaSandbox;
import io.walfeed.connect.TopicReader;
import io.walfeed.connect.Worker;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** A backlog carried into Kafka, beside a connector that only generates the same records. */
public final class KafkaRow implements ConnectorRow {
  private static final List<String> JVM_FLAGS =
      List.of(
          "-Xms1g",
          "-Xmx1g",
          "-XX:+AlwaysPreTouch",
          "-XX:+UseParallelGC",
          "-XX:+UnlockDiagnosticVMOptions",
          "-XX:+DebugNonSafepoints");

  /** The connector runs in the worker, which --profile does not record. */
  private static final boolean PROFILE_WORKER = Boolean.getBoolean("walfeed.profileWorker");

  private static final long CHECK_EVERY_MS = 200;

  @Override
  public BenchRow row() {
    return new BenchRow("kafka", "Kafka Connect", KafkaRow::measure);
  }

  private static void measure(BenchRun run, Report report) throws Exception {
    try (KafkaSandbox kafka = KafkaSandbox.temporary(JVM_FLAGS)) {
      Worker worker = kafka.startWorker("bench", true);
      try (Backlog backlog = Backlog.tree(run, run.dataNode(), GeneratorConnector.DEVICES)) {
        new Comparison(run, kafka, worker, backlog).measure(report);
      }
    }
  }

  private record Transfer(double thousandsPerSecond, double workerMicros) {}

  private record Comparison(BenchRun run, KafkaSandbox kafka, Worker worker, Backlog backlog) {
    private int tablets() {
      return run.size(400, 50);
    }

    private long rows() {
      return (long) tablets() * Workload.TABLET_ROWS;
    }

    void measure(Report report) throws Exception {
      Deque<String> groups = new ArrayDeque<>();
      for (int i = 0; i <= run.runs(); i++) {
        groups.add(newGroup());
      }
      backlog.workload().tablets(tablets());
      backlog.flush();
      worker.awaitReady();
      Profile profile = PROFILE_WORKER ? new Profile(run.file("worker"), "worker") : null;
      List<List<Transfer>> sides =
          run.alternate(
              List.of(
                  () -> transfer(generator(), null),
                  () -> {
                    Map<String, String> config = walfeed(groups.remove());
                    boolean warm = groups.size() < run.runs();
                    return run.profiled(
                        backlog.node(), () -> transfer(config, warm ? profile : null));
                  }));
      String baseline = "a source that generates them";
      report
          .figure("records", "k/s", Samples.of(sides.get(1), Transfer::thousandsPerSecond))
          .against(baseline, Samples.of(sides.get(0), Transfer::thousandsPerSecond))
          .ratioAtLeast(0.8);
      report
          .figure("worker CPU", "µs/record", Samples.of(sides.get(1), Transfer::workerMicros))
          .against(baseline, Samples.of(sides.get(0), Transfer::workerMicros));
      report.note(
          "One task sends %,d rows of %d doubles exactly once, as structs through JsonConverter"
              + " without schemas. The time is the broker's, from the first record to the last.",
          rows(), Workload.COLUMNS);
      if (profile != null) {
        profile.print(System.out);
      }
    }

    /** A connector cannot rewind, so each run has a group from before the writes. */
    private String newGroup() {
      String group = run.uniqueName("group");
      try (WalfeedConsumer consumer =
          WalfeedConsumer.builder(WalfeedReader.source(backlog.node())).group(group).build()) {
        consumer.subscribe(backlog.group().topic());
      }
      return group;
    }

    private Map<String, String> walfeed(String group) {
      Map<String, String> config = Worker.walfeedConfig(backlog.node(), backlog.group().topic());
      config.put("iotdb.group", group);
      return config;
    }

    private Map<String, String> generator() {
      Map<String, String> config = new HashMap<>();
      config.put("connector.class", GeneratorConnector.class.getName());
      config.put(GeneratorConnector.DATABASE, backlog.workload().database());
      config.put(GeneratorConnector.TABLETS, Integer.toString(tablets()));
      return config;
    }

    private Transfer transfer(Map<String, String> config, @Nullable Profile profile)
        throws Exception {
      String name = run.uniqueName("records");
      config.put(GeneratorConnector.TOPIC, name);
      try (Admin admin = Admin.create(Map.of("bootstrap.servers", kafka.address()))) {
        Map<String, String> brokersTime = Map.of("message.timestamp.type", "LogAppendTime");
        admin
            .createTopics(List.of(new NewTopic(name, 2, (short) 1).configs(brokersTime)))
            .all()
            .get();
      }
      Jvm jvm = new Jvm(worker.pid());
      try (TopicReader reader = new TopicReader(kafka, name)) {
        double cpu = jvm.workSeconds();
        try (AutoCloseable recording = profile == null ? () -> {} : profile.record(jvm)) {
          worker.create(name, config);
          awaitRecords(name, reader);
        }
        double workerMicros = (jvm.workSeconds() - cpu) * 1e6 / rows();
        worker.delete(name);
        return new Transfer((double) rows() / checkAndTime(reader), workerMicros);
      }
    }

    private void awaitRecords(String name, TopicReader reader) throws Exception {
      long deadline = System.nanoTime() + StallTimeout.LIMIT.multipliedBy(3).toNanos();
      while (reader.committedOffsets() < rows()) {
        if (System.nanoTime() - deadline > 0) {
          throw new IllegalStateException(
              "The records do not come; tasks: " + worker.runningTasks(name));
        }
        Thread.sleep(CHECK_EVERY_MS);
      }
    }

    /** Returns the milliseconds from the first record to the last. */
    private long checkAndTime(TopicReader reader) throws IOException {
      Checksum read = new Checksum();
      LongSummaryStatistics appended = new LongSummaryStatistics();
      long deadline = System.nanoTime() + StallTimeout.LIMIT.toNanos();
      while (appended.getCount() < rows() && System.nanoTime() - deadline < 0) {
        for (ConsumerRecord<String, String> record : reader.poll()) {
          appended.accept(record.timestamp());
          add(record, read);
        }
      }
      read.mustEqual(backlog.workload().written());
      return appended.getMax() - appended.getMin();
    }
  }

  private static void add(ConsumerRecord<String, String> record, Checksum read) throws IOException {
    JsonReader json = new JsonReader(new StringReader(record.value()));
    json.beginObject();
    long time = 0;
    while (json.hasNext()) {
      String field = json.nextName();
      switch (field) {
        case "_device" -> json.skipValue();
        case "_time" -> time = json.nextLong();
        default -> read.addColumn(record.key(), field, 1, time + Checksum.bits(json.nextDouble()));
      }
    }
  }
}
