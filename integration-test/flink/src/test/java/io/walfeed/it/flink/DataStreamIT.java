package io.walfeed.it.flink;

import static io.walfeed.it.flink.Clusters.checkpointedJob;
import static io.walfeed.it.flink.Clusters.job;
import static org.assertj.core.api.Assertions.assertThat;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.flink.WalfeedSource;
import io.walfeed.it.support.Await;
import io.walfeed.sandbox.DataNode;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** The source in DataStream jobs: where it starts and ends, what it commits, and its watermarks. */
class DataStreamIT {
  private static final int DEVICES = 8;

  private TestTopic topic;

  @BeforeEach
  void createTopic() throws Exception {
    topic = new TestTopic();
  }

  @AfterEach
  void dropTopic() throws Exception {
    topic.close();
  }

  private static List<String> read(Configuration job, WalfeedSource.Builder<String> source)
      throws Exception {
    try (RunningJob running = new RunningJob(job, source.bounded())) {
      return running.awaitEnd();
    }
  }

  private static List<String> concat(List<String> first, List<String> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  @Test
  void aBoundedJobStartsWhereItIsTold() throws Exception {
    topic.withGroup();
    List<String> early = topic.writeAll(DEVICES, 1, 10);
    // Arrival times are in milliseconds, and a seek may land one early.
    Instant between = Instant.now().plusMillis(20);
    Await.until("that time is past", () -> Instant.now().isAfter(between.plusMillis(20)));
    List<String> late = topic.writeAll(DEVICES, 11, 10);
    List<String> all = concat(early, late);

    assertThat(read(job(1), topic.source())).containsExactlyInAnyOrderElementsOf(all);
    assertThat(topic.isCommitted()).as("committed without a checkpoint").isFalse();
    assertThat(read(job(1), topic.source().fromEnd())).isEmpty();
    assertThat(read(checkpointedJob(2), topic.source().fromTime(between)))
        .containsExactlyInAnyOrderElementsOf(late);
    assertThat(read(job(1), topic.source())).as("after the last checkpoint's commit").isEmpty();
    assertThat(read(job(1), topic.source().fromBeginning()))
        .containsExactlyInAnyOrderElementsOf(all);
  }

  @Test
  void eachStartFromHistoryReadsAllOfIt() throws Exception {
    List<String> first = topic.writeAll(1, 1, 10);
    assertThat(read(job(1), topic.source().fromHistory())).isEqualTo(first);

    // These lie in parts that were empty. A batch job has no checkpoints, whatever is configured.
    List<String> second = topic.writeAll(DEVICES, 11, 10);
    Configuration batch =
        checkpointedJob(2).set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.BATCH);
    assertThat(read(batch, topic.source().fromHistory()))
        .containsExactlyInAnyOrderElementsOf(concat(first, second));
  }

  @Test
  void historyMovesNoWatermarkAndIdleRegionsHoldNoneBack() throws Exception {
    List<String> history = new ArrayList<>();
    for (int device = 0; device < DEVICES; device++) {
      history.addAll(topic.write(topic.device(device), 1 + 100L * device, 10));
    }
    // Only one region gets a live row, so the last watermark needs idleness too.
    WatermarkStrategy<String> strategy =
        WatermarkStrategy.<String>forMonotonousTimestamps().withIdleness(Duration.ofMillis(100));
    Configuration job =
        checkpointedJob(4).set(PipelineOptions.AUTO_WATERMARK_INTERVAL, Duration.ofMillis(5));
    try (RunningJob running = new RunningJob(job, topic.source().fromHistory(), strategy)) {
      assertThat(running.await(history.size())).containsExactlyInAnyOrderElementsOf(history);
      assertThat(running.watermark()).isNegative();

      topic.write(topic.device(0), 5000, 1);
      running.awaitThat("the watermark follows the feed", () -> running.watermark() == 4999);
      assertThat(running.lateRecords()).isEmpty();
    }
  }

  @Test
  void theSlowestRegionSetsTheWatermark() throws Exception {
    topic.withGroup().writeAll(3 * DEVICES, 1000, 1);
    // Four readers for three regions, with no idleness to excuse the fourth.
    try (RunningJob running =
        new RunningJob(job(4), topic.source(), WatermarkStrategy.forMonotonousTimestamps())) {
      running.awaitThat("every region has a watermark", () -> running.watermark() == 999);
      topic.write(topic.device(0), 9000, 1);
      topic.writeAll(3 * DEVICES, 2000, 1);
      running.awaitThat("the watermark moves", () -> running.watermark() > 999);
      assertThat(running.watermark()).isEqualTo(1999);
      running.awaitThat("it commits without checkpoints", topic::isCommitted);
    }
  }

  @Test
  void aNewRegionIsReadAndAnOlderSavepointRepeatsIt(@TempDir Path folder) throws Exception {
    List<String> before = topic.withGroup().writeAll(DEVICES, 1, 10);
    String database = "root." + topic.name;
    List<String> after = new ArrayList<>();
    String savepoint;
    try (RunningJob running = new RunningJob(checkpointedJob(2), topic.source())) {
      running.await(before.size());
      savepoint = running.savepoint(folder);
      topic.sql("CREATE DATABASE " + database);
      after.addAll(topic.write(database + ".d", 1, 10));
      after.addAll(topic.writeAll(DEVICES, 11, 10));
      topic.sql("DELETE FROM " + database + ".d.v WHERE time <= 3");
      after.add("delete from " + database + ".d.v, through time 3");
      assertThat(running.await(before.size() + after.size()))
          .containsExactlyInAnyOrderElementsOf(concat(before, after));

      topic.write(Clusters.TREE_DATABASE + ".unselected", 1, 10);
      running.awaitThat("checkpoints free the WAL", topic::isCommitted);
    }

    Configuration restore = checkpointedJob(3).set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint);
    try (RunningJob running = new RunningJob(restore, topic.source().fromEnd())) {
      assertThat(running.await(after.size())).containsExactlyInAnyOrderElementsOf(after);
      topic.sql("DROP DATABASE " + database);
      assertThat(running.await(after.size() + 1)).contains("drop of database " + database);
      List<String> last = topic.write(topic.device(0), 21, 1);
      running.awaitThat("the other regions go on", () -> running.await(0).containsAll(last));
    }

    Await.untilAsserted(() -> topic.admin.deleteGroup(topic.name, topic.group));
    try (RunningJob running = new RunningJob(restore, topic.source())) {
      assertThat(running.awaitFailure())
          .contains(topic.group, "is gone", "start the job from history");
    }
  }

  /** A DataNode takes some 15 s to delete the WAL of a dropped region. */
  @Test
  @EnabledIfSystemProperty(named = "walfeed.long", matches = "true")
  void aSavepointWhoseChangesAreFreedIsAGap(@TempDir Path folder) throws Exception {
    String database = "root." + topic.name;
    topic.sql("CREATE DATABASE " + database);
    topic.withGroup().write(database + ".d", 1, 1);
    Configuration restore = checkpointedJob(1);
    try (RunningJob running = new RunningJob(checkpointedJob(1), topic.source())) {
      running.await(1);
      restore.set(StateRecoveryOptions.SAVEPOINT_PATH, running.savepoint(folder));
      topic.write(database + ".d", 2, 1);
      topic.sql("DROP DATABASE " + database);
      running.awaitThat(
          "the dropped regions' WAL is freed",
          () ->
              topic.admin.history(topic.name, topic.group).streams().stream()
                  .allMatch(stream -> stream.gone() || !stream.database().equals(database)));
    }
    try (RunningJob running = new RunningJob(restore, topic.source())) {
      assertThat(running.awaitFailure()).contains("there is a gap after the stored positions");
    }

    // A new job passes over the streams that are gone.
    List<String> rows = topic.writeAll(1, 1, 1);
    try (RunningJob running = new RunningJob(job(1), topic.source())) {
      running.await(rows.size());
      rows = concat(rows, topic.writeAll(1, 2, 1));
      assertThat(running.await(rows.size())).isEqualTo(rows);
    }
  }

  @Test
  @EnabledIfSystemProperty(named = "walfeed.long", matches = "true")
  void aJobThatRestoresWhileADataNodeIsGoneGetsItsRowsFromAReplica(@TempDir Path folder)
      throws Exception {
    int before = topic.withGroup().writeAll(3 * DEVICES, 1, 1).size();
    Configuration restore = checkpointedJob(2);
    try (RunningJob running = new RunningJob(checkpointedJob(2), topic.source())) {
      running.await(before);
      restore.set(StateRecoveryOptions.SAVEPOINT_PATH, running.savepoint(folder));
    }
    // Many batches, since a replica holds back the first few for seconds.
    List<String> backlog = new ArrayList<>();
    for (int time = 2; time < 12; time++) {
      backlog.addAll(topic.writeAll(3 * DEVICES, time, 1));
    }
    DataNode victim = Clusters.iotdb().dataNode(2);
    int id = victim.id();
    Map<RegionStream, Position> endsBefore = new HashMap<>();
    topic
        .admin
        .describe(topic.name)
        .streams()
        .forEach(one -> endsBefore.put(one.stream(), one.end()));
    victim.stop();
    try {
      Await.untilAsserted(() -> topic.admin.retire(id));
      try (RunningJob running = new RunningJob(restore, topic.source())) {
        running.awaitThat("every row has come", () -> running.await(0).containsAll(backlog));
        running.awaitThat(
            "the takeovers have ended",
            () -> topic.admin.history(topic.name, topic.group).unfinishedNodes().isEmpty());

        victim.start();
        Await.untilAsserted(
            () ->
                assertThat(topic.admin.history(topic.name, topic.group).removedNodes()).isEmpty());
        List<String> later = new ArrayList<>();
        Await.until(
            "the job has committed new writes of the DataNode that has returned",
            () -> {
              later.addAll(topic.writeAll(3 * DEVICES, 100 + later.size(), 1));
              return topic.admin.history(topic.name, topic.group).streams().stream()
                  .anyMatch(
                      one ->
                          one.stream().node() == id
                              && endsBefore.get(one.stream()) != null
                              && endsBefore.get(one.stream()).isBefore(one.selectedEnd()));
            });
        running.awaitThat("the later rows have come", () -> running.await(0).containsAll(later));
      }
    } finally {
      if (!victim.isRunning()) {
        victim.start();
      }
    }
  }

  @Test
  void alignmentPausesARegionThatIsAheadUntilTheOthersCatchUp() throws Exception {
    int rows = topic.withGroup().writeAll(3 * DEVICES, 1000, 1).size();
    WatermarkStrategy<String> aligned =
        WatermarkStrategy.<String>forMonotonousTimestamps()
            .withWatermarkAlignment("all", Duration.ofMillis(100), Duration.ofMillis(20));
    try (RunningJob running = new RunningJob(job(1), topic.source(), aligned)) {
      running.awaitThat("every region has a watermark", () -> running.watermark() == 999);
      topic.write(topic.device(0), 9000, 1);
      topic.writeAll(3 * DEVICES, 1050, 1);
      running.awaitThat("the other regions move on", () -> running.watermark() == 1049);
      List<String> held = topic.write(topic.device(0), 9001, 1);
      topic.writeAll(3 * DEVICES, 1060, 1);
      running.awaitThat("they move on again", () -> running.watermark() == 1059);
      assertThat(running.await(0)).doesNotContainAnyElementsOf(held);

      topic.writeAll(3 * DEVICES, 9002, 1);
      assertThat(running.await(4 * rows + 2)).containsAll(held);
    }
  }

  @Test
  void aSecondSourceWithTheSameGroupFailsTheFirst() throws Exception {
    List<String> rows = topic.withGroup().writeAll(1, 1, 10);
    try (RunningJob first = new RunningJob(job(1), topic.source())) {
      first.await(rows.size());
      try (RunningJob second = new RunningJob(job(1), topic.source().fromBeginning())) {
        assertThat(first.awaitFailure()).contains("give each source its own group");
        assertThat(second.await(rows.size())).isEqualTo(rows);
      }
    }
  }

  @Test
  void anUnknownTopicFailsTheJobByName() throws Exception {
    try (RunningJob running = new RunningJob(job(1), topic.source().topic("no_such_topic"))) {
      assertThat(running.awaitFailure()).contains("cannot read topic no_such_topic");
    }
  }
}
