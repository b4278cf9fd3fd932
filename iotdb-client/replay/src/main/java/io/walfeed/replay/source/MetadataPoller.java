package io.walfeed.replay.source;

import io.walfeed.client.TopicSelection;
import io.walfeed.client.WalfeedException;
import io.walfeed.replay.model.TtlHistory;
import io.walfeed.replay.support.DataNodes;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayThreads;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.support.StallTracker;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads the DataNodes' states and the TTLs every few seconds, since the feed carries neither. It
 * has its own thread, so that a slow answer delays no checkpoint.
 */
public final class MetadataPoller implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(MetadataPoller.class);
  private static final long INTERVAL_MS = 5_000;

  private final CountDownLatch firstPoll = new CountDownLatch(1);
  private final CountDownLatch closed = new CountDownLatch(1);
  private @Nullable IotdbReader reader;

  public void start(IotdbGroup group, TopicSelection selection, TtlHistory ttls) {
    ReplayThreads.startDaemon("metadata", () -> pollUntilClosed(group, selection, ttls));
  }

  private void pollUntilClosed(IotdbGroup group, TopicSelection selection, TtlHistory ttls) {
    // No change waits for these queries, so a slow one is not a stall.
    IotdbConnector connector = new IotdbConnector(group.config.source, StallTracker.unreported());
    try {
      do {
        try {
          DataNodes nodes = group.nodes();
          reader = reader != null ? reader : connector.openReader(nodes, selection);
          ttls.replace(reader.ttls(database -> true), System.currentTimeMillis());
          if (firstPoll.getCount() > 0) {
            warnOfMissingGrants(reader, group.config.log);
          }
        } catch (WalfeedException | RetryableException | FatalException | IllegalStateException e) {
          // A backfill reads the TTLs again before it erases, and reports the failure then.
          LOG.debug("Cannot read the DataNodes or the TTLs", e);
          disconnect();
        }
        firstPoll.countDown();
      } while (!closed.await(INTERVAL_MS, TimeUnit.MILLISECONDS));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      disconnect();
    }
  }

  private void disconnect() {
    if (reader != null) {
      reader.close();
      reader = null;
    }
  }

  private static void warnOfMissingGrants(IotdbReader reader, Consumer<String> log) {
    try {
      reader.requireReadAccess();
      FatalException hidden = reader.checkTtlsVisible();
      if (hidden != null) {
        log.accept("The replay will stop when a backfill has to erase: " + hidden.getMessage());
      }
    } catch (FatalException e) {
      log.accept("The replay will stop when it has to copy a range: " + e.getMessage());
    }
  }

  /** Lets even the shortest replay record the TTLs. */
  public void awaitFirstPoll() throws InterruptedException {
    if (!firstPoll.await(INTERVAL_MS, TimeUnit.MILLISECONDS)) {
      LOG.debug("The replay ends before it has read the TTLs");
    }
  }

  @Override
  public void close() {
    closed.countDown();
  }
}
