package io.walfeed.bench;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/** How fast a backlog is read, and what that costs the DataNode. */
final class BacklogRows {
  static final int DRAINS = 3;
  static final Duration WARM_UP = Duration.ofSeconds(6);
  static final String RATE = "M points/s";

  static final String PLAIN_FILES = "reading and decompressing the files";

  private BacklogRows() {}

  static void tablets(BenchRun run, Report report) throws Exception {
    Backlog backlog = Backlog.sharedTablets(run);
    List<List<Pass>> sides =
        besideStock(
            run,
            report,
            backlog,
            List.of(() -> backlog.measureOfficial(DRAINS), backlog.ceiling(DRAINS)));
    rate(report, "throughput", sides.get(1), sides.get(0)).ratioAtLeast(10);
    againstCeiling(report, "throughput", sides.get(1), sides.get(2));
    cpu(report, sides.get(1), "stock", sides.get(0)).ratioAtMost(0.1);
    report.note(
        "%,d points in tablets of 1,000 rows and 10 doubles, over 100 devices. Either target for the throughput will do.",
        backlog.workload().written().points());
  }

  static void singleRows(BenchRun run, Report report) throws Exception {
    try (Backlog backlog = Backlog.tree(run, run.dataNode(), 20)) {
      int rows = run.size(500_000, 20_000);
      backlog.workload().singleRows(rows);
      backlog.flush();
      Checksum written = backlog.workload().written();
      String database = backlog.workload().database();
      Backlog.Group perDevice =
          backlog.newGroup(backlog.newTopic("'order'='device', 'path'='" + database + ".**'"));
      List<List<Pass>> sides =
          besideStock(
              run,
              report,
              backlog,
              List.of(
                  () -> backlog.measureOfficial(DRAINS),
                  () -> backlog.measure(DRAINS, () -> perDevice.reread(written))));
      rate(report, "throughput", sides.get(1), sides.get(0)).ratioAtLeast(3);
      rate(report, "throughput, order=device", sides.get(2), sides.get(0)).ratioAtLeast(3);
      cpu(report, sides.get(1), "stock", sides.get(0));
      report.note("%,d writes of one row of 10 doubles, over 20 devices in turn.", rows);
    }
  }

  static void table(BenchRun run, Report report) throws Exception {
    try (Backlog backlog = Backlog.table(run, run.dataNode(), 20)) {
      backlog.workload().tableTablets(run.size(1500, 100));
      backlog.flush();
      report.note(
          "%,d cells in tablets of 1,000 rows with 2 tags, a text and 4 doubles, over 20 devices.",
          backlog.workload().written().points());
      List<List<Pass>> sides =
          besideStock(run, report, backlog, List.of(() -> backlog.measureOfficial(DRAINS)));
      rate(report, "throughput", sides.get(1), sides.get(0)).ratioAtLeast(4);
      cpu(report, sides.get(1), "stock", sides.get(0));
    }
  }

  static void againstCeiling(Report report, String name, List<Pass> ours, List<Pass> ceiling) {
    report
        .figure(name, RATE, Pass.rates(ours))
        .against("the ceiling", Pass.rates(ceiling))
        .ratioAtLeast(0.85);
  }

  /** The stock topic's passes, which are none if the host withholds it, and then each of ours. */
  static List<List<Pass>> besideStock(
      BenchRun run, Report report, Backlog backlog, List<Callable<Pass>> ours) throws Exception {
    if (!run.hasStockTopics(report)) {
      List<List<Pass>> sides = new ArrayList<>(run.alternate(WARM_UP, ours));
      sides.add(0, List.of());
      return sides;
    }
    String stockTopic = backlog.newStockTopic();
    List<Callable<Pass>> sides = new ArrayList<>(ours);
    sides.add(0, () -> backlog.measureStock(stockTopic));
    return run.alternate(WARM_UP, sides);
  }

  static Figure rate(Report report, String name, List<Pass> ours, List<Pass> stock) {
    Figure figure = report.figure(name, RATE, Pass.rates(ours));
    return stock.isEmpty() ? figure.withoutBaseline() : figure.against("stock", Pass.rates(stock));
  }

  static void tenGroups(BenchRun run, Report report) throws Exception {
    Backlog backlog = Backlog.sharedTablets(run);
    Checksum written = backlog.workload().written();
    List<Backlog.Group> groups = new ArrayList<>(List.of(backlog.group()));
    while (groups.size() < 10) {
      groups.add(backlog.newGroup(backlog.group().topic()));
    }
    List<OfficialReader> readers = groups.stream().map(Backlog.Group::reader).toList();
    List<ByteBuffer> answers = backlog.record().server().polls();
    List<List<Pass>> sides =
        run.alternate(
            WARM_UP,
            List.of(
                () -> backlog.baseline(DRAINS),
                () ->
                    backlog.measure(
                        1,
                        () -> {
                          groups.forEach(Backlog.Group::rewind);
                          return OfficialReader.drainTogether(readers, written);
                        }),
                () -> PlainSockets.measure(answers, readers.size(), written.points())));
    readers.subList(1, 10).forEach(OfficialReader::close);
    cpu(report, sides.get(1), "one group", sides.get(0)).ratioAtMost(4);
    List<Pass> floor = new ArrayList<>();
    for (int i = 0; i < run.runs(); i++) {
      floor.add(sides.get(2).get(i).plus(sides.get(0).get(i)));
    }
    cpu(report, sides.get(1), "ten plain socket writes and one group", floor).ratioAtMost(1.3);
    report
        .figure("CPU of ten plain socket writes", "ns/point", Pass.cpuPerPoint(sides.get(2)))
        .against("one group", Pass.cpuPerPoint(sides.get(0)));
    report.note(
        "Each group reads the whole backlog of tablets; the one furthest behind polls next."
            + " CPU is per point written.");
  }

  static void filter(BenchRun run, Report report) throws Exception {
    Backlog backlog = Backlog.sharedTablets(run);
    Workload workload = backlog.workload();
    int device = 0;
    Backlog.Group narrow =
        backlog.newGroup(backlog.newTopic("'path'='" + workload.device(device) + ".*'"));
    long all = workload.written().points();
    PlainFileReader files = new PlainFileReader(backlog.node(), workload);
    List<List<Pass>> sides =
        run.alternate(
            WARM_UP,
            List.of(
                () -> files.measure(DRAINS),
                () ->
                    backlog.measure(
                        DRAINS,
                        () -> {
                          narrow.reread(workload.written(device));
                          narrow.awaitCaughtUp();
                          return all;
                        })));
    narrow.reader().close();
    cpu(report, sides.get(1), PLAIN_FILES, sides.get(0)).ratioAtMost(1.5);
    report.note("One of the 100 devices in the backlog of tablets. CPU is per point written.");
  }

  static void client(BenchRun run, Report report) throws Exception {
    Backlog backlog = Backlog.sharedTablets(run);
    PlainFileReader files = new PlainFileReader(backlog.node(), backlog.workload());
    try (WalfeedReader ours = backlog.newClient()) {
      List<List<Pass>> sides =
          run.alternate(
              WARM_UP,
              List.of(
                  () -> backlog.baseline(DRAINS),
                  () -> backlog.measureClient(DRAINS, ours),
                  () -> files.measure(DRAINS)));
      report
          .figure("throughput", RATE, Pass.rates(sides.get(1)))
          .against("official consumer", Pass.rates(sides.get(0)))
          .ratioAtLeast(2.5);
      report
          .figure("throughput", RATE, Pass.rates(sides.get(1)))
          .against(PLAIN_FILES, Pass.rates(sides.get(2)))
          .ratioAtLeast(0.8);
      cpu(report, sides.get(1), "official consumer", sides.get(0));
      report.note(
          "Both read the backlog of tablets from one incremental topic. Either target will do.");
    }
  }

  private static Figure cpu(Report report, List<Pass> ours, String name, List<Pass> baseline) {
    Figure figure = report.figure("DataNode CPU", "ns/point", Pass.cpuPerPoint(ours));
    return baseline.isEmpty()
        ? figure.withoutBaseline()
        : figure.against(name, Pass.cpuPerPoint(baseline));
  }
}
