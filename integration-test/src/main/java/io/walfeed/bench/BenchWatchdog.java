package io.walfeed.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.TimeoutException;

/**
 * Ends a row that hangs, so that the rows after it still run. IoTDB's clients wait on their sockets
 * for ever and ignore interrupts, so it also kills the processes that the benchmark has started.
 */
final class BenchWatchdog implements AutoCloseable {
  private final Timer timer = new Timer("bench-watchdog", true);
  private final Thread row = Thread.currentThread();
  private final Duration limit;
  private final Path folder;
  private boolean closed;
  private boolean expired;

  /**
   * @param folder where the thread dumps go
   */
  BenchWatchdog(Duration limit, Path folder) {
    this.limit = limit;
    this.folder = folder;
    timer.schedule(
        new TimerTask() {
          @Override
          public void run() {
            expire();
          }
        },
        limit.toMillis());
  }

  private synchronized void expire() {
    if (closed) {
      return;
    }
    expired = true;
    System.out.printf("Stopping the row after %d s; see %s%n", limit.toSeconds(), folder);
    dumpThreads(Jvm.current());
    for (ProcessHandle child : ProcessHandle.current().descendants().toList()) {
      if (child.info().command().orElse("").endsWith("java")) {
        dumpThreads(new Jvm(child.pid()));
      }
      child.destroyForcibly();
    }
    row.interrupt();
  }

  private void dumpThreads(Jvm jvm) {
    try {
      Path file = Files.createDirectories(folder).resolve("threads-" + jvm.pid() + ".txt");
      Files.writeString(file, jvm.jcmd("Thread.print"));
    } catch (IOException | InterruptedException e) {
      System.err.println("Cannot dump the threads of process " + jvm.pid() + ": " + e);
    }
  }

  @Override
  public synchronized void close() throws TimeoutException {
    closed = true;
    timer.cancel();
    if (expired) {
      Thread.interrupted();
      throw new TimeoutException("The row took more than " + limit.toSeconds() + " s");
    }
  }
}
