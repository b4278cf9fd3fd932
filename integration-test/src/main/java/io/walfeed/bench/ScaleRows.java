package io.walfeed.bench;

import static java.util.Objects.requireNonNull;

import io.walfeed.sandbox.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** What must not grow with the backlog, or with the number of groups. */
final class ScaleRows {
  private static final double MB = 1 << 20;

  /** Small files, so that a thousand are soon written; a budget that even 1x does not fit in. */
  private static final Map<String, String> SMALL_FILES =
      Map.of(
          "wal_file_size_threshold_in_byte",
          "262144",
          "wal_buffer_size_in_byte",
          "2097152",
          "subscription_consensus_memory_budget_in_bytes",
          "64MB");

  private record Size(long points, long files, Samples nanos, Samples peakMb, Samples heapMb) {}

  private ScaleRows() {}

  static void tenfold(BenchRun run, Report report) throws Exception {
    run.in(run.newSandbox(SMALL_FILES), sandbox -> tenfold(run, report, sandbox));
  }

  private static void tenfold(BenchRun run, Report report, Sandbox sandbox) throws Exception {
    int tablets = run.size(1000, 100);
    try (Backlog backlog = Backlog.tree(run, sandbox.dataNode(), 100)) {
      backlog.workload().tablets(tablets);
      Size small = run.unprofiled(() -> measure(run, backlog, 10));
      backlog.workload().tablets(9 * tablets);
      Size large = measure(run, backlog, 1);
      if (large.files < run.size(1000, 1)) {
        throw new IllegalStateException("Only " + large.files + " files are retained");
      }
      report.figure("time", "ns/point", large.nanos).against("1x", small.nanos).ratioAtMost(1.2);
      report
          .figure("agent's buffers at their peak", "MB", large.peakMb)
          .against("1x", small.peakMb)
          .ratioAtMost(1.1);
      report.figure("live heap", "MB", large.heapMb).against("1x", small.heapMb).ratioAtMost(1.1);
      report.note(
          "%,d points in %,d files, then %,d in %,d. The memory budget is 64 MB. The live heap counts the agent's objects and every byte array, IoTDB's too.",
          small.points, small.files, large.points, large.files);
    }
  }

  private static Size measure(BenchRun run, Backlog backlog, int drains) throws Exception {
    backlog.flush();
    // The sampling would disturb the clock, so it gets the drains that warm up.
    AtomicLong peak = new AtomicLong();
    ScheduledExecutorService sampler = Executors.newSingleThreadScheduledExecutor();
    try {
      sampler.scheduleWithFixedDelay(
          () -> peak.accumulateAndGet(agentMemory(backlog), Math::max),
          0,
          20,
          TimeUnit.MILLISECONDS);
      backlog.baseline(2 * drains);
    } finally {
      sampler.shutdown();
    }
    List<Pass> passes = new ArrayList<>();
    for (int i = 0; i < run.runs(); i++) {
      passes.add(backlog.measureOfficial(drains));
    }
    long points = backlog.workload().written().points();
    return new Size(
        points,
        retainedFiles(backlog.node().walDir().resolveSibling("walfeed")),
        Samples.of(passes, pass -> pass.seconds() * 1e9 / pass.points()),
        Samples.of(peak.get() / MB),
        Samples.of(backlog.jvm().liveAgentBytes(run.file("heap-" + points + ".txt")) / MB));
  }

  private static long agentMemory(Backlog backlog) {
    return requireNonNull(backlog.admin().nodes().get(0).agent()).memoryBytes();
  }

  private static long retainedFiles(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.filter(file -> file.toString().endsWith(".wal")).count();
    }
  }

  static void idleGroups(BenchRun run, Report report) throws Exception {
    int groups = run.size(100, 10);
    try (Backlog backlog = Backlog.tree(run, run.dataNode(), 20)) {
      String topic = backlog.group().topic();
      backlog.workload().tablets(20);
      backlog.flush();
      Checksum written = backlog.workload().written();
      backlog.group().reader().drain(written);
      Idle before = Idle.of(run, backlog.jvm());
      List<WalfeedReader> members = new ArrayList<>();
      Idle connected;
      try {
        for (int i = 0; i < groups; i++) {
          members.add(new WalfeedReader(backlog.node(), run.uniqueName("idle"), topic));
          members.get(i).reread(written);
        }
        connected = run.profiled(backlog.node(), () -> Idle.of(run, backlog.jvm()));
      } finally {
        members.forEach(WalfeedReader::close);
      }
      Idle after = Idle.of(run, backlog.jvm());
      String unit = "% of a core";
      report.figure("DataNode CPU", unit, after.process()).against("before", before.process());
      report
          .figure("agent's threads' CPU", unit, after.agent())
          .against("before", before.agent())
          .atMost(1);
      report
          .figure("agent's threads", "", after.threads())
          .against("before", before.threads())
          .ratioAtMost(1);
      report
          .figure("DataNode CPU, a member in each", unit, connected.process())
          .against("before", before.process());
      report
          .figure("agent's threads, a member in each", "", connected.threads())
          .against("before", before.threads())
          .ratioAtMost(1);
      report.note(
          "%d more groups have each read a topic to its end. A member is a Walfeed client that"
              + " waits for changes; IoTDB itself spends a thread on each of its connections.",
          groups);
    }
  }
}
