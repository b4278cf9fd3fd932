package io.walfeed.client;

import io.walfeed.client.HistoryReader.Device;
import io.walfeed.common.PathPattern;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What to read of a topic's history: all of it, or the range of a notice.
 *
 * @param database null for all
 * @param table null for all
 * @param paths patterns for the devices; empty for all
 */
record HistoryScope(
    @Nullable String database,
    @Nullable String table,
    List<String> paths,
    long startTime,
    long endTime) {
  static final HistoryScope ALL =
      new HistoryScope(null, null, List.of(), Long.MIN_VALUE, Long.MAX_VALUE);

  static HistoryScope of(Notice notice) {
    return new HistoryScope(
        notice.database(), notice.table(), notice.paths(), notice.startTime(), notice.endTime());
  }

  /** Hands over every device of the tables concerned. */
  void scanDevices(HistoryReader reader, Consumer<Device> sink) {
    for (String inDatabase : reader.databases()) {
      if (database == null || database.equals(inDatabase)) {
        for (String name : reader.tables(inDatabase)) {
          if (table == null || table.equals(name)) {
            reader.scanDevices(inDatabase, name, sink);
          }
        }
      }
    }
  }

  /** Tests the devices that {@link #scanDevices} hands over. */
  Predicate<Device> deviceTest() {
    List<PathPattern> all = paths.stream().map(PathPattern::new).toList();
    // A load names each of its devices, which can be very many.
    Set<String> exact =
        all.stream()
            .map(PathPattern::exactDevice)
            .filter(Objects::nonNull)
            .collect(Collectors.toSet());
    List<PathPattern> wild = all.stream().filter(one -> one.exactDevice() == null).toList();
    return device ->
        all.isEmpty()
            || exact.contains(device.target())
            || wild.stream().anyMatch(one -> one.matchesDevice(device.target()));
  }

  /** Whether reading this has read all of that. A no can be wrong. */
  boolean covers(HistoryScope other) {
    return Objects.equals(database, other.database)
        && (table == null || table.equals(other.table))
        && (paths.isEmpty()
            || (!other.paths.isEmpty() && Set.copyOf(paths).containsAll(other.paths)))
        && startTime <= other.startTime
        && endTime >= other.endTime;
  }
}
