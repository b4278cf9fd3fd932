package io.walfeed.client;

import io.walfeed.common.PathPattern;
import io.walfeed.filter.Expression;
import io.walfeed.filter.Match;
import io.walfeed.filter.Selector;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a topic selects, matched as the DataNode matches it. A method that tests the name of a
 * database or a table throws IllegalStateException if the topic's expression takes too long.
 */
public final class TopicSelection {
  /** IoTDB's own databases, which hold no user data or are visible only to auditors. */
  private static final Set<String> UNSELECTABLE =
      Set.of("information_schema", "__audit", "root.__audit");

  private final TopicInfo topic;
  private final boolean hasAttributes;
  private final Selector selector;

  /**
   * Parses a topic's attributes.
   *
   * @param hasAttributes see {@link #hasAttributes}
   * @throws IllegalArgumentException if they are of a later release
   */
  public TopicSelection(TopicInfo topic, boolean hasAttributes) {
    this.topic = topic;
    this.hasAttributes = hasAttributes;
    try {
      selector = new Selector(topic.attributes(), topic.tableModel());
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("the topic's " + e.getMessage(), e);
    }
  }

  /** During an upgrade of IoTDB, attributes count only if every DataNode still logs them. */
  public static TopicSelection of(TopicInfo topic, Collection<IotdbRelease> releases) {
    boolean logged = releases.stream().allMatch(IotdbRelease::logsAttributes);
    return new TopicSelection(topic, topic.tableModel() && logged);
  }

  public TopicInfo topic() {
    return topic;
  }

  public boolean tableModel() {
    return topic.tableModel();
  }

  /**
   * Whether the feed has ATTRIBUTE columns, which IoTDB stopped logging in 2.0.4. If not, history
   * leaves them out too, since they would be set in its rows and null in all later ones.
   */
  public boolean hasAttributes() {
    return hasAttributes;
  }

  long startTime() {
    return topic.startTime();
  }

  long endTime() {
    return topic.endTime();
  }

  public boolean hasValueFilter() {
    return selector.valueFilter() != null;
  }

  Selector selector() {
    return selector;
  }

  /** Whether anything in the database may be selected. */
  public boolean selectsDatabase(String database) {
    return !UNSELECTABLE.contains(database) && selector.selectsDatabase(database);
  }

  /** Table model: whether a table of that name is selected, in a database that is. */
  public boolean selectsTable(String table) {
    return selector.match(table) != Match.NONE;
  }

  /** Table model: whether a device is selected, given its tags that are not null. */
  public boolean selectsTags(Map<String, String> tags) {
    return selector.selectsTags(tags);
  }

  /**
   * Table model: whether a column of a selected table is.
   *
   * @param type IoTDB's name of it, such as INT32
   */
  public boolean selectsColumn(
      String database, String table, String column, String type, Column.Category category) {
    return selector.selectsColumn(database, table, column, type, category.name());
  }

  /** Tree model: whether any of the device's measurements may be selected. */
  public boolean selectsDevice(String device) {
    return selector.match(device) != Match.NONE;
  }

  /** Tree model. */
  public boolean selectsMeasurement(String device, String measurement) {
    return selectsColumn("", device, measurement, "", Column.Category.FIELD);
  }

  /** Null unless the column is delivered, or the value filter tests it. */
  DeviceColumns.@Nullable Value toRead(
      String database, String target, String name, String type, Column.Category category) {
    if (category == Column.Category.ATTRIBUTE && !hasAttributes) {
      return null;
    }
    boolean delivered = selectsColumn(database, target, name, type, category);
    Expression filter = selector.valueFilter();
    boolean tested =
        filter != null && filter.names().contains(tableModel() ? name : PathPattern.unquote(name));
    return delivered || tested ? new DeviceColumns.Value(name, type, category, delivered) : null;
  }

  /** The longest path that all selected devices of a tree database lie at or below. */
  String commonPathIn(String database) {
    List<String> common = null;
    for (String path : selector.pathsToRead()) {
      PathPattern pattern = new PathPattern(path);
      if (pattern.matchesBelow(database)) {
        common =
            common == null
                ? pattern.fixedLevels()
                : PathPattern.commonStart(common, pattern.fixedLevels());
      }
    }
    return common != null && common.size() > PathPattern.split(database).size()
        ? String.join(".", common)
        : database;
  }
}
