package io.walfeed.replay;

import io.walfeed.client.TopicInfo;
import io.walfeed.protocol.NamePattern;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What a topic selects, for reading the same from IoTDB by query. */
final class Selection {
  final boolean tableModel;
  final long startTime;
  final long endTime;
  final TimeUnit timeUnit;

  private final @Nullable String prefix;
  private final PathPattern path;
  private final NamePattern databases;
  private final NamePattern tables;

  /** The levels that the path of every selected device starts with. */
  private final List<String> trunk;

  Selection(TopicInfo topic) {
    Map<String, String> attributes = topic.attributes();
    tableModel = topic.tableModel();
    startTime = topic.startTime();
    endTime = topic.endTime();
    timeUnit = topic.timePrecision();
    prefix = attributes.get("pattern");
    path = new PathPattern(attributes.getOrDefault("path", "root.**"));
    databases = names(attributes, "database");
    tables = names(attributes, "table");
    // A prefix can end within a name.
    List<String> levels = prefix == null ? path.fixedLevels() : PathPattern.split(prefix);
    int fixed = prefix == null ? levels.size() : levels.size() - 1;
    trunk = fixed == 0 ? List.of("root") : levels.subList(0, fixed);
  }

  private static NamePattern names(Map<String, String> attributes, String key) {
    try {
      return new NamePattern(attributes.getOrDefault(key, ".*"));
    } catch (IllegalArgumentException e) {
      throw new ReplayException("the topic's " + key + " " + e.getMessage(), e);
    }
  }

  private static boolean matches(NamePattern pattern, String name) {
    try {
      return pattern.matches(name);
    } catch (NamePattern.TooComplexException e) {
      throw new ReplayException(String.valueOf(e.getMessage()), e);
    }
  }

  /** Whether anything in the database may be selected. */
  boolean selectsDatabase(String database) {
    if (tableModel) {
      return !database.equals("information_schema") && matches(databases, database);
    }
    return prefix == null ? path.matchesBelow(database) : selectsDevice(database);
  }

  boolean selectsTable(String table) {
    return matches(tables, table);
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

  /** The longest path that all selected devices of a tree database lie at or below. */
  String trunkIn(String database) {
    return trunk.size() > PathPattern.split(database).size() ? String.join(".", trunk) : database;
  }

  /** Tree model: the narrowest path that GRANT takes and that covers every selected series. */
  String pathToGrant() {
    String series = prefix == null ? path.exactSeries() : null;
    return series != null ? series : String.join(".", trunk) + ".**";
  }

  /** Tree model: whether a privilege on that path covers every selected series. */
  boolean isCoveredBy(String granted) {
    PathPattern grant = new PathPattern(granted);
    if (grant.exactSeries() == null) {
      return grant.matchesDevice(String.join(".", trunk));
    }
    String series = prefix == null ? path.exactSeries() : null;
    return series != null && PathPattern.names(series).equals(PathPattern.names(granted));
  }
}
