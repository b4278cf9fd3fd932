package io.walfeed.bench;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.sql.Connection;
import java.sql.Statement;
import java.util.List;
import java.util.function.UnaryOperator;

/** The replay of many rows, against PostgreSQL's own fastest way in. */
final class ReplayBulkRows {
  private static final String PLAIN = "binary COPY";

  private record Rates(Samples plain, Samples defaults, Samples oneWorker) {}

  private ReplayBulkRows() {}

  static void tablets(BenchRun run, Report report) throws Exception {
    int rows = run.size(1_000_000, 40_000);
    try (ReplayBench bench = new ReplayBench(run, false)) {
      new Workload(bench.node, bench.database, 20).tablets(rows / Workload.TABLET_ROWS);
      Rates rates = compare(run, bench, rows, bench.table());
      report
          .figure("default workers", "rows/s", rates.defaults)
          .against(PLAIN, rates.plain)
          .ratioAtLeast(0.7);
      report.figure("one worker", "rows/s", rates.oneWorker).against(PLAIN, rates.plain);
      describe(report, rows, "in tablets of 1,000");
    }
  }

  static void fleet(BenchRun run, Report report) throws Exception {
    int rows = FleetRows.rows(run);
    try (ReplayBench bench = new ReplayBench(run, false)) {
      Workload workload = new Workload(bench.node, bench.database, FleetRows.FEW);
      try (Fleet fleet = new Fleet(bench.node, workload, Fleet.Shape.ALIGNED)) {
        fleet.write(rows);
      }
      Rates rates =
          compare(run, bench, rows, "(SELECT * FROM " + bench.table() + " ORDER BY time)");
      report
          .figure("default workers", "rows/s", rates.defaults)
          .against(PLAIN, rates.plain)
          .ratioAtLeast(1.3);
      report
          .figure("one worker", "rows/s", rates.oneWorker)
          .against(PLAIN, rates.plain)
          .ratioAtLeast(0.8);
      describe(report, rows, "one for each of 1,000 devices in turn");
    }
  }

  private static void describe(Report report, int rows, String shape) {
    report.note(
        "%,d rows of 10 doubles, %s. The replay's time includes connecting and leaving. The baseline is one COPY of the same rows, encoded beforehand, into a table with the same columns and key.",
        rows, shape);
  }

  private static Rates compare(BenchRun run, ReplayBench bench, int rows, String inOrder)
      throws Exception {
    bench.settle();
    bench.replay(rows, UnaryOperator.identity());
    bench.verify();
    ByteArrayOutputStream encoded = new ByteArrayOutputStream();
    try (Connection connection = bench.connect()) {
      ReplayBench.copier(connection).copyOut("COPY " + inOrder + " TO STDOUT BINARY", encoded);
    }
    byte[] data = encoded.toByteArray();
    List<List<Double>> seconds =
        run.alternate(
            List.of(
                () -> plainCopy(bench, data, rows),
                () ->
                    run.profiled(
                        bench.node, () -> bench.replay(rows, UnaryOperator.identity()).whole()),
                () -> bench.replay(rows, options -> options.workers(1)).whole()));
    List<Samples> rates = seconds.stream().map(side -> Samples.of(side, s -> rows / s)).toList();
    return new Rates(rates.get(0), rates.get(1), rates.get(2));
  }

  /** Into a twin of the table that the replay before it made. */
  private static double plainCopy(ReplayBench bench, byte[] data, int rows) throws Exception {
    try (Connection connection = bench.connect();
        Statement statement = connection.createStatement()) {
      statement.execute(
          "DROP TABLE IF EXISTS plain; CREATE TABLE plain (LIKE "
              + bench.table()
              + " INCLUDING ALL)");
      statement.execute("CHECKPOINT");
      long start = System.nanoTime();
      long copied =
          ReplayBench.copier(connection)
              .copyIn("COPY plain FROM STDIN BINARY", new ByteArrayInputStream(data));
      if (copied != rows) {
        throw new IllegalStateException("COPY took " + copied + " of " + rows + " rows");
      }
      return (System.nanoTime() - start) / 1e9;
    }
  }
}
