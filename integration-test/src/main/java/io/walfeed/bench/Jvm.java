package io.walfeed.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** A Java process, seen from outside. */
record Jvm(long pid) {
  private static final long QUIET_WINDOW_MS = 300;
  private static final double QUIET_SHARE_OF_A_CORE = 0.11;
  private static final long QUIET_LIMIT_SECONDS = 15;
  private static final long JCMD_LIMIT_SECONDS = 30;
  private static final int TICK_MS = 10;
  private static final String AGENT_CLASS = "(\\[L)?io\\.walfeed\\.";
  private static final Pattern AGENT_THREAD = Pattern.compile("(?im)^\"walfeed.* cpu=([\\d.]+)ms");

  static Jvm current() {
    return new Jvm(ProcessHandle.current().pid());
  }

  /** User and system time of all threads, those of the collector and the compiler too. */
  double cpuSeconds() {
    return ProcessHandle.of(pid)
            .flatMap(process -> process.info().totalCpuDuration())
            .orElseThrow(() -> new IllegalStateException("No CPU time for process " + pid))
            .toNanos()
        / 1e9;
  }

  /** Waits for flushes, compactions and compilation to end, so that no side pays for them. */
  void awaitQuiet() throws InterruptedException {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(QUIET_LIMIT_SECONDS);
    while (shareOfACore(QUIET_WINDOW_MS) > QUIET_SHARE_OF_A_CORE) {
      if (System.nanoTime() > deadline) {
        System.err.println("Warning: the DataNode is still busy; its CPU figure will be high.");
        return;
      }
    }
  }

  private double shareOfACore(long windowMs) throws InterruptedException {
    double before = cpuSeconds();
    long start = System.nanoTime();
    Thread.sleep(windowMs);
    return (cpuSeconds() - before) / ((System.nanoTime() - start) / 1e9);
  }

  /** Without the compiler, whose bursts go on for minutes and can outweigh a whole drain. */
  double workSeconds() throws IOException {
    int compiling =
        threadMillis().entrySet().stream()
            .filter(thread -> thread.getKey().matches("C\\d Compiler.*"))
            .mapToInt(Map.Entry::getValue)
            .sum();
    return cpuSeconds() - compiling / 1e3;
  }

  /**
   * The agent's objects and all byte arrays, after a full collection. The rest of the heap is
   * mostly IoTDB's pool of number arrays, which grows with what has been written.
   *
   * @param histogram where the count of each class goes
   */
  long liveAgentBytes(Path histogram) throws IOException, InterruptedException {
    return liveBytes("\\[B |" + AGENT_CLASS, histogram);
  }

  /** Without the byte arrays, among which IoTDB's would hide a small difference. */
  long liveAgentObjectBytes(Path histogram) throws IOException, InterruptedException {
    return liveBytes(AGENT_CLASS, histogram);
  }

  private long liveBytes(String names, Path histogram) throws IOException, InterruptedException {
    String classes = jcmd("GC.class_histogram");
    Files.writeString(histogram, classes);
    return Pattern.compile("(\\d+) +(" + names + ")")
        .matcher(classes)
        .results()
        .mapToLong(c -> Long.parseLong(c.group(1)))
        .sum();
  }

  /** The CPU seconds that each of the agent's threads has used. */
  double[] agentThreadSeconds() throws IOException, InterruptedException {
    return AGENT_THREAD
        .matcher(jcmd("Thread.print"))
        .results()
        .mapToDouble(thread -> Double.parseDouble(thread.group(1)) / 1000)
        .toArray();
  }

  /** CPU time by kind of thread, user and kernel apart. It is empty where there is no /proc. */
  Map<String, Integer> threadMillis() throws IOException {
    Map<String, Integer> millis = new HashMap<>();
    Path tasks = Path.of("/proc", Long.toString(pid), "task");
    if (!Files.isDirectory(tasks)) {
      return millis;
    }
    try (DirectoryStream<Path> threads = Files.newDirectoryStream(tasks)) {
      for (Path thread : threads) {
        String stat;
        try {
          stat = Files.readString(thread.resolve("stat"));
        } catch (IOException ended) {
          continue;
        }
        int nameEnd = stat.lastIndexOf(')');
        String name = stat.substring(stat.indexOf('(') + 1, nameEnd).replaceAll("\\d+$", "");
        String[] fields = stat.substring(nameEnd + 2).split(" ");
        millis.merge(name, Integer.parseInt(fields[11]) * TICK_MS, Integer::sum);
        millis.merge(name + " (kernel)", Integer.parseInt(fields[12]) * TICK_MS, Integer::sum);
      }
    }
    return millis;
  }

  String jcmd(String... arguments) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "jcmd").toString());
    command.add(Long.toString(pid));
    command.addAll(List.of(arguments));
    Process jcmd = new ProcessBuilder(command).redirectErrorStream(true).start();
    // A frozen process never answers.
    CompletableFuture.delayedExecutor(JCMD_LIMIT_SECONDS, TimeUnit.SECONDS)
        .execute(jcmd::destroyForcibly);
    String output = new String(jcmd.getInputStream().readAllBytes(), UTF_8);
    if (jcmd.waitFor() != 0) {
      throw new IOException("jcmd " + arguments[0] + " failed: " + output);
    }
    return output;
  }
}
