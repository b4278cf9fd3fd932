package io.walfeed.bench;

import static io.walfeed.bench.BacklogRows.DRAINS;
import static io.walfeed.bench.BacklogRows.WARM_UP;

import java.util.List;
import java.util.concurrent.Callable;

/** What a filter expression that passes 1% of the rows costs the DataNode, beside no filter. */
final class FilterRows {
  private static final String VALUE_FILTER = "'value-filter'='s0 >= " + Workload.HIGH_READING + "'";

  private FilterRows() {}

  static void measure(BenchRun run, Report report) throws Exception {
    Backlog tablets = Backlog.sharedTablets(run);
    compare(run, report, "value-filter, tablets", tablets, VALUE_FILTER, tablets.workload().high());
    try (Backlog rows = Backlog.tree(run, run.dataNode(), 20)) {
      rows.workload().singleRows(run.size(300_000, 20_000));
      rows.flush();
      compare(run, report, "value-filter, single rows", rows, VALUE_FILTER, rows.workload().high());
    }
    try (Backlog table = Backlog.table(run, run.dataNode(), 100)) {
      table.workload().tableTablets(run.size(1500, 100));
      table.flush();
      String filter = "'tag-filter'='machine = \"machine-0\"'";
      compare(run, report, "tag-filter, tablets", table, filter, table.workload().written(0));
    }
    report.note(
        "Each filter passes 1%% of the rows, to IoTDB's consumer. CPU is per point written.");
  }

  private static void compare(
      BenchRun run, Report report, String name, Backlog backlog, String filter, Checksum passing)
      throws Exception {
    Backlog.Group narrow = backlog.newGroup(backlog.newTopic(backlog.everything() + ", " + filter));
    long all = backlog.workload().written().points();
    Callable<Long> drain =
        () -> {
          narrow.reread(passing);
          narrow.awaitCaughtUp();
          return all;
        };
    List<List<Pass>> sides =
        run.alternate(
            WARM_UP, List.of(() -> backlog.baseline(DRAINS), () -> backlog.measure(DRAINS, drain)));
    narrow.reader().close();
    report
        .figure("DataNode CPU, " + name, "ns/point", Pass.cpuPerPoint(sides.get(1)))
        .against("no filter", Pass.cpuPerPoint(sides.get(0)))
        .ratioAtMost(1);
  }
}
