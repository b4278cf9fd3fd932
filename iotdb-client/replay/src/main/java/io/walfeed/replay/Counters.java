package io.walfeed.replay;

import java.time.Duration;
import java.util.concurrent.atomic.LongAdder;

/** What this process has done, over all its runs. */
final class Counters {
  final LongAdder rows = new LongAdder();
  final LongAdder copiedRows = new LongAdder();
  final LongAdder rejectedRows = new LongAdder();
  final LongAdder commits = new LongAdder();
  final LongAdder retries = new LongAdder();

  /** Of the oldest change in hand. It stays through an outage, so that the lag grows. */
  volatile long oldestArrivalMs = Long.MAX_VALUE;

  Duration lag(long nowMs) {
    return Duration.ofMillis(nowMs - Math.min(nowMs, oldestArrivalMs));
  }
}
