package io.walfeed.bench;

import io.walfeed.bench.ReplayBench.Timing;
import io.walfeed.replay.ReplayOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.record.Tablet.ColumnCategory;

/** The replay into a PostgreSQL with default settings, so that every commit is synced. */
final class ReplayRows {
  private static final String SERIAL_NAME = "ours, slowed to one worker and one write a commit";
  private static final UnaryOperator<ReplayOptions> SERIAL = o -> o.workers(1).batchWrites(1);
  private static final UnaryOperator<ReplayOptions> DEFAULTS = UnaryOperator.identity();
  private static final int TABLES = 16;
  private static final Duration SLOW_LIMIT = Duration.ofSeconds(4);
  private static final int DEVICES_A_TABLE = 8;

  private ReplayRows() {}

  static void manyTables(BenchRun run, Report report) throws Exception {
    int writes = tinyWrites(run);
    List<List<Timing>> sides =
        compare(run, sharedTables(run), writes, List.of(SERIAL, DEFAULTS, o -> o.batchWrites(1)));
    rate(report, "with connecting and leaving", writes, sides.get(1), sides.get(0))
        .ratioAtLeast(8.3);
    rate(report, "concurrency alone, with batching off", writes, sides.get(2), sides.get(0));
    describe(report, writes);
  }

  static void oneTable(BenchRun run, Report report) throws Exception {
    int writes = tinyWrites(run);
    try (ReplayBench bench = tiny(run, 1, writes)) {
      List<List<Timing>> sides = compare(run, bench, writes, List.of(SERIAL, DEFAULTS));
      rate(report, "with connecting and leaving", writes, sides.get(1), sides.get(0))
          .ratioAtLeast(28);
      describe(report, writes);
    }
  }

  static void sweep(BenchRun run, Report report) throws Exception {
    int writes = tinyWrites(run);
    List<Integer> sizes = List.of(16, 128, 1024, 4096, 16_384);
    List<UnaryOperator<ReplayOptions>> choices = new ArrayList<>();
    sizes.forEach(size -> choices.add(options -> options.batchWrites(size)));
    List<List<Timing>> sides = compare(run, sharedTables(run), writes, choices);
    for (int i = 0; i < sizes.size(); i++) {
      report.figure("--batch-writes " + sizes.get(i), "writes/s", rates(writes, sides.get(i)));
    }
    describe(report, writes);
    report.note("There are %d tables.", TABLES);
  }

  static void slowTransactions(BenchRun run, Report report) throws Exception {
    int tables = 5;
    try (ReplayBench bench = tiny(run, tables, tables)) {
      StringBuilder ddl =
          new StringBuilder(
              "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS"
                  + " $$ BEGIN PERFORM pg_sleep(0.3); RETURN NULL; END $$;");
      for (int table = 0; table < tables; table++) {
        ddl.append(
            """
            CREATE TABLE t%1$d (time timestamptz);
            CREATE TRIGGER slow AFTER INSERT ON t%1$d EXECUTE FUNCTION slow();
            """
                .formatted(table));
      }
      bench.prepareTargets(ddl.toString());
      List<List<Timing>> sides = compare(run, bench, tables, List.of(SERIAL, DEFAULTS));
      report
          .figure("applying", "s", Samples.of(sides.get(1), Timing::applying))
          .against(SERIAL_NAME, Samples.of(sides.get(0), Timing::applying))
          .ratioAtMost(0.5);
      report.note("One write to each of five tables, in which a trigger sleeps for 300 ms.");
    }
  }

  private static int tinyWrites(BenchRun run) {
    return run.size(200_000, 2_000);
  }

  private static ReplayBench sharedTables(BenchRun run) throws Exception {
    return run.shared("tiny", ReplayBench.class, () -> tiny(run, TABLES, tinyWrites(run)));
  }

  /** One request a row, to each table in turn. */
  private static ReplayBench tiny(BenchRun run, int tables, int writes) throws Exception {
    ReplayBench bench = new ReplayBench(run, true);
    try (Session session = bench.node.tableSession()) {
      session.executeNonQueryStatement("USE " + bench.database);
      for (int i = 0; i < writes; i++) {
        Tablet tablet =
            new Tablet(
                "t" + i % tables,
                List.of("machine", "reading"),
                List.of(TSDataType.STRING, TSDataType.DOUBLE),
                List.of(ColumnCategory.TAG, ColumnCategory.FIELD),
                1);
        tablet.addTimestamp(0, i);
        tablet.addValue(0, 0, "m" + i / tables % DEVICES_A_TABLE);
        tablet.addValue(0, 1, i / 100.0);
        session.insertRelationalTablet(tablet);
      }
    }
    bench.settle();
    return bench;
  }

  private static List<List<Timing>> compare(
      BenchRun run, ReplayBench bench, int rows, List<UnaryOperator<ReplayOptions>> choices)
      throws Exception {
    List<Callable<Timing>> sides = new ArrayList<>();
    for (UnaryOperator<ReplayOptions> choice : choices) {
      sides.add(
          () ->
              choice == DEFAULTS
                  ? bench.replay(rows, choice)
                  : bench.replay(rows, SLOW_LIMIT, choice));
    }
    List<List<Timing>> timings = run.alternate(sides);
    bench.replay(rows, DEFAULTS);
    bench.verify();
    return timings;
  }

  private static Samples rates(int writes, List<Timing> timings) {
    return Samples.of(timings, timing -> writes / timing.whole());
  }

  private static Figure rate(
      Report report, String measure, int writes, List<Timing> ours, List<Timing> serial) {
    return report
        .figure(measure, "writes/s", rates(writes, ours))
        .against(SERIAL_NAME, rates(writes, serial));
  }

  private static void describe(Report report, int writes) {
    report.note(
        "%,d writes of one row. The time includes connecting and creating the tables. With other settings than the defaults, a run ends after %d s of applying, and its other rows count at the same rate.",
        writes, SLOW_LIMIT.toSeconds());
  }
}
