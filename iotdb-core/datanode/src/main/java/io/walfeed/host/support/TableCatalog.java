package io.walfeed.host.support;

import io.walfeed.host.weave.HostMethod;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iotdb.commons.auth.entity.PrivilegeType;
import org.apache.iotdb.commons.schema.table.TsTable;
import org.apache.iotdb.commons.schema.table.column.TsTableColumnSchema;
import org.apache.iotdb.db.schemaengine.table.DataNodeTableCache;
import org.apache.tsfile.file.metadata.IDeviceID;
import org.jspecify.annotations.Nullable;

/** The host's tables, and who may read them. It never runs on a host without the table model. */
public final class TableCatalog {
  /** The property of a view on the tree model, which has no rows of its own. */
  private static final String VIEW_PATTERN = "__tree_path_pattern";

  private TableCatalog() {}

  public static List<String> databases() {
    return byDatabase().keySet().stream().map(String.class::cast).toList();
  }

  public static List<String> namesIn(String database) {
    List<String> names = new ArrayList<>();
    if (byDatabase().get(database) instanceof Map<?, ?> tables) {
      for (Object one : tables.values()) {
        TsTable table = (TsTable) one;
        if (table.getPropValue(VIEW_PATTERN).isEmpty()) {
          names.add(table.getTableName());
        }
      }
    }
    return names;
  }

  /** The maps are concurrent, so they can be read without the cache's lock. */
  private static Map<?, ?> byDatabase() {
    return (Map<?, ?>)
        PrivateFields.read(DataNodeTableCache.getInstance(), "databaseTableMap", Object.class);
  }

  public static Set<String> namesOf(Set<IDeviceID> devices) {
    return devices.stream().map(IDeviceID::getTableName).collect(Collectors.toSet());
  }

  /** Empty for a table that is being dropped. */
  public static List<String> tagNames(String database, String tableName) {
    TsTable table = DataNodeTableCache.getInstance().getTableInWrite(database, tableName);
    List<?> tags = table == null ? List.of() : (List<?>) HostMethod.TAG_COLUMNS.call(table);
    return tags.stream().map(tag -> ((TsTableColumnSchema) tag).getColumnName()).toList();
  }

  /** A null table asks about the database, which covers every table that it will ever have. */
  public static boolean maySelect(String user, String database, @Nullable String table) {
    PrivilegeType select = PrivilegeType.valueOf("SELECT");
    return (Boolean)
        (table == null
            ? HostMethod.HAS_DATABASE_PRIVILEGE.call(null, user, database, select)
            : HostMethod.HAS_TABLE_PRIVILEGE.call(null, user, database, table, select));
  }
}
