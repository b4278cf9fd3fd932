package io.walfeed.replay;

import io.walfeed.client.TopicInfo;
import io.walfeed.protocol.NamePattern;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a topic selects, for reading the same from IoTDB by query. */
final class Selection {
  /** IoTDB's own, which hold no user's data or which it hides from all but its auditors. */
  private static final Set<String> UNSELECTABLE =
      Set.of("information_schema", "__audit", "root.__audit");

  /** A regular expression that only lists names. */
  private static final Pattern NAMES = Pattern.compile("[\\p{L}\\p{N}_|]+");

  final boolean tableModel;

  /** Whether the feed has the ATTRIBUTE columns of tables. */
  final boolean hasAttributes;

  final long startTime;
  final long endTime;
  final TimeUnit timeUnit;

  private final @Nullable String prefix;
  private final PathPattern path;
  private final NamePattern databases;
  private final NamePattern tables;
  private final Map<String, String> attributes;

  /** The levels that the path of every selected device starts with. */
  private final List<String> trunk;

  /** For all but reading the rows of tables. */
  Selection(TopicInfo topic) {
    this(topic, false);
  }

  Selection(TopicInfo topic, boolean hasAttributes) {
    this.hasAttributes = hasAttributes;
    attributes = topic.attributes();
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
    if (UNSELECTABLE.contains(database)) {
      return false;
    }
    if (tableModel) {
      return matches(databases, database);
    }
    return prefix == null ? path.matchesBelow(database) : selectsDevice(database);
  }

  /** Table model: all the databases that can ever match, or none if they cannot be listed. */
  List<String> namedDatabases() {
    return listedNames("database");
  }

  /** The same for tables. */
  List<String> namedTables() {
    return listedNames("table");
  }

  private List<String> listedNames(String key) {
    String names = attributes.getOrDefault(key, ".*").replaceFirst("^\\((.*)\\)$", "$1");
    return NAMES.matcher(names).matches()
        ? Stream.of(names.toLowerCase(Locale.ROOT).split("\\|")).filter(n -> !n.isEmpty()).toList()
        : List.of();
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
