package io.walfeed.replay.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.Identifiers;
import io.walfeed.replay.model.PathPattern;
import io.walfeed.replay.model.TableId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.thrift.TException;
import org.apache.tsfile.block.column.Column;
import org.apache.tsfile.read.common.block.TsBlock;
import org.jspecify.annotations.Nullable;

/** Lists the tables, devices, columns and TTLs of a topic, by query. For one thread at a time. */
public record IotdbReader(
    IotdbConnector connector, IotdbConnection connection, TopicSelection selection)
    implements AutoCloseable {
  static final int FETCH_ROWS = 2_048;
  static final String TIME = "time";

  /** Looks up the devices that the target has in a table. */
  public interface TargetDevices<E extends Exception> {
    List<DeviceKey> of(TableId table) throws E;
  }

  /** One row of the result of a SHOW, LIST or DESCRIBE. */
  record TextRow(IotdbConnection.Result result, TsBlock block, int index) {
    /** Null also if this release of IoTDB has no such column. */
    @Nullable String find(String column) {
      int at = result.names().indexOf(column);
      Column values = at < 0 ? null : result.column(block, at);
      return values == null || values.isNull(index)
          ? null
          : values.getBinary(index).getStringValue(UTF_8);
    }

    String get(String column) {
      return requireNonNull(find(column));
    }
  }

  /** The TTLs in milliseconds, by tree model path or by {@link TableId#quoted}. */
  public Map<String, Long> ttls(Predicate<String> wantedDatabase) {
    Map<String, Long> ttls = new HashMap<>();
    if (!selection.tableModel) {
      query("SHOW ALL TTL", "Device", "TTL(ms)")
          .forEach(row -> addTtl(ttls, row.get("Device"), row));
      return ttls;
    }
    for (String database : databases(wantedDatabase)) {
      for (TextRow row : baseTables(database)) {
        addTtl(ttls, new TableId(database, row.get("TableName")).quoted(), row);
      }
    }
    return ttls;
  }

  private static void addTtl(Map<String, Long> ttls, String scope, TextRow row) {
    String ttl = row.find("TTL(ms)");
    if (ttl != null && !ttl.equalsIgnoreCase("INF") && Long.parseLong(ttl) != Long.MAX_VALUE) {
      ttls.put(scope, Long.parseLong(ttl));
    }
  }

  private List<String> databases(Predicate<String> wanted) {
    return queryColumn("SHOW DATABASES", "Database")
        .filter(wanted.and(selection::selectsDatabase))
        .toList();
  }

  /** Views, which exist from 2.0.5, are left out, as they are from the feed. */
  private List<TextRow> baseTables(String database) {
    String show = "SHOW TABLES DETAILS FROM " + Identifiers.quote(database);
    return query(show, "TableName", "TTL(ms)", "Status").stream()
        .filter(row -> !Objects.toString(row.find("TableType"), "").contains("VIEW"))
        .filter(row -> "USING".equals(row.find("Status")))
        .toList();
  }

  private Stream<TableId> tables(String database) {
    if (!selection.tableModel) {
      return Stream.of(TableId.tree(database));
    }
    Stream<String> names = baseTables(database).stream().map(row -> row.get("TableName"));
    return names.filter(selection::selectsTable).map(table -> new TableId(database, table));
  }

  /**
   * The selected devices that IoTDB or the target has. In each table, those of IoTDB come first.
   *
   * @param scope limits the list, unless its database or table is empty
   */
  public <E extends Exception> List<SourceDevice> devices(
      TableId scope, Set<TableId> targetTables, TargetDevices<E> target) throws E {
    Predicate<String> inScope = name -> scope.database().isEmpty() || scope.database().equals(name);
    Set<TableId> tables = new LinkedHashSet<>();
    databases(inScope).forEach(database -> tables(database).forEach(tables::add));
    Set<TableId> iotdbTables = Set.copyOf(tables);
    targetTables.stream().filter(table -> inScope.test(table.database())).forEach(tables::add);
    tables.removeIf(table -> !scope.table().isEmpty() && !scope.table().equals(table.table()));
    List<SourceDevice> devices = new ArrayList<>();
    for (TableId table : tables) {
      Map<DeviceKey, SourceDevice> found = new LinkedHashMap<>();
      if (iotdbTables.contains(table)) {
        SourceDevice.Columns columns = table.isTree() ? null : tableColumns(table);
        for (DeviceKey key : columns == null ? treeDevices(table) : tableDevices(table, columns)) {
          found.putIfAbsent(key, new SourceDevice(table, key, true, columns));
        }
      }
      for (DeviceKey key : targetTables.contains(table) ? target.of(table) : List.<DeviceKey>of()) {
        if (selection.selectsDatabase(table.database())
            && (!table.isTree() || selection.selectsDevice(key.path()))) {
          found.putIfAbsent(key, new SourceDevice(table, key, false, null));
        }
      }
      devices.addAll(found.values());
    }
    return devices;
  }

  private List<DeviceKey> treeDevices(TableId table) {
    // The common path can itself be a device.
    String show = "SHOW DEVICES " + quotePath(selection.commonPathIn(table.database()));
    return Stream.of(show, show + ".**")
        .flatMap(sql -> queryColumn(sql, "Device"))
        .filter(selection::selectsDevice)
        .map(DeviceKey::device)
        .toList();
  }

  private List<DeviceKey> tableDevices(TableId table, SourceDevice.Columns columns) {
    if (columns.tags().isEmpty()) {
      return List.of(new DeviceKey(Map.of()));
    }
    List<DeviceKey> devices = new ArrayList<>();
    String[] names = columns.tags().stream().map(ColumnId::name).toArray(String[]::new);
    for (TextRow row : query("SHOW DEVICES FROM " + table.quoted(), names)) {
      Map<ColumnId, String> key = new HashMap<>();
      // A null value adds no entry.
      columns.tags().forEach(tag -> key.computeIfAbsent(tag, id -> row.find(id.name())));
      devices.add(new DeviceKey(key));
    }
    return devices;
  }

  private SourceDevice.Columns tableColumns(TableId table) {
    String time = TIME;
    List<ColumnId> tags = new ArrayList<>();
    Map<ColumnId, String> types = new LinkedHashMap<>();
    for (TextRow row : query("DESCRIBE " + table.quoted(), "ColumnName", "Category", "DataType")) {
      String name = row.get("ColumnName");
      String category = row.get("Category");
      if (category.equals("TAG")) {
        tags.add(ColumnId.tag(name));
      } else if (category.equals("TIME")) {
        time = name;
      } else if (category.equals("FIELD") || selection.hasAttributes) {
        types.put(new ColumnId(ColumnId.Role.valueOf(category), name), row.get("DataType"));
      }
    }
    return SourceDevice.Columns.of(time, tags, types);
  }

  /** The selected series of a tree model device. */
  SourceDevice.Columns treeColumns(String device) {
    Map<ColumnId, String> types = new LinkedHashMap<>();
    scanSeries(
        quotePath(device) + ".*",
        (path, type) -> {
          String name = PathPattern.lastLevel(path);
          if (selection.selectsMeasurement(device, name)) {
            types.put(ColumnId.field(name), type);
          }
        });
    return SourceDevice.Columns.of(TIME, List.of(), types);
  }

  /**
   * Hands over the path and the type of each series. Views are left out, as they are from the feed.
   */
  void scanSeries(String pattern, BiConsumer<String, String> sink) {
    scan(
        "SHOW TIMESERIES " + pattern,
        row -> {
          if ("BASE".equals(row.find("ViewType"))) {
            sink.accept(row.get("Timeseries"), row.get("DataType"));
          }
        },
        "Timeseries",
        "ViewType",
        "DataType");
  }

  Stream<String> queryColumn(String sql, String column) {
    return query(sql, column).stream().map(row -> row.get(column));
  }

  List<TextRow> query(String sql, String... requiredColumns) {
    List<TextRow> rows = new ArrayList<>();
    scan(sql, rows::add, requiredColumns);
    return rows;
  }

  private void scan(String sql, Consumer<TextRow> sink, String... requiredColumns) {
    try {
      IotdbConnection.Result result = connection.query(sql, FETCH_ROWS);
      for (TsBlock block = result.next(); block != null; block = result.next()) {
        if (!result.names().containsAll(List.of(requiredColumns))) {
          throw new StatementExecutionException("its columns changed to " + result.names());
        }
        for (int i = 0; i < block.getPositionCount(); i++) {
          sink.accept(new TextRow(result, block, i));
        }
      }
      result.close();
    } catch (TException | StatementExecutionException e) {
      throw connector.classify("running " + sql, e);
    }
  }

  /** Quotes every level, so that none is taken for a keyword or a literal. */
  static String quotePath(String path) {
    Stream<String> levels = PathPattern.names(path).stream().skip(1);
    return levels.map(Identifiers::backquote).collect(joining(".", "root.", ""));
  }

  /** Any thread may call this, to end a running query. */
  @Override
  public void close() {
    connection.close();
  }
}
