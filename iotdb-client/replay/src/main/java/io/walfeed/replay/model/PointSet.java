package io.walfeed.replay.model;

import io.walfeed.client.Delete.TagMatch;
import io.walfeed.common.PathPattern;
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
 * The points of one table that a change names: what a delete removes, or a backfill may erase.
 *
 * @param paths tree model: patterns for the series
 * @param tags table model: the tag values that a device must have
 * @param columns the measurements; empty for all
 * @param times a write's times, sorted; empty for all from the start time through the end time
 */
public record PointSet(
    List<String> paths,
    List<TagMatch> tags,
    List<String> columns,
    long startTime,
    long endTime,
    List<Long> times) {
  /** The points of a write, as one set for each device. */
  public static List<PointSet> of(TableId table, SourceRows rows) {
    Map<DeviceKey, SortedSet<Long>> timesOfDevice = new LinkedHashMap<>();
    for (int row = rows.from(); row < rows.to(); row++) {
      DeviceKey device = rows.devices()[row];
      timesOfDevice.computeIfAbsent(device, any -> new TreeSet<>()).add(rows.times()[row]);
    }
    List<String> columns = rows.columns().stream().map(column -> column.id.name()).toList();
    List<PointSet> sets = new ArrayList<>();
    for (Map.Entry<DeviceKey, SortedSet<Long>> entry : timesOfDevice.entrySet()) {
      Map<ColumnId, String> key = entry.getKey().values();
      SortedSet<Long> times = entry.getValue();
      List<String> paths = table.isTree() ? List.of(entry.getKey().path() + ".*") : List.of();
      List<TagMatch> tags =
          rows.tags().stream().map(tag -> new TagMatch(0, tag.name(), key.get(tag))).toList();
      sets.add(new PointSet(paths, tags, columns, times.first(), times.last(), List.copyOf(times)));
    }
    return sets;
  }

  /** Widens the set by ignoring the tags whose names the agent could not read. */
  PointSet withoutUnnamedTags() {
    List<TagMatch> named = tags.stream().filter(tag -> tag.name() != null).toList();
    return new PointSet(paths, named, columns, startTime, endTime, times);
  }

  /** About how many values it takes to store the set. */
  public int storedSize() {
    return 1 + paths.size() + tags.size() + columns.size() + times.size();
  }

  /** The set's points in one device; null if it has none there. */
  public @Nullable OfDevice in(TableId table, DeviceKey device) {
    if (table.isTree()) {
      List<PathPattern> patterns =
          paths.stream().map(PathPattern::new).filter(p -> p.matchesDevice(device.path())).toList();
      return patterns.isEmpty() ? null : new OfDevice(this, patterns);
    }
    for (TagMatch tag : tags) {
      ColumnId id = ColumnId.tag(Objects.requireNonNull(tag.name()));
      if (!Objects.equals(device.values().get(id), tag.value())) {
        return null;
      }
    }
    return new OfDevice(this, List.of());
  }

  /** A set narrowed to one device, with the patterns that match it in the tree model. */
  public record OfDevice(PointSet set, List<PathPattern> patterns) {
    /** A null measurement stands for a row that has no value. */
    public boolean contains(@Nullable String measurement, long time) {
      if (time < set.startTime
          || time > set.endTime
          || (!set.times.isEmpty() && Collections.binarySearch(set.times, time) < 0)) {
        return false;
      }
      if (measurement == null) {
        return set.columns.isEmpty() || !set.times.isEmpty();
      }
      return (set.columns.isEmpty() || set.columns.contains(measurement))
          && (patterns.isEmpty()
              || patterns.stream().anyMatch(p -> p.matchesMeasurement(measurement)));
    }
  }
}
