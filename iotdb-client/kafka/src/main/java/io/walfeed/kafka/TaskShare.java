package io.walfeed.kafka;

import io.walfeed.client.RegionStream;
import java.util.HashMap;
import java.util.Map;

/**
 * Which streams a task reads. Each task works that out alone, so a new region restarts none of
 * them.
 */
record TaskShare(int task, int tasks) {
  private static final String TASK_KEY = "walfeed.task";
  private static final String TASKS_KEY = "walfeed.tasks";

  /** 2^32 divided by the golden ratio. */
  private static final int SPREAD = 0x9E3779B9;

  static TaskShare of(Map<String, String> taskConfig) {
    return new TaskShare(
        Integer.parseInt(taskConfig.get(TASK_KEY)), Integer.parseInt(taskConfig.get(TASKS_KEY)));
  }

  Map<String, String> addedTo(Map<String, String> connectorConfig) {
    Map<String, String> config = new HashMap<>(connectorConfig);
    config.put(TASK_KEY, Integer.toString(task));
    config.put(TASKS_KEY, Integer.toString(tasks));
    return config;
  }

  /** All streams of a region go to one task, which merges them. */
  boolean has(RegionStream stream) {
    // Not a remainder: schema regions take ids in between, so all data regions may have odd ones.
    return Integer.toUnsignedLong(stream.region() * SPREAD) * tasks >>> Integer.SIZE == task;
  }
}
