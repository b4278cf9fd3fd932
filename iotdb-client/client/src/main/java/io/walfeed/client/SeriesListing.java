package io.walfeed.client;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The series to read of some devices of a tree model database, from one query. Devices with the
 * same series share one list, so a large fleet takes little memory.
 */
final class SeriesListing {
  /**
   * A device that would need more entries is left out, and its series are listed when it is read.
   */
  private static final int MOST_ENTRIES = 100_000;

  /** A series, and the list of those that came before it. */
  private record Entry(int before, DeviceColumns.Value series) {}

  private static final int EMPTY = -1;
  private static final int LEFT_OUT = -2;

  private final List<Entry> entries = new ArrayList<>();
  private final Map<Entry, Integer> indexes = new HashMap<>();
  private final Map<String, Integer> lastEntries = new HashMap<>();

  SeriesListing(SchemaQueries schema, List<HistoryReader.Device> devices) {
    devices.forEach(device -> lastEntries.put(device.target(), EMPTY));
    schema.scanSeriesIn(
        devices.get(0).database(),
        (device, series) ->
            lastEntries.computeIfPresent(device, (any, last) -> indexOf(new Entry(last, series))));
  }

  private int indexOf(Entry entry) {
    Integer known = indexes.get(entry);
    if (known != null) {
      return known;
    }
    if (entry.before == LEFT_OUT || entries.size() == MOST_ENTRIES) {
      return LEFT_OUT;
    }
    indexes.put(entry, entries.size());
    entries.add(entry);
    return entries.size() - 1;
  }

  /** The device's series, in the order of their names. None if they are not known. */
  DeviceColumns columnsOf(String device) {
    List<DeviceColumns.Value> series = new ArrayList<>();
    for (int at = lastEntries.getOrDefault(device, EMPTY); at >= 0; at = entries.get(at).before) {
      series.add(entries.get(at).series);
    }
    series.sort(Comparator.comparing(DeviceColumns.Value::name));
    return DeviceColumns.ofSeries(series);
  }
}
