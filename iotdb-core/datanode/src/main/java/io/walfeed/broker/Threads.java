package io.walfeed.broker;

import java.util.concurrent.Executor;

/** Where the broker's background work runs. A test can step it instead. */
public interface Threads {
  /** Runs tasks on that many threads, each task after the delay. One thread keeps their order. */
  Executor pool(String name, int size, long delayMs);

  /** Runs a chore again and again on a thread of its own, with that pause in between. */
  void repeat(String name, long pauseMs, Runnable chore);
}
