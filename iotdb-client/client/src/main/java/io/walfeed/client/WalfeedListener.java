package io.walfeed.client;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Polls a consumer on a thread of its own, hands the changes to a handler, and commits each time
 * that returns. Delivery is at least once: what a handler has not finished comes again, to the
 * group's next member. The thread keeps the JVM alive until the listener ends.
 */
public final class WalfeedListener implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(WalfeedListener.class);
  private static final Duration POLL = Duration.ofSeconds(1);

  /** The program's part. Whatever it throws ends the listener, with nothing more committed. */
  @FunctionalInterface
  public interface Handler {
    /** Processes what one poll returned, which is never empty. */
    void onChanges(List<Change> changes) throws Exception;

    /** Hears of a failed poll or commit. If it returns, the listener goes on with what is left. */
    default void onFailure(WalfeedException failure) throws Exception {
      throw failure;
    }
  }

  private final WalfeedConsumer consumer;
  private final Handler handler;
  private final Thread thread = new Thread(this::run, "walfeed-listener");
  private final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();
  private volatile boolean stopping;

  private WalfeedListener(WalfeedConsumer consumer, Handler handler) {
    this.consumer = consumer;
    this.handler = Objects.requireNonNull(handler, "handler");
  }

  /**
   * Takes over a consumer that has subscribed, and closes it in the end. The program may still call
   * its other methods, such as {@link WalfeedConsumer#pause}, but not poll.
   */
  public static WalfeedListener start(WalfeedConsumer consumer, Handler handler) {
    // Fails here, and not on the thread, if it has not subscribed.
    consumer.missingNodes();
    WalfeedListener listener = new WalfeedListener(consumer, handler);
    listener.thread.setDaemon(false);
    listener.thread.start();
    return listener;
  }

  private void run() {
    try (consumer) {
      while (!stopping) {
        step();
      }
    } catch (Exception | Error e) {
      LOG.error("The listener has stopped; what it has not committed will come again", e);
      ended.completeExceptionally(e);
    }
    ended.complete(null);
  }

  private void step() throws Exception {
    List<Change> changes;
    try {
      changes = consumer.poll(POLL);
    } catch (WalfeedException e) {
      report(e);
      return;
    }
    if (!changes.isEmpty()) {
      handler.onChanges(changes);
    }
    try {
      consumer.commit();
    } catch (WalfeedException e) {
      report(e);
    }
  }

  private void report(WalfeedException failure) throws Exception {
    handler.onFailure(failure);
    // After these two, every poll would fail at once.
    if (failure.kind() == WalfeedException.Kind.INTERRUPTED || consumer.isEvicted()) {
      throw failure;
    }
  }

  /**
   * Completes once the consumer is closed: normally after {@link #close}, or with what was thrown.
   */
  public CompletableFuture<@Nullable Void> ended() {
    return ended.copy();
  }

  /**
   * Lets a running call of the handler finish, commits it, and leaves the group. It waits for that,
   * unless the handler itself calls it.
   */
  @Override
  public void close() {
    stopping = true;
    consumer.wakeup();
    if (!Thread.currentThread().equals(thread)) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
