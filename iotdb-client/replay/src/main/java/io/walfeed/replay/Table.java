package io.walfeed.replay;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A target table at one moment. Columns are only ever added.
 *
 * @param sql its quoted name, with the schema
 * @param constraint the quoted name of its unique key
 * @param narrow it has one row a point
 * @param columns in the table's order
 */
record Table(
    String sql,
    String constraint,
    boolean narrow,
    Precision precision,
    Map<ColumnId, Column> columns,
    Definition definition,
    Encoding encoding) {

  /**
   * A column of the target.
   *
   * @param type null if it is none that the replay writes
   * @param valueType what it holds
   */
  record Column(
      ColumnId id,
      String name,
      String sql,
      Definition.Attribute attribute,
      @Nullable PgType type,
      ValueType valueType) {
    /** If its owner has changed its type, it holds what fits that. */
    static Column of(ColumnId id, String name, Definition.Attribute attribute, ValueType first) {
      PgType type = PgType.named(attribute.type());
      ValueType held =
          Stream.concat(Stream.of(first), Stream.of(ValueType.values()))
              .filter(candidate -> candidate.fits(type))
              .findFirst()
              .orElse(first);
      return new Column(id, name, Names.quote(name), attribute, type, held);
    }

    String typeName() {
      return attribute.type();
    }

    PgType knownType() {
      return requireNonNull(type);
    }
  }

  Column column(ColumnId id) {
    return requireNonNull(columns.get(id), id.name());
  }

  Column time() {
    return column(ColumnId.TIME);
  }

  /** The key, without time. */
  List<Column> keys() {
    return where(ColumnId::isKey);
  }

  /** The key, without time and measurement. */
  List<Column> deviceKeys() {
    return where(id -> id.isKey() && !id.equals(ColumnId.MEASUREMENT));
  }

  List<Column> fields() {
    return where(ColumnId::isField);
  }

  /**
   * For each field that has any, the columns for the same series' values of other types. A point
   * has a value in only one of them, also when it is overwritten after its type was altered.
   */
  Map<ColumnId, List<Column>> columnsOfOtherTypes() {
    if (!narrow && columns.keySet().stream().allMatch(id -> id.otherType() == null)) {
      return Map.of();
    }
    Map<ColumnId, List<Column>> others = new HashMap<>();
    for (List<Column> same :
        fields().stream().collect(groupingBy(field -> narrow ? "" : field.id.name())).values()) {
      for (Column field : same.size() > 1 ? same : List.<Column>of()) {
        others.put(field.id, same.stream().filter(other -> !other.id.equals(field.id)).toList());
      }
    }
    return others;
  }

  List<Column> where(Predicate<ColumnId> wanted) {
    return columns.values().stream().filter(column -> wanted.test(column.id())).toList();
  }

  /** Stops if a column that held values is gone, since later values would part from those. */
  void requireColumnsOf(Table before) {
    if (definition.oid() != before.definition.oid()) {
      throw new ReplayException(
          sql
              + " was replaced while the replay ran. If it has all the rows, start the replay again");
    }
    for (Column old : before.columns.values()) {
      Column now = columns.get(old.id);
      if (now == null || now.attribute.number() != old.attribute.number()) {
        throw new ReplayException(
            String.format(
                "column %s of %s was renamed or dropped while the replay ran. Put it back, or start"
                    + " the replay again to go on without its older values",
                old.sql, sql));
      }
    }
  }

  static String list(Collection<Column> columns, String prefix) {
    return columns.stream().map(column -> prefix + column.sql()).collect(joining(", "));
  }

  /** Reads a key from the first columns of a row. */
  static Key readKey(ResultSet row, List<Column> keys) throws SQLException {
    Map<ColumnId, String> values = new HashMap<>();
    for (int i = 0; i < keys.size(); i++) {
      String value = row.getString(i + 1);
      if (value != null) {
        values.put(keys.get(i).id(), value);
      }
    }
    return new Key(values);
  }

  /** The devices that have rows. */
  List<Key> devices(Link link) throws SQLException {
    List<Column> keys = deviceKeys();
    if (keys.isEmpty()) {
      return link.query("SELECT 1 FROM " + sql + " LIMIT 1", row -> new Key(Map.of()));
    }
    if (!columns.containsKey(ColumnId.DEVICE)) {
      return link.query(
          "SELECT DISTINCT " + list(keys, "") + " FROM " + sql, row -> readKey(row, keys));
    }
    // Steps through the index from device to device, without reading their rows.
    return link.query(
        String.format(
            "WITH RECURSIVE d(name) AS (SELECT min(t.%2$s) FROM %1$s t UNION ALL"
                + " SELECT (SELECT min(t.%2$s) FROM %1$s t WHERE t.%2$s > d.name)"
                + " FROM d WHERE name IS NOT NULL) SELECT name FROM d WHERE name IS NOT NULL",
            sql, keys.get(0).sql()),
        row -> readKey(row, keys));
  }
}
