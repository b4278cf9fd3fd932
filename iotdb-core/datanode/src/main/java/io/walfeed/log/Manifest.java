package io.walfeed.log;

import io.walfeed.protocol.LogPosition;
import java.util.Map;
import java.util.Objects;

/**
 * The stored account of what a region retains.
 *
 * @param beginning the first position that can be read
 * @param completeFrom at or before that: nothing lies between the two
 * @param completeSinceMs all that arrived from then on is retained
 * @param eventCounts by WAL file, how many records its journal has at least. Without it, a journal
 *     that is missing or cut between two records would look whole. The first release stored none.
 */
record Manifest(
    LogPosition beginning,
    LogPosition completeFrom,
    long completeSinceMs,
    boolean retired,
    Map<Long, Long> eventCounts) {

  Manifest {
    Objects.requireNonNull(beginning);
    Objects.requireNonNull(completeFrom);
    eventCounts = eventCounts == null ? Map.of() : Map.copyOf(eventCounts);
  }

  static Manifest of(LogPosition beginning, LogPosition completeFrom, long completeSinceMs) {
    return new Manifest(beginning, completeFrom, completeSinceMs, false, Map.of());
  }

  long eventCount(long version) {
    return eventCounts.getOrDefault(version, 0L);
  }
}
