package io.walfeed.bench;

import io.walfeed.replay.ReplayOptions;
import io.walfeed.sandbox.DataNode;
import java.io.OutputStream;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.session.Session;

/** What reads IoTDB by query: {@code --copy-existing} and {@code verify}. */
final class HistoryRows {
  private static final int PLAIN_FETCH_ROWS = 10_000;

  /**
   * The table of series costs a copy and its baseline the same, and would hide their difference.
   */
  private static final UnaryOperator<ReplayOptions> ROWS_ALONE =
      options -> options.metadataInterval(Duration.ZERO);

  private HistoryRows() {}

  static void tablets(BenchRun run, Report report) throws Exception {
    int rows = FleetRows.rows(run);
    try (ReplayBench bench = new ReplayBench(run, false)) {
      Workload workload = new Workload(bench.node, bench.database, 20);
      workload.tablets(rows / Workload.TABLET_ROWS);
      compare(run, report, bench, workload, 1);
      report.note(
          "%,d rows of 10 doubles, in tablets of 1,000, over 20 devices. Neither replay keeps the table of series. Reading plainly is a SELECT for each device, and then one binary COPY out of PostgreSQL.",
          rows);
    }
  }

  static void fleet(BenchRun run, Report report) throws Exception {
    run.in(FleetRows.largeSandbox(run), sandbox -> fleet(run, report, sandbox.dataNode()));
  }

  private static void fleet(BenchRun run, Report report, DataNode node) throws Exception {
    try (ReplayBench bench = new ReplayBench(run, node, false)) {
      Workload workload = new Workload(node, bench.database, FleetRows.manyDevices(run));
      try (Fleet fleet = new Fleet(node, workload, Fleet.Shape.ALIGNED)) {
        fleet.write(FleetRows.rows(run));
      }
      compare(run, report, bench, workload, 200);
      report.note(
          "%,d rows of 10 doubles, over %,d devices. Neither replay keeps the table of series. Reading plainly is a SELECT for each 200 devices, whose names it knows, and then one binary COPY out of PostgreSQL.",
          FleetRows.rows(run), workload.deviceCount());
    }
  }

  private static void compare(
      BenchRun run, Report report, ReplayBench bench, Workload workload, int devicesAQuery)
      throws Exception {
    bench.settle();
    long points = workload.written().points();
    long rows = points / Workload.COLUMNS;
    List<List<Double>> seconds =
        run.alternate(
            List.of(
                () -> bench.replay(rows, ROWS_ALONE).whole(),
                () -> run.profiled(bench.node, () -> bench.copyExisting(rows, ROWS_ALONE)),
                () ->
                    run.profiled(bench.node, () -> seconds(points, () -> bench.verify().points())),
                () -> seconds(points, () -> readPlainly(bench, workload, devicesAQuery))));
    List<Samples> rates = seconds.stream().map(side -> Samples.of(side, s -> rows / s)).toList();
    report
        .figure("--copy-existing", "rows/s", rates.get(1))
        .against("the replay of the feed", rates.get(0))
        .ratioAtLeast(0.7);
    report
        .figure("verify", "rows/s", rates.get(2))
        .against("reading both sides plainly", rates.get(3))
        .ratioAtLeast(0.8);
  }

  private static double seconds(long points, Callable<Long> read) throws Exception {
    long start = System.nanoTime();
    long found = read.call();
    if (found != points) {
      throw new IllegalStateException("Wrong data: " + found + " of " + points + " points");
    }
    return (System.nanoTime() - start) / 1e9;
  }

  /** Returns the points that the side with fewer has. It looks at no value. */
  private static long readPlainly(ReplayBench bench, Workload workload, int devicesAQuery)
      throws Exception {
    long rows = 0;
    try (Session session = bench.node.session()) {
      session.setFetchSize(PLAIN_FETCH_ROWS);
      for (int first = 0; first < workload.deviceCount(); first += devicesAQuery) {
        String devices =
            IntStream.range(first, Math.min(first + devicesAQuery, workload.deviceCount()))
                .mapToObj(workload::device)
                .collect(Collectors.joining(", "));
        String select = "SELECT " + String.join(", ", Workload.NAMES) + " FROM " + devices;
        try (SessionDataSet result =
            session.executeQueryStatement(select + (devicesAQuery > 1 ? " ALIGN BY DEVICE" : ""))) {
          for (SessionDataSet.DataIterator next = result.iterator(); next.next(); ) {
            rows++;
          }
        }
      }
    }
    try (Connection connection = bench.connect()) {
      String copy = "COPY " + bench.table() + " TO STDOUT BINARY";
      long inTarget = ReplayBench.copier(connection).copyOut(copy, OutputStream.nullOutputStream());
      return Math.min(rows, inTarget) * Workload.COLUMNS;
    }
  }
}
