package io.walfeed.kafka;

import io.walfeed.client.Change;
import io.walfeed.client.WalfeedConsumer;
import io.walfeed.client.WalfeedException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.connect.errors.ConnectException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A subscribed consumer, and a thread that claims and commits for it. That work waits for Kafka and
 * for every DataNode, so it stays off the thread that sends records.
 */
final class FeedSession implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(FeedSession.class);
  private static final long UPKEEP_MS = 1_000;

  private final WalfeedConsumer consumer;
  private final StreamClaims claims;
  private final ScheduledExecutorService upkeep;
  private volatile @Nullable RuntimeException failure;
  private volatile boolean lostHistory;

  private FeedSession(WalfeedConsumer consumer, StreamClaims claims, String name) {
    this.consumer = consumer;
    this.claims = claims;
    upkeep =
        Executors.newSingleThreadScheduledExecutor(
            work -> {
              Thread thread = new Thread(work, "walfeed-upkeep-" + name);
              thread.setDaemon(true);
              return thread;
            });
  }

  static FeedSession open(ConnectorSettings settings, TaskShare share, TaskStreams streams) {
    String name = "task" + share.task();
    WalfeedConsumer consumer = settings.consumer().name(name).build();
    StreamClaims claims = new StreamClaims(consumer, streams, share);
    try {
      consumer.subscribe(settings.topic());
      claims.claimNew();
    } catch (RuntimeException e) {
      consumer.close();
      throw e;
    }
    FeedSession session = new FeedSession(consumer, claims, settings.connectorName() + "-" + name);
    session.upkeep.scheduleWithFixedDelay(
        session::keepUp, UPKEEP_MS, UPKEEP_MS, TimeUnit.MILLISECONDS);
    return session;
  }

  private void keepUp() {
    attempt(claims::commitStored);
    attempt(claims::claimNew);
    attempt(() -> lostHistory = claims.hasLostHistory());
  }

  private void attempt(Runnable step) {
    try {
      step.run();
    } catch (RuntimeException e) {
      if (isOutage(e)) {
        LOG.debug("IoTDB does not answer; trying again", e);
      } else if (failure == null) {
        failure = e;
      }
    } catch (Error e) {
      // The executor would stop repeating in silence, and new regions would never be read.
      failure = new ConnectException("Claiming or committing has failed", e);
    }
  }

  static boolean isOutage(RuntimeException e) {
    return e instanceof WalfeedException refusal
        && refusal.kind() == WalfeedException.Kind.UNAVAILABLE;
  }

  /** Also throws what has failed on the other thread. */
  List<Change> poll(Duration timeout) {
    RuntimeException failed = failure;
    if (failed != null) {
      throw failed;
    }
    return consumer.poll(timeout);
  }

  boolean hasLostHistory() {
    return lostHistory;
  }

  @Override
  public void close() {
    upkeep.shutdownNow();
    consumer.close();
  }
}
