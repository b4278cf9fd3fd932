package io.walfeed.replay.support;

import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** What the attempts of one replay share. The clock is monotonic. */
public record ReplayContext(
    ReplayConfig config,
    ReplayCounters counters,
    ClusterHealth health,
    BooleanSupplier stopped,
    LongSupplier clockMs) {
  public boolean isStopped() {
    return stopped.getAsBoolean();
  }

  public long nowMs() {
    return clockMs.getAsLong();
  }

  public void log(String line) {
    config.log.accept(line);
  }
}
