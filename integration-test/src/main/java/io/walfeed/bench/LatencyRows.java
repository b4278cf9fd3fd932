package io.walfeed.bench;

import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.DoubleStream;
import org.apache.iotdb.session.Session;

/** The time from a write to the consumer, at a trickle. */
final class LatencyRows implements AutoCloseable {
  private static final long INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  private record Trickle(Samples deliveries, Samples commits) {}

  private final BenchRun run;
  private final Backlog feed;
  private final int rows;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Checksum read = new Checksum();
  private long nextTime;

  private LatencyRows(BenchRun run, DataNode node) throws Exception {
    this.run = run;
    feed = Backlog.tree(run, node, 1);
    rows = run.size(400, 200);
  }

  static void alone(BenchRun run, Report report) throws Exception {
    try (LatencyRows row = new LatencyRows(run, run.dataNode())) {
      // A new DataNode would still interpret most of the code after some hundred rows.
      row.trickle(run.size(15_000, 200), INTERVAL_NANOS / 10);
      row.feed.jvm().awaitQuiet();
      List<Trickle> trickles = row.measure();
      report.figure("delivery p50", "ms", deliveries(trickles, 50)).atMost(5);
      report.figure("delivery p99", "ms", deliveries(trickles, 99)).atMost(5);
      addCommits(report, trickles);
      report.note("%d rows a run.", row.rows);
      if (run.hasStockTopics(report)) {
        report.note(
            "On a stock topic, %d of %d such rows arrived while they were written and"
                + " in the second after.",
            row.deliveredByStock(), row.rows);
      }
    }
  }

  /** Adds the latency to a row that has a cluster. */
  static void inCluster(BenchRun run, Report report, Sandbox cluster) throws Exception {
    try (LatencyRows row = new LatencyRows(run, cluster.dataNode())) {
      row.trickle(run.size(10_000, 200), INTERVAL_NANOS / 5);
      for (DataNode node : cluster.dataNodes()) {
        new Jvm(node.pid()).awaitQuiet();
      }
      List<Trickle> trickles = row.measure();
      report.figure("official consumer at 100 rows/s, p50", "ms", deliveries(trickles, 50));
      report
          .figure("official consumer at 100 rows/s, p99", "ms", deliveries(trickles, 99))
          .atMost(50);
    }
  }

  static void duringCatchUp(BenchRun run, Report report) throws Exception {
    Backlog backlog = Backlog.sharedTablets(run);
    Checksum written = backlog.workload().written();
    DoubleStream.Builder commits = DoubleStream.builder();
    AtomicBoolean done = new AtomicBoolean();
    try (LatencyRows row = new LatencyRows(run, run.dataNode())) {
      Backlog.Group busy = backlog.newGroup(backlog.group().topic());
      busy.reader().onCommit(commits);
      Future<List<Pass>> catchUp =
          row.threads.submit(
              () -> {
                List<Pass> passes = new ArrayList<>();
                while (!done.get()) {
                  passes.add(Pass.of(backlog.jvm(), () -> busy.reread(written)));
                }
                return passes;
              });
      List<Trickle> trickles;
      try {
        trickles = row.measure();
      } finally {
        done.set(true);
      }
      Samples rates = Pass.rates(catchUp.get());
      busy.reader().close();
      report.figure("delivery p50", "ms", deliveries(trickles, 50));
      report.figure("delivery p99", "ms", deliveries(trickles, 99)).atMost(100);
      addCommits(report, trickles);
      double commitP99 = Samples.of(commits.build().toArray()).percentile(99);
      report.figure("the other group's commit p99", "ms", Samples.of(commitP99));
      report.figure("the other group's throughput", BacklogRows.RATE, rates);
      report.note(
          "%d rows a run. The other group reads the backlog of tablets over and over.", row.rows);
    }
  }

  private static Samples deliveries(List<Trickle> trickles, int percent) {
    return Samples.of(trickles, trickle -> trickle.deliveries.percentile(percent));
  }

  private static void addCommits(Report report, List<Trickle> trickles) {
    for (int percent : new int[] {50, 99}) {
      report.figure(
          "commit p" + percent, "ms", Samples.of(trickles, t -> t.commits.percentile(percent)));
    }
  }

  private List<Trickle> measure() throws Exception {
    Callable<Trickle> trickle = () -> trickle(rows, INTERVAL_NANOS);
    return run.<Trickle>alternate(List.of(() -> run.profiled(feed.node(), trickle))).get(0);
  }

  private Trickle trickle(int count, long intervalNanos) throws Exception {
    OfficialReader reader = feed.group().reader();
    DoubleStream.Builder commits = DoubleStream.builder();
    reader.onCommit(commits);
    long first = nextTime;
    long[] received = new long[count];
    Future<long[]> writer = threads.submit(() -> write(count, intervalNanos));
    StallTimeout patience = new StallTimeout();
    while (read.points() < (first + count) * Workload.COLUMNS) {
      boolean any =
          reader.poll(
              tablet -> {
                long now = System.nanoTime();
                for (int i = 0; i < tablet.getRowSize(); i++) {
                  received[(int) (tablet.getTimestamp(i) - first)] = now;
                }
                read.add(tablet);
              });
      if (writer.isDone()) {
        writer.get();
      }
      patience.check(any, read, feed.workload().written());
    }
    long[] sent = writer.get();
    read.mustEqual(feed.workload().written());
    double[] millis = new double[count];
    for (int i = 0; i < count; i++) {
      millis[i] = (received[i] - sent[i]) / 1e6;
    }
    return new Trickle(Samples.of(millis), Samples.of(commits.build().toArray()));
  }

  /** Keeps to a schedule, so that a slow insert does not thin out the samples after it. */
  private long[] write(int count, long intervalNanos) throws Exception {
    long[] sent = new long[count];
    SplittableRandom random = new SplittableRandom(nextTime);
    try (Session session = feed.node().session()) {
      long due = System.nanoTime();
      for (int i = 0; i < count; i++) {
        due += intervalNanos;
        while (System.nanoTime() < due) {
          LockSupport.parkNanos(due - System.nanoTime());
        }
        sent[i] = System.nanoTime();
        feed.workload().insertRow(session, 0, nextTime++, random);
      }
    }
    return sent;
  }

  private long deliveredByStock() throws Exception {
    long first = nextTime;
    long[] delivered = {0};
    try (OfficialReader reader = new OfficialReader(feed.node(), run.uniqueName("stock"), false)) {
      reader.subscribe(feed.newStockTopic());
      Future<long[]> writer = threads.submit(() -> write(rows, INTERVAL_NANOS));
      for (boolean last = false; !last; ) {
        last = writer.isDone();
        last &=
            !reader.poll(
                tablet -> {
                  for (int i = 0; i < tablet.getRowSize(); i++) {
                    delivered[0] += tablet.getTimestamp(i) >= first ? 1 : 0;
                  }
                });
      }
      writer.get();
    }
    return delivered[0];
  }

  @Override
  public void close() throws Exception {
    threads.shutdownNow();
    feed.close();
  }
}
