package io.walfeed.client;

import io.walfeed.common.Backoff;
import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.LogPosition;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads some parts of a history ahead of the polls, on a thread of its own, into a bounded queue.
 * After an outage it goes on from its last row.
 */
final class HistoryRead implements AutoCloseable {
  private static final Backoff BACKOFF = new Backoff(200, 10_000);

  private final HistoryRows rows;
  private final long mostBytes;
  private final Runnable onChange;
  private final Thread thread;

  private final Deque<Insert> queue = new ArrayDeque<>();
  private long bytes;
  private boolean ended;
  private @Nullable WalfeedException fatal;
  private @Nullable String outage;

  // Of the reading thread.
  private LogPosition next;
  private int failures;

  /**
   * Starts to read.
   *
   * @param from in the first part
   * @param onChange runs, under no lock, when there is something new to take
   */
  HistoryRead(
      HistoryRows rows,
      int firstPart,
      int lastPart,
      LogPosition from,
      long mostBytes,
      Runnable onChange) {
    this.rows = rows;
    this.mostBytes = mostBytes;
    this.onChange = onChange;
    next = from;
    thread = ClientRuntime.daemon("walfeed-history", () -> run(firstPart, lastPart));
    thread.start();
  }

  private void run(int firstPart, int lastPart) {
    WalfeedException failure = null;
    try {
      for (int part = firstPart; part <= lastPart; part++) {
        readThroughOutages(part);
        next = LogPosition.ZERO;
      }
    } catch (InterruptedException closed) {
      return;
    } catch (WalfeedException e) {
      failure = e;
    } catch (RuntimeException | Error e) {
      failure = new WalfeedException(WalfeedException.Kind.REFUSED, "cannot read history: " + e, e);
    }
    end(failure);
    onChange.run();
  }

  private void readThroughOutages(int part) throws InterruptedException {
    while (!next.equals(HistoryPart.END)) {
      try {
        rows.read(part, next, this::add);
        next = HistoryPart.END;
      } catch (QueryException e) {
        if (!e.isRetryable()) {
          throw e.asWalfeedException();
        }
        pauseAfter(e);
      } catch (WalfeedException e) {
        if (e.kind() != WalfeedException.Kind.UNAVAILABLE) {
          throw e;
        }
        pauseAfter(e);
      }
    }
  }

  private void pauseAfter(RuntimeException failure) throws InterruptedException {
    synchronized (this) {
      outage = failure.getMessage();
    }
    Thread.sleep(BACKOFF.pauseMs(++failures));
  }

  private void add(Insert insert) throws InterruptedException {
    synchronized (this) {
      while (bytes >= mostBytes) {
        wait();
      }
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      queue.add(insert);
      bytes += insert.weight();
      outage = null;
    }
    next = insert.end();
    failures = 0;
    onChange.run();
  }

  private synchronized void end(@Nullable WalfeedException failure) {
    ended = true;
    fatal = failure;
  }

  /** What has been read, which may be nothing. Once all that is taken, it throws a failure. */
  synchronized List<Insert> take() {
    if (queue.isEmpty() && fatal != null) {
      throw fatal;
    }
    List<Insert> taken = List.copyOf(queue);
    queue.clear();
    bytes = 0;
    notifyAll();
    return taken;
  }

  /** Whether every row has been read, and taken. */
  synchronized boolean isFinished() {
    return ended && fatal == null && queue.isEmpty();
  }

  /** Why it is trying again; null if it is not. */
  synchronized @Nullable String outage() {
    return outage;
  }

  /** Ends the read, unless it has ended. */
  @Override
  public synchronized void close() {
    if (!ended) {
      thread.interrupt();
      rows.close();
    }
  }
}
