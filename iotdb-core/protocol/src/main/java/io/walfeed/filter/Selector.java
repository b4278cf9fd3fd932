package io.walfeed.filter;

import io.walfeed.common.PathPattern;
import io.walfeed.filter.Expression.Subject;
import io.walfeed.protocol.Event;
import io.walfeed.protocol.NamePattern;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a topic's attributes select, apart from times. A method that matches a database's or a
 * table's name can throw {@link NamePattern.TooComplexException}.
 */
public final class Selector {
  public static final String PATH = "path";
  public static final String EXCLUDE_PATH = "exclude-path";
  public static final String PATTERN = "pattern";
  public static final String DATABASE = "database";
  public static final String TABLE = "table";
  public static final String COLUMN_FILTER = "column-filter";
  public static final String TAG_FILTER = "tag-filter";
  public static final String VALUE_FILTER = "value-filter";

  /** What a column filter can test. */
  static final List<String> COLUMN_PROPERTIES =
      List.of("database", "table_name", "column_name", "datatype", "category");

  private static final int MOST_PATHS = 500;

  private final Map<String, String> attributes;
  private final @Nullable SeriesPattern series;
  private final NamePattern databases;
  private final NamePattern tables;
  private final @Nullable Expression columns;
  private final @Nullable Expression tags;
  private final @Nullable Expression values;

  /** For attributes that an agent has checked. */
  public Selector(Map<String, String> attributes, boolean tableModel) {
    this(attributes, tableModel, SeriesPattern::ofPath, SeriesPattern::ofPrefix);
  }

  /**
   * Parses the attributes, whose keys are in lower case.
   *
   * @param path checks and parses one path
   * @throws IllegalArgumentException naming the attribute that is wrong
   */
  public Selector(
      Map<String, String> attributes,
      boolean tableModel,
      Function<String, SeriesPattern> path,
      Function<String, SeriesPattern> prefix) {
    this.attributes = attributes;
    series = tableModel ? null : seriesOf(path, prefix);
    databases = read(attributes, DATABASE, ".*", NamePattern::new);
    tables = read(attributes, TABLE, ".*", NamePattern::new);
    columns = expression(COLUMN_FILTER, Subject.COLUMNS);
    tags = expression(TAG_FILTER, Subject.TAGS);
    values = expression(VALUE_FILTER, tableModel ? Subject.TABLE_VALUES : Subject.TREE_VALUES);
  }

  /** Parses an attribute or its default, and puts the key before the message of a failure. */
  public static <T> T read(
      Map<String, String> attributes, String key, String otherwise, Function<String, T> parser) {
    try {
      return parser.apply(attributes.getOrDefault(key, otherwise));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(key + " " + e.getMessage(), e);
    }
  }

  private SeriesPattern seriesOf(
      Function<String, SeriesPattern> path, Function<String, SeriesPattern> prefix) {
    Function<String, List<SeriesPattern>> paths = text -> split(text).stream().map(path).toList();
    List<SeriesPattern> included =
        attributes.containsKey(PATTERN)
            ? List.of(read(attributes, PATTERN, "root", prefix))
            : read(attributes, PATH, "root.**", paths);
    if (attributes.containsKey(EXCLUDE_PATH)) {
      return new PatternList(included, read(attributes, EXCLUDE_PATH, "", paths));
    }
    return included.size() == 1 ? included.get(0) : new PatternList(included, List.of());
  }

  private static List<String> split(String list) {
    List<String> paths = PathPattern.split(list, ',').stream().map(String::strip).toList();
    if (paths.size() > MOST_PATHS) {
      throw new IllegalArgumentException(
          "may list %d paths, and lists %d".formatted(MOST_PATHS, paths.size()));
    }
    return paths;
  }

  private @Nullable Expression expression(String key, Subject subject) {
    return attributes.getOrDefault(key, "true").strip().equalsIgnoreCase("true")
        ? null
        : read(attributes, key, "", text -> new Expression(text, subject));
  }

  /** Whether an agent of the first release, which has no filters, would fail to parse these. */
  public static boolean hasFilters(Map<String, String> attributes) {
    return PathPattern.split(attributes.getOrDefault(PATH, ""), ',').size() > 1
        || List.of(EXCLUDE_PATH, COLUMN_FILTER, TAG_FILTER, VALUE_FILTER).stream()
            .anyMatch(attributes::containsKey);
  }

  /** Null in the table model. */
  public @Nullable SeriesPattern series() {
    return series;
  }

  /** Null if there is none. */
  public @Nullable Expression tagFilter() {
    return tags;
  }

  /** Null if there is none. */
  public @Nullable Expression valueFilter() {
    return values;
  }

  public boolean hasColumnFilter() {
    return columns != null;
  }

  /** Whether anything in a database of the topic's model may be selected. */
  public boolean selectsDatabase(String database) {
    return series == null ? databases.matches(database) : series.mayOverlapDatabase(database);
  }

  /** Whether every column of every device or table of a selected database is selected. */
  public boolean selectsAllColumnsIn(String database) {
    return series == null
        ? !attributes.containsKey(TABLE) && columns == null
        : series.coversDatabase(database);
  }

  /** For a device, or for a table in a selected database. */
  public Match match(String deviceOrTable) {
    if (series != null) {
      return series.match(deviceOrTable);
    }
    if (!tables.matches(deviceOrTable)) {
      return Match.NONE;
    }
    return columns == null ? Match.ALL : Match.SOME_COLUMNS;
  }

  /**
   * For a column of a device or table that is selected. Tags always are.
   *
   * @param type IoTDB's name of it
   * @param category TAG, FIELD or ATTRIBUTE
   */
  public boolean selectsColumn(
      String database, String deviceOrTable, String column, String type, String category) {
    if (series != null) {
      return series.matches(deviceOrTable, column);
    }
    return columns == null
        || category.equals("TAG")
        || columns.passes(properties(database, deviceOrTable, column, type, category));
  }

  private static Map<String, String> properties(String... values) {
    Map<String, String> properties = new HashMap<>();
    for (int i = 0; i < values.length; i++) {
      properties.put(COLUMN_PROPERTIES.get(i), values[i].toLowerCase(Locale.ROOT));
    }
    return properties;
  }

  /** Whether the tag filter takes a device that has these tags, and no others. */
  public boolean selectsTags(Map<String, String> device) {
    return tags == null || tags.passes(device);
  }

  /**
   * Tree model: the paths that a user must be able to read. A value filter tells something about
   * the series that it tests, so those count too.
   */
  public List<String> pathsToRead() {
    List<String> paths = new ArrayList<>(series == null ? List.of() : series.enclosingPaths());
    for (String path : values == null ? List.<String>of() : List.copyOf(paths)) {
      if (!new PathPattern(path).matchesEveryMeasurement()) {
        paths.add(path.substring(0, path.length() - PathPattern.lastLevel(path).length()) + "*");
      }
    }
    return paths.stream().distinct().toList();
  }

  /** An event of that selected database, narrowed to what is selected; null if that is nothing. */
  public @Nullable Event narrow(Event event, String database) {
    SeriesPattern selected = series;
    if (selected != null) {
      List<String> paths =
          event.paths().stream()
              .flatMap(path -> narrow(selected, path, event.kind()).stream())
              .filter(path -> new PathPattern(path).matchesBelow(database))
              .distinct()
              .toList();
      return paths.isEmpty() ? null : event.withNames(paths, event.columns());
    }
    String table = event.table();
    if (table == null) {
      return event;
    }
    Expression filter = columns;
    List<String> kept =
        event.columns().stream()
            .filter(name -> filter == null || filter.mayPass(properties(database, table, name)))
            .toList();
    return tables.matches(table)
            && mayHaveTags(event.tags())
            && kept.isEmpty() == event.columns().isEmpty()
        ? event.withNames(List.of(), kept)
        : null;
  }

  /** A dropped database keeps its name, since all of it is gone. */
  private static List<String> narrow(SeriesPattern selected, String path, Event.Kind kind) {
    List<String> narrowed = selected.narrow(path);
    return kind == Event.Kind.DROP_DATABASE && !narrowed.isEmpty() ? List.of(path) : narrowed;
  }

  private boolean mayHaveTags(List<Event.TagMatch> conditions) {
    Map<String, @Nullable String> known = new HashMap<>();
    for (Event.TagMatch tag : conditions) {
      if (tag.name() != null) {
        known.put(tag.name(), tag.value());
      }
    }
    return tags == null || tags.mayPass(known);
  }
}
