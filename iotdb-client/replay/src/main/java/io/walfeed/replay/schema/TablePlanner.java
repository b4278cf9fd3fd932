package io.walfeed.replay.schema;

import static io.walfeed.common.Identifiers.quote;
import static io.walfeed.replay.schema.TableDefinition.uniqueKeys;
import static java.util.stream.Collectors.joining;

import io.walfeed.common.DataType;
import io.walfeed.common.Identifiers;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.Mapping;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TableOptions;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.ReplicaIdentity;
import io.walfeed.replay.schema.TableDefinition.Attribute;
import io.walfeed.replay.schema.TableDefinition.UniqueKey;
import io.walfeed.replay.state.NameRegistry;
import io.walfeed.replay.state.NameRegistry.SourceColumn;
import io.walfeed.replay.state.NameRegistry.TableKind;
import io.walfeed.replay.state.NameRegistry.TableName;
import io.walfeed.replay.support.FatalException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Works out the statements that create or extend a table. It only reads, so that {@code --plan}
 * prints the same statements as a replay runs.
 *
 * @param names null if the target has no schema {@code _walfeed} yet
 */
record TablePlanner(
    PgSession session, @Nullable NameRegistry names, FixedSettings settings, TableOptions options) {
  private static final int MAX_COLUMNS = 1600;

  /** Widening a column rewrites its table, and locks out every reader meanwhile. */
  private static final long MAX_REWRITTEN_BYTES = 1L << 30;

  /** The replay deletes rows of these tables, so it takes over only one that a replay has made. */
  private static final String METADATA_COMMENT = "Kept equal to the metadata in IoTDB by Walfeed";

  private static final String MAY_WIDEN =
      """
      WITH tree(id) AS (SELECT ?::regclass::oid UNION SELECT relid FROM pg_partition_tree(?::regclass))
      SELECT ((SELECT sum(pg_relation_size(id)) FROM tree) <= ? AND NOT EXISTS (
        SELECT FROM tree JOIN pg_attribute ON attrelid = id
        JOIN pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, id, attnum)
        WHERE attname = ? AND NOT EXISTS (
          SELECT FROM pg_index WHERE (classid, objid) = ('pg_class'::regclass, indexrelid)
            AND indexprs IS NULL AND indpred IS NULL)))::int
      """;

  /**
   * What to do with one table.
   *
   * @param creation the statements that create it; none if it exists
   * @param alteration the clauses of one ALTER TABLE; empty if there is nothing to alter
   */
  record Change(
      String name, String sql, ColumnPlan columns, List<String> creation, String alteration) {
    List<String> statements() {
      return alteration.isEmpty() ? creation : List.of("ALTER TABLE " + sql + " " + alteration);
    }
  }

  /** Null if the table is not recorded. A table of metadata may have been dropped since. */
  @Nullable TableName find(TableId id, TableKind kind) throws SQLException {
    TableName table = names == null ? null : names.findTable(id, kind);
    if (table != null && kind != TableKind.METADATA && !exists(table.name())) {
      String message =
          "%s, which holds %s, was dropped or renamed. Put it back, or start again: walfeed replays"
              + " forget, then replay with --copy-existing";
      throw new FatalException(message.formatted(sql(table.name()), id));
    }
    return table;
  }

  /** A name for a table that has none. It may be that of a table that the user has prepared. */
  String chooseName(TableId id, TableKind kind, Set<String> taken) throws SQLException {
    String schema = settings.schema();
    String other = names == null ? null : names.findOtherReplay(id, schema);
    if (other != null) {
      String message = "replay %s already keeps %s in schema %s: use another --schema and --name";
      throw new FatalException(message.formatted(other, id, schema));
    }
    String suffix =
        switch (kind) {
          case MAIN -> "";
          case LATEST -> "_latest";
          case METADATA -> id.isTree() ? "_series" : "_devices";
        };
    List<String> preferred =
        options.mapping().tableNames(id).stream()
            .map(name -> session.encoding.approximate(name + suffix))
            .toList();
    Iterator<String> candidates = PgNames.candidates(preferred, id.toString());
    String name = candidates.next();
    while (taken.contains(name)
        || (names != null && names.isRecorded(schema, name))
        || isOtherThanTable(sql(name))
        || (kind == TableKind.METADATA && exists(name) && !holdsMetadata(name))) {
      name = candidates.next();
    }
    return name;
  }

  /** {@code recorded} is empty for a table that the replay has not used yet. */
  Change plan(
      TableId id,
      TableKind kind,
      String name,
      Map<String, SourceColumn> recorded,
      WantedColumns wanted)
      throws SQLException {
    String sql = sql(name);
    boolean isNew = !exists(name);
    if (!isNew && recorded.isEmpty() && kind != TableKind.METADATA) {
      adoptPrepared(sql, id, wanted);
    }
    String usedSlots = "SELECT relnatts FROM pg_class WHERE oid = ?::regclass";
    ColumnPlan columns =
        new ColumnPlan(
            facts(id, sql),
            recorded,
            isNew ? Map.of() : TableDefinition.columns(session, sql),
            MAX_COLUMNS - (isNew ? 0 : session.queryLong(usedSlots, sql)),
            settings.precision(),
            session.encoding);
    if (isNew) {
      // A table of metadata that was dropped comes back with all of its key.
      recorded.values().stream()
          .filter(c -> c.id().isKey())
          .forEach(c -> wanted.add(c.id(), c.type()));
    }
    columns.want(wanted, kind == TableKind.MAIN && !settings.narrow());
    Set<String> key = keyNames(columns.recorded, kind);
    if (isNew) {
      return new Change(name, sql, columns, creation(id, kind, name, columns, key), "");
    }
    List<String> clauses = columns.alterations();
    Set<String> oldKey = keyNames(recorded, kind);
    if (!key.equals(oldKey) && findKey(sql, key, id) == null) {
      UniqueKey old = findKey(sql, oldKey, id);
      if (old != null) {
        clauses.add("DROP CONSTRAINT " + quote(old.name()));
      }
      boolean primary =
          id.isTree() && uniqueKeys(session, sql).stream().noneMatch(UniqueKey::primary);
      // The new key keeps the old one's name, which other workers' statements still use.
      clauses.add("ADD " + constraint(old != null ? old.name() : keyName(name), primary, key));
    }
    return new Change(name, sql, columns, List.of(), String.join(", ", clauses));
  }

  private ColumnPlan.Table facts(TableId id, String table) {
    return new ColumnPlan.Table() {
      @Override
      public String preferredName(ColumnId column) {
        return options.mapping().columnName(id, column);
      }

      /** A view, a trigger or a constraint on the column would make the change fail. */
      @Override
      public boolean mayWiden(String column) throws SQLException {
        return session.queryLong(MAY_WIDEN, table, table, MAX_REWRITTEN_BYTES, column) == 1;
      }
    };
  }

  private List<String> creation(
      TableId id, TableKind kind, String name, ColumnPlan columns, Set<String> key) {
    String sql = sql(name);
    List<String> parts = new ArrayList<>(columns.newColumns());
    if (!key.isEmpty()) {
      parts.add(constraint(keyName(name), id.isTree(), key));
    }
    String create = "CREATE TABLE " + sql + " (\n  " + String.join(",\n  ", parts) + "\n)";
    List<String> statements = new ArrayList<>(List.of(create));
    if (kind == TableKind.MAIN) {
      String time = "(" + quote(columns.nameOf(ColumnId.TIME)) + ")";
      if (options.partitionMs() > 0) {
        statements.set(0, create + " PARTITION BY RANGE " + time);
      }
      if (!options.timeIndex().isEmpty()) {
        String storage = options.timeIndex().equals("brin") ? " WITH (autosummarize = on)" : "";
        statements.add(
            "CREATE INDEX ON " + sql + " USING " + options.timeIndex() + " " + time + storage);
      }
    }
    if (!id.isTree()) {
      statements.add("ALTER TABLE " + sql + " " + ReplicaIdentity.WHOLE_ROW);
    }
    if (kind == TableKind.METADATA) {
      statements.add("COMMENT ON TABLE " + sql + " IS '" + METADATA_COMMENT + "'");
    }
    return statements;
  }

  private static String keyName(String table) {
    return PgNames.hashed(table + "_key", table);
  }

  private static String constraint(String name, boolean primary, Set<String> key) {
    String kind = primary ? " PRIMARY KEY " : " UNIQUE NULLS NOT DISTINCT ";
    String list = key.stream().map(Identifiers::quote).collect(joining(", ", "(", ")"));
    return "CONSTRAINT " + quote(name) + kind + list;
  }

  /** Checks a table that the user has prepared, and adds the tags of its key to those wanted. */
  private void adoptPrepared(String table, TableId id, WantedColumns wanted) throws SQLException {
    Mapping mapping = options.mapping();
    Map<String, Attribute> actual = TableDefinition.columns(session, table);
    for (ColumnId needed : List.of(ColumnId.TIME, ColumnId.DEVICE, ColumnId.MEASUREMENT)) {
      String name = mapping.columnName(id, needed);
      if (wanted.ids().contains(needed) && !actual.containsKey(name)) {
        String message =
            "%s cannot take %s: it exists, and has no column %s. Rename it, or use another"
                + " --schema and --name";
        throw new FatalException(message.formatted(table, id, name));
      }
    }
    // The key may have tags that the first write does not mention. Its columns that have a default
    // or are not text, such as a serial number, are the user's own.
    actual.values().removeIf(c -> c.defaultSql() != null || !c.mayHold(DataType.TEXT));
    for (UniqueKey unique : id.isTree() ? List.<UniqueKey>of() : uniqueKeys(session, table)) {
      if (unique.columns().contains(mapping.columnName(id, ColumnId.TIME))) {
        Set<String> tags = new TreeSet<>(unique.columns());
        tags.retainAll(actual.keySet());
        wanted.ids().forEach(column -> tags.remove(mapping.columnName(id, column)));
        tags.forEach(tag -> wanted.add(mapping.tagNamed(id, tag), DataType.TEXT));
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

  private boolean holdsMetadata(String table) throws SQLException {
    String comment = "SELECT obj_description(?::regclass, 'pg_class')";
    return METADATA_COMMENT.equals(session.queryStrings(comment, sql(table)).get(0));
  }

  boolean exists(String table) throws SQLException {
    return session.queryLong("SELECT count(to_regclass(?))", sql(table)) > 0;
  }

  /** The key's columns in order: those of the device, then the measurement, then the time. */
  static Set<String> keyNames(Map<String, SourceColumn> recorded, TableKind kind) {
    Set<String> key = new LinkedHashSet<>();
    List<Predicate<ColumnId>> parts =
        List.of(
            ColumnId::isDeviceKey,
            ColumnId.MEASUREMENT::equals,
            id -> kind == TableKind.MAIN && id.equals(ColumnId.TIME));
    for (Predicate<ColumnId> part : parts) {
      recorded.entrySet().stream()
          .filter(column -> part.test(column.getValue().id()))
          .forEach(column -> key.add(column.getKey()));
    }
    return key;
  }

  @Nullable UniqueKey findKey(String table, Set<String> key, TableId id) throws SQLException {
    return uniqueKeys(session, table).stream()
        .filter(unique -> unique.columns().equals(key) && (unique.coversNulls() || id.isTree()))
        .findFirst()
        .orElse(null);
  }

  String sql(String table) {
    return quote(settings.schema()) + "." + quote(table);
  }
}
