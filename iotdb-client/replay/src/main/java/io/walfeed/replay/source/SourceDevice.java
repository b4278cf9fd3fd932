package io.walfeed.replay.source;

import io.walfeed.client.HistoryReader;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.TableId;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A device that IoTDB or the target has.
 *
 * @param inIotdb null if only the target has it
 */
public record SourceDevice(TableId table, DeviceKey key, HistoryReader.@Nullable Device inIotdb) {
  static SourceDevice of(TableId table, HistoryReader.Device device) {
    Map<ColumnId, String> tags = new HashMap<>();
    device.tags().forEach((name, value) -> tags.put(ColumnId.tag(name), value));
    DeviceKey key = table.isTree() ? DeviceKey.device(device.target()) : new DeviceKey(tags);
    return new SourceDevice(table, key, device);
  }
}
