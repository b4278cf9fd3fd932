package io.walfeed.bench;

import java.util.List;
import java.util.concurrent.Callable;

/** The cost of reading some points. */
record Pass(long points, double seconds, double cpuSeconds) {

  /** Times work that returns how many points it has read and checked. */
  static Pass of(Jvm dataNode, Callable<Long> work) throws Exception {
    double cpu = dataNode.workSeconds();
    long start = System.nanoTime();
    long points = work.call();
    return new Pass(points, (System.nanoTime() - start) / 1e9, dataNode.workSeconds() - cpu);
  }

  /** The cost of doing the other work too, for as many points as this one has. */
  Pass plus(Pass other) {
    double share = (double) points / other.points;
    return new Pass(points, seconds + share * other.seconds, cpuSeconds + share * other.cpuSeconds);
  }

  double shareOfACore() {
    return cpuSeconds / seconds;
  }

  /** In millions of points a second. */
  static Samples rates(List<Pass> passes) {
    return Samples.of(passes, pass -> pass.points / pass.seconds / 1e6);
  }

  /** In nanoseconds. */
  static Samples cpuPerPoint(List<Pass> passes) {
    return Samples.of(passes, pass -> pass.cpuSeconds * 1e9 / pass.points);
  }
}
