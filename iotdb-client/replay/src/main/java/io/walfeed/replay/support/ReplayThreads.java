package io.walfeed.replay.support;

import io.walfeed.common.Backoff;
import java.util.concurrent.TimeUnit;

/** Starting, timing and pausing the replay's threads. */
public final class ReplayThreads {
  private static final Backoff RETRIES = new Backoff(50, 5_000);

  private ReplayThreads() {}

  public static Thread newDaemon(String name, Runnable task) {
    Thread thread = new Thread(task, "replay-" + name);
    thread.setDaemon(true);
    return thread;
  }

  public static Thread startDaemon(String name, Runnable task) {
    Thread thread = newDaemon(name, task);
    thread.start();
    return thread;
  }

  /** Throws on this thread what another thread has caught. */
  public static <E extends Exception> void rethrow(Throwable failure, Class<E> checked)
      throws E, InterruptedException {
    if (checked.isInstance(failure)) {
      throw checked.cast(failure);
    }
    if (failure instanceof InterruptedException e) {
      throw e;
    }
    if (failure instanceof Error e) {
      throw e;
    }
    throw (RuntimeException) failure;
  }

  public static long monotonicMs() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }

  /** The pause after that many failures in a row. */
  public static long retryPauseMs(int failures) {
    return RETRIES.jitteredMs(failures, Math.random());
  }
}
