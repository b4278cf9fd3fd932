package io.walfeed.replay.schema;

import static io.walfeed.replay.model.Identifiers.quote;
import static io.walfeed.replay.schema.TableDefinition.uniqueKeys;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.Identifiers;
import io.walfeed.replay.model.PathPattern;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.AlterTable;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.postgres.ReplicaIdentity;
import io.walfeed.replay.schema.TableDefinition.Attribute;
import io.walfeed.replay.schema.TableDefinition.UniqueKey;
import io.walfeed.replay.state.NameRegistry;
import io.walfeed.replay.state.NameRegistry.SourceColumn;
import io.walfeed.replay.state.NameRegistry.TableName;
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.state.StateSchema;
import io.walfeed.replay.support.FatalException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Creates, alters and checks the target's tables, through one session. */
record SchemaManager(PgSession session, NameRegistry names, FixedSettings settings) {
  private static final int MAX_COLUMNS = 1600;
  private static final Set<String> SYSTEM_COLUMNS =
      Set.of("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid");

  /** Reads a recorded table, and throws if it has been changed so that it cannot hold the rows. */
  TargetTable read(TableId id, boolean latest) throws SQLException {
    TableName table = requireNonNull(find(id, latest));
    String sql = sql(table.name());
    TableDefinition definition = TableDefinition.read(session, sql);
    if (definition.traits().unreadable() != null) {
      throw new FatalException(definition.traits().unreadable());
    }
    Map<String, SourceColumn> recorded = names.columns(table);
    Map<ColumnId, TargetTable.Column> columns = match(definition.columns(), recorded);
    recorded.forEach((name, source) -> requireUsable(sql, name, source, columns.get(source.id())));
    UniqueKey key = findKey(sql, keyNames(recorded, latest), id);
    if (key == null) {
      throw new FatalException(
          sql + " has lost its unique key on " + keyNames(recorded, latest) + ": add it again");
    }
    boolean narrow = settings.narrow() || latest;
    String constraint = quote(key.name());
    return new TargetTable(
        sql, constraint, narrow, settings.precision(), columns, definition, session.encoding);
  }

  private void requireUsable(
      String table, String name, SourceColumn source, TargetTable.@Nullable Column column) {
    if (!source.id().isValue() && (column == null || !column.canHold(source.type()))) {
      String type = PgType.forNewColumn(source.type(), settings.precision()).sql;
      throw new FatalException(table + " needs a column " + name + " of type " + type);
    }
    if (column != null && source.id().isKey() && !column.attribute().deterministic()) {
      String problem = " has a collation that treats different keys as equal: use \"C\"";
      throw new FatalException("column " + column.sql() + " of " + table + problem);
    }
  }

  /** The recorded columns, and those that the user has added for a field's second type. */
  private static Map<ColumnId, TargetTable.Column> match(
      Map<String, Attribute> actual, Map<String, SourceColumn> recorded) {
    Map<ColumnId, TargetTable.Column> columns = new LinkedHashMap<>();
    for (Map.Entry<String, Attribute> column : actual.entrySet()) {
      SourceColumn source = recorded.get(column.getKey());
      if (source != null) {
        columns.put(source.id(), TargetTable.Column.of(source, column.getKey(), column.getValue()));
      }
    }
    if (columns.size() < actual.size()) {
      for (TargetTable.Column first : List.copyOf(columns.values())) {
        for (PgType type : first.id().isField() ? PgType.values() : new PgType[0]) {
          String name = PgNames.ofOtherType(first.name(), type.iotdbType);
          if (actual.containsKey(name) && !recorded.containsKey(name)) {
            SourceColumn other =
                new SourceColumn(first.id().forType(type.iotdbType), type.iotdbType);
            columns.put(other.id(), TargetTable.Column.of(other, name, actual.get(name)));
          }
        }
      }
    }
    return Collections.unmodifiableMap(columns);
  }

  /** Creates the table if need be, adds the missing columns while there is room, and commits. */
  TargetTable extend(TableId id, boolean latest, Map<ColumnId, DataType> columns)
      throws SQLException {
    Map<ColumnId, DataType> wanted = new LinkedHashMap<>(columns);
    TableName table = find(id, latest);
    // A table that this transaction has created is invisible to others, so it can be locked freely.
    boolean created = false;
    if (table == null) {
      table = chooseName(id, latest);
      created = !exists(table.name());
      if (created) {
        session.execute("CREATE TABLE " + sql(table.name()) + " ()");
      } else {
        adoptPrepared(sql(table.name()), id, wanted);
      }
    }
    String sql = sql(table.name());
    Map<String, SourceColumn> recorded = names.columns(table);
    Set<String> oldKey = keyNames(recorded, latest);
    List<String> changes = new ArrayList<>(addColumns(table, created, recorded, wanted));
    Set<String> key = keyNames(recorded, latest);
    if (created || (!key.equals(oldKey) && findKey(sql, key, id) == null)) {
      UniqueKey old = created ? null : findKey(sql, oldKey, id);
      if (old != null) {
        changes.add("DROP CONSTRAINT " + quote(old.name()));
      }
      // The new key keeps the old one's name, which other workers' statements still use.
      String name = old != null ? old.name() : PgNames.hashed(table.name() + "_key", table.name());
      boolean primary =
          id.isTree()
              && (created || uniqueKeys(session, sql).stream().noneMatch(UniqueKey::primary));
      String kind = primary ? " PRIMARY KEY " : " UNIQUE NULLS NOT DISTINCT ";
      String list = key.stream().map(Identifiers::quote).collect(joining(", ", "(", ")"));
      changes.add("ADD CONSTRAINT " + quote(name) + kind + list);
    }
    if (created) {
      String identity = id.isTree() ? "" : ", " + ReplicaIdentity.WHOLE_ROW;
      session.execute("ALTER TABLE " + sql + " " + String.join(", ", changes) + identity);
    } else if (!changes.isEmpty()) {
      AlterTable.alter(session, sql, String.join(", ", changes));
      ReplicaIdentity.setIfMissing(session, sql);
    }
    TargetTable extended = read(id, latest);
    session.commit();
    return extended;
  }

  /** Records the new columns, also in {@code recorded}, and returns the clauses that add them. */
  private List<String> addColumns(
      TableName table,
      boolean isNew,
      Map<String, SourceColumn> recorded,
      Map<ColumnId, DataType> wanted)
      throws SQLException {
    String sql = sql(table.name());
    Map<String, Attribute> actual = isNew ? Map.of() : TableDefinition.columns(session, sql);
    String usedSlots = "SELECT relnatts FROM pg_class WHERE oid = ?::regclass";
    long room = MAX_COLUMNS - (isNew ? 0 : session.queryLong(usedSlots, sql));
    Map<ColumnId, String> nameOf = new HashMap<>();
    recorded.forEach((name, source) -> nameOf.put(source.id(), name));
    Map<ColumnId, String> clauses = new HashMap<>();
    // The replay's own columns are first to get their names, and room in the table.
    for (ColumnId id : wanted.keySet().stream().sorted(comparing(ColumnId::role)).toList()) {
      SourceColumn source = new SourceColumn(id, requireNonNull(wanted.get(id)));
      String name = nameOf.get(id);
      if (!session.encoding.canStore(id.name()) || (name != null && actual.containsKey(name))) {
        continue;
      }
      name = name != null ? name : freeName(id, recorded.keySet(), actual);
      if (!actual.containsKey(name)) {
        if (room-- <= 0) {
          continue;
        }
        // Keys are only ever tested for equality, and bytes compare fastest.
        String collation = id.isKey() ? " COLLATE \"C\"" : "";
        String type = PgType.forNewColumn(source.type(), settings.precision()).sql;
        clauses.put(id, "ADD COLUMN " + quote(name) + " " + type + collation);
      }
      recorded.put(name, source);
      names.saveColumn(table, name, source);
    }
    return wanted.keySet().stream().filter(clauses::containsKey).map(clauses::get).toList();
  }

  private static String freeName(ColumnId id, Set<String> taken, Map<String, Attribute> actual) {
    List<String> preferred = List.of(PathPattern.unquote(id.name()));
    Iterator<String> candidates = PgNames.candidates(preferred, id.role() + "/" + id.name());
    String name = candidates.next();
    while (taken.contains(name)
        || SYSTEM_COLUMNS.contains(name)
        || (actual.containsKey(name) && actual.get(name).automatic())) {
      name = candidates.next();
    }
    return name;
  }

  /** Records a name for the table. It may be that of a table that the user has prepared. */
  private TableName chooseName(TableId id, boolean latest) throws SQLException {
    String schema = settings.schema();
    ReplayLocks.lockNames(session);
    StateSchema.createSchema(session, schema);
    String other = names.findOtherReplay(id, schema);
    if (other != null) {
      String message = "replay %s already keeps %s in schema %s: use another --schema and --name";
      throw new FatalException(message.formatted(other, id, schema));
    }
    Stream<String> preferred = PgNames.preferredNames(id, latest ? "_latest" : "").stream();
    Iterator<String> candidates =
        PgNames.candidates(preferred.map(session.encoding::approximate).toList(), id.toString());
    String name = candidates.next();
    while (names.isRecorded(schema, name) || isOtherThanTable(sql(name))) {
      name = candidates.next();
    }
    return names.addTable(id, latest, schema, name);
  }

  /** Checks a table that the user has prepared, and adds the tags of its key to those wanted. */
  private void adoptPrepared(String table, TableId id, Map<ColumnId, DataType> wanted)
      throws SQLException {
    Map<String, Attribute> actual = TableDefinition.columns(session, table);
    for (ColumnId needed : List.of(ColumnId.TIME, ColumnId.DEVICE, ColumnId.MEASUREMENT)) {
      if (wanted.containsKey(needed) && !actual.containsKey(needed.name())) {
        String message =
            "%s cannot take %s: it exists, and has no column %s. Rename it, or use another"
                + " --schema and --name";
        throw new FatalException(message.formatted(table, id, needed.name()));
      }
    }
    // The key may have tags that the first write does not mention. Its columns that have a default
    // or are not text, such as a serial number, are the user's own.
    actual.values().removeIf(c -> c.defaultSql() != null || !PgType.TEXT.sql.equals(c.type()));
    for (UniqueKey unique : id.isTree() ? List.<UniqueKey>of() : uniqueKeys(session, table)) {
      if (unique.columns().contains(ColumnId.TIME.name())) {
        Set<String> tags = new TreeSet<>(unique.columns());
        tags.retainAll(actual.keySet());
        wanted.keySet().forEach(column -> tags.remove(column.name()));
        tags.forEach(tag -> wanted.put(ColumnId.tag(tag), DataType.TEXT));
      }
    }
  }

  /** Whether the name belongs to a view, an index, a type or the like. */
  private boolean isOtherThanTable(String name) throws SQLException {
    String sql =
        """
        SELECT (EXISTS (SELECT FROM pg_class WHERE oid = to_regclass(?) AND relkind NOT IN ('r', 'p'))
          OR EXISTS (SELECT FROM pg_type WHERE oid = to_regtype(?) AND typrelid = 0 AND typelem = 0))::int
        """;
    return session.queryLong(sql, name, name) > 0;
  }

  private boolean exists(String table) throws SQLException {
    return session.queryLong("SELECT count(to_regclass(?))", sql(table)) > 0;
  }

  private @Nullable TableName find(TableId id, boolean latest) throws SQLException {
    TableName table = names.findTable(id, latest);
    if (table != null && !exists(table.name())) {
      String message =
          "%s, which holds %s, was dropped or renamed. Put it back, or start again: DELETE FROM"
              + " _walfeed.replays WHERE id = %d, then replay with --copy-existing";
      throw new FatalException(message.formatted(sql(table.name()), id, names.replayId()));
    }
    return table;
  }

  /** The key's columns in order: those of the device, then the measurement, then the time. */
  private static Set<String> keyNames(Map<String, SourceColumn> recorded, boolean latest) {
    Set<String> key = new LinkedHashSet<>();
    List<Predicate<ColumnId>> parts =
        List.of(
            ColumnId::isDeviceKey,
            ColumnId.MEASUREMENT::equals,
            id -> !latest && id.equals(ColumnId.TIME));
    for (Predicate<ColumnId> part : parts) {
      recorded.entrySet().stream()
          .filter(column -> part.test(column.getValue().id()))
          .forEach(column -> key.add(column.getKey()));
    }
    return key;
  }

  private @Nullable UniqueKey findKey(String table, Set<String> key, TableId id)
      throws SQLException {
    return uniqueKeys(session, table).stream()
        .filter(unique -> unique.columns().equals(key) && (unique.coversNulls() || id.isTree()))
        .findFirst()
        .orElse(null);
  }

  private String sql(String table) {
    return quote(settings.schema()) + "." + quote(table);
  }
}
