package io.walfeed.bench;

import static io.walfeed.bench.BacklogRows.DRAINS;
import static io.walfeed.bench.BacklogRows.RATE;
import static io.walfeed.bench.BacklogRows.WARM_UP;

import io.walfeed.bench.Fleet.Shape;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.util.List;
import java.util.Map;

/** How fast a backlog is read when each write is one row, and of another device than the last. */
final class FleetRows {
  static final int FEW = 1000;

  /** A million series do not fit in the share of the heap that IoTDB gives to its schema. */
  private static final String HEAP = "8g";

  /** They shorten the writing and the wait for an idle DataNode. Neither changes the WAL. */
  private static final Map<String, String> MANY_SERIES =
      Map.of("primitive_array_size", "16", "enable_seq_space_compaction", "false");

  private FleetRows() {}

  static Sandbox.Builder largeSandbox(BenchRun run) {
    return BenchRun.withSettledHeap(run.newSandbox(MANY_SERIES), HEAP);
  }

  static void ourClient(BenchRun run, Report report, Shape shape) throws Exception {
    run.in(largeSandbox(run), sandbox -> ourClient(run, report, shape, sandbox.dataNode()));
  }

  private static void ourClient(BenchRun run, Report report, Shape shape, DataNode node)
      throws Exception {
    int many = manyDevices(run);
    try (Backlog small = backlog(run, node, shape, FEW);
        Backlog large = backlog(run, node, shape, many);
        WalfeedReader smallReader = small.newClient();
        WalfeedReader largeReader = large.newClient()) {
      PlainFileReader files = new PlainFileReader(node, small.workload());
      List<List<Pass>> sides =
          run.alternate(
              WARM_UP,
              List.of(
                  () -> small.measureClient(DRAINS, smallReader),
                  () -> large.measureClient(DRAINS, largeReader),
                  () -> files.measure(DRAINS)));
      String few = "%,d devices".formatted(FEW);
      String more = "%,d devices".formatted(many);
      report.figure(few, RATE, Pass.rates(sides.get(0))).atLeast(30);
      report
          .figure(more, RATE, Pass.rates(sides.get(1)))
          .against(few, Pass.rates(sides.get(0)))
          .ratioAtLeast(1 / 1.5);
      report
          .figure("DataNode CPU, " + few, "ns/point", Pass.cpuPerPoint(sides.get(0)))
          .against(BacklogRows.PLAIN_FILES, Pass.cpuPerPoint(sides.get(2)));
      describe(run, report, shape);
      report.note("Walfeed's client reads. The DataNode has a heap of 8 GB.");
    }
  }

  static void officialConsumer(BenchRun run, Report report) throws Exception {
    try (Backlog backlog = backlog(run, run.dataNode(), Shape.ALIGNED, FEW)) {
      List<List<Pass>> sides =
          BacklogRows.besideStock(
              run, report, backlog, List.of(() -> backlog.measureOfficial(1), backlog.ceiling(1)));
      BacklogRows.againstCeiling(report, "throughput", sides.get(1), sides.get(2));
      BacklogRows.rate(report, "throughput", sides.get(1), sides.get(0)).ratioAtLeast(4);
      describe(run, report, Shape.ALIGNED);
      report.note(
          "There are %,d devices. Either target will do. Stock reads the flushed files, in which"
              + " each device's rows are together.",
          FEW);
    }
  }

  static Backlog backlog(BenchRun run, DataNode node, Shape shape, int devices) throws Exception {
    Backlog backlog =
        shape == Shape.TABLE ? Backlog.table(run, node, devices) : Backlog.tree(run, node, devices);
    try (Fleet fleet = new Fleet(node, backlog.workload(), shape)) {
      fleet.write(rows(run));
    }
    backlog.flush();
    return backlog;
  }

  static int rows(BenchRun run) {
    return run.size(1_000_000, 50_000);
  }

  static int manyDevices(BenchRun run) {
    return run.size(100_000, 5000);
  }

  private static void describe(BenchRun run, Report report, Shape shape) {
    report.note(
        "%,d rows of 10 doubles, one for each device in turn, written %s, 1,000 in a request.",
        rows(run), shape.description);
  }
}
