package io.walfeed.replay;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Creates and alters the target's tables, and records what each name of the source became. */
final class Mapper {
  private static final int MAX_COLUMNS = 1600;
  private static final Set<String> SYSTEM_COLUMNS =
      Set.of("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid");

  /**
   * A row of {@code _walfeed.tables}.
   *
   * @param fresh this transaction has created the table, so nobody else can see it
   */
  private record Entry(int id, String name, boolean fresh) {}

  /** A row of {@code _walfeed.columns}. */
  private record Named(ColumnId id, ValueType type) {}

  /**
   * A unique constraint.
   *
   * @param coversNulls rows with null keys cannot repeat either
   */
  private record Unique(String name, Set<String> columns, boolean coversNulls, boolean primary) {}

  private final Store store;
  private final Identity identity;

  Mapper(Store store, Identity identity) {
    this.store = store;
    this.identity = identity;
  }

  List<TableId> recorded(Link link) throws SQLException {
    return link.query(
        "SELECT source_database, source_table FROM _walfeed.tables WHERE replay = ? AND NOT latest",
        row ->
            new TableId(Encoding.unescape(row.getString(1)), Encoding.unescape(row.getString(2))),
        store.id);
  }

  /** Null if it is not recorded. */
  @Nullable Table read(Link link, TableId id, boolean latest) throws SQLException {
    Entry entry = entry(link, id, latest);
    if (entry == null) {
      return null;
    }
    Definition definition = Definition.read(link, sql(entry.name));
    if (definition.unreadable() != null) {
      throw new ReplayException(definition.unreadable());
    }
    Map<String, Named> named = named(link, entry);
    Map<ColumnId, Table.Column> columns = columns(definition.columns(), named);
    named.forEach(
        (name, known) -> {
          Table.Column column = columns.get(known.id);
          boolean needed = known.id.isKey() || known.id.role() == ColumnId.Role.OWN;
          if (needed && (column == null || !known.type.fits(column.type()))) {
            throw new ReplayException(
                String.format(
                    "%s needs a column %s of type %s",
                    sql(entry.name), name, known.type.columnType(identity.precision()).sql));
          }
          if (column != null && known.id.isKey() && !column.attribute().exact()) {
            throw new ReplayException(
                String.format(
                    "column %s of %s has a collation that takes different keys for equal: use \"C\"",
                    column.sql(), sql(entry.name)));
          }
        });
    Unique key = keyConstraint(link, entry, keyNames(named, latest), id);
    if (key == null) {
      throw new ReplayException(
          sql(entry.name) + " has lost its unique key on " + keyNames(named, latest));
    }
    return new Table(
        sql(entry.name),
        Names.quote(key.name),
        identity.narrow() || latest,
        identity.precision(),
        Collections.unmodifiableMap(columns),
        definition,
        link.encoding());
  }

  /** The recorded ones, and those that the user has added for a field's values of another type. */
  private static Map<ColumnId, Table.Column> columns(
      Map<String, Definition.Attribute> actual, Map<String, Named> named) {
    Map<ColumnId, Table.Column> columns = new LinkedHashMap<>();
    actual.forEach(
        (name, attribute) -> {
          Named known = named.get(name);
          if (known != null) {
            columns.put(known.id, Table.Column.of(known.id, name, attribute, known.type));
          }
        });
    if (columns.size() == actual.size()) {
      return columns;
    }
    for (Table.Column first : List.copyOf(columns.values())) {
      for (ValueType type : first.id().isField() ? ValueType.values() : new ValueType[0]) {
        String name = Names.ofOtherType(first.name(), type);
        Definition.Attribute attribute = actual.get(name);
        if (attribute != null && !named.containsKey(name)) {
          ColumnId id = first.id().forType(type);
          columns.put(id, Table.Column.of(id, name, attribute, type));
        }
      }
    }
    return columns;
  }

  /** Adds the table and those of the columns that it lacks and has room for. Commits. */
  Table extend(Link link, TableId id, boolean latest, Map<ColumnId, ValueType> columns)
      throws SQLException {
    Map<ColumnId, ValueType> wanted = new LinkedHashMap<>(columns);
    Entry entry = entry(link, id, latest);
    if (entry == null) {
      entry = create(link, id, latest, wanted);
    }
    Map<String, Named> named = named(link, entry);
    Set<String> oldKey = keyNames(named, latest);
    List<String> changes = addColumns(link, entry, named, wanted);
    Set<String> key = keyNames(named, latest);
    if (entry.fresh || (!key.equals(oldKey) && keyConstraint(link, entry, key, id) == null)) {
      Unique old = entry.fresh ? null : keyConstraint(link, entry, oldKey, id);
      if (old != null) {
        changes.add("DROP CONSTRAINT " + Names.quote(old.name));
      }
      // Workers that are under way keep using the name.
      String name = old != null ? old.name : Names.hashed(entry.name + "_key", entry.name);
      boolean primary =
          id.isTree()
              && (entry.fresh || constraints(link, entry).stream().noneMatch(Unique::primary));
      changes.add(
          String.format(
              "ADD CONSTRAINT %s %s (%s)",
              Names.quote(name),
              primary ? "PRIMARY KEY" : "UNIQUE NULLS NOT DISTINCT",
              key.stream().map(Names::quote).collect(joining(", "))));
    }
    if (entry.fresh) {
      String more = id.isTree() ? "" : ", " + ReplicaIdentity.WHOLE_ROW;
      link.execute("ALTER TABLE " + sql(entry.name) + " " + String.join(", ", changes) + more);
    } else if (!changes.isEmpty()) {
      Alterations.alter(link, sql(entry.name), String.join(", ", changes));
      ReplicaIdentity.give(link, sql(entry.name));
    }
    Table table = requireNonNull(read(link, id, latest));
    link.commit();
    return table;
  }

  /** Records the new columns, also in {@code named}, and returns the clauses that add them. */
  private List<String> addColumns(
      Link link, Entry entry, Map<String, Named> named, Map<ColumnId, ValueType> wanted)
      throws SQLException {
    Map<String, Definition.Attribute> attributes =
        entry.fresh ? Map.of() : Definition.columns(link, sql(entry.name));
    Set<String> actual = attributes.keySet();
    long room =
        entry.fresh
            ? MAX_COLUMNS
            : MAX_COLUMNS
                - link.number(
                    "SELECT relnatts FROM pg_class WHERE oid = ?::regclass", sql(entry.name));
    Map<ColumnId, String> nameOf = new HashMap<>();
    named.forEach((name, known) -> nameOf.put(known.id, name));
    Map<ColumnId, String> clauses = new HashMap<>();
    // The replay's own columns have first pick of the names and the room.
    List<ColumnId> inTurn = new ArrayList<>(wanted.keySet());
    inTurn.sort(Comparator.comparing(ColumnId::role));
    for (ColumnId id : inTurn) {
      ValueType type = requireNonNull(wanted.get(id));
      String name = nameOf.get(id);
      if (!link.encoding().holds(id.name()) || (name != null && actual.contains(name))) {
        continue;
      }
      name = name != null ? name : freeName(id, named.keySet(), attributes);
      if (!actual.contains(name)) {
        if (room-- <= 0) {
          continue;
        }
        // Keys are only ever tested for equality, and bytes compare fastest.
        String collation = id.isKey() ? " COLLATE \"C\"" : "";
        String sqlType = type.columnType(identity.precision()).sql;
        clauses.put(id, "ADD COLUMN " + Names.quote(name) + " " + sqlType + collation);
      }
      named.put(name, new Named(id, type));
      link.update(
          "INSERT INTO _walfeed.columns VALUES (?, ?, ?, ?, ?) ON CONFLICT (table_id, target_column)"
              + " DO UPDATE SET source_type = excluded.source_type",
          entry.id,
          id.role().name(),
          id.name(),
          type.name(),
          name);
    }
    return wanted.keySet().stream()
        .filter(clauses::containsKey)
        .map(clauses::get)
        .collect(Collectors.toCollection(ArrayList::new));
  }

  private static String freeName(
      ColumnId id, Set<String> taken, Map<String, Definition.Attribute> actual) {
    Iterator<String> names =
        Names.candidates(List.of(PathPattern.unquote(id.name())), id.role() + "/" + id.name());
    String name = names.next();
    while (taken.contains(name)
        || SYSTEM_COLUMNS.contains(name)
        || (actual.containsKey(name) && actual.get(name).automatic())) {
      name = names.next();
    }
    return name;
  }

  /** Creates an empty table, or takes one that the user has prepared. */
  private Entry create(Link link, TableId id, boolean latest, Map<ColumnId, ValueType> wanted)
      throws SQLException {
    OwnTables.lockNames(link);
    OwnTables.createSchema(link, identity.schema());
    List<String> rivals =
        link.query(
            "SELECT r.name FROM _walfeed.tables t JOIN _walfeed.replays r ON r.id = t.replay WHERE"
                + " r.id <> ? AND (t.target_schema, source_database, source_table) = (?, ?, ?)",
            row -> row.getString(1),
            store.id,
            identity.schema(),
            link.encoding().escape(id.database()),
            link.encoding().escape(id.table()));
    if (!rivals.isEmpty()) {
      throw new ReplayException(
          String.format(
              "replay %s already keeps %s in schema %s: use another --schema and --name",
              rivals.get(0), id, identity.schema()));
    }
    List<String> wishes =
        Names.wishes(id, latest ? "_latest" : "").stream()
            .map(link.encoding()::approximate)
            .toList();
    Iterator<String> names = Names.candidates(wishes, "" + id);
    String name = names.next();
    while (isTaken(link, name)) {
      name = names.next();
    }
    long number =
        link.number(
            "INSERT INTO _walfeed.tables VALUES (DEFAULT, ?, ?, ?, ?, ?, ?) RETURNING id",
            store.id,
            link.encoding().escape(id.database()),
            link.encoding().escape(id.table()),
            latest,
            identity.schema(),
            name);
    Entry entry = new Entry((int) number, name, !exists(link, name));
    if (entry.fresh) {
      link.execute("CREATE TABLE " + sql(name) + " ()");
    } else {
      adopt(link, entry, id, wanted);
    }
    return entry;
  }

  private void adopt(Link link, Entry entry, TableId id, Map<ColumnId, ValueType> wanted)
      throws SQLException {
    Map<String, Definition.Attribute> actual = Definition.columns(link, sql(entry.name));
    for (ColumnId needed : List.of(ColumnId.TIME, ColumnId.DEVICE, ColumnId.MEASUREMENT)) {
      if (wanted.containsKey(needed) && !actual.containsKey(needed.name())) {
        throw new ReplayException(
            String.format(
                "%s cannot take %s: it exists, and has no column %s. Rename it, or use another"
                    + " --schema and --name",
                sql(entry.name), id, needed.name()));
      }
    }
    // Its key may have tags that the first write does not mention.
    for (Unique unique : id.isTree() ? List.<Unique>of() : constraints(link, entry)) {
      if (unique.columns.contains(ColumnId.TIME.name())) {
        Set<String> tags = new TreeSet<>(unique.columns);
        wanted.keySet().forEach(column -> tags.remove(column.name()));
        // The rest of such a key, like a serial number, is the user's own.
        actual.forEach(
            (name, column) -> {
              if (column.defaultSql() != null || !PgType.TEXT.sql.equals(column.type())) {
                tags.remove(name);
              }
            });
        tags.forEach(tag -> wanted.put(ColumnId.tag(tag), ValueType.TEXT));
      }
    }
  }

  /** By a table that is recorded, or by anything that is not a table. */
  private boolean isTaken(Link link, String name) throws SQLException {
    return link.number(
            """
            SELECT count(*) FROM (VALUES (?::text, ?::text, ?::text)) v(schema, name, sql)
            WHERE EXISTS (SELECT FROM _walfeed.tables
                          WHERE target_schema = v.schema AND target_table = v.name)
               OR EXISTS (SELECT FROM pg_class
                          WHERE oid = to_regclass(v.sql) AND relkind NOT IN ('r', 'p'))
               OR EXISTS (SELECT FROM pg_type
                          WHERE oid = to_regtype(v.sql) AND typrelid = 0 AND typelem = 0)
            """,
            identity.schema(),
            name,
            sql(name))
        > 0;
  }

  private boolean exists(Link link, String table) throws SQLException {
    return link.number("SELECT count(to_regclass(?))", sql(table)) > 0;
  }

  private @Nullable Entry entry(Link link, TableId id, boolean latest) throws SQLException {
    List<Entry> found =
        link.query(
            "SELECT id, target_table FROM _walfeed.tables"
                + " WHERE (replay, source_database, source_table, latest) = (?, ?, ?, ?)",
            row -> new Entry(row.getInt(1), row.getString(2), false),
            store.id,
            link.encoding().escape(id.database()),
            link.encoding().escape(id.table()),
            latest);
    if (!found.isEmpty() && !exists(link, found.get(0).name)) {
      throw new ReplayException(
          String.format(
              "%s, which holds %s, was dropped or renamed. Put it back, or start again: DELETE FROM"
                  + " _walfeed.replays WHERE id = %d, then replay with --copy-existing",
              sql(found.get(0).name), id, store.id));
    }
    return found.isEmpty() ? null : found.get(0);
  }

  private static Map<String, Named> named(Link link, Entry entry) throws SQLException {
    Map<String, Named> named = new LinkedHashMap<>();
    link.scan(
        "SELECT target_column, role, source_column, source_type FROM _walfeed.columns"
            + " WHERE table_id = ? ORDER BY target_column",
        row ->
            named.put(
                row.getString(1),
                new Named(
                    new ColumnId(ColumnId.Role.valueOf(row.getString(2)), row.getString(3)),
                    ValueType.valueOf(row.getString(4)))),
        entry.id);
    return named;
  }

  /** The device's columns, then the measurement, then time. */
  private static Set<String> keyNames(Map<String, Named> named, boolean latest) {
    Set<String> key = new LinkedHashSet<>();
    List<Predicate<ColumnId>> inTurn =
        List.of(
            id -> id.isKey() && !id.equals(ColumnId.MEASUREMENT),
            ColumnId.MEASUREMENT::equals,
            id -> !latest && id.equals(ColumnId.TIME));
    for (Predicate<ColumnId> next : inTurn) {
      named.entrySet().stream()
          .filter(column -> next.test(column.getValue().id))
          .forEach(column -> key.add(column.getKey()));
    }
    return key;
  }

  private @Nullable Unique keyConstraint(Link link, Entry entry, Set<String> key, TableId id)
      throws SQLException {
    return constraints(link, entry).stream()
        .filter(unique -> unique.columns.equals(key) && (unique.coversNulls || id.isTree()))
        .findFirst()
        .orElse(null);
  }

  private List<Unique> constraints(Link link, Entry entry) throws SQLException {
    return link.query(
        """
        SELECT conname,
          ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)),
          contype = 'p' OR pg_get_constraintdef(oid) LIKE 'UNIQUE NULLS NOT DISTINCT%', contype = 'p'
        FROM pg_constraint WHERE conrelid = ?::regclass AND contype IN ('p', 'u') AND NOT condeferrable
        """,
        row ->
            new Unique(
                row.getString(1),
                Set.of((String[]) row.getArray(2).getArray()),
                row.getBoolean(3),
                row.getBoolean(4)),
        sql(entry.name));
  }

  private String sql(String table) {
    return Names.quote(identity.schema()) + "." + Names.quote(table);
  }
}
