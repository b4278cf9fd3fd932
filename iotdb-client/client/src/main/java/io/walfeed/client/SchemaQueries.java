package io.walfeed.client;

import io.walfeed.client.HistoryReader.Device;
import io.walfeed.common.Identifiers;
import io.walfeed.common.PathPattern;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Lists the databases, tables, devices and columns that a topic selects, by query. */
record SchemaQueries(SqlConnection connection, TopicSelection selection) {
  List<String> databases() {
    return connection.query("SHOW DATABASES", "Database").stream()
        .map(row -> row.get("Database"))
        .filter(selection::selectsDatabase)
        .toList();
  }

  /** Views, which exist from 2.0.5, are left out, as they are from the feed. */
  List<String> tables(String database) {
    if (!selection.tableModel()) {
      return List.of("");
    }
    String show = "SHOW TABLES DETAILS FROM " + Identifiers.quote(database);
    return connection.query(show, "TableName", "Status").stream()
        .filter(row -> !Objects.toString(row.find("TableType"), "").contains("VIEW"))
        .filter(row -> "USING".equals(row.find("Status")))
        .map(row -> row.get("TableName"))
        .filter(selection::selectsTable)
        .toList();
  }

  void scanDevices(String database, String table, Consumer<Device> sink) {
    if (selection.tableModel()) {
      scanTableDevices(database, table, sink);
      return;
    }
    Consumer<SqlConnection.Row> selected =
        row -> {
          if (selection.selectsDevice(row.get("Device"))) {
            sink.accept(new Device(database, row.get("Device"), Map.of(), null));
          }
        };
    // The common path can itself be a device.
    String show = "SHOW DEVICES " + quotePath(selection.commonPathIn(database));
    connection.scan(show, selected, "Device");
    connection.scan(show + ".**", selected, "Device");
  }

  private void scanTableDevices(String database, String table, Consumer<Device> sink) {
    DeviceColumns columns = tableColumns(database, table);
    Consumer<Map<String, String>> selected =
        tags -> {
          if (selection.selectsTags(tags)) {
            sink.accept(new Device(database, table, tags, columns));
          }
        };
    if (columns.tags().isEmpty()) {
      selected.accept(Map.of());
      return;
    }
    connection.scan(
        "SHOW DEVICES FROM " + quoteTable(database, table),
        row -> {
          Map<String, String> tags = new HashMap<>();
          // A null value adds no entry.
          columns.tags().forEach(tag -> tags.computeIfAbsent(tag, row::find));
          selected.accept(tags);
        },
        columns.tags().toArray(String[]::new));
  }

  DeviceColumns tableColumns(String database, String table) {
    String time = DeviceColumns.TIME;
    List<String> tags = new ArrayList<>();
    List<DeviceColumns.Value> values = new ArrayList<>();
    String describe = "DESCRIBE " + quoteTable(database, table);
    for (SqlConnection.Row row : connection.query(describe, "ColumnName", "Category", "DataType")) {
      String name = row.get("ColumnName");
      String category = row.get("Category");
      if (category.equals("TAG")) {
        tags.add(name);
      } else if (category.equals("TIME")) {
        time = name;
      } else {
        Column.Category role = Column.Category.valueOf(category);
        Optional.ofNullable(selection.toRead(database, table, name, row.get("DataType"), role))
            .ifPresent(values::add);
      }
    }
    return new DeviceColumns(time, tags, values);
  }

  DeviceColumns treeColumns(Device device) {
    List<DeviceColumns.Value> series = new ArrayList<>();
    scanSeries(quotePath(device.target()) + ".*", (path, value) -> series.add(value));
    return DeviceColumns.ofSeries(series);
  }

  /** Hands over each series of the database that is to be read, with the path of its device. */
  void scanSeriesIn(String database, BiConsumer<String, DeviceColumns.Value> sink) {
    scanSeries(quotePath(selection.commonPathIn(database)) + ".**", sink);
  }

  /** Views are left out, as they are from the feed. */
  private void scanSeries(String pattern, BiConsumer<String, DeviceColumns.Value> sink) {
    connection.scan(
        "SHOW TIMESERIES " + pattern,
        row -> {
          String path = row.get("Timeseries");
          String name = PathPattern.lastLevel(path);
          String device = path.substring(0, path.length() - name.length() - 1);
          DeviceColumns.Value value =
              "BASE".equals(row.find("ViewType"))
                  ? selection.toRead("", device, name, row.get("DataType"), Column.Category.FIELD)
                  : null;
          if (value != null) {
            sink.accept(device, value);
          }
        },
        "Timeseries",
        "ViewType",
        "DataType");
  }

  static String quoteTable(String database, String table) {
    return Identifiers.quote(database) + "." + Identifiers.quote(table);
  }

  /** Quotes every level, so that none is taken for a keyword or a literal. */
  static String quotePath(String path) {
    return Identifiers.quotePath(PathPattern.names(path));
  }
}
