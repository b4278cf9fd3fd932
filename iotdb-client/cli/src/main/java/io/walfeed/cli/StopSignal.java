package io.walfeed.cli;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Lets a command finish cleanly on Ctrl-C or SIGTERM. While one is open, a signal runs its action,
 * and the process then ends with the command's own exit code.
 */
final class StopSignal implements AutoCloseable {
  private static final long GRACE_SECONDS = 30;
  private static final CompletableFuture<Integer> EXIT_CODE = new CompletableFuture<>();

  private final Thread hook;
  private volatile boolean requested;

  /** The action runs on another thread, and should make the command return soon. */
  StopSignal(Runnable action) {
    hook = new Thread(() -> stop(action), "walfeed-stop");
    Runtime.getRuntime().addShutdownHook(hook);
  }

  static void exit(int code) {
    EXIT_CODE.complete(code);
    System.exit(code);
  }

  boolean isRequested() {
    return requested;
  }

  private void stop(Runnable action) {
    requested = true;
    action.run();
    try {
      Runtime.getRuntime().halt(EXIT_CODE.get(GRACE_SECONDS, TimeUnit.SECONDS));
    } catch (InterruptedException | ExecutionException | TimeoutException e) {
      System.err.println("walfeed: could not stop cleanly in " + GRACE_SECONDS + " s");
    }
  }

  @Override
  public void close() {
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException e) {
      // The hook is running, and waits for the exit code.
    }
  }
}
