package io.walfeed.it.flink;

import static org.assertj.core.api.Assertions.assertThat;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.BackgroundWrites;
import io.walfeed.it.support.Sql;
import io.walfeed.sandbox.DataNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.iotdb.session.Session;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** A SQL job writes to Flink's exactly-once file sink, and the files must equal SELECT. */
class SqlRecoveryIT {
  private static final int DEVICES = 12;
  private static final int ROWS = 200;

  /** Each of these values fails the job when it is first seen. */
  private static final Set<Long> TRAPS = ConcurrentHashMap.newKeySet();

  /** Passes a value on, unless it is a trap. */
  public static final class Trap extends ScalarFunction {
    private static final long serialVersionUID = 1;

    public Long eval(Long value) {
      if (TRAPS.remove(value)) {
        throw new IllegalStateException("the test fails the job at " + value);
      }
      return value;
    }
  }

  @TempDir Path output;
  private TestTopic topic;
  private @Nullable JobClient job;
  private long nextTime = 1;

  @BeforeEach
  void createTopic() throws Exception {
    topic = new TestTopic();
  }

  @AfterEach
  void dropTopic() throws Exception {
    if (job != null) {
      RunningJob.cancel(job);
    }
    topic.close();
  }

  @Test
  void survivesFailuresAndARescale(@TempDir Path savepoints) throws Exception {
    for (int i = 0; i < 2 * DEVICES; i++) {
      writeInsert();
    }
    TRAPS.add(nextTime - ROWS / 2);
    start(Clusters.checkpointedJob(2));
    // A write that overlaps history may come twice, so the load begins after it.
    awaitSameAsSelect();

    try (BackgroundWrites load = new BackgroundWrites(Duration.ofMillis(20), this::writeInsert)) {
      failWithinAnInsert();
      String savepoint =
          Objects.requireNonNull(job)
              .stopWithSavepoint(
                  false, savepoints.toUri().toString(), SavepointFormatType.CANONICAL)
              .get();
      start(Clusters.checkpointedJob(3).set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint));
      failWithinAnInsert();
    }
    awaitSameAsSelect();
  }

  @Test
  @EnabledIfSystemProperty(named = "walfeed.long", matches = "true")
  void survivesARestartOfADataNodeAndAMigration() throws Exception {
    writeInsert();
    start(Clusters.checkpointedJob(2));
    awaitSameAsSelect();
    writeToEachDevice();

    DataNode victim = Clusters.iotdb().dataNode(2);
    victim.stop();
    // The job restores while one of each region's streams may be out of reach.
    TRAPS.add(nextTime + ROWS / 2);
    writeToEachDevice();
    Await.until("the job has failed", TRAPS::isEmpty);
    victim.start();
    writeToEachDevice();
    awaitSameAsSelect();

    List<Map<String, String>> replicas = replicas();
    String region = replicas.get(0).get("RegionId");
    List<String> nodes = nodesOf(region);
    String target = Stream.of("1", "2", "3").filter(id -> !nodes.contains(id)).findAny().get();
    topic.sql("MIGRATE REGION %s FROM %s TO %s".formatted(region, nodes.get(0), target));
    Await.until("the region has moved", () -> !nodesOf(region).contains(nodes.get(0)));
    // Only the new replica is left to take the region's writes.
    try (Session other = Clusters.iotdb().dataNode(Integer.parseInt(nodes.get(1))).session()) {
      other.executeNonQueryStatement("SET SYSTEM TO READONLY ON LOCAL");
      try {
        Await.until(
            "the new replica leads",
            () ->
                replicas().stream()
                    .filter(row -> row.get("Role").equals("Leader"))
                    .noneMatch(row -> row.get("DataNodeId").equals(nodes.get(1))));
        writeToEachDevice();
        awaitSameAsSelect();
      } finally {
        other.executeNonQueryStatement("SET SYSTEM TO RUNNING ON LOCAL");
      }
    }
  }

  private List<Map<String, String>> replicas() throws Exception {
    return Sql.rows(topic.session, "SHOW DATA REGIONS OF DATABASE " + Clusters.TREE_DATABASE);
  }

  private List<String> nodesOf(String region) throws Exception {
    return replicas().stream()
        .filter(row -> row.get("RegionId").equals(region))
        .map(row -> row.get("DataNodeId"))
        .toList();
  }

  private void writeToEachDevice() throws Exception {
    for (int i = 0; i < DEVICES; i++) {
      Await.untilAsserted(this::writeInsert);
    }
  }

  private synchronized void writeInsert() throws Exception {
    topic.write(topic.device((int) (nextTime / ROWS % DEVICES)), nextTime, ROWS);
    nextTime += ROWS;
  }

  private void failWithinAnInsert() throws Exception {
    int committed = written().size();
    awaitThat("a checkpoint covers some of the load", () -> written().size() > committed);
    long trap;
    synchronized (this) {
      trap = nextTime + ROWS / 2;
      TRAPS.add(trap);
    }
    awaitThat(
        "the job is past its failure",
        () -> written().stream().anyMatch(row -> row.endsWith("," + trap)));
  }

  private void start(Configuration settings) throws Exception {
    settings
        .set(RestartStrategyOptions.RESTART_STRATEGY, "fixed-delay")
        .set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_ATTEMPTS, 2)
        .set(RestartStrategyOptions.RESTART_STRATEGY_FIXED_DELAY_DELAY, Duration.ofMillis(100));
    StreamTableEnvironment tables = Clusters.tables(settings);
    tables.createTemporaryFunction("trap", Trap.class);
    tables.executeSql(
        """
        CREATE TABLE readings (device STRING METADATA, `time` BIGINT, v BIGINT)
        WITH (%s, 'scan.startup.mode'='history')"""
            .formatted(topic.tableOptions()));
    tables.executeSql(
        """
        CREATE TABLE files (device STRING, t BIGINT, v BIGINT)
        WITH ('connector'='filesystem', 'format'='csv', 'path'='%s',
          'sink.rolling-policy.rollover-interval'='100ms',
          'sink.rolling-policy.check-interval'='100ms')"""
            .formatted(output.toUri()));
    job =
        tables
            .executeSql("INSERT INTO files SELECT device, `time`, trap(v) FROM readings")
            .getJobClient()
            .orElseThrow();
  }

  /** The sink's files are hidden until a checkpoint commits them. */
  private List<String> written() throws IOException {
    List<String> rows = new ArrayList<>();
    try (Stream<Path> files = Files.list(output)) {
      for (Path file : files.filter(f -> f.getFileName().toString().startsWith("part")).toList()) {
        Files.readAllLines(file).forEach(line -> rows.add(line.replace("\"", "")));
      }
    }
    return rows;
  }

  private void awaitThat(String what, Callable<Boolean> condition) throws Exception {
    RunningJob.awaitThat(Objects.requireNonNull(job), what, condition);
  }

  private void awaitSameAsSelect() throws Exception {
    List<String> selected = new ArrayList<>();
    Await.until(
        "SELECT has every acknowledged row",
        () -> {
          selected.clear();
          String query = "SELECT v FROM " + topic.prefix + ".* ALIGN BY DEVICE";
          for (Map<String, String> row : Sql.rows(topic.session, query)) {
            selected.add(row.get("Device") + "," + row.get("Time") + "," + row.get("v"));
          }
          return selected.size() == nextTime - 1;
        });
    awaitThat("the files have every row", () -> new HashSet<>(written()).containsAll(selected));
    assertThat(TRAPS).isEmpty();
    // With every row there, an equal count means that none came twice.
    assertThat(written().size()).isEqualTo(selected.size());
  }
}
