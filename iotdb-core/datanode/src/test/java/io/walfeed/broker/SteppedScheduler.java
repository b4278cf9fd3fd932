package io.walfeed.broker;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;

/**
 * Background work without threads. The control and cluster tasks run at once, since their callers
 * may wait for them; the others wait for {@link #runTasks}.
 */
public final class SteppedScheduler implements TaskScheduler {
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Map<String, Runnable> periodic = new LinkedHashMap<>();
  private final Set<String> immediate = ConcurrentHashMap.newKeySet();

  public SteppedScheduler() {
    immediate.addAll(Set.of("control", "cluster"));
  }

  /** From now on that pool's tasks wait too. */
  public void defer(String pool) {
    immediate.remove(pool);
  }

  @Override
  public Executor pool(String name, int size, long delayMs) {
    return task -> {
      if (immediate.contains(name)) {
        task.run();
      } else {
        tasks.add(task);
      }
    };
  }

  @Override
  public void repeat(String name, long pauseMs, Runnable task) {
    periodic.put(name, task);
  }

  /** Reads ahead, saves and writes side files, until nothing is left to do. */
  public void runTasks() {
    for (Runnable task; (task = tasks.poll()) != null; ) {
      task.run();
    }
  }

  /** One round of the periodic task of that name, and the tasks that it starts. */
  public void runPeriodicTask(String name) {
    periodic.get(name).run();
    runTasks();
  }

  /** One round of every periodic task. */
  public void runPeriodicTasks() {
    runTasks();
    periodic.keySet().forEach(this::runPeriodicTask);
  }
}
