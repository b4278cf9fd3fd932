package io.walfeed.client;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.HistoryReader.Device;
import io.walfeed.client.HistoryReader.Group;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Divides the devices of one table into groups that one query each can read. */
final class DeviceGrouping {
  /** Fewer devices are read one by one, which keeps all readers busy to the end. */
  private static final int FEWEST_TO_GROUP = 32;

  /** Listing a database's series at once pays if at least one device in so many is wanted. */
  private static final int LISTING_PAYS_FROM = 20;

  private static final int MOST_DEVICES = 200;
  private static final int MOST_SERIES = 4_000;
  private static final int FEWEST_GROUPS = 8;

  private DeviceGrouping() {}

  /** See {@link HistoryReader#plan}. Each group keeps its devices in the given order. */
  static List<Group> plan(HistoryReader reader, List<Device> devices, int inTable) {
    boolean tree = !reader.selection.tableModel();
    if (devices.size() < FEWEST_TO_GROUP
        || (tree && devices.size() < inTable / LISTING_PAYS_FROM)) {
      return devices.stream().map(Group::of).toList();
    }
    SeriesListing series = tree ? new SeriesListing(reader.schema, devices) : null;
    List<Group> groups = new ArrayList<>();
    Map<DeviceColumns, List<Device>> filling = new HashMap<>();
    for (Device device : devices) {
      DeviceColumns columns =
          reader.connection.connector.mustReadAlone(device) ? null : sharedColumns(device, series);
      if (columns == null) {
        groups.add(Group.of(device));
        continue;
      }
      List<Device> members = filling.get(columns);
      int bySeries = MOST_SERIES / Math.max(1, columns.values().size());
      int most = Math.min(Math.min(MOST_DEVICES, bySeries), devices.size() / FEWEST_GROUPS);
      if (members == null || members.size() >= most) {
        members = new ArrayList<>();
        filling.put(columns, members);
        groups.add(new Group(members, columns));
      }
      members.add(device);
    }
    return groups;
  }

  /** Null if a query for several devices could not name the device, or tell its columns apart. */
  private static @Nullable DeviceColumns sharedColumns(
      Device device, @Nullable SeriesListing series) {
    if (series == null) {
      DeviceColumns columns = requireNonNull(device.tableColumns());
      Collection<String> tags = device.tags().values();
      boolean plain =
          tags.size() == columns.tags().size() && tags.stream().noneMatch(tag -> tag.contains("*"));
      return plain ? columns : null;
    }
    DeviceColumns columns = series.columnsOf(device.target());
    boolean plain =
        !columns.values().isEmpty()
            && columns.values().stream()
                .noneMatch(one -> one.name().equalsIgnoreCase(DeviceGroupReader.DEVICE_COLUMN));
    return plain ? columns : null;
  }
}
