package io.walfeed.replay.schema;

import io.walfeed.common.DataType;
import io.walfeed.replay.postgres.ColumnType;
import io.walfeed.replay.postgres.CommitCondition;
import io.walfeed.replay.postgres.PgSession;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What PostgreSQL's catalog says of a table, as far as that decides where a value ends up.
 *
 * @param columnSlots the number of columns that it has ever had, dropped ones included
 * @param columns by name, in the table's order
 * @param unchanged is met until any of this changes. New columns do not count, since one worker may
 *     add them while the others write.
 */
public record TableDefinition(
    long oid,
    int columnSlots,
    Map<String, Attribute> columns,
    Traits traits,
    CommitCondition unchanged) {
  /**
   * What the user has added to a table that can refuse, change or hide rows.
   *
   * @param constrained a CHECK, or NOT NULL on a partition, may refuse a write of only some columns
   * @param triggered a trigger may change or drop a row as it is written
   * @param unreadable why the role may not see every row; null if it does
   * @param unwritable why written rows may not stay in the table; null if they do
   */
  public record Traits(
      boolean constrained,
      boolean triggered,
      @Nullable String unreadable,
      @Nullable String unwritable) {}

  /**
   * A column. PostgreSQL numbers or computes an automatic one. A deterministic one has a collation
   * that tells all different strings apart.
   */
  public record Attribute(
      int number,
      String type,
      boolean notNull,
      @Nullable String defaultSql,
      boolean automatic,
      boolean deterministic) {
    boolean mayHold(DataType values) {
      ColumnType known = ColumnType.named(type);
      return known != null && known.mayHold(values);
    }

    /** Whether it is NOT NULL and computed from other columns, which then must be set. */
    boolean constrainsOthers() {
      return notNull && automatic && defaultSql != null && !defaultSql.startsWith("nextval(");
    }
  }

  /** A unique constraint. If it covers nulls, keys with a null in them cannot repeat either. */
  record UniqueKey(String name, Set<String> columns, boolean coversNulls, boolean primary) {}

  /** Bits 4 and 16 are INSERT and UPDATE. Foreign keys have internal triggers. */
  private static final String WRITE_TRIGGER =
      "tgtype & 20 <> 0 AND tgenabled <> 'D' AND NOT tgisinternal";

  // Changes with the table's definition, because a catalog row gets a new xmin whenever it changes.
  // Many transactions run this, so it makes only index lookups.
  private static final String FINGERPRINT =
      """
      (SELECT concat_ws(' ', c.oid, relpersistence, relhasrules, relhastriggers, relrowsecurity,
        (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = c.oid AND attnum BETWEEN 1 AND %d),
        (SELECT sum(xmin::text::bigint) FROM pg_constraint WHERE conrelid = c.oid)%s)
      FROM pg_class c WHERE c.oid = to_regclass(?))""";

  /** The parts that only some tables need, in the order of {@link #CATALOG_ROW}'s columns. */
  private static final List<String> FINGERPRINT_EXTRAS =
      List.of(
          "(SELECT sum(xmin::text::bigint) FROM pg_rewrite WHERE ev_class = c.oid)",
          "(SELECT sum(xmin::text::bigint) FROM pg_trigger WHERE tgrelid = c.oid)",
          "row_security_active(c.oid),"
              + " (SELECT sum(xmin::text::bigint) FROM pg_policy WHERE polrelid = c.oid)",
          "(SELECT count(*) FROM pg_trigger WHERE "
              + WRITE_TRIGGER
              + " AND pg_partition_root(tgrelid) = c.oid)");

  private static final String CATALOG_ROW =
      """
      SELECT relhasrules, relhastriggers, relrowsecurity, relkind = 'p', relnatts, oid,
        relchecks = 0 AND relpersistence = 'p'
      FROM pg_class WHERE oid = ?::regclass""";

  private static final String TRAITS =
      """
      WITH t(id) AS (SELECT ?::regclass::oid),
      tree(id) AS (SELECT id FROM t UNION SELECT relid FROM t, pg_partition_tree(id)),
      policies AS (
        SELECT polpermissive, polcmd, pg_get_expr(polqual, polrelid) = 'true' AS open
        FROM t JOIN pg_policy ON polrelid = id
        WHERE EXISTS (SELECT FROM unnest(polroles) r
                      WHERE CASE WHEN r = 0 THEN true ELSE pg_has_role(r, 'USAGE') END))
      SELECT
        EXISTS (SELECT FROM tree JOIN pg_constraint ON conrelid = tree.id WHERE contype = 'c')
          OR EXISTS (SELECT FROM tree JOIN pg_attribute a ON a.attrelid = tree.id
                     JOIN pg_attribute p ON (p.attrelid, p.attname) = (t.id, a.attname)
                     WHERE a.attnotnull AND NOT p.attnotnull),
        EXISTS (SELECT FROM tree JOIN pg_trigger ON tgrelid = tree.id WHERE %s),
        ARRAY(SELECT command FROM unnest('{r,w,d}'::text[]) command
              WHERE row_security_active(t.id) AND (
                NOT EXISTS (SELECT FROM policies
                            WHERE polpermissive AND polcmd::text IN ('*', command) AND open)
                OR EXISTS (SELECT FROM policies
                           WHERE NOT polpermissive AND polcmd::text IN ('*', command) AND NOT open))),
        (SELECT min(rulename::text) FROM pg_rewrite
         WHERE ev_class = t.id AND ev_type IN ('2', '3') AND ev_enabled <> 'D'),
        (SELECT min(oid::regclass::text) FROM tree JOIN pg_class ON oid = tree.id
         WHERE relpersistence <> 'p' AND relkind = 'r')
      FROM t
      """
          .formatted(WRITE_TRIGGER);

  private static final String HIDDEN_ROWS =
      "row-level security hides rows of %s from this role: give it a policy USING (true), or"
          + " BYPASSRLS";

  /** A table's row in pg_class. A plain table has none of the things that TRAITS looks for. */
  private record CatalogRow(
      String extras, int columnSlots, long oid, boolean selfContained, boolean plain) {}

  /** The fingerprint is taken first, so that a change during this read fails the condition. */
  static TableDefinition read(PgSession session, String table) throws SQLException {
    CatalogRow row = catalogRow(session, table);
    String sql = FINGERPRINT.formatted(row.columnSlots, row.extras);
    String fingerprint = "" + session.queryStrings("SELECT " + sql, table).get(0);
    if (!row.equals(catalogRow(session, table))) {
      return read(session, table);
    }
    String same = "coalesce(" + sql + " = ?, false)";
    CommitCondition unchanged =
        new CommitCondition(same, List.of(table, fingerprint), List.of(table), row.selfContained);
    Map<String, Attribute> columns = columns(session, table);
    columns.values().removeIf(column -> column.number > row.columnSlots);

    Traits traits =
        row.plain
            ? new Traits(false, false, null, null)
            : session.query(TRAITS, result -> readTraits(result, table), table).get(0);
    return new TableDefinition(row.oid, row.columnSlots, columns, traits, unchanged);
  }

  private static Traits readTraits(ResultSet row, String table) throws SQLException {
    List<String> filteredCommands = List.of((String[]) row.getArray(3).getArray());
    String unwritable = null;
    if (!filteredCommands.isEmpty()) {
      unwritable = HIDDEN_ROWS.formatted(table);
    } else if (row.getString(4) != null) {
      unwritable = "rule " + row.getString(4) + " would divert writes to " + table + ": drop it";
    } else if (row.getString(5) != null) {
      unwritable =
          row.getString(5)
              + " is unlogged, so a crash would empty it but keep the checkpoints: SET LOGGED";
    }
    String unreadable = filteredCommands.contains("r") ? unwritable : null;
    return new Traits(row.getBoolean(1), row.getBoolean(2), unreadable, unwritable);
  }

  private static CatalogRow catalogRow(PgSession session, String table) throws SQLException {
    return session.query(CATALOG_ROW, TableDefinition::readCatalogRow, table).get(0);
  }

  private static CatalogRow readCatalogRow(ResultSet row) throws SQLException {
    StringBuilder extras = new StringBuilder();
    for (int i = 0; i < FINGERPRINT_EXTRAS.size(); i++) {
      extras.append(row.getBoolean(i + 1) ? ", " + FINGERPRINT_EXTRAS.get(i) : "");
    }
    boolean selfContained = !row.getBoolean(3) && !row.getBoolean(4);
    boolean plain = extras.isEmpty() && row.getBoolean(7);
    return new CatalogRow(extras.toString(), row.getInt(5), row.getLong(6), selfContained, plain);
  }

  static Map<String, Attribute> columns(PgSession session, String table) throws SQLException {
    Map<String, Attribute> columns = new LinkedHashMap<>();
    session.scan(
        """
        SELECT attname, attnum, format_type(atttypid, atttypmod), attnotnull, d.sql,
          attidentity <> '' OR attgenerated <> '' OR d.sql LIKE 'nextval(%',
          NOT EXISTS (SELECT FROM pg_collation WHERE oid = attcollation AND NOT collisdeterministic)
        FROM pg_attribute LEFT JOIN LATERAL (
          SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)
        ) d(sql) ON true
        WHERE attrelid = ?::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
        """,
        row ->
            columns.put(
                row.getString(1),
                new Attribute(
                    row.getInt(2),
                    row.getString(3),
                    row.getBoolean(4),
                    row.getString(5),
                    row.getBoolean(6),
                    row.getBoolean(7))),
        table);
    return columns;
  }

  static List<UniqueKey> uniqueKeys(PgSession session, String table) throws SQLException {
    return session.query(
        """
        SELECT conname, ARRAY(SELECT attname::text FROM pg_attribute
                              WHERE attrelid = conrelid AND attnum = ANY (conkey)),
          contype = 'p' OR pg_get_constraintdef(oid) LIKE 'UNIQUE NULLS NOT DISTINCT%', contype = 'p'
        FROM pg_constraint WHERE conrelid = ?::regclass AND contype IN ('p', 'u') AND NOT condeferrable
        """,
        row -> {
          Set<String> key = Set.of((String[]) row.getArray(2).getArray());
          return new UniqueKey(row.getString(1), key, row.getBoolean(3), row.getBoolean(4));
        },
        table);
  }

  /** Whether more than a column's own NOT NULL may refuse a write of only some columns. */
  public boolean isConstrained() {
    return traits.constrained || columns.values().stream().anyMatch(Attribute::constrainsOthers);
  }

  /** Unlike {@link #unchanged}, this counts a new column as a change. */
  boolean isCurrent(PgSession session, String table) throws SQLException {
    return unchanged.isMet(session) && catalogRow(session, table).columnSlots == columnSlots;
  }
}
