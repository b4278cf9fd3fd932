package io.walfeed.bench;

import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The time from a write to Walfeed's client, while a fleet writes at a high rate. */
final class LoadedLatencyRow {
  private static final int ROWS_PER_SECOND = 50_000;
  private static final int REQUEST_ROWS = 100;

  /** Each row's delivery, and each request's insert call, in milliseconds. */
  private record Spell(Samples deliveries, Samples inserts, double rowsPerSecond) {}

  private final Backlog feed;
  private final Fleet fleet;
  private final WalfeedReader reader;
  private final int requests;
  private final Checksum read = new Checksum();

  private LoadedLatencyRow(Backlog feed, Fleet fleet, WalfeedReader reader, int requests) {
    this.feed = feed;
    this.fleet = fleet;
    this.reader = reader;
    this.requests = requests;
  }

  static void measure(BenchRun run, Report report) throws Exception {
    int requests = run.size(5000, 200);
    try (Backlog feed = Backlog.tree(run, run.dataNode(), 1000);
        Fleet fleet = new Fleet(feed.node(), feed.workload(), Fleet.Shape.ALIGNED);
        WalfeedReader reader = feed.newClient()) {
      LoadedLatencyRow row = new LoadedLatencyRow(feed, fleet, reader, requests);
      List<Spell> spells =
          run.<Spell>alternate(
                  BacklogRows.WARM_UP.multipliedBy(3),
                  List.of(() -> run.profiled(feed.node(), row::spell)))
              .get(0);
      report
          .figure("delivery p99", "ms", Samples.of(spells, s -> s.deliveries.percentile(99)))
          .atMost(25);
      report.figure("delivery p50", "ms", Samples.of(spells, s -> s.deliveries.percentile(50)));
      report.figure("insert call p99", "ms", Samples.of(spells, s -> s.inserts.percentile(99)));
      report.figure("rate of the writer", "rows/s", Samples.of(spells, Spell::rowsPerSecond));
      report.note(
          "A run is %,d rows from 1,000 devices in turn, %d in a request, and each row is a sample."
              + " Walfeed's client reads. Delivery includes the insert call.",
          requests * REQUEST_ROWS, REQUEST_ROWS);
    }
  }

  private Spell spell() throws Exception {
    long firstRow = fleet.rowsWritten();
    long[] sent = new long[requests];
    long[] received = new long[requests * REQUEST_ROWS];
    double[] inserts = new double[requests];
    ExecutorService thread = Executors.newSingleThreadExecutor();
    double seconds;
    try {
      Future<Double> writer = thread.submit(() -> write(sent, inserts));
      StallTimeout patience = new StallTimeout();
      while (read.points() < (firstRow + received.length) * Workload.COLUMNS) {
        boolean any =
            reader.poll(
                insert -> {
                  long now = System.nanoTime();
                  for (int row = 0; row < insert.rowCount(); row++) {
                    received[(int) (insert.time(row) - Fleet.timeOf(firstRow))] = now;
                  }
                  WalfeedReader.add(insert, read);
                });
        if (writer.isDone()) {
          writer.get();
        }
        patience.check(any, read, read);
      }
      seconds = writer.get();
    } finally {
      thread.shutdownNow();
    }
    read.mustEqual(feed.workload().written());
    double[] millis = new double[received.length];
    for (int row = 0; row < millis.length; row++) {
      millis[row] = (received[row] - sent[row / REQUEST_ROWS]) / 1e6;
    }
    return new Spell(Samples.of(millis), Samples.of(inserts), received.length / seconds);
  }

  /** Keeps to a schedule, and so catches up after a slow insert. Returns the seconds. */
  private double write(long[] sent, double[] insertMillis) throws Exception {
    long start = System.nanoTime();
    for (int i = 0; i < requests; i++) {
      long due = start + TimeUnit.SECONDS.toNanos((long) i * REQUEST_ROWS) / ROWS_PER_SECOND;
      while (System.nanoTime() < due) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      sent[i] = System.nanoTime();
      fleet.request(REQUEST_ROWS);
      insertMillis[i] = (System.nanoTime() - sent[i]) / 1e6;
    }
    return (System.nanoTime() - start) / 1e9;
  }
}
