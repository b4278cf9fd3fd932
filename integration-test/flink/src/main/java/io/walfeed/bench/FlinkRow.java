package io.walfeed.bench;

import io.walfeed.client.Change;
import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import io.walfeed.client.SeekTarget;
import io.walfeed.flink.WalfeedDeserializer;
import io.walfeed.flink.WalfeedSource;
import io.walfeed.sandbox.LocalFlink;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;

/** The Flink source beside the plain client, on the same backlog. */
public final class FlinkRow implements ConnectorRow {
  private static final double TARGET = 0.7;
  private static final Duration WARM_UP = Duration.ofSeconds(4);

  /** A row of the workload, as a job would hold it. */
  public record Reading(String device, long time, double[] values) {}

  private record Timed(long points, long nanos) {}

  @Override
  public BenchRow row() {
    return new BenchRow("flink", "The Flink source", FlinkRow::measure);
  }

  private static void measure(BenchRun run, Report report) throws Exception {
    try (Backlog backlog = Backlog.tree(run, run.dataNode(), 100);
        MiniCluster flink = LocalFlink.start(1)) {
      backlog.workload().tablets(run.size(5000, 200));
      backlog.flush();
      List<List<Timed>> sides =
          run.alternate(
              WARM_UP,
              List.of(
                  () -> plainClient(run, backlog),
                  () -> runJob(run, backlog, flink, FlinkRow::dataStream),
                  () -> runJob(run, backlog, flink, FlinkRow::sql)));
      for (int side = 1; side < sides.size(); side++) {
        report
            .figure(side == 1 ? "DataStream" : "SQL", BacklogRows.RATE, rates(sides.get(side)))
            .against("Walfeed's client", rates(sides.get(0)))
            .ratioAtLeast(TARGET);
      }
      report.note(
          "%,d points in tablets of 1,000 rows and 10 doubles, over 100 devices. Flink makes one"
              + " record of each row, with a parallelism of 1, object reuse and a checkpoint each"
              + " second. Its sink sums every value, as the client does, and discards the record."
              + " Each side is timed from its first row to its last.",
          backlog.workload().written().points());
    }
  }

  private static Samples rates(List<Timed> passes) {
    return Samples.of(passes, pass -> pass.points * 1e3 / pass.nanos);
  }

  private static Timed plainClient(BenchRun run, Backlog backlog) throws Exception {
    Checksum written = backlog.workload().written();
    String topic = backlog.group().topic();
    String group = run.uniqueName("group");
    try (WalfeedReader client = new WalfeedReader(backlog.node(), group, topic)) {
      backlog.admin().reset(topic, group, SeekTarget.beginning());
      backlog.jvm().awaitQuiet();
      Checksum read = new Checksum();
      StallTimeout patience = new StallTimeout();
      long[] firstAndLast = new long[2];
      Consumer<Insert> sum =
          insert -> {
            if (read.points() == 0) {
              firstAndLast[0] = System.nanoTime();
            }
            WalfeedReader.add(insert, read);
            firstAndLast[1] = System.nanoTime();
          };
      while (read.points() < written.points()) {
        patience.check(client.poll(sum), read, written);
      }
      read.mustEqual(written);
      return new Timed(read.points(), firstAndLast[1] - firstAndLast[0]);
    }
  }

  private interface Job {
    void define(StreamExecutionEnvironment env, int port, String topic, String group, long rows);
  }

  private static Timed runJob(BenchRun run, Backlog backlog, MiniCluster flink, Job job)
      throws Exception {
    Checksum written = backlog.workload().written();
    StreamExecutionEnvironment env =
        new StreamExecutionEnvironment(
            new Configuration()
                .set(CoreOptions.DEFAULT_PARALLELISM, 1)
                .set(PipelineOptions.OBJECT_REUSE, true)
                .set(CheckpointingOptions.CHECKPOINTING_INTERVAL, Duration.ofSeconds(1))
                .set(RestartStrategyOptions.RESTART_STRATEGY, "none"));
    job.define(
        env,
        backlog.node().port(),
        backlog.group().topic(),
        run.uniqueName("group"),
        written.points() / Workload.COLUMNS);
    JobGraph graph = env.getStreamGraph().getJobGraph();
    backlog.jvm().awaitQuiet();
    run.profiled(backlog.node(), () -> flink.executeJobBlocking(graph));
    SummingSink.Result result = SummingSink.takeResult();
    result.read().mustEqual(written);
    return new Timed(written.points(), result.nanos());
  }

  private static void dataStream(
      StreamExecutionEnvironment env, int port, String topic, String group, long rows) {
    WalfeedSource<Reading> source =
        WalfeedSource.builder(Types.POJO(Reading.class), FlinkRow::toReadings)
            .source(() -> WalfeedReader.source(port))
            .topic(topic)
            .group(group)
            .fromBeginning()
            .bounded()
            .build();
    env.fromSource(source, WatermarkStrategy.noWatermarks(), topic)
        .sinkTo(
            new SummingSink<>(
                rows,
                (reading, sums) -> {
                  long[] device = sums.of(reading.device);
                  for (int i = 0; i < Workload.COLUMNS; i++) {
                    device[i] += reading.time + Checksum.bits(reading.values[i]);
                  }
                }));
  }

  private static void toReadings(Change change, WalfeedDeserializer.Output<Reading> out) {
    Insert insert = (Insert) change;
    Column[] columns = Workload.NAMES.stream().map(insert::column).toArray(Column[]::new);
    String device = insert.target();
    for (int row = 0; row < insert.rowCount(); row++) {
      double[] values = new double[columns.length];
      for (int i = 0; i < columns.length; i++) {
        values[i] = columns[i].isNull(row) ? Double.NaN : columns[i].getDouble(row);
      }
      long time = insert.time(row);
      out.collect(new Reading(device, time, values), time);
    }
  }

  private static void sql(
      StreamExecutionEnvironment env, int port, String topic, String group, long rows) {
    StreamTableEnvironment tables = StreamTableEnvironment.create(env);
    tables.executeSql(
        ("CREATE TABLE readings (%s DOUBLE, `time` BIGINT, device STRING METADATA)"
                + " WITH (%s, 'scan.startup.mode'='beginning', 'scan.bounded'='true')")
            .formatted(
                String.join(" DOUBLE, ", Workload.NAMES),
                LocalFlink.tableOptions(port, topic, group)));
    Table all = tables.sqlQuery("SELECT * FROM readings");
    DataType internal = all.getResolvedSchema().toSourceRowDataType().toInternal();
    tables
        .<RowData>toDataStream(all, internal)
        .sinkTo(
            new SummingSink<>(
                rows,
                (row, sums) -> {
                  long[] device = sums.of(row.getString(Workload.COLUMNS + 1));
                  long time = row.getLong(Workload.COLUMNS);
                  for (int i = 0; i < Workload.COLUMNS; i++) {
                    device[i] += row.isNullAt(i) ? 0 : time + Checksum.bits(row.getDouble(i));
                  }
                }));
  }
}
