package io.walfeed.broker;

import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Catches what background tasks throw, and knows which of them are stuck. */
final class WatchedScheduler implements TaskScheduler {
  static final long STUCK_AFTER_MS = 30_000;
  private static final Logger LOG = LoggerFactory.getLogger(WatchedScheduler.class);

  private record RunningTask(String name, long startMs) {}

  private final TaskScheduler threads;
  private final InstantSource monotonic;
  private final Map<Object, RunningTask> running = new ConcurrentHashMap<>();

  WatchedScheduler(TaskScheduler threads, InstantSource monotonic) {
    this.threads = threads;
    this.monotonic = monotonic;
  }

  @Override
  public Executor pool(String name, int size, long delayMs) {
    Executor pool = threads.pool(name, size, delayMs);
    return task -> pool.execute(() -> run(name, task));
  }

  @Override
  public void repeat(String name, long pauseMs, Runnable task) {
    threads.repeat(name, pauseMs, () -> run(name, task));
  }

  private void run(String name, Runnable task) {
    Object key = new Object();
    running.put(key, new RunningTask(name, monotonic.millis()));
    try {
      task.run();
    } catch (RuntimeException | Error e) {
      // An exception that escaped would cancel the periodic task, such as saving or eviction.
      LOG.error("Walfeed: a task of the {} thread failed", name, e);
    } finally {
      running.remove(key);
    }
  }

  /** One line for each kind of thread that is stuck. */
  List<String> stuck() {
    long nowMs = monotonic.millis();
    return running.values().stream()
        .filter(task -> nowMs - task.startMs >= STUCK_AFTER_MS)
        .map(RunningTask::name)
        .distinct()
        .sorted()
        .map(
            name ->
                "the thread walfeed-%s has been stuck for over %d s; check the disk"
                    .formatted(name, STUCK_AFTER_MS / 1000))
        .toList();
  }
}
