package io.walfeed.replay.source;

import io.walfeed.client.Column;
import io.walfeed.client.Insert;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Makes one {@link DeviceKey} for the rows of a device, since each costs a checksum. */
final class DeviceKeyCache {
  private static final int CACHED_PATHS = 16_384;

  private final Map<String, DeviceKey> byPath = new HashMap<>();

  DeviceKey ofPath(String path) {
    if (byPath.size() == CACHED_PATHS) {
      byPath.clear();
    }
    return byPath.computeIfAbsent(path, DeviceKey::device);
  }

  /** Puts the device of each of a table's rows into the array, from that index on. */
  void fillFromTags(Insert insert, List<ColumnId> ids, DeviceKey[] into, int first) {
    List<Column> tags = new ArrayList<>(insert.columns());
    tags.removeIf(column -> column.category() != Column.Category.TAG);
    Map<Map<ColumnId, String>, DeviceKey> known = new HashMap<>();
    for (int row = 0; row < insert.rowCount(); row++) {
      Map<ColumnId, String> key = new HashMap<>();
      for (int i = 0; i < ids.size(); i++) {
        if (!tags.get(i).isNull(row)) {
          key.put(ids.get(i), tags.get(i).getString(row));
        }
      }
      into[first + row] = known.computeIfAbsent(key, DeviceKey::new);
    }
  }
}
