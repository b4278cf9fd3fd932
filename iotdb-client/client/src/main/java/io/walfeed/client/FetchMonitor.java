package io.walfeed.client;

import io.walfeed.protocol.Requests;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** The lock and the clock around a {@link FetchBuffer}. No I/O is done while the lock is held. */
final class FetchMonitor {
  private static final long MERGE_TICK_MS = 20;
  private static final long IDLE_TICK_MS = 1_000;
  private static final Requests.Poll KEEP_ALIVE = new Requests.Poll(0, 0);

  private final FetchBuffer buffer;
  private final LongSupplier clockMs;

  /** Nothing is fetched before the first poll, since a seek often comes first. */
  private boolean polled;

  private boolean woken;
  private boolean closed;

  /** Set once an operator has evicted the member. The fetchers then end, as they do on closing. */
  private @Nullable WalfeedException eviction;

  FetchMonitor(FetchBuffer buffer, LongSupplier clockMs) {
    this.buffer = buffer;
    this.clockMs = clockMs;
  }

  private long nowMs() {
    return clockMs.getAsLong();
  }

  synchronized <T> T get(Function<FetchBuffer, T> question) {
    return question.apply(buffer);
  }

  synchronized void update(Consumer<FetchBuffer> change) {
    change.accept(buffer);
    notifyAll();
  }

  /**
   * Waits for changes. It returns none at the timeout, on a wake-up and on closing, and null if
   * streams have to be claimed or reported first.
   */
  synchronized @Nullable List<Change> take(long timeoutMs) throws InterruptedException {
    if (!polled) {
      polled = true;
      notifyAll();
    }
    long startMs = nowMs();
    while (!closed && !woken) {
      throwIfEvicted();
      long nowMs = nowMs();
      if (buffer.hasMoves(nowMs)) {
        return null;
      }
      List<Change> changes = buffer.take(nowMs);
      if (!changes.isEmpty()) {
        notifyAll();
        return changes;
      }
      long leftMs = timeoutMs - (nowMs - startMs);
      if (leftMs <= 0) {
        break;
      }
      wait(Math.min(leftMs, buffer.holdsChanges() ? MERGE_TICK_MS : IDLE_TICK_MS));
    }
    woken = false;
    return List.of();
  }

  private void throwIfEvicted() {
    if (eviction != null) {
      throw new WalfeedException(eviction.kind(), eviction.getMessage(), eviction);
    }
  }

  /** With no room to fetch into, this is a poll that only keeps the member alive. */
  synchronized Requests.Poll nextPoll(int node) {
    return polled && !closed ? buffer.nextPoll(node, nowMs()) : KEEP_ALIVE;
  }

  /**
   * Waits until {@code delayMs} returns zero. It is called again, under the lock, whenever the
   * buffer changes.
   */
  synchronized void awaitZero(LongSupplier delayMs) throws InterruptedException {
    for (long leftMs = delayMs.getAsLong(); leftMs > 0; leftMs = delayMs.getAsLong()) {
      wait(leftMs);
    }
  }

  synchronized void wakeUp() {
    woken = true;
    notifyAll();
  }

  /** For a poll that waits elsewhere: whether it must return at once. */
  synchronized boolean takeWakeUp() {
    boolean ends = woken || closed;
    woken = false;
    if (!ends) {
      throwIfEvicted();
    }
    return ends;
  }

  synchronized boolean isClosed() {
    return closed || eviction != null;
  }

  synchronized void evict(WalfeedException cause) {
    eviction = cause;
    notifyAll();
  }

  synchronized void close() {
    closed = true;
    notifyAll();
  }
}
