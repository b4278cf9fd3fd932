package io.walfeed.it.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walfeed.client.WalfeedConsumer;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.LoadableFile;
import io.walfeed.it.support.Names;
import io.walfeed.sandbox.LocalFlink;
import io.walfeed.sandbox.Ports;
import io.walfeed.sandbox.Sandbox;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.schema.MeasurementSchema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The table connector: types, metadata, projection, watermarks, deletes and notices. */
class TableIT {
  private static final String BOUNDED = ", 'scan.bounded'='true'";

  private TestTopic topic;

  @BeforeEach
  void createTopic() throws Exception {
    topic = new TestTopic().withGroup();
  }

  @AfterEach
  void dropTopic() throws Exception {
    topic.close();
  }

  private static TableResult run(String columns, String options, String query) throws Exception {
    StreamTableEnvironment tables = Clusters.tables(Clusters.job(1));
    tables.getConfig().set("table.local-time-zone", "UTC");
    tables.executeSql("CREATE TABLE t (" + columns + ") WITH (" + options + ")");
    return tables.executeSql(query);
  }

  private static List<String> select(String columns, String options, String query)
      throws Exception {
    List<String> rows = new ArrayList<>();
    try (CloseableIterator<Row> result = run(columns, options + BOUNDED, query).collect()) {
      result.forEachRemaining(row -> rows.add(row.toString()));
    }
    return rows;
  }

  private List<String> selectV(String options) throws Exception {
    return select("v BIGINT", topic.tableOptions() + options, "SELECT v FROM t");
  }

  @Test
  void aTableTopicHasEveryTypeAndItsMetadata() throws Exception {
    Assumptions.assumeTrue(Host.IOTDB.hasTableModel(), "This IoTDB has no table model");
    String name = Names.unique("grid");
    try (Session iotdb = Clusters.iotdb().dataNode().tableSession()) {
      iotdb.executeNonQueryStatement("CREATE DATABASE " + name);
      iotdb.executeNonQueryStatement("USE " + name);
      iotdb.executeNonQueryStatement(
          """
          CREATE TABLE meter (site STRING TAG, b BOOLEAN FIELD, i INT32 FIELD, l INT64 FIELD,
            f FLOAT FIELD, d DOUBLE FIELD, s TEXT FIELD, x BLOB FIELD, dt DATE FIELD,
            ts TIMESTAMP FIELD)""");
      topic.admin.createTopic(name, true, Map.of("database", name));
      try (WalfeedConsumer first =
          WalfeedConsumer.builder(Clusters.source(topic.port)).group(name).build()) {
        first.subscribe(name);
        iotdb.executeNonQueryStatement(
            "INSERT INTO meter (time, site, b, i, l, f, d, s, x, dt, ts)"
                + " VALUES (1500, 'north', true, 1, 2, 3.5, 4.25, 'grün', X'00ff', '2026-02-03', 7)");
        iotdb.executeNonQueryStatement(
            "INSERT INTO meter (time, site, i) VALUES (2500, 'north', 9)");
      }
      try {
        assertThat(
                select(
                    """
                    db STRING METADATA FROM 'database', `time` TIMESTAMP_LTZ(3), Site STRING,
                    b BOOLEAN, i INT, l BIGINT, f FLOAT, d DOUBLE, s STRING, x BYTES, dt DATE,
                    ts TIMESTAMP_LTZ(3), absent INT, `table` STRING METADATA,
                    device STRING METADATA, history BOOLEAN METADATA, late BOOLEAN METADATA""",
                    LocalFlink.tableOptions(topic.port, name, name) + ", 'compress'='true'",
                    "SELECT * FROM t"))
            .containsExactly(
                "+I[%s, 1970-01-01T00:00:01.500Z, north, true, 1, 2, 3.5, 4.25, grün, [0, -1],"
                        .formatted(name)
                    + " 2026-02-03, 1970-01-01T00:00:00.007Z, null, meter, null, false, false]",
                "+I[%s, 1970-01-01T00:00:02.500Z, north, null, 9, null, null, null, null, null,"
                        .formatted(name)
                    + " null, null, null, meter, null, false, false]");
      } finally {
        topic.admin.dropTopic(name);
        iotdb.executeNonQueryStatement("DROP DATABASE " + name);
      }
    }
  }

  @Test
  void aColumnWhoseTypeDiffersFailsUnlessItIsWiderOrNotRead() throws Exception {
    topic.write(topic.device(0), 1, 1);
    topic.sql("CREATE TIMESERIES %s.v TEXT".formatted(topic.device(1)));
    topic.sql("CREATE TIMESERIES %s.`a b` INT32".formatted(topic.device(1)));
    topic.sql("INSERT INTO %s (time, v, `a b`) VALUES (2, 'off', 5)".formatted(topic.device(1)));

    assertThatThrownBy(() -> selectV(""))
        .hasStackTraceContaining("column v is BIGINT in Flink, but TEXT in the insert")
        .hasStackTraceContaining(topic.device(1));
    assertThat(select("v STRING", topic.tableOptions(), "SELECT v FROM t"))
        .containsExactlyInAnyOrder("+I[1]", "+I[off]");
    assertThat(
            select(
                """
                v BIGINT, `a b` DOUBLE, `time` BIGINT, region INT METADATA,
                arrival_time TIMESTAMP_LTZ(3) METADATA, device STRING METADATA""",
                topic.tableOptions(),
                """
                SELECT device, `time`, `a b` FROM t
                WHERE region >= 0 AND arrival_time > NOW() - INTERVAL '1' HOUR"""))
        .containsExactlyInAnyOrder(
            "+I[%s, 1, null]".formatted(topic.device(0)),
            "+I[%s, 2, 5.0]".formatted(topic.device(1)));
  }

  @Test
  void aRowWithoutAValueHasANull() throws Exception {
    Tablet tablet =
        new Tablet(
            topic.device(0),
            List.of(
                new MeasurementSchema("v", TSDataType.INT64),
                new MeasurementSchema("other", TSDataType.INT64)));
    for (int row = 0; row < 2; row++) {
      tablet.addTimestamp(row, row);
      tablet.addValue("v", row, row == 0 ? null : Long.valueOf(7));
      tablet.addValue("other", row, 0L);
    }
    topic.session.insertTablet(tablet);
    assertThat(selectV("")).containsExactly("+I[null]", "+I[7]");
  }

  @Test
  void anAddressCanBeMapped(@TempDir Path folder) throws Exception {
    topic.write(topic.device(0), 1, 1);
    int unused = Ports.claim(folder);
    String options =
        "%s, 'map-address'='%s:%d=%2$s:%d'"
            .formatted(
                LocalFlink.tableOptions(unused, topic.name, topic.group),
                Sandbox.HOST,
                unused,
                topic.port);
    assertThat(select("v BIGINT", options, "SELECT v FROM t")).containsExactly("+I[1]");
  }

  @Test
  void aDeleteFailsTheJobUnlessItIsIgnored() throws Exception {
    topic.write(topic.device(0), 1, 1);
    topic.sql("DELETE FROM " + topic.device(0) + ".v");
    topic.write(topic.device(0), 2, 1);

    assertThatThrownBy(() -> selectV(""))
        .hasStackTraceContaining("delete from " + topic.device(0) + ".v; set 'on-delete'='ignore'");
    assertThat(selectV(", 'on-delete'='ignore'")).containsExactly("+I[1]", "+I[2]");
  }

  @Test
  void aLoadFailsTheJobUnlessItIsAnswered(@TempDir Path folder) throws Exception {
    Path file =
        LoadableFile.of(Clusters.TREE_DATABASE, TestTopic.tablet(topic.device(0), 1, 2), folder);
    topic.sql("LOAD '" + file + "'");

    assertThatThrownBy(() -> selectV("")).hasStackTraceContaining("set 'on-notice'='answer'");
    assertThat(selectV(", 'on-notice'='answer'")).containsExactly("+I[1]", "+I[2]");
  }

  @Test
  void aWindowClosesByTheWatermarkOfOneBusyRegion() throws Exception {
    topic.write(topic.device(0), 0, 2500);
    TableResult windows =
        run(
            "`time` TIMESTAMP_LTZ(3), v BIGINT, WATERMARK FOR `time` AS `time`",
            topic.tableOptions() + ", 'scan.watermark.idle-timeout'='500ms'",
            """
            SELECT COUNT(*), MAX(v) FROM TUMBLE(TABLE t, DESCRIPTOR(`time`), INTERVAL '1' SECOND)
            GROUP BY window_start, window_end""");
    try (CloseableIterator<Row> rows = windows.collect()) {
      // The iterator ignores interrupts, so the test's own timeout could not end its wait.
      CompletableFuture<List<Row>> firstTwo =
          CompletableFuture.supplyAsync(() -> List.of(rows.next(), rows.next()));
      assertThat(firstTwo.get(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS))
          .containsExactly(Row.of(1000L, 999L), Row.of(1000L, 1999L));
    } finally {
      Await.until(
          "the job has ended",
          () -> windows.getJobClient().get().getJobStatus().get().isGloballyTerminalState());
    }
  }
}
