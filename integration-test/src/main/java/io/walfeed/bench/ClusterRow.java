package io.walfeed.bench;

import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.util.List;
import java.util.Map;

/** Whether idle DataNodes slow the reading of a busy one. */
final class ClusterRow {
  private static final double TARGET = 0.8;

  /** Of all four DataNodes, which are new and settled alike. */
  private static final String HEAP = "2g";

  private ClusterRow() {}

  static void measure(BenchRun run, Report report) throws Exception {
    run.in(
        sandbox(run),
        single ->
            run.in(
                sandbox(run).dataNodes(3).replicas(2),
                cluster -> measure(run, report, single, cluster)));
  }

  private static Sandbox.Builder sandbox(BenchRun run) {
    return BenchRun.withSettledHeap(run.newSandbox(Map.of()), HEAP);
  }

  private static void measure(BenchRun run, Report report, Sandbox single, Sandbox cluster)
      throws Exception {
    try (Backlog three = oneRegion(run, cluster.dataNode());
        Backlog one = oneRegion(run, single.dataNode());
        WalfeedReader oursOnThree = reader(run, three);
        WalfeedReader oursOnOne = reader(run, one)) {
      for (DataNode node : cluster.dataNodes()) {
        new Jvm(node.pid()).awaitQuiet();
      }
      Checksum inThree = three.workload().written();
      Checksum inOne = one.workload().written();
      int drains = BacklogRows.DRAINS;
      List<List<Pass>> sides =
          run.alternate(
              BacklogRows.WARM_UP,
              List.of(
                  () -> one.baseline(drains),
                  () -> three.measureOfficial(drains),
                  () -> run.unprofiled(() -> one.measure(drains, () -> oursOnOne.reread(inOne))),
                  () -> three.measure(drains, () -> oursOnThree.reread(inThree))));
      compare(report, "official consumer", sides.get(1), sides.get(0));
      compare(report, "Walfeed's client", sides.get(3), sides.get(2));
      report.note(
          "%,d points in tablets of one device, so that one DataNode has all there is to read.",
          inThree.points());
    }
    LatencyRows.inCluster(run, report, cluster);
  }

  private static Backlog oneRegion(BenchRun run, DataNode node) throws Exception {
    Backlog backlog = Backlog.tree(run, node, 1);
    backlog.workload().tablets(run.size(2000, 200));
    backlog.flush();
    return backlog;
  }

  private static WalfeedReader reader(BenchRun run, Backlog backlog) {
    return new WalfeedReader(backlog.node(), run.uniqueName("group"), backlog.group().topic());
  }

  private static void compare(Report report, String consumer, List<Pass> three, List<Pass> one) {
    report
        .figure(consumer, BacklogRows.RATE, Pass.rates(three))
        .against("one DataNode", Pass.rates(one))
        .ratioAtLeast(TARGET);
  }
}
