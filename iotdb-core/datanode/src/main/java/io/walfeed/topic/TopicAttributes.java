package io.walfeed.topic;

import com.google.common.collect.Iterables;
import io.walfeed.common.PathPattern;
import io.walfeed.filter.Selector;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Tells an incremental topic from a stock one, and checks its keys. */
public final class TopicAttributes {
  static final String MODE = "mode";
  static final String START_TIME = "start-time";
  static final String END_TIME = "end-time";
  static final String ORDER = "order";
  static final String RETENTION_BYTES = "retention.bytes";
  static final String RETENTION_MS = "retention.ms";

  private static final String PATH_LIST = "path-list";
  private static final String FORMAT = "format";

  /** IoTDB renamed this format in 2.0.10 and 1.3.7. Both are accepted, on every release. */
  private static final List<String> ROW_FORMATS =
      List.of("SessionDataSetsHandler", "SubscriptionRecordHandler");

  private static final String SYSTEM_PREFIX = "__system.";
  private static final String DIALECT = SYSTEM_PREFIX + "sql-dialect";
  private static final Set<String> INCREMENTAL_MODES = Set.of("incremental", "consensus");
  private static final Set<String> STOCK_MODES = Set.of("live", "snapshot");
  private static final List<String> TREE_KEYS =
      List.of(Selector.PATH, Selector.EXCLUDE_PATH, Selector.PATTERN);
  private static final List<String> TABLE_NAME_KEYS = List.of(Selector.DATABASE, Selector.TABLE);
  private static final List<String> TABLE_KEYS =
      List.of(Selector.DATABASE, Selector.TABLE, Selector.COLUMN_FILTER, Selector.TAG_FILTER);
  private static final List<String> COMMON_KEYS =
      List.of(
          MODE,
          Selector.VALUE_FILTER,
          START_TIME,
          END_TIME,
          ORDER,
          FORMAT,
          RETENTION_BYTES,
          RETENTION_MS);

  private TopicAttributes() {}

  public static boolean isIncremental(Map<String, String> typed) {
    return modes(typed).stream().anyMatch(INCREMENTAL_MODES::contains);
  }

  /** IoTDB would silently treat a misspelt mode as {@code live}. */
  public static void requireKnownMode(Map<String, String> typed) {
    for (String mode : modes(typed)) {
      if (!INCREMENTAL_MODES.contains(mode) && !STOCK_MODES.contains(mode)) {
        throw new IllegalArgumentException(
            "unknown mode '" + mode + "'; use incremental, consensus, live or snapshot");
      }
    }
  }

  public static boolean isTableModel(Map<String, String> attributes) {
    return "table".equalsIgnoreCase(attributes.get(DIALECT));
  }

  public static boolean namesTables(Map<String, String> typed) {
    return typed.keySet().stream().map(TopicAttributes::lowerCase).anyMatch(TABLE_KEYS::contains);
  }

  /**
   * The attributes as IoTDB stores them. It parses {@code path} itself, and takes only one. So that
   * gets the first of a list, and the list a key of its own.
   */
  public static Map<String, String> forHost(Map<String, String> attributes) {
    Map<String, String> stored = new TreeMap<>(attributes);
    String list = attributes.getOrDefault(Selector.PATH, "");
    List<String> paths = PathPattern.split(list, ',');
    if (paths.size() > 1) {
      stored.put(PATH_LIST, list);
    }
    stored.replace(Selector.PATH, paths.get(0).strip());
    return stored;
  }

  /** The inverse of {@link #forHost}. */
  public static Map<String, String> fromHost(Map<String, String> stored) {
    Map<String, String> attributes = new HashMap<>(stored);
    String list = attributes.remove(PATH_LIST);
    if (list != null) {
      attributes.put(Selector.PATH, list);
    }
    return Map.copyOf(attributes);
  }

  /** Keeps only the SQL dialect and, if asked, the attributes that select by name. */
  static Map<String, String> scopeOf(Map<String, String> typed, boolean withNames) {
    List<String> names = isTableModel(typed) ? TABLE_NAME_KEYS : TREE_KEYS;
    Map<String, String> scope = new TreeMap<>(typed);
    scope
        .keySet()
        .removeIf(key -> !key.equals(DIALECT) && !(withNames && names.contains(lowerCase(key))));
    return scope;
  }

  /** An incremental topic's attributes, with the keys and the mode in lower case. */
  static Map<String, String> normalize(Map<String, String> typed) {
    Map<String, String> attributes = new TreeMap<>();
    typed.forEach(
        (typedKey, value) -> {
          String key = lowerCase(typedKey);
          check(key, value, isTableModel(typed));
          boolean isNow =
              (key.equals(START_TIME) || key.equals(END_TIME)) && lowerCase(value).equals("now");
          if (attributes.put(key, key.equals(MODE) || isNow ? lowerCase(value) : value) != null) {
            throw givenTwice(key);
          }
        });
    return attributes;
  }

  /** A topic's attributes with some given another value, and some put back to their default. */
  static Map<String, String> alter(
      Map<String, String> attributes, Map<String, String> set, List<String> unset) {
    Map<String, String> altered = new TreeMap<>(attributes);
    Set<String> seen = new HashSet<>();
    for (String typedKey : Iterables.concat(set.keySet(), unset)) {
      String key = lowerCase(typedKey);
      if (key.equals(MODE) || key.startsWith(SYSTEM_PREFIX)) {
        throw new IllegalArgumentException("'" + key + "' cannot be altered");
      }
      if (!seen.add(key)) {
        throw givenTwice(key);
      }
      check(key, ROW_FORMATS.get(0), isTableModel(attributes));
      altered.remove(key);
    }
    set.forEach((key, value) -> altered.put(lowerCase(key), value));
    if (altered.containsKey(Selector.PATTERN)
        && set.keySet().stream().anyMatch(key -> lowerCase(key).equals(Selector.PATH))) {
      throw new IllegalArgumentException("'pattern' would win over 'path'; unset it too");
    }
    return altered;
  }

  private static IllegalArgumentException givenTwice(String key) {
    return new IllegalArgumentException("the attribute '" + key + "' is given twice");
  }

  private static void check(String key, String value, boolean tableModel) {
    List<String> filters = tableModel ? TABLE_KEYS : TREE_KEYS;
    if (key.startsWith("processor")) {
      throw new IllegalArgumentException(
          "an incremental topic runs no processor; remove '" + key + "'");
    }
    if (key.equals(FORMAT) && ROW_FORMATS.stream().noneMatch(value.strip()::equalsIgnoreCase)) {
      throw new IllegalArgumentException(
          "an incremental topic delivers rows, so its format is %s, not '%s'"
              .formatted(String.join(" or ", ROW_FORMATS), value));
    }
    if ((tableModel ? TREE_KEYS : TABLE_KEYS).contains(key)) {
      throw new IllegalArgumentException(
          "'%s' does not apply to a topic created in the %s dialect; use %s"
              .formatted(key, tableModel ? "table" : "tree", String.join(" or ", filters)));
    }
    if (!filters.contains(key) && !COMMON_KEYS.contains(key) && !key.startsWith(SYSTEM_PREFIX)) {
      throw new IllegalArgumentException(
          "unknown attribute '%s'; an incremental topic takes %s, %s"
              .formatted(key, String.join(", ", filters), String.join(", ", COMMON_KEYS)));
    }
  }

  private static List<String> modes(Map<String, String> typed) {
    return typed.entrySet().stream()
        .filter(attribute -> lowerCase(attribute.getKey()).equals(MODE))
        .map(attribute -> lowerCase(attribute.getValue()))
        .toList();
  }

  private static String lowerCase(String typed) {
    return typed.strip().toLowerCase(Locale.ROOT);
  }
}
