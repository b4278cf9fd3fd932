package io.walfeed.replay.schema;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.walfeed.common.DataType;
import io.walfeed.common.Identifiers;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.postgres.ColumnType;
import io.walfeed.replay.postgres.ExactValues;
import io.walfeed.replay.postgres.PgEncoding;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.state.NameRegistry.SourceColumn;
import io.walfeed.replay.support.FatalException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One of the target's tables, as it was defined at one moment.
 *
 * @param sql its quoted name, with the schema
 * @param constraint the quoted name of its unique key
 * @param narrow it has one row for each point
 * @param columns in the table's order
 * @param levels the values that a device's path gives the columns for its levels
 */
public record TargetTable(
    String sql,
    String constraint,
    boolean narrow,
    TimeUnit precision,
    Map<ColumnId, Column> columns,
    TableDefinition definition,
    PgEncoding encoding,
    Function<DeviceKey, Map<ColumnId, String>> levels) {
  /**
   * A column.
   *
   * @param declared null if it is no type that the replay writes
   * @param accepted the types whose values go here, as far as each fits
   * @param valueType the type that its values have when they are read
   */
  public record Column(
      SourceColumn source,
      String name,
      String sql,
      TableDefinition.Attribute attribute,
      @Nullable ColumnType declared,
      Set<DataType> accepted,
      DataType valueType) {
    static Column of(
        SourceColumn source, String name, TableDefinition.Attribute attribute, TimeUnit precision) {
      ColumnType declared = ColumnType.named(attribute.type());
      DataType held = source.type();
      if (declared != null && declared.kind() == ColumnType.Kind.NUMERIC) {
        held = declared.mayHold(held) ? held : DataType.DOUBLE;
      } else if (declared != null && !declared.wire().canHold(held)) {
        held = declared.wire().iotdbType;
      }
      Set<DataType> accepted = ColumnPlan.acceptedTypes(source, declared, precision);
      return new Column(source, name, Identifiers.quote(name), attribute, declared, accepted, held);
    }

    public ColumnId id() {
      return source.id();
    }

    public boolean accepts(DataType values) {
      return accepted.contains(values);
    }

    /** The type that its values are sent as. */
    public @Nullable PgType type() {
      return declared == null ? null : declared.wire();
    }

    public PgType knownType() {
      return requireNonNull(type());
    }

    public boolean isNumeric() {
      return declared != null && declared.kind() == ColumnType.Kind.NUMERIC;
    }
  }

  public ExactValues exactValues(Column column) {
    ColumnType type = requireNonNull(column.declared);
    return new ExactValues(type, column.sql + " of " + sql, precision, encoding);
  }

  /** The column for values of this name and type; null if there is none. */
  public @Nullable Column columnFor(ColumnId id, DataType type) {
    Column column = columns.get(id);
    if (column != null && column.source.type() == type && column.accepts(type)) {
      return column;
    }
    Column sibling = columns.get(id.forType(type));
    if (sibling != null && sibling.accepts(type)) {
      return sibling;
    }
    return column != null && column.accepts(type) ? column : null;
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

  /** Whether a constraint could refuse a row for lacking one of its values. */
  public boolean constrainsValues() {
    return definition.isConstrained()
        || columnsWhere(ColumnId::isValue).stream().anyMatch(column -> column.attribute.notNull());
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
        fields().stream().collect(groupingBy(field -> narrow ? "" : field.id().name())).values()) {
      for (Column field : same.size() > 1 ? same : List.<Column>of()) {
        others.put(
            field.id(), same.stream().filter(other -> !other.id().equals(field.id())).toList());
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
      Column now = columns.get(old.id());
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
      return fields().stream().map(field -> field.id().name()).toList();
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
