package io.walfeed.bench;

import io.walfeed.bench.ReplayBench.Timing;
import io.walfeed.replay.ReplayOptions;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.sql.Connection;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.record.Tablet.ColumnCategory;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** The replay into a PostgreSQL with default settings, so that every commit is synced. */
final class ReplayRows {
  private static final String SERIAL_NAME = "ours, slowed to one worker and one write a commit";
  private static final UnaryOperator<ReplayOptions> SERIAL = o -> o.workers(1).batchWrites(1);
  private static final UnaryOperator<ReplayOptions> DEFAULTS = UnaryOperator.identity();
  private static final int TABLES = 16;
  private static final int DEVICES_A_TABLE = 8;

  private ReplayRows() {}

  static void manyTables(BenchRun run, Report report) throws Exception {
    int writes = tinyWrites(run);
    List<List<Timing>> sides =
        compare(run, sharedTables(run), writes, List.of(SERIAL, DEFAULTS, o -> o.batchWrites(1)));
    rate(report, "applying", writes, sides.get(1), sides.get(0)).ratioAtLeast(8.3);
    rate(report, "concurrency alone, with batching off", writes, sides.get(2), sides.get(0));
    finish(report, writes, sides);
  }

  static void oneTable(BenchRun run, Report report) throws Exception {
    int writes = tinyWrites(run);
    try (ReplayBench bench = tiny(run, 1, writes)) {
      List<List<Timing>> sides = compare(run, bench, writes, List.of(SERIAL, DEFAULTS));
      rate(report, "applying", writes, sides.get(1), sides.get(0)).ratioAtLeast(28);
      finish(report, writes, sides);
    }
  }

  static void sweep(BenchRun run, Report report) throws Exception {
    int writes = tinyWrites(run);
    List<Integer> sizes = List.of(16, 128, 1024, 8192);
    List<UnaryOperator<ReplayOptions>> choices = new ArrayList<>();
    sizes.forEach(size -> choices.add(options -> options.batchWrites(size)));
    List<List<Timing>> sides = compare(run, sharedTables(run), writes, choices);
    for (int i = 0; i < sizes.size(); i++) {
      report.figure("--batch-writes " + sizes.get(i), "writes/s", rates(writes, sides.get(i)));
    }
    report.note("%,d writes of one row over %d tables.", writes, TABLES);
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

  static void bulk(BenchRun run, Report report) throws Exception {
    int tablets = run.size(400, 40);
    int rows = tablets * Workload.TABLET_ROWS;
    try (ReplayBench bench = new ReplayBench(run, false)) {
      new Workload(bench.node, bench.database, 20).tablets(tablets);
      bench.settle();
      bench.replay(rows, DEFAULTS);
      bench.verify();
      String table = bench.database.substring("root.".length());
      ByteArrayOutputStream encoded = new ByteArrayOutputStream();
      try (Connection connection = bench.connect()) {
        copier(connection).copyOut("COPY " + table + " TO STDOUT BINARY", encoded);
      }
      byte[] data = encoded.toByteArray();
      List<List<Double>> seconds =
          run.alternate(
              List.of(
                  () -> plainCopy(bench, table, data, rows),
                  () -> bench.replay(rows, DEFAULTS).applying(),
                  () -> bench.replay(rows, options -> options.workers(1)).applying()));
      Samples plain = Samples.of(seconds.get(0), s -> rows / s);
      report
          .figure("applying", "rows/s", Samples.of(seconds.get(1), s -> rows / s))
          .against("binary COPY", plain)
          .ratioAtLeast(0.7);
      report
          .figure("with one worker", "rows/s", Samples.of(seconds.get(2), s -> rows / s))
          .against("binary COPY", plain);
      report.note(
          "%,d rows of 10 doubles, in tablets of 1,000. The baseline is one COPY of the same rows,"
              + " encoded beforehand, into a table with the same columns and key.",
          rows);
    }
  }

  /** Into a twin of the table that the replay before it made. */
  private static double plainCopy(ReplayBench bench, String table, byte[] data, int rows)
      throws Exception {
    try (Connection connection = bench.connect();
        Statement statement = connection.createStatement()) {
      statement.execute(
          "DROP TABLE IF EXISTS plain; CREATE TABLE plain (LIKE " + table + " INCLUDING ALL)");
      statement.execute("CHECKPOINT");
      long start = System.nanoTime();
      long copied =
          copier(connection).copyIn("COPY plain FROM STDIN BINARY", new ByteArrayInputStream(data));
      if (copied != rows) {
        throw new IllegalStateException("COPY took " + copied + " of " + rows + " rows");
      }
      return (System.nanoTime() - start) / 1e9;
    }
  }

  private static CopyManager copier(Connection connection) throws Exception {
    return connection.unwrap(PGConnection.class).getCopyAPI();
  }

  private static int tinyWrites(BenchRun run) {
    return run.size(10_000, 1_000);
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
    choices.forEach(choice -> sides.add(() -> bench.replay(rows, choice)));
    List<List<Timing>> timings = run.alternate(sides);
    bench.replay(rows, DEFAULTS);
    bench.verify();
    return timings;
  }

  private static Samples rates(int writes, List<Timing> timings) {
    return Samples.of(timings, timing -> writes / timing.applying());
  }

  private static Figure rate(
      Report report, String measure, int writes, List<Timing> ours, List<Timing> serial) {
    return report
        .figure(measure, "writes/s", rates(writes, ours))
        .against(SERIAL_NAME, rates(writes, serial));
  }

  private static void finish(Report report, int writes, List<List<Timing>> sides) {
    report
        .figure(
            "with connecting and leaving",
            "writes/s",
            Samples.of(sides.get(1), t -> writes / t.whole()))
        .against(SERIAL_NAME, Samples.of(sides.get(0), t -> writes / t.whole()));
    report.note(
        "%,d writes of one row. Applying runs from when the replay has its connections, and may"
            + " have fetched ahead, to its last commit. It includes creating the tables.",
        writes);
  }
}
