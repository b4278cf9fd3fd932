package io.walfeed.bench;

import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.session.Session;

/** What the agent costs a writer. Both DataNodes are new, so that they are equally warm. */
final class WriterRows {
  private static final int DEVICES = 20;

  /** What runs once for each flush of the WAL is compiled only after thousands of them. */
  private static final int WARM_UP_RUNS = 8;

  @FunctionalInterface
  private interface Writes {
    double seconds(Workload workload, int count) throws Exception;
  }

  private final BenchRun run;
  private final Report report;
  private final DataNode stock;
  private final DataNode agent;

  private WriterRows(BenchRun run, Report report, DataNode stock, DataNode agent) {
    this.run = run;
    this.report = report;
    this.stock = stock;
    this.agent = agent;
  }

  static void measure(BenchRun run, Report report) throws Exception {
    try (Sandbox stock = run.newSandbox(Map.of()).agent(false).start()) {
      run.in(
          run.newSandbox(Map.of()),
          agent -> new WriterRows(run, report, stock.dataNode(), agent.dataNode()).measure());
    }
  }

  private void measure() throws Exception {
    int tablets = run.size(1000, 100);
    int singleRows = run.size(15_000, 2000);
    compare("tablets", tablets, Workload::tablets);
    compare("single rows", singleRows, Workload::singleRows);
    report.note(
        "A run is %,d tablets from one connection, or %,d rows from four. The consumer is Walfeed's"
            + " client. It reads and commits as they write, on the same cores.",
        tablets, singleRows);
  }

  private void compare(String kind, int count, Writes writes) throws Exception {
    Workload plain = new Workload(stock, run.uniqueName("root.bench"), DEVICES);
    Workload unsubscribed = new Workload(agent, run.uniqueName("root.bench"), DEVICES);
    try (Backlog subscribed = Backlog.tree(run, agent, DEVICES);
        WalfeedReader client = subscribed.newClient();
        BackgroundReader consumer = new BackgroundReader(client)) {
      // The agent's DataNode takes two sides' writes, and would otherwise be the warmer one.
      writes.seconds(plain, (WARM_UP_RUNS + 2) * count);
      writes.seconds(unsubscribed, count);
      writes.seconds(subscribed.workload(), WARM_UP_RUNS * count);
      List<List<Double>> sides =
          run.alternate(
              List.of(
                  side(stock, () -> writes.seconds(plain, count)),
                  side(agent, () -> writes.seconds(unsubscribed, count)),
                  side(
                      agent,
                      () ->
                          run.profiled(
                              agent, () -> writes.seconds(subscribed.workload(), count)))));
      checkStored(stock, plain);
      checkStored(agent, unsubscribed);
      checkStored(agent, subscribed.workload());
      consumer.finish(subscribed.workload().written());

      List<Samples> micros =
          sides.stream().map(side -> Samples.of(side, seconds -> seconds * 1e6 / count)).toList();
      report
          .figure(kind + ", a consumer polling", "us/write", micros.get(2))
          .against("no agent", micros.get(0))
          .ratioAtMost(1.03);
      report
          .figure(kind + ", no subscriber", "us/write", micros.get(1))
          .against("no agent", micros.get(0))
          .withinTheBaselinesRange();
    }
  }

  /** Leaves empty memtables and an idle DataNode, so that the next side pays for neither. */
  private static Callable<Double> side(DataNode node, Callable<Double> writes) {
    return () -> {
      double seconds = writes.call();
      try (Session session = node.session()) {
        session.executeNonQueryStatement("FLUSH");
      }
      new Jvm(node.pid()).awaitQuiet();
      return seconds;
    };
  }

  private static void checkStored(DataNode node, Workload workload) throws Exception {
    String query = "SELECT count(*) FROM " + workload.database() + ".**";
    try (Session session = node.session();
        SessionDataSet counts = session.executeQueryStatement(query)) {
      long stored = counts.next().getFields().stream().mapToLong(field -> field.getLongV()).sum();
      if (stored != workload.written().points()) {
        throw new IllegalStateException(
            "Wrong data: %d points stored, %d written"
                .formatted(stored, workload.written().points()));
      }
    }
  }
}
