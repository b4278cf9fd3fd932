package io.walfeed.replay.schema;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.Identifiers;
import io.walfeed.replay.postgres.PgEncoding;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.state.NameRegistry;
import io.walfeed.replay.support.FatalException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One of the target's tables, as it was defined at one moment.
 *
 * @param sql its quoted name, with the schema
 * @param constraint the quoted name of its unique key
 * @param narrow it has one row for each point
 * @param columns in the table's order
 */
public record TargetTable(
    String sql,
    String constraint,
    boolean narrow,
    TimeUnit precision,
    Map<ColumnId, Column> columns,
    TableDefinition definition,
    PgEncoding encoding) {

  /** A column. Its type is null if it is none that the replay writes. */
  public record Column(
      ColumnId id,
      String name,
      String sql,
      TableDefinition.Attribute attribute,
      @Nullable PgType type,
      DataType valueType) {
    /** If the user has changed the column's type, it now holds the values that fit that type. */
    static Column of(
        NameRegistry.SourceColumn source, String name, TableDefinition.Attribute attribute) {
      PgType type = PgType.named(attribute.type());
      DataType held = type == null || type.canHold(source.type()) ? source.type() : type.iotdbType;
      return new Column(source.id(), name, Identifiers.quote(name), attribute, type, held);
    }

    public boolean canHold(DataType values) {
      return type != null && type.canHold(values);
    }

    public PgType knownType() {
      return requireNonNull(type);
    }
  }

  public Column column(ColumnId id) {
    return requireNonNull(columns.get(id), id.name());
  }

  public boolean isTree() {
    return columns.containsKey(ColumnId.DEVICE);
  }

  public Column time() {
    return column(ColumnId.TIME);
  }

  /** The key, without time and measurement. */
  public List<Column> deviceKeys() {
    return columnsWhere(ColumnId::isDeviceKey);
  }

  public List<Column> fields() {
    return columnsWhere(ColumnId::isField);
  }

  /**
   * For each field, the columns that hold the same series' values of other types, if there are any.
   * A point has a value in only one of them, also after it is overwritten with another type.
   */
  public Map<ColumnId, List<Column>> columnsOfOtherTypes() {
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

  public List<Column> columnsWhere(Predicate<ColumnId> wanted) {
    return columns.values().stream().filter(column -> wanted.test(column.id())).toList();
  }

  /** Throws if the table or a column was replaced: new values would be separated from the old. */
  void requireColumnsOf(TargetTable before) {
    if (definition.oid() != before.definition.oid()) {
      String remedy = "If it has all the rows, start the replay again";
      throw new FatalException(sql + " was replaced while the replay ran. " + remedy);
    }
    for (Column old : before.columns.values()) {
      Column now = columns.get(old.id);
      if (now == null || now.attribute.number() != old.attribute.number()) {
        String message =
            "column %s of %s was renamed or dropped while the replay ran. Put it back, or start"
                + " the replay again to go on without its older values";
        throw new FatalException(message.formatted(old.sql, sql));
      }
    }
  }

  public static String list(Collection<Column> columns, String prefix) {
    return columns.stream().map(column -> prefix + column.sql()).collect(joining(", "));
  }

  /** Reads a key from the first columns of a row. */
  public static DeviceKey readKey(ResultSet row, List<Column> keys) throws SQLException {
    Map<ColumnId, String> values = new HashMap<>();
    for (int i = 0; i < keys.size(); i++) {
      String value = row.getString(i + 1);
      if (value != null) {
        values.put(keys.get(i).id(), value);
      }
    }
    return new DeviceKey(values);
  }

  /** The measurements that the device may have values for. */
  public List<String> measurements(PgSession session, DeviceKey device) throws SQLException {
    if (!narrow) {
      return fields().stream().map(field -> field.id.name()).toList();
    }
    WhereClause where = new WhereClause(this).device(device);
    String select = "SELECT DISTINCT " + column(ColumnId.MEASUREMENT).sql + " FROM " + sql;
    return session.queryStrings(select + where, where.parameters());
  }

  /** The devices that have rows. */
  public List<DeviceKey> devices(PgSession session) throws SQLException {
    List<Column> keys = deviceKeys();
    if (keys.isEmpty()) {
      return session.query("SELECT 1 FROM " + sql + " LIMIT 1", row -> new DeviceKey(Map.of()));
    }
    if (!isTree()) {
      return session.query(
          "SELECT DISTINCT " + list(keys, "") + " FROM " + sql, row -> readKey(row, keys));
    }
    // Steps through the index from device to device, without reading their rows.
    return session.query(
        String.format(
            "WITH RECURSIVE d(name) AS (SELECT min(t.%2$s) FROM %1$s t UNION ALL"
                + " SELECT (SELECT min(t.%2$s) FROM %1$s t WHERE t.%2$s > d.name)"
                + " FROM d WHERE name IS NOT NULL) SELECT name FROM d WHERE name IS NOT NULL",
            sql, keys.get(0).sql()),
        row -> readKey(row, keys));
  }
}
