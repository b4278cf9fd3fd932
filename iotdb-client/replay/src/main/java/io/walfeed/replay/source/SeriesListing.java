package io.walfeed.replay.source;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.PathPattern;
import io.walfeed.replay.model.TableId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The selected series of each device of a tree model database, from one query. Devices with the
 * same series share one list, so a large fleet takes little memory.
 */
final class SeriesListing {
  /**
   * A device that would need more entries is left out, and its series are listed when it is read.
   */
  private static final int MOST_ENTRIES = 100_000;

  /** A series, and the list of those that came before it. */
  private record Entry(int before, String name, String type) {}

  private static final int EMPTY = -1;
  private static final int LEFT_OUT = -2;

  private final TopicSelection selection;
  private final List<Entry> entries = new ArrayList<>();
  private final Map<Entry, Integer> indexes = new HashMap<>();
  private final Map<String, Integer> lastEntries = new HashMap<>();

  SeriesListing(TopicSelection selection) {
    this.selection = selection;
  }

  static SeriesListing of(IotdbReader reader, TableId table) {
    SeriesListing listing = new SeriesListing(reader.selection());
    String below = IotdbReader.quotePath(reader.selection().commonPathIn(table.database()));
    reader.scanSeries(below + ".**", listing::add);
    return listing;
  }

  void add(String path, String type) {
    String name = PathPattern.lastLevel(path);
    String device = path.substring(0, path.length() - name.length() - 1);
    if (selection.selectsMeasurement(device, name)) {
      lastEntries.put(
          device, indexOf(new Entry(lastEntries.getOrDefault(device, EMPTY), name, type)));
    }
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

  /**
   * IoTDB's name of each series' type, in the order of their names. Empty if they are not known.
   */
  Map<ColumnId, String> typesOf(String device) {
    Map<ColumnId, String> types = new TreeMap<>(Comparator.comparing(ColumnId::name));
    for (int at = lastEntries.getOrDefault(device, EMPTY); at >= 0; at = entries.get(at).before) {
      types.put(ColumnId.field(entries.get(at).name), entries.get(at).type);
    }
    return types;
  }
}
