package io.walfeed.replay.source;

import io.walfeed.client.WalfeedException;
import io.walfeed.replay.support.ReplayCounters;
import io.walfeed.replay.support.ReplayThreads;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks how much WAL the replay's group has left, while the replay is behind and only then. */
public final class BacklogPoller implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(BacklogPoller.class);
  private static final long INTERVAL_MS = 1_000;
  private static final Duration BEHIND = Duration.ofSeconds(2);

  private final CountDownLatch closed = new CountDownLatch(1);

  public void start(IotdbGroup group, ReplayCounters counters) {
    ReplayThreads.startDaemon("backlog", () -> pollUntilClosed(group, counters));
  }

  private void pollUntilClosed(IotdbGroup group, ReplayCounters counters) {
    try {
      while (!closed.await(INTERVAL_MS, TimeUnit.MILLISECONDS)) {
        boolean behind = counters.lag(System.currentTimeMillis()).compareTo(BEHIND) > 0;
        try {
          counters.backlogBytes =
              behind || counters.backlogBytes > 0 ? group.backlogBytes(BEHIND) : 0;
        } catch (WalfeedException | IllegalStateException e) {
          LOG.debug("Cannot read the group's status", e);
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  public void close() {
    closed.countDown();
  }
}
