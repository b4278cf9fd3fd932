package io.walfeed.bench;

import java.util.Arrays;

/** What a DataNode spends while nothing is written: percent of a core, and the agent's threads. */
record Idle(Samples process, Samples agent, Samples threads) {
  private static long rest() throws InterruptedException {
    // As long as a quiet member's poll, so that each window has one of every member.
    Thread.sleep(5000);
    return 0;
  }

  /** A member polls less often once it has had no row for some seconds. */
  static void awaitLongPolls() throws InterruptedException {
    Thread.sleep(6000);
  }

  static Idle of(BenchRun run, Jvm dataNode) throws Exception {
    dataNode.awaitQuiet();
    double[] before = dataNode.agentThreadSeconds();
    long start = System.nanoTime();
    double[] percent = new double[run.runs()];
    for (int i = 0; i < percent.length; i++) {
      percent[i] = 100 * Pass.of(dataNode, Idle::rest).shareOfACore();
    }
    double seconds = (System.nanoTime() - start) / 1e9;
    double[] after = dataNode.agentThreadSeconds();
    if (after.length == 0) {
      throw new IllegalStateException("Found none of the agent's threads");
    }
    double used = Arrays.stream(after).sum() - Arrays.stream(before).sum();
    return new Idle(
        Samples.of(percent), Samples.of(100 * used / seconds), Samples.of(after.length));
  }
}
