package io.walfeed.replay.backfill;

import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TimeRange;
import io.walfeed.replay.source.SourceDevice;
import io.walfeed.replay.state.RejectedRows;
import io.walfeed.replay.state.StateStore;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The rejects that one backfill tries again: their ids, by device and time. */
final class RetriedRejects {
  private record Device(TableId table, DeviceKey key) {}

  /** Those rows of a chunk that were rejected, and the ids of their records. */
  record Retry(SourceRows rows, List<Long> ids) {}

  private final Map<Device, NavigableMap<Long, List<Long>>> ids = new HashMap<>();

  /** Reads them, and commits. */
  RetriedRejects(StateStore store) throws SQLException {
    new RejectedRows(store)
        .scan(
            true,
            Long.MAX_VALUE,
            row ->
                ids.computeIfAbsent(new Device(row.table(), row.device()), any -> new TreeMap<>())
                    .computeIfAbsent(row.time(), any -> new ArrayList<>(1))
                    .add(row.id()));
    store.commit();
  }

  private NavigableMap<Long, List<Long>> of(SourceDevice device) {
    return ids.getOrDefault(
        new Device(device.table(), device.key()), Collections.emptyNavigableMap());
  }

  /** Empty if the device has no rejects. */
  TimeRange timesOf(SourceDevice device) {
    NavigableMap<Long, List<Long>> times = of(device);
    return times.isEmpty() ? new TimeRange(1, 0) : new TimeRange(times.firstKey(), times.lastKey());
  }

  Retry select(SourceDevice device, SourceRows read) {
    NavigableMap<Long, List<Long>> times = of(device);
    int[] rows =
        IntStream.range(read.from(), read.to())
            .filter(row -> times.containsKey(read.times()[row]))
            .toArray();
    long[] keptTimes = IntStream.of(rows).mapToLong(row -> read.times()[row]).toArray();
    List<ColumnValues> columns =
        read.columns().stream().map(column -> column.select(rows)).toList();
    return new Retry(
        SourceRows.ofDevice(read.tags(), device.key(), keptTimes, columns),
        LongStream.of(keptTimes).mapToObj(times::get).flatMap(List::stream).toList());
  }
}
