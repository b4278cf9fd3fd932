package io.walfeed.log;

import io.walfeed.common.StoredAs;
import io.walfeed.io.CheckedFile;
import io.walfeed.io.StoredPosition;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The stored record of the file {@code region}: a {@link RetainedStart}, and some more facts.
 *
 * @param retired whether the region has left this node
 * @param eventCounts by WAL file, how many records its journal has at least. Without it, a journal
 *     that is missing or cut between two records would look whole. The first release stored none.
 * @param runs null from the first release
 */
record Manifest(
    @StoredAs("beginning") StoredPosition beginning,
    @StoredAs("completeFrom") StoredPosition completeFrom,
    @StoredAs("completeSinceMs") long completeSinceMs,
    @StoredAs("retired") boolean retired,
    @StoredAs("eventCounts") Map<Long, Long> eventCounts,
    @StoredAs("runs") @Nullable List<WalRun> runs) {

  Manifest {
    Objects.requireNonNull(beginning, "beginning is missing");
    Objects.requireNonNull(completeFrom, "completeFrom is missing");
    eventCounts = eventCounts == null ? Map.of() : Map.copyOf(eventCounts);
    runs = runs == null || runs.isEmpty() ? null : List.copyOf(runs);
  }

  static Manifest of(
      RetainedStart start, boolean retired, Map<Long, Long> eventCounts, List<WalRun> runs) {
    StoredPosition beginning = StoredPosition.of(start.beginning());
    StoredPosition completeFrom = StoredPosition.of(start.completeFrom());
    return new Manifest(
        beginning, completeFrom, start.completeSinceMs(), retired, eventCounts, runs);
  }

  static Manifest read(Path file) throws IOException {
    return CheckedFile.read(file, Manifest.class);
  }

  RetainedStart start() {
    return new RetainedStart(beginning.toPosition(), completeFrom.toPosition(), completeSinceMs);
  }

  long eventCount(long version) {
    return eventCounts.getOrDefault(version, 0L);
  }
}
