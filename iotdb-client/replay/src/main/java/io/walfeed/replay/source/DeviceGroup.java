package io.walfeed.replay.source;

import static java.util.stream.Collectors.groupingBy;

import io.walfeed.client.HistoryReader;
import io.walfeed.replay.model.TableId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Devices of one table that one query can read.
 *
 * @param inIotdb null for one device that only the target has
 */
public record DeviceGroup(List<SourceDevice> devices, HistoryReader.@Nullable Group inIotdb) {
  public static DeviceGroup alone(SourceDevice device) {
    HistoryReader.Device found = device.inIotdb();
    return new DeviceGroup(List.of(device), found == null ? null : HistoryReader.Group.of(found));
  }

  /**
   * Divides the wanted devices into groups, table by table.
   *
   * @param listed all that {@link IotdbReader#devices} has found
   * @param mayShare false for a device that needs a query of its own
   */
  public static List<DeviceGroup> plan(
      IotdbReader reader,
      List<SourceDevice> listed,
      Predicate<SourceDevice> wanted,
      Predicate<SourceDevice> mayShare) {
    Map<TableId, List<SourceDevice>> byTable =
        listed.stream()
            .collect(groupingBy(SourceDevice::table, LinkedHashMap::new, Collectors.toList()));
    List<DeviceGroup> groups = new ArrayList<>();
    for (List<SourceDevice> all : byTable.values()) {
      Map<HistoryReader.Device, SourceDevice> sharing = new LinkedHashMap<>();
      List<DeviceGroup> others = new ArrayList<>();
      for (SourceDevice device : all.stream().filter(wanted).toList()) {
        if (device.inIotdb() != null && mayShare.test(device)) {
          sharing.put(device.inIotdb(), device);
        } else {
          others.add(alone(device));
        }
      }
      for (HistoryReader.Group group : reader.plan(List.copyOf(sharing.keySet()), all.size())) {
        groups.add(new DeviceGroup(group.devices().stream().map(sharing::get).toList(), group));
      }
      groups.addAll(others);
    }
    return groups;
  }
}
