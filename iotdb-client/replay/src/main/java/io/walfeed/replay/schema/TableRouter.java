package io.walfeed.replay.schema;

import static java.util.Objects.requireNonNullElse;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.Mapping;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.state.StoredRoutes;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the table of each device. Without a mapping that is the table of its source, and this class
 * does nothing. Thread-safe.
 */
public final class TableRouter {
  private static final int CACHED_DEVICES = 100_000;

  /** Asks IoTDB. */
  public interface Templates {
    /** The name of the device's template; empty if it has none, or no longer exists. */
    String of(TableId database, String device);
  }

  /** The table is null for that of the device's database. */
  private record Route(@Nullable TableId table, Map<ColumnId, String> levels) {}

  private final Mapping mapping;
  private final boolean usesTemplates;
  private final Set<TableId> databases = ConcurrentHashMap.newKeySet();
  private final Map<UUID, String> templates = new ConcurrentHashMap<>();
  private final Map<DeviceKey, Route> routes = new ConcurrentHashMap<>();

  public TableRouter(Mapping mapping) {
    this.mapping = mapping;
    usesTemplates = mapping.usesTemplates();
  }

  void load(StoredRoutes stored) throws SQLException {
    if (routesDevices()) {
      databases.addAll(stored.databases());
      templates.putAll(stored.templates());
    }
  }

  boolean routesDevices() {
    return mapping.routesDevices();
  }

  /** Whether the source's devices may go to other tables than its own. */
  public boolean splits(TableId source) {
    return routesDevices() && source.isTree();
  }

  /** The databases that have been {@link #settle}d. */
  Set<TableId> databases() {
    return databases;
  }

  /**
   * Stores the database and the devices' templates, and commits, before their first rows are
   * written. A device then keeps its table, whatever becomes of its template.
   */
  void settle(StoredRoutes stored, TableId source, Collection<DeviceKey> devices, Templates iotdb)
      throws SQLException {
    Map<UUID, String> found = lookUp(source, devices, iotdb);
    if (!found.isEmpty() || !databases.contains(source)) {
      stored.addDatabase(source);
      stored.addTemplates(found);
      stored.session().commit();
      databases.add(source);
      templates.putAll(found);
    }
  }

  /** As {@link #settle}, for a plan: nothing is stored. */
  void assume(TableId source, DeviceKey device, Templates iotdb) {
    templates.putAll(lookUp(source, List.of(device), iotdb));
  }

  private Map<UUID, String> lookUp(TableId source, Collection<DeviceKey> devices, Templates iotdb) {
    Map<UUID, String> found = new HashMap<>();
    for (DeviceKey device : devices) {
      if (!isSettled(device)) {
        found.put(StoredRoutes.hash(device.path()), iotdb.of(source, device.path()).intern());
      }
    }
    return found;
  }

  /** False if the device's table depends on a template that is not stored. It has no rows then. */
  public boolean isSettled(DeviceKey device) {
    return !usesTemplates
        || routes.containsKey(device)
        || templates.containsKey(StoredRoutes.hash(device.path()));
  }

  public TableId tableOf(TableId source, DeviceKey device) {
    return splits(source) ? requireNonNullElse(route(device).table, source) : source;
  }

  /** The key may also be that of a series, or of the table model. */
  Map<ColumnId, String> levelsOf(DeviceKey key) {
    if (!routesDevices() || !key.values().containsKey(ColumnId.DEVICE)) {
      return Map.of();
    }
    return route(key.values().size() == 1 ? key : DeviceKey.device(key.path())).levels;
  }

  private Route route(DeviceKey device) {
    Route route = routes.get(device);
    if (route == null) {
      String template = usesTemplates ? templates.get(StoredRoutes.hash(device.path())) : "";
      Mapping.Route mapped = mapping.route(device.path(), requireNonNullElse(template, ""));
      String table = mapped.table();
      route = new Route(table == null ? null : TableId.mapped(table), mapped.levels());
      if (routes.size() >= CACHED_DEVICES) {
        routes.clear();
      }
      if (template != null) {
        routes.put(device, route);
      }
    }
    return route;
  }
}
