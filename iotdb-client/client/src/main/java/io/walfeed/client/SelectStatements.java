package io.walfeed.client;

import static io.walfeed.common.Identifiers.quote;
import static java.util.stream.Collectors.joining;

import io.walfeed.client.DeviceColumns.Value;
import io.walfeed.client.HistoryReader.Device;
import io.walfeed.common.Identifiers;
import io.walfeed.common.PathPattern;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes the queries that read rows from IoTDB between two times, both included. */
record SelectStatements(DeviceColumns columns, long startTime, long endTime) {
  /** About 5 MB. IoTDB 2.0.10 sends no answer that is larger than a 64th of its heap. */
  private static final int FETCH_POINTS = 1 << 19;

  /**
   * IoTDB limits the bytes of a block but not of an answer, so long values go a block at a time.
   */
  int fetchRows() {
    int rowsInBudget = FETCH_POINTS / (columns.values().size() + 1) + 1;
    return columns.hasBinary() ? 1 : Math.min(SqlConnection.FETCH_ROWS, rowsInBudget);
  }

  /** In the table model, the time is the first column. */
  String ofDevice(Device device, List<Value> selected) {
    StringJoiner where = whereInRange();
    if (!device.isTableModel()) {
      return "SELECT " + measurements(selected) + " FROM " + path(device) + where;
    }
    conditionsOf(device).forEach(where::add);
    return "SELECT "
        + time()
        + names(selected)
        + " FROM "
        + table(device)
        + where
        + " ORDER BY "
        + time();
  }

  /**
   * Each device's rows come together. The first columns are the device's path, or the time and the
   * tags.
   */
  String ofDevices(List<Device> devices) {
    StringJoiner where = whereInRange();
    if (!devices.get(0).isTableModel()) {
      String paths = devices.stream().map(SelectStatements::path).collect(joining(", "));
      return "SELECT "
          + measurements(columns.values())
          + " FROM "
          + paths
          + where
          + " ALIGN BY DEVICE";
    }
    where.add(
        devices.stream()
            .map(device -> conditionsOf(device).collect(joining(" AND ", "(", ")")))
            .collect(joining(" OR ", "(", ")")));
    String order = columns.tags().stream().map(tag -> quote(tag) + ", ").collect(joining());
    String tags = columns.tags().stream().map(tag -> ", " + quote(tag)).collect(joining());
    String list = time() + tags + names(columns.values());
    return "SELECT "
        + list
        + " FROM "
        + table(devices.get(0))
        + where
        + " ORDER BY "
        + order
        + time();
  }

  private String time() {
    return columns.time().equals(DeviceColumns.TIME) ? columns.time() : quote(columns.time());
  }

  private StringJoiner whereInRange() {
    StringJoiner where = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
    if (startTime != Long.MIN_VALUE) {
      where.add(time() + " >= " + startTime);
    }
    if (endTime != Long.MAX_VALUE) {
      where.add(time() + " <= " + endTime);
    }
    return where;
  }

  private static String path(Device device) {
    return SchemaQueries.quotePath(device.target());
  }

  private static String table(Device device) {
    return SchemaQueries.quoteTable(device.database(), device.target());
  }

  private static String measurements(List<Value> selected) {
    return selected.stream()
        .map(id -> Identifiers.backquote(PathPattern.unquote(id.name())))
        .collect(joining(", "));
  }

  private static String names(List<Value> selected) {
    return selected.stream().map(id -> ", " + quote(id.name())).collect(joining());
  }

  private Stream<String> conditionsOf(Device device) {
    return columns.tags().stream().map(tag -> tagIs(quote(tag), device.tags().get(tag)));
  }

  /** IoTDB turns an equality into a path, in which an asterisk would be a wildcard. */
  private static String tagIs(String tag, @Nullable String value) {
    if (value == null) {
      return tag + " IS NULL";
    }
    String literal = "'" + value.replace("'", "''") + "'";
    String range = tag + " >= " + literal + " AND " + tag + " <= " + literal;
    return value.contains("*") ? range : tag + " = " + literal;
  }
}
