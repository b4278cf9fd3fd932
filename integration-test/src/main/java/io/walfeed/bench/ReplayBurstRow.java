package io.walfeed.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.management.GarbageCollectionNotificationInfo;
import io.walfeed.replay.ReplayOptions;
import io.walfeed.sandbox.Checkout;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;

/** Bursts of growing size, each replayed by a new JVM with a small heap. */
public final class ReplayBurstRow {
  private static final int HEAP_MB = 256;

  private record Outcome(double seconds, double heapMb) {}

  private ReplayBurstRow() {}

  static void measure(BenchRun run, Report report) throws Exception {
    try (ReplayBench bench = new ReplayBench(run, false)) {
      Workload workload = new Workload(bench.node, bench.database, 20);
      int written = 0;
      Samples before = null;
      int large = run.size(1_000_000, 150_000);
      // The last would not fit in the heap. It is slow, so it runs once and its rows are only
      // counted.
      for (int rows : new int[] {25_000, 100_000, large, 3 * large}) {
        workload.tablets((rows - written) / Workload.TABLET_ROWS);
        bench.settle();
        List<Outcome> outcomes = new ArrayList<>();
        for (int i = 0; i < (rows > large ? 1 : run.runs()); i++) {
          outcomes.add(replayInChild(bench, rows));
        }
        Samples time = Samples.of(outcomes, outcome -> outcome.seconds() * 1e6 / rows);
        Figure figure = report.figure("%,d rows: time a row".formatted(rows), "µs", time);
        if (before != null) {
          figure.against("%,d rows".formatted(written), before).ratioAtMost(1.2);
        }
        report
            .figure("%,d rows: heap".formatted(rows), "MB", Samples.of(outcomes, Outcome::heapMb))
            .atMost(HEAP_MB);
        before = time;
        written = rows;
        if (rows == large) {
          bench.verify();
        }
      }
      report.note(
          "Rows of 10 doubles, in tablets of 1,000. Each run is a new JVM with -Xmx%dm, so small"
              + " bursts pay for its warming up. Heap is the most in use after any collection, old garbage included. It"
              + " grows until the replay's window is full.",
          HEAP_MB);
    }
  }

  private static Outcome replayInChild(ReplayBench bench, int rows) throws Exception {
    Process child =
        new ProcessBuilder(
                Checkout.java().toString(),
                "-Xmx" + HEAP_MB + "m",
                "-XX:+ExitOnOutOfMemoryError",
                "-cp",
                System.getProperty("java.class.path"),
                ReplayBurstRow.class.getName(),
                bench.address(),
                bench.topic,
                bench.restart(),
                Integer.toString(rows))
            .redirectErrorStream(true)
            .start();
    String output = new String(child.getInputStream().readAllBytes(), UTF_8).strip();
    if (child.waitFor() != 0) {
      throw new IllegalStateException("The replay of " + rows + " rows failed: " + output);
    }
    String[] words = output.substring(output.lastIndexOf('\n') + 1).split(" ");
    return new Outcome(Double.parseDouble(words[0]), Long.parseLong(words[1]) / (double) (1 << 20));
  }

  /** The child. Takes source, topic, target and rows; prints seconds and bytes of heap. */
  public static void main(String[] arguments) throws Exception {
    AtomicLong heap = watchHeap();
    ReplayOptions options =
        new ReplayOptions(ReplayBench.source(arguments[0]), arguments[1], arguments[2]);
    double seconds = ReplayBench.time(options, Long.parseLong(arguments[3])).applying();
    System.out.println(seconds + " " + heap.get());
  }

  private static AtomicLong watchHeap() {
    List<String> pools =
        ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getType() == MemoryType.HEAP)
            .map(MemoryPoolMXBean::getName)
            .toList();
    AtomicLong highest = new AtomicLong();
    for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
      ((NotificationEmitter) collector)
          .addNotificationListener(
              (notification, unused) -> {
                long used =
                    GarbageCollectionNotificationInfo.from(
                            (CompositeData) notification.getUserData())
                        .getGcInfo()
                        .getMemoryUsageAfterGc()
                        .entrySet()
                        .stream()
                        .filter(pool -> pools.contains(pool.getKey()))
                        .mapToLong(pool -> pool.getValue().getUsed())
                        .sum();
                highest.accumulateAndGet(used, Math::max);
              },
              null,
              null);
    }
    return highest;
  }
}
