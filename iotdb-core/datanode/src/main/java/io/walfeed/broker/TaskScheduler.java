package io.walfeed.broker;

import java.util.concurrent.Executor;

/** Runs the agent's background work. Tests use one that they step by hand. */
public interface TaskScheduler {
  /** Runs tasks on that many threads, each task after the delay. One thread keeps their order. */
  Executor pool(String name, int size, long delayMs);

  /** Runs a task repeatedly on a thread of its own, with that pause in between. */
  void repeat(String name, long pauseMs, Runnable task);
}
