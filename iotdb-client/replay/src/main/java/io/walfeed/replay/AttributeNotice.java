package io.walfeed.replay;

import io.walfeed.client.IotdbRelease;
import io.walfeed.client.WalfeedAdmin;
import java.util.ArrayList;
import java.util.List;

/**
 * From 2.0.4 IoTDB does not write ATTRIBUTE columns to its WAL. A copy then leaves them out too,
 * since they would be set in copied rows and null in all later ones.
 */
final class AttributeNotice {
  private AttributeNotice() {}

  /** During an upgrade of IoTDB, one DataNode that does not log them is enough to lose some. */
  static boolean areInFeed(WalfeedAdmin admin) {
    return admin.releases().values().stream().allMatch(IotdbRelease::logsAttributes);
  }

  /** Names the columns that were filled while IoTDB still logged attributes. */
  static String of(Catalog catalog) {
    List<String> stale = new ArrayList<>();
    for (TableId id : catalog.ids()) {
      Catalog.Mapped mapped = catalog.find(id);
      if (mapped != null) {
        Table table = mapped.history();
        table
            .where(column -> column.role() == ColumnId.Role.ATTRIBUTE)
            .forEach(column -> stale.add(table.sql() + "." + column.sql()));
      }
    }
    stale.sort(null);
    return "ATTRIBUTE columns are not replayed, because this IoTDB does not write them to its WAL"
        + (stale.isEmpty()
            ? ""
            : ". These keep their old values, and are null in new rows: "
                + String.join(", ", stale));
  }
}
