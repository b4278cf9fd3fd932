package io.walfeed.replay;

import io.walfeed.client.WalfeedException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notes the DataNodes and the TTLs every few seconds, which the feed does not carry. It has a
 * thread of its own, so that a slow answer holds up no checkpoint.
 */
final class SourceWatcher implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SourceWatcher.class);
  private static final long ROUND_MS = 5_000;

  private final SourceGroup source;
  private final IotdbSessions sessions;
  private final Selection selection;
  private final TtlHistory ttls;
  private final Consumer<String> log;
  private final CountDownLatch firstRound = new CountDownLatch(1);
  private final CountDownLatch closed = new CountDownLatch(1);

  SourceWatcher(
      SourceGroup source,
      IotdbSessions sessions,
      Selection selection,
      TtlHistory ttls,
      Consumer<String> log) {
    this.source = source;
    this.sessions = sessions;
    this.selection = selection;
    this.ttls = ttls;
    this.log = log;
  }

  void start() {
    Thread thread = new Thread(this::watch, "replay-watcher");
    thread.setDaemon(true);
    thread.start();
  }

  private void watch() {
    IotdbReader reader = null;
    try {
      do {
        try {
          DataNodes nodes = source.nodes();
          reader = reader != null ? reader : new IotdbReader(sessions, nodes, selection);
          ttls.replace(reader.ttls(database -> true), System.currentTimeMillis());
          if (firstRound.getCount() > 0) {
            warnOfLackingGrants(reader);
          }
        } catch (WalfeedException | StartOver | ReplayException | IllegalStateException e) {
          // A copy asks again before it erases, and then reports the failure.
          LOG.debug("Cannot read the DataNodes or the TTLs", e);
          if (reader != null) {
            reader.close();
          }
          reader = null;
        }
        firstRound.countDown();
      } while (!closed.await(ROUND_MS, TimeUnit.MILLISECONDS));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      if (reader != null) {
        reader.close();
      }
    }
  }

  private void warnOfLackingGrants(IotdbReader reader) {
    try {
      reader.requireFullView();
      ReplayException hidden = reader.hiddenTtls();
      if (hidden != null) {
        log.accept("The replay will stop when a copy has to erase a row: " + hidden.getMessage());
      }
    } catch (ReplayException e) {
      log.accept("The replay will stop when it has to copy a range: " + e.getMessage());
    }
  }

  /** So that even the shortest run notes the TTLs. */
  void awaitFirstRound() throws InterruptedException {
    if (!firstRound.await(ROUND_MS, TimeUnit.MILLISECONDS)) {
      LOG.debug("The run ends before the TTLs are known");
    }
  }

  @Override
  public void close() {
    closed.countDown();
  }
}
