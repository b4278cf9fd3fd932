package io.walfeed.broker;

import java.time.InstantSource;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Cuts off the clients that do not read their replies, since those hold part of the budget. */
final class StuckReaders {
  static final long PATIENCE_MS = 60_000;
  static final long PATIENCE_WHEN_SCARCE_MS = 3000;
  private static final Logger LOG = LoggerFactory.getLogger(StuckReaders.class);

  /** One reply that is being written. */
  final class Write {
    private final Runnable abort;
    private volatile long progressedMs = monotonic.millis();

    private Write(Runnable abort) {
      this.abort = abort;
    }

    void progressed() {
      progressedMs = monotonic.millis();
    }

    void close() {
      writes.remove(this);
    }
  }

  private final InstantSource monotonic;
  private final Set<Write> writes = ConcurrentHashMap.newKeySet();

  StuckReaders(InstantSource monotonic) {
    this.monotonic = monotonic;
  }

  Write watch(Runnable abort) {
    Write write = new Write(abort);
    writes.add(write);
    return write;
  }

  /** It is less patient while other groups wait for memory. */
  void cutOff(boolean memoryIsScarce) {
    long patienceMs = memoryIsScarce ? PATIENCE_WHEN_SCARCE_MS : PATIENCE_MS;
    long nowMs = monotonic.millis();
    for (Write write : writes) {
      long stuckMs = nowMs - write.progressedMs;
      if (stuckMs >= patienceMs && writes.remove(write)) {
        LOG.warn(
            "Walfeed: disconnecting a consumer that has read nothing of its reply for {} s",
            stuckMs / 1000);
        write.abort.run();
      }
    }
  }
}
