package io.walfeed.replay.source;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.TableId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Devices of one table that one query can read.
 *
 * @param columns those that each of them has; null for a device that is read alone
 */
public record DeviceGroup(List<SourceDevice> devices, SourceDevice.@Nullable Columns columns) {
  /** Fewer devices are read one by one, which keeps all readers busy to the end. */
  private static final int FEWEST_TO_GROUP = 32;

  /** Listing a database's series at once pays if at least one device in so many is wanted. */
  private static final int LISTING_PAYS_FROM = 20;

  private static final int MOST_DEVICES = 200;
  private static final int MOST_SERIES = 4_000;
  private static final int FEWEST_GROUPS = 8;

  /** What the devices of a group have in common. */
  private record Shape(SourceDevice.Columns columns, Map<ColumnId, String> types) {}

  public static DeviceGroup alone(SourceDevice device) {
    return new DeviceGroup(List.of(device), null);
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
    byTable.forEach(
        (table, all) -> {
          List<SourceDevice> devices = all.stream().filter(wanted).toList();
          boolean many =
              devices.size() >= FEWEST_TO_GROUP
                  && (!table.isTree() || devices.size() >= all.size() / LISTING_PAYS_FROM);
          if (many && devices.get(0).inIotdb()) {
            groups.addAll(divide(reader, devices, mayShare));
          } else {
            devices.forEach(device -> groups.add(alone(device)));
          }
        });
    return groups;
  }

  private static List<DeviceGroup> divide(
      IotdbReader reader, List<SourceDevice> devices, Predicate<SourceDevice> mayShare) {
    TableId table = devices.get(0).table();
    SeriesListing series = table.isTree() ? SeriesListing.of(reader, table) : null;
    List<DeviceGroup> groups = new ArrayList<>();
    Map<Shape, List<SourceDevice>> filling = new HashMap<>();
    for (SourceDevice device : devices) {
      boolean shares =
          device.inIotdb() && mayShare.test(device) && !reader.connector().mustReadAlone(device);
      Shape shape = shares ? shapeOf(device, series) : null;
      if (shape == null) {
        groups.add(alone(device));
        continue;
      }
      List<SourceDevice> members = filling.get(shape);
      int bySeries = MOST_SERIES / Math.max(1, shape.columns.values().size());
      int most = Math.min(Math.min(MOST_DEVICES, bySeries), devices.size() / FEWEST_GROUPS);
      if (members == null || members.size() >= most) {
        members = new ArrayList<>();
        filling.put(shape, members);
        groups.add(new DeviceGroup(members, shape.columns));
      }
      members.add(device);
    }
    return groups;
  }

  /** Null if a query for several devices could not name the device, or tell its columns apart. */
  private static @Nullable Shape shapeOf(SourceDevice device, @Nullable SeriesListing series) {
    if (series == null) {
      SourceDevice.Columns columns = requireNonNull(device.tableColumns());
      Collection<String> tags = device.key().values().values();
      boolean plain =
          tags.size() == columns.tags().size() && tags.stream().noneMatch(tag -> tag.contains("*"));
      return plain ? new Shape(columns, Map.of()) : null;
    }
    Map<ColumnId, String> types = series.typesOf(device.key().path());
    boolean plain =
        !types.isEmpty()
            && types.keySet().stream()
                .noneMatch(id -> id.name().equalsIgnoreCase(DeviceGroupReader.DEVICE_COLUMN));
    return plain
        ? new Shape(SourceDevice.Columns.of(IotdbReader.TIME, List.of(), types), types)
        : null;
  }
}
