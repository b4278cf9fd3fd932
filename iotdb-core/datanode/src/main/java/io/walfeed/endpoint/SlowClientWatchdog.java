package io.walfeed.endpoint;

import java.time.InstantSource;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Disconnects clients that do not read their replies, which hold part of the memory budget. */
public final class SlowClientWatchdog {
  public static final long TIMEOUT_MS = 60_000;
  public static final long TIMEOUT_WHEN_SCARCE_MS = 3000;
  private static final Logger LOG = LoggerFactory.getLogger(SlowClientWatchdog.class);

  /** One reply that is being written. */
  final class WatchedWrite {
    private final Runnable abort;
    private volatile long progressedMs = monotonic.millis();

    private WatchedWrite(Runnable abort) {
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
  private final Set<WatchedWrite> writes = ConcurrentHashMap.newKeySet();

  public SlowClientWatchdog(InstantSource monotonic) {
    this.monotonic = monotonic;
  }

  WatchedWrite watch(Runnable abort) {
    WatchedWrite write = new WatchedWrite(abort);
    writes.add(write);
    return write;
  }

  /** The timeout is shorter while other groups wait for memory. */
  public void disconnectStuckClients(boolean memoryIsScarce) {
    long timeoutMs = memoryIsScarce ? TIMEOUT_WHEN_SCARCE_MS : TIMEOUT_MS;
    long nowMs = monotonic.millis();
    for (WatchedWrite write : writes) {
      long stuckMs = nowMs - write.progressedMs;
      if (stuckMs >= timeoutMs && writes.remove(write)) {
        LOG.warn(
            "Walfeed: disconnecting a consumer that has read nothing of its reply for {} s",
            stuckMs / 1000);
        write.abort.run();
      }
    }
  }
}
