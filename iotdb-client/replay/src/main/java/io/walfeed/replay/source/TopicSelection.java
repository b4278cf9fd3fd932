package io.walfeed.replay.source;

import io.walfeed.client.TableFilter;
import io.walfeed.client.TopicInfo;
import io.walfeed.replay.model.PathPattern;
import io.walfeed.replay.support.FatalException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a topic selects, in the terms that are needed to read the same from IoTDB by query. */
public final class TopicSelection {
  /** IoTDB's own databases, which hold no user data or are visible only to auditors. */
  private static final Set<String> UNSELECTABLE =
      Set.of("information_schema", "__audit", "root.__audit");

  /** A regular expression that only lists names. */
  private static final Pattern NAMES = Pattern.compile("[\\p{L}\\p{N}_|]+");

  public final boolean tableModel;

  /**
   * Whether the feed has ATTRIBUTE columns, which IoTDB stopped logging in 2.0.4. If not, a
   * backfill leaves them out too, since they would be set in its rows and null in all later ones.
   */
  public final boolean hasAttributes;

  public final long startTime;
  public final long endTime;
  public final TimeUnit timeUnit;

  private final @Nullable String prefix;
  private final PathPattern path;
  private final TableFilter tableFilter;
  private final Map<String, String> attributes;

  /** The levels that the path of every selected device starts with. */
  private final List<String> commonLevels;

  public TopicSelection(TopicInfo topic, boolean hasAttributes) {
    this.hasAttributes = hasAttributes;
    attributes = topic.attributes();
    tableModel = topic.tableModel();
    startTime = topic.startTime();
    endTime = topic.endTime();
    timeUnit = topic.timePrecision();
    prefix = attributes.get("pattern");
    path = new PathPattern(attributes.getOrDefault("path", "root.**"));
    tableFilter = orFail(topic::tableFilter);
    // A prefix can end within a name.
    List<String> levels = prefix == null ? path.fixedLevels() : PathPattern.split(prefix);
    int fixed = prefix == null ? levels.size() : levels.size() - 1;
    commonLevels = fixed == 0 ? List.of("root") : levels.subList(0, fixed);
  }

  /** The table filter throws if an expression is invalid, or takes too long to match. */
  private static <T> T orFail(Supplier<T> filtering) {
    try {
      return filtering.get();
    } catch (IllegalArgumentException | IllegalStateException e) {
      throw new FatalException(String.valueOf(e.getMessage()), e);
    }
  }

  /** Whether anything in the database may be selected. */
  boolean selectsDatabase(String database) {
    if (UNSELECTABLE.contains(database)) {
      return false;
    }
    if (tableModel) {
      return orFail(() -> tableFilter.selectsDatabase(database));
    }
    return prefix == null ? path.matchesBelow(database) : selectsDevice(database);
  }

  /** All the names that {@code database} or {@code table} can match; none if they are unlimited. */
  List<String> listedNames(String key) {
    String names = attributes.getOrDefault(key, ".*").replaceFirst("^\\((.*)\\)$", "$1");
    return NAMES.matcher(names).matches()
        ? Stream.of(names.toLowerCase(Locale.ROOT).split("\\|")).filter(n -> !n.isEmpty()).toList()
        : List.of();
  }

  boolean selectsTable(String table) {
    return orFail(() -> tableFilter.selectsTable(table));
  }

  /** Whether any of the device's measurements may be selected. */
  boolean selectsDevice(String device) {
    return prefix == null
        ? path.matchesDevice(device)
        : device.startsWith(prefix) || prefix.startsWith(device + ".");
  }

  public boolean selectsMeasurement(String device, String measurement) {
    return prefix == null
        ? path.matchesMeasurement(measurement)
        : (device + "." + measurement).startsWith(prefix);
  }

  /** The longest path that all selected devices of a tree database lie at or below. */
  String commonPathIn(String database) {
    return commonLevels.size() > PathPattern.split(database).size()
        ? String.join(".", commonLevels)
        : database;
  }

  /** Tree model: the narrowest path that GRANT takes and that covers every selected series. */
  String pathToGrant() {
    String series = prefix == null ? path.exactSeries() : null;
    return series != null ? series : String.join(".", commonLevels) + ".**";
  }

  /** Tree model: whether a privilege on that path covers every selected series. */
  boolean isCoveredBy(String granted) {
    PathPattern grant = new PathPattern(granted);
    if (grant.exactSeries() == null) {
      return grant.matchesDevice(String.join(".", commonLevels));
    }
    String series = prefix == null ? path.exactSeries() : null;
    return series != null && PathPattern.names(series).equals(PathPattern.names(granted));
  }
}
