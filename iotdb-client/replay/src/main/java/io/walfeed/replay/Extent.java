package io.walfeed.replay;

import io.walfeed.protocol.Event;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The points that one change names, within the table of its {@link Copy}. A repair may erase those
 * and no others. The field names are stored in the target.
 *
 * @param paths tree model: patterns for the series
 * @param tags table model: what a device must have
 * @param columns the measurements; none for all
 * @param times those of a write, in order; none for the whole range
 */
record Extent(
    List<String> paths,
    List<Event.TagMatch> tags,
    List<String> columns,
    long startTime,
    long endTime,
    List<Long> times) {

  /** A tag whose name the agent could not read narrows nothing. */
  static Extent of(Event event) {
    return new Extent(
        event.paths(),
        event.tags().stream().filter(tag -> tag.name() != null).toList(),
        event.columns(),
        event.startTime(),
        event.endTime(),
        List.of());
  }

  /** One for each device of a write. */
  static List<Extent> of(TableId table, Rows rows) {
    Map<Key, SortedSet<Long>> timesOfDevice = new LinkedHashMap<>();
    for (int row = 0; row < rows.size(); row++) {
      timesOfDevice
          .computeIfAbsent(rows.devices()[row], any -> new TreeSet<>())
          .add(rows.times()[row]);
    }
    List<String> columns = rows.columns().stream().map(column -> column.id.name()).toList();
    List<Extent> extents = new ArrayList<>();
    timesOfDevice.forEach(
        (device, times) ->
            extents.add(
                new Extent(
                    table.isTree() ? List.of(device.path() + ".*") : List.of(),
                    rows.tags().stream()
                        .map(tag -> new Event.TagMatch(0, tag.name(), device.values().get(tag)))
                        .toList(),
                    columns,
                    times.first(),
                    times.last(),
                    List.copyOf(times))));
    return extents;
  }

  /** About how many values it takes to store. */
  int weight() {
    return 1 + paths.size() + tags.size() + columns.size() + times.size();
  }

  boolean hasTime(long time) {
    return time >= startTime
        && time <= endTime
        && (times.isEmpty() || Collections.binarySearch(times, time) >= 0);
  }

  /** What it names of one device; null if nothing. */
  @Nullable OfDevice in(TableId table, Key device) {
    if (table.isTree()) {
      List<PathPattern> patterns =
          paths.stream()
              .map(PathPattern::new)
              .filter(path -> path.matchesDevice(device.path()))
              .toList();
      return patterns.isEmpty() ? null : new OfDevice(this, patterns);
    }
    for (Event.TagMatch tag : tags) {
      ColumnId id = ColumnId.tag(Objects.requireNonNull(tag.name()));
      if (!Objects.equals(device.values().get(id), tag.value())) {
        return null;
      }
    }
    return new OfDevice(this, List.of());
  }

  /**
   * An extent, narrowed to one device.
   *
   * @param patterns none in the table model
   */
  record OfDevice(Extent extent, List<PathPattern> patterns) {
    /** A null measurement stands for a row that has no value. */
    boolean has(@Nullable String measurement, long time) {
      if (!extent.hasTime(time)) {
        return false;
      }
      if (measurement == null) {
        return extent.columns.isEmpty() || !extent.times.isEmpty();
      }
      return (extent.columns.isEmpty() || extent.columns.contains(measurement))
          && (patterns.isEmpty()
              || patterns.stream().anyMatch(path -> path.matchesMeasurement(measurement)));
    }
  }
}
