package io.walfeed.replay.schema;

import static io.walfeed.common.Identifiers.quote;
import static java.util.Objects.requireNonNull;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.AlterTable;
import io.walfeed.replay.postgres.ColumnType;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.postgres.ReplicaIdentity;
import io.walfeed.replay.schema.TableDefinition.Attribute;
import io.walfeed.replay.schema.TableDefinition.UniqueKey;
import io.walfeed.replay.state.NameRegistry;
import io.walfeed.replay.state.NameRegistry.Maker;
import io.walfeed.replay.state.NameRegistry.SourceColumn;
import io.walfeed.replay.state.NameRegistry.TableKind;
import io.walfeed.replay.state.NameRegistry.TableName;
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.state.StateSchema;
import io.walfeed.replay.support.FatalException;
import java.sql.SQLException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads and checks the target's tables, and carries out their plans, through one session. */
record SchemaManager(
    NameRegistry names, TablePlanner planner, TableRouter router, Consumer<String> log) {
  /** Reads a recorded table, and throws if it has been changed so that it cannot hold the rows. */
  TargetTable read(TableId id, TableKind kind) throws SQLException {
    TableName table = requireNonNull(planner.find(id, kind));
    String sql = planner.sql(table.name());
    TableDefinition definition = TableDefinition.read(names.session(), sql);
    if (definition.traits().unreadable() != null) {
      throw new FatalException(definition.traits().unreadable());
    }
    Map<String, SourceColumn> recorded = names.columns(table);
    Map<ColumnId, TargetTable.Column> columns = match(definition.columns(), recorded);
    recorded.forEach((name, source) -> requireUsable(sql, name, source, columns.get(source.id())));
    Set<String> keyNames = TablePlanner.keyNames(recorded, kind);
    UniqueKey key = planner.findKey(sql, keyNames, id);
    if (key == null && !keyNames.isEmpty()) {
      throw new FatalException(sql + " has lost its unique key on " + keyNames + ": add it again");
    }
    FixedSettings settings = planner.settings();
    return new TargetTable(
        sql,
        key == null ? "" : quote(key.name()),
        settings.narrow() || kind == TableKind.LATEST,
        settings.precision(),
        columns,
        definition,
        names.session().encoding,
        router::levelsOf);
  }

  private void requireUsable(
      String table, String name, SourceColumn source, TargetTable.@Nullable Column column) {
    boolean needed = !source.id().isValue() && !source.id().isJson();
    // The replay writes its own values unchecked, except for keys, levels and times.
    boolean checked = source.id().role() != ColumnId.Role.OWN || source.id().equals(ColumnId.TIME);
    ColumnType declared = column == null ? null : column.declared();
    boolean usable =
        declared != null
            && (checked
                ? declared.mayHold(source.type())
                : declared.holdsAll(source.type()) && declared.wire().iotdbType == source.type());
    if (needed && !usable) {
      String type = PgType.forNewColumn(source.type(), planner.settings().precision()).sql;
      throw new FatalException(table + " needs a column " + name + " of type " + type);
    }
    if (column != null && source.id().isKey() && !column.attribute().deterministic()) {
      String problem = " has a collation that treats different keys as equal: use \"C\"";
      throw new FatalException("column " + column.sql() + " of " + table + problem);
    }
  }

  /** The recorded columns, and those that the user has added for a field's second type. */
  private Map<ColumnId, TargetTable.Column> match(
      Map<String, Attribute> actual, Map<String, SourceColumn> recorded) {
    TimeUnit precision = planner.settings().precision();
    Map<ColumnId, TargetTable.Column> columns = new LinkedHashMap<>();
    for (Map.Entry<String, Attribute> column : actual.entrySet()) {
      SourceColumn source = recorded.get(column.getKey());
      if (source != null) {
        columns.put(
            source.id(),
            TargetTable.Column.of(source, column.getKey(), column.getValue(), precision));
      }
    }
    if (columns.size() < actual.size()) {
      for (TargetTable.Column first : List.copyOf(columns.values())) {
        for (PgType type : first.id().isField() ? PgType.values() : new PgType[0]) {
          String name = PgNames.ofOtherType(first.name(), type.iotdbType);
          if (actual.containsKey(name) && !recorded.containsKey(name)) {
            SourceColumn other =
                new SourceColumn(first.id().forType(type.iotdbType), type.iotdbType, Maker.USER);
            columns.putIfAbsent(
                other.id(), TargetTable.Column.of(other, name, actual.get(name), precision));
          }
        }
      }
    }
    return Collections.unmodifiableMap(columns);
  }

  /** Creates the table if need be, adds the missing columns while there is room, and commits. */
  TargetTable extend(TableId id, TableKind kind, WantedColumns wanted) throws SQLException {
    PgSession session = names.session();
    String schema = planner.settings().schema();
    TableName table = planner.find(id, kind);
    if (table == null) {
      ReplayLocks.lockNames(session);
      StateSchema.createSchema(session, schema);
      table = names.addTable(id, kind, schema, planner.chooseName(id, kind, Set.of()));
    }
    TablePlanner.Change change = planner.plan(id, kind, table.name(), names.columns(table), wanted);
    for (String name : change.columns().changed) {
      names.saveColumn(table, name, requireNonNull(change.columns().recorded.get(name)));
    }
    // A table that this transaction creates is invisible to others, so it can be locked freely.
    for (String statement : change.creation()) {
      session.execute(statement);
    }
    if (!change.alteration().isEmpty()) {
      AlterTable.alter(session, change.sql(), change.alteration());
      ReplicaIdentity.setIfMissing(session, change.sql());
    }
    TargetTable extended = read(id, kind);
    session.commit();
    change.columns().remarks.forEach(remark -> log.accept("In " + change.sql() + ", " + remark));
    return extended;
  }
}
