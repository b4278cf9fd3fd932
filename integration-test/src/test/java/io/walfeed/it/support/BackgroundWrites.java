package io.walfeed.it.support;

import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Repeats a write on a thread of its own, at a steady rate, until it is closed. */
public final class BackgroundWrites implements AutoCloseable {
  private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
  private volatile @Nullable Throwable failure;

  public BackgroundWrites(Duration interval, Await.Action write) {
    Runnable task =
        () -> {
          try {
            write.run();
          } catch (Exception | AssertionError e) {
            failure = e;
            thread.shutdown();
          }
        };
    thread.scheduleWithFixedDelay(task, 0, interval.toMillis(), TimeUnit.MILLISECONDS);
  }

  /** Lets the write under way finish, and fails if any write has. */
  @Override
  public void close() throws InterruptedException {
    thread.shutdown();
    if (!thread.awaitTermination(Await.TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
      throw new AssertionError("A background write does not end");
    }
    if (failure != null) {
      throw new AssertionError("A background write failed", failure);
    }
  }
}
