package io.walfeed.client;

import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.DoubleSupplier;
import java.util.function.Function;
import java.util.function.LongSupplier;

/**
 * The network, the clock, the threads and the randomness that the client uses. Tests replace them
 * all, and then step the client themselves.
 *
 * @param clockMs monotonic
 * @param requests runs the requests that go to several DataNodes at once
 * @param fetchers starts a thread, or a stand-in for one, that runs a fetcher
 * @param jitter gives numbers from 0 to 1
 */
record ClientRuntime(
    Transport transport,
    LongSupplier clockMs,
    Executor requests,
    Function<Fetcher, Driver> fetchers,
    DoubleSupplier jitter) {

  /** Runs one fetcher. */
  interface Driver {
    /** Once the consumer is closed, gives the fetcher this long to leave the group. */
    void awaitEnd(long timeoutMs);
  }

  static final ClientRuntime REAL =
      new ClientRuntime(
          ThriftChannel::connect,
          () -> TimeUnit.NANOSECONDS.toMillis(System.nanoTime()),
          Executors.newCachedThreadPool(task -> daemon("walfeed-request", task)),
          ClientRuntime::startThread,
          () -> ThreadLocalRandom.current().nextDouble());

  long nowMs() {
    return clockMs.getAsLong();
  }

  private static Driver startThread(Fetcher fetcher) {
    Thread thread = daemon(fetcher.name(), fetcher::run);
    thread.start();
    return timeoutMs -> {
      try {
        thread.join(Math.max(1, timeoutMs));
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    };
  }

  static Thread daemon(String name, Runnable task) {
    Thread thread = new Thread(task, name);
    thread.setDaemon(true);
    return thread;
  }
}
