package io.walfeed.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.replay.ReplayOptions;
import io.walfeed.sandbox.Checkout;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.util.ArrayList;
import java.util.List;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.atomic.AtomicLong;

/** Bursts of growing size, each replayed by a new JVM with far more heap than it should need. */
public final class ReplayBurstRow {
  private static final String HEAP = "4g";
  private static final long COLLECT_EVERY_MS = 500;

  private record Outcome(double seconds, double liveMb) {}

  private ReplayBurstRow() {}

  static void measure(BenchRun run, Report report) throws Exception {
    try (ReplayBench bench = new ReplayBench(run, false)) {
      Workload workload = new Workload(bench.node, bench.database, 20);
      int large = run.size(1_000_000, 150_000);
      Samples before = null;
      int written = 0;
      for (int rows : new int[] {25_000, 100_000, large}) {
        workload.tablets((rows - written) / Workload.TABLET_ROWS);
        bench.settle();
        Samples time =
            Samples.of(outcomes(run.runs(), bench, rows, false), one -> one.seconds() * 1e6 / rows);
        Figure figure = report.figure("%,d rows: time a row".formatted(rows), "µs", time);
        if (before != null) {
          figure.against("%,d rows".formatted(written), before).ratioAtMost(1.2);
        }
        before = time;
        written = rows;
      }
      bench.verify();
      Samples once = Samples.of(outcomes(run.runs(), bench, large, true), Outcome::liveMb);
      workload.tablets(9 * large / Workload.TABLET_ROWS);
      bench.settle();
      report
          .figure(
              "%,d rows: live heap".formatted(10 * large),
              "MB",
              Samples.of(outcomes(1, bench, 10 * large, true), Outcome::liveMb))
          .against("%,d rows".formatted(large), once)
          .ratioAtMost(1.2);
      report.note(
          "Rows of 10 doubles, in tablets of 1,000. Each run is a new JVM with -Xmx%s, so small bursts pay for its warming up. Live heap is the most in use after a full collection, which runs of their own force twice a second. The largest burst runs once, and its rows are only counted.",
          HEAP);
    }
  }

  private static List<Outcome> outcomes(int runs, ReplayBench bench, int rows, boolean collect)
      throws Exception {
    List<Outcome> outcomes = new ArrayList<>();
    while (outcomes.size() < runs) {
      outcomes.add(replayInChild(bench, rows, collect));
    }
    return outcomes;
  }

  private static Outcome replayInChild(ReplayBench bench, int rows, boolean collect)
      throws Exception {
    Process child =
        new ProcessBuilder(
                Checkout.java().toString(),
                "-Xmx" + HEAP,
                "-XX:+ExitOnOutOfMemoryError",
                "-cp",
                System.getProperty("java.class.path"),
                ReplayBurstRow.class.getName(),
                bench.address(),
                bench.topic,
                bench.restart(),
                Integer.toString(rows),
                Boolean.toString(collect))
            .redirectErrorStream(true)
            .start();
    String output = new String(child.getInputStream().readAllBytes(), UTF_8).strip();
    if (child.waitFor() != 0) {
      throw new IllegalStateException("The replay of " + rows + " rows failed: " + output);
    }
    String[] words = output.substring(output.lastIndexOf('\n') + 1).split(" ");
    return new Outcome(Double.parseDouble(words[0]), Long.parseLong(words[1]) / (double) (1 << 20));
  }

  /**
   * The child. Takes source, topic, target, rows and whether to collect; prints seconds and live
   * bytes.
   */
  public static void main(String[] arguments) throws Exception {
    AtomicLong heap = new AtomicLong();
    Timer collector = new Timer(true);
    if (Boolean.parseBoolean(arguments[4])) {
      collector.schedule(liveHeapInto(heap), COLLECT_EVERY_MS, COLLECT_EVERY_MS);
    }
    ReplayOptions options =
        new ReplayOptions(ReplayBench.source(arguments[0]), arguments[1], arguments[2]);
    double seconds = ReplayBench.time(options, Long.parseLong(arguments[3])).applying();
    System.out.println(seconds + " " + heap.get());
  }

  private static TimerTask liveHeapInto(AtomicLong highest) {
    return new TimerTask() {
      @Override
      public void run() {
        System.gc();
        long live =
            ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == MemoryType.HEAP)
                .mapToLong(pool -> pool.getCollectionUsage().getUsed())
                .sum();
        highest.accumulateAndGet(live, Math::max);
      }
    };
  }
}
