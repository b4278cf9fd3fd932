package io.walfeed.wal;

import java.util.concurrent.atomic.LongAdder;

/** The costly steps of reading, counted for metrics and tests. */
public record ReadCounters(
    LongAdder opens,
    LongAdder listings,
    LongAdder decompressions,
    LongAdder bytesRead,
    LongAdder cacheHits,
    LongAdder cacheMisses) {

  public ReadCounters() {
    this(
        new LongAdder(),
        new LongAdder(),
        new LongAdder(),
        new LongAdder(),
        new LongAdder(),
        new LongAdder());
  }
}
