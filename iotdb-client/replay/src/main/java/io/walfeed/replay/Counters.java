package io.walfeed.replay;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** What this process has done, over all its runs, and how far behind it is. */
final class Counters {
  /** Stands for no time at all in the fields below. */
  static final long NEVER = Long.MAX_VALUE;

  final LongAdder rows = new LongAdder();
  final LongAdder copiedRows = new LongAdder();
  final LongAdder rejectedRows = new LongAdder();
  final LongAdder deletedRows = new LongAdder();
  final LongAdder erasedRows = new LongAdder();
  final LongAdder leftRows = new LongAdder();
  final LongAdder commits = new LongAdder();
  final LongAdder retries = new LongAdder();
  final Waits waits;

  /** Asked on demand, so that the lag also grows while the coordinator is stuck. */
  volatile LongSupplier oldestArrivalMs = () -> NEVER;

  /** Since when a range is waiting to be copied. */
  volatile long copyOwedSinceMs = NEVER;

  /** Between a failure and the next run, the target is current only up to this time. */
  private volatile long interruptedSinceMs = NEVER;

  Counters() {
    this(line -> {});
  }

  Counters(Consumer<String> log) {
    waits = new Waits(Counters::monotonicMs, log);
  }

  static long monotonicMs() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }

  void interrupted(long nowMs) {
    interruptedSinceMs = Math.min(interruptedSinceMs, Math.min(nowMs, oldestArrivalMs.getAsLong()));
    oldestArrivalMs = () -> NEVER;
  }

  void resumed() {
    interruptedSinceMs = NEVER;
  }

  Duration lag(long nowMs) {
    long oldestMs =
        Math.min(oldestArrivalMs.getAsLong(), Math.min(copyOwedSinceMs, interruptedSinceMs));
    return Duration.ofMillis(nowMs - Math.min(nowMs, oldestMs));
  }
}
