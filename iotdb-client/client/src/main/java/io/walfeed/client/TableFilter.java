package io.walfeed.client;

import io.walfeed.protocol.NamePattern;
import java.util.Map;

/** The databases and tables that a table topic selects, matched as the DataNode matches them. */
public final class TableFilter {
  private final NamePattern databases;
  private final NamePattern tables;

  private TableFilter(Map<String, String> attributes) {
    databases = pattern(attributes, "database");
    tables = pattern(attributes, "table");
  }

  /**
   * Reads {@code database} and {@code table} from a topic's attributes. One that is absent selects
   * all.
   *
   * @throws IllegalArgumentException if one is not a usable regular expression
   */
  public static TableFilter of(Map<String, String> attributes) {
    return new TableFilter(attributes);
  }

  private static NamePattern pattern(Map<String, String> attributes, String key) {
    try {
      return new NamePattern(attributes.getOrDefault(key, ".*"));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("the topic's " + key + " " + e.getMessage(), e);
    }
  }

  /**
   * Whether tables of that database may be selected.
   *
   * @throws IllegalStateException if the expression takes too long to match the name
   */
  public boolean selectsDatabase(String database) {
    return databases.matches(database);
  }

  /**
   * Whether a table of that name is selected, in a database that is.
   *
   * @throws IllegalStateException if the expression takes too long to match the name
   */
  public boolean selectsTable(String table) {
    return tables.matches(table);
  }
}
