package io.walfeed.wal;

import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Runs tasks on a thread each, and fails as soon as one does. */
public final class Together {
  public interface Task {
    void run(Random random) throws Exception;
  }

  private Together() {}

  public static void run(int copies, Task task) throws Exception {
    run(Collections.nCopies(copies, task));
  }

  public static void run(List<Task> tasks) throws Exception {
    ExecutorService threads = Executors.newCachedThreadPool();
    try {
      CompletionService<Void> done = new ExecutorCompletionService<>(threads);
      Random seeds = new Random(1);
      for (Task task : tasks) {
        Random random = new Random(seeds.nextLong());
        done.submit(
            () -> {
              task.run(random);
              return null;
            });
      }
      for (int i = 0; i < tasks.size(); i++) {
        done.take().get();
      }
    } finally {
      threads.shutdownNow();
    }
  }
}
