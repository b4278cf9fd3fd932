package io.walfeed.it.support;

import java.time.Duration;
import java.util.concurrent.Callable;

/** Polls for a condition. The deadline only ends a failing test, so it is generous. */
public final class Await {
  public static final Duration TIMEOUT = Duration.ofSeconds(Long.getLong("walfeed.await", 120));

  /** A step of a test. */
  public interface Action {
    void run() throws Exception;
  }

  private Await() {}

  public static void until(String what, Callable<Boolean> condition) throws Exception {
    until(what, TIMEOUT, condition);
  }

  /** An exception from the condition ends the wait at once. */
  public static void until(String what, Duration timeout, Callable<Boolean> condition)
      throws Exception {
    long deadline = System.nanoTime() + timeout.toNanos();
    while (!condition.call()) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("Waited " + timeout.toSeconds() + " s in vain until " + what);
      }
      Thread.sleep(25);
    }
  }

  /** Repeats the action until it throws nothing; at the deadline, throws what it threw last. */
  public static void untilAsserted(Action action) throws Exception {
    long deadline = System.nanoTime() + TIMEOUT.toNanos();
    while (true) {
      try {
        action.run();
        return;
      } catch (Exception | AssertionError e) {
        if (System.nanoTime() - deadline > 0 || e instanceof InterruptedException) {
          throw e;
        }
      }
      Thread.sleep(100);
    }
  }
}
