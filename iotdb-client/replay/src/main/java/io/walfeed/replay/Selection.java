package io.walfeed.replay;

import io.walfeed.client.TopicInfo;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a topic selects, for reading the same from IoTDB by query. */
final class Selection {
  final boolean tableModel;
  final long startTime;
  final long endTime;

  private final @Nullable String prefix;
  private final PathPattern path;
  private final Pattern databases;
  private final Pattern tables;

  Selection(TopicInfo topic) {
    Map<String, String> attributes = topic.attributes();
    tableModel = topic.tableModel();
    startTime = topic.startTime();
    endTime = topic.endTime();
    prefix = attributes.get("pattern");
    path = new PathPattern(attributes.getOrDefault("path", "root.**"));
    databases = Pattern.compile(attributes.getOrDefault("database", ".*"));
    tables = Pattern.compile(attributes.getOrDefault("table", ".*"));
  }

  boolean selectsDatabase(String database) {
    return tableModel
        ? !database.equals("information_schema") && databases.matcher(database).matches()
        : !database.equals("root.__system");
  }

  boolean selectsTable(String table) {
    return tables.matcher(table).matches();
  }

  /** Whether any of the device's measurements may be selected. */
  boolean selectsDevice(String device) {
    return prefix == null
        ? path.matchesDevice(device)
        : device.startsWith(prefix) || prefix.startsWith(device + ".");
  }

  boolean selectsMeasurement(String device, String measurement) {
    return prefix == null
        ? path.matchesMeasurement(measurement)
        : (device + "." + measurement).startsWith(prefix);
  }
}
