package io.walfeed.broker;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Real threads, named {@code walfeed-NAME}. They do not keep the JVM alive. */
@SuppressWarnings("FutureReturnValueIgnored") // The tasks catch what they throw.
public final class DaemonScheduler implements TaskScheduler {
  @Override
  public Executor pool(String name, int size, long delayMs) {
    ThreadFactory threads = named(size == 1 ? name : name + "-%d");
    if (delayMs == 0) {
      return started(
          new ThreadPoolExecutor(
              size, size, 0, TimeUnit.MILLISECONDS, new LinkedBlockingQueue<>(), threads));
    }
    ScheduledExecutorService pool = started(new ScheduledThreadPoolExecutor(size, threads));
    return task -> pool.schedule(task, delayMs, TimeUnit.MILLISECONDS);
  }

  @Override
  public void repeat(String name, long pauseMs, Runnable task) {
    Executors.newSingleThreadScheduledExecutor(named(name))
        .scheduleWithFixedDelay(task, 0, pauseMs, TimeUnit.MILLISECONDS);
  }

  /** Otherwise whoever hands in a task would start its thread, and that may be a host's thread. */
  private static <T extends ThreadPoolExecutor> T started(T pool) {
    pool.prestartAllCoreThreads();
    return pool;
  }

  private static ThreadFactory named(String name) {
    return new ThreadFactoryBuilder().setNameFormat("walfeed-" + name).setDaemon(true).build();
  }
}
