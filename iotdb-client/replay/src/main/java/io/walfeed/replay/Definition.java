package io.walfeed.replay;

import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What PostgreSQL's catalog says of a table, as far as that decides where a value ends up.
 *
 * @param slots the number of columns that it has ever had
 * @param columns by name, in the table's order
 * @param constrained a CHECK, or NOT NULL on a partition or a generated column, may refuse a part
 *     of a row
 * @param triggered a trigger may change or drop a row as it is written
 * @param unreadable why the role may not see every row
 * @param unwritable why rows written to it may not stay in it
 * @param guard holds until one of these things changes. New columns do not count, since the workers
 *     add those under each other.
 */
record Definition(
    long oid,
    int slots,
    Map<String, Attribute> columns,
    boolean constrained,
    boolean triggered,
    @Nullable String unreadable,
    @Nullable String unwritable,
    Guard guard) {

  /**
   * A column.
   *
   * @param automatic PostgreSQL numbers or computes it
   * @param exact its collation tells all different strings apart
   */
  record Attribute(
      int number,
      String type,
      boolean notNull,
      @Nullable String defaultSql,
      boolean automatic,
      boolean exact) {
    /** It is computed from other columns, which then must be there. */
    boolean constrainsOthers() {
      return notNull && automatic && defaultSql != null && !defaultSql.startsWith("nextval(");
    }
  }

  /** Bits 4 and 16 are INSERT and UPDATE. Foreign keys have internal triggers. */
  private static final String WRITE_TRIGGER =
      "tgtype & 20 <> 0 AND tgenabled <> 'D' AND NOT tgisinternal";

  // A catalog row gets a new xmin whenever it changes. These are index lookups, since many
  // transactions run them.
  private static final String FINGERPRINT =
      """
      (SELECT concat_ws(' ', c.oid, relpersistence, relhasrules, relhastriggers, relrowsecurity,
        (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = c.oid AND attnum BETWEEN 1 AND %d),
        (SELECT sum(xmin::text::bigint) FROM pg_constraint WHERE conrelid = c.oid)%s)
      FROM pg_class c WHERE c.oid = to_regclass(?))""";

  /** The parts that only some tables need, in the order of {@link #KIND}'s columns. */
  private static final List<String> FINGERPRINT_EXTRAS =
      List.of(
          "(SELECT sum(xmin::text::bigint) FROM pg_rewrite WHERE ev_class = c.oid)",
          "(SELECT sum(xmin::text::bigint) FROM pg_trigger WHERE tgrelid = c.oid)",
          "row_security_active(c.oid),"
              + " (SELECT sum(xmin::text::bigint) FROM pg_policy WHERE polrelid = c.oid)",
          "(SELECT count(*) FROM pg_trigger WHERE "
              + WRITE_TRIGGER
              + " AND pg_partition_root(tgrelid) = c.oid)");

  private static final String KIND =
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

  /**
   * What a table's own catalog row tells.
   *
   * @param plain it has none of the things that {@link #TRAITS} looks for
   */
  private record Kind(String extras, int slots, long oid, boolean local, boolean plain) {}

  /** The fingerprint is taken first, so that a change during the read fails the guard. */
  static Definition read(Link link, String table) throws SQLException {
    Kind kind;
    Guard guard;
    do {
      kind = kind(link, table);
      String sql = FINGERPRINT.formatted(kind.slots, kind.extras);
      String value = link.query("SELECT " + sql, row -> "" + row.getString(1), table).get(0);
      guard =
          new Guard(
              "coalesce(" + sql + " = ?, false)",
              List.of(table, value),
              List.of(table),
              kind.local);
    } while (!kind.equals(kind(link, table)));
    Kind stable = kind;
    Guard unchanged = guard;
    Map<String, Attribute> columns = columns(link, table);
    columns.values().removeIf(column -> column.number > stable.slots);
    boolean computed = columns.values().stream().anyMatch(Attribute::constrainsOthers);
    if (kind.plain) {
      return new Definition(kind.oid, kind.slots, columns, computed, false, null, null, guard);
    }
    return link.query(
            TRAITS,
            row -> {
              List<String> filtered = List.of((String[]) row.getArray(3).getArray());
              String hidden = HIDDEN_ROWS.formatted(table);
              return new Definition(
                  stable.oid,
                  stable.slots,
                  columns,
                  computed || row.getBoolean(1),
                  row.getBoolean(2),
                  filtered.contains("r") ? hidden : null,
                  filtered.isEmpty()
                      ? diversion(table, row.getString(4), row.getString(5))
                      : hidden,
                  unchanged);
            },
            table)
        .get(0);
  }

  private static @Nullable String diversion(
      String table, @Nullable String rule, @Nullable String unlogged) {
    if (rule != null) {
      return "rule " + rule + " would divert writes to " + table + ": drop it";
    }
    return unlogged == null
        ? null
        : unlogged + " is unlogged, so a crash would empty it and keep the progress: SET LOGGED";
  }

  private static Kind kind(Link link, String table) throws SQLException {
    return link.query(
            KIND,
            row -> {
              StringBuilder extras = new StringBuilder();
              for (int i = 0; i < FINGERPRINT_EXTRAS.size(); i++) {
                extras.append(row.getBoolean(i + 1) ? ", " + FINGERPRINT_EXTRAS.get(i) : "");
              }
              return new Kind(
                  extras.toString(),
                  row.getInt("relnatts"),
                  row.getLong("oid"),
                  !row.getBoolean(3) && !row.getBoolean(4),
                  extras.isEmpty() && row.getBoolean(7));
            },
            table)
        .get(0);
  }

  static Map<String, Attribute> columns(Link link, String table) throws SQLException {
    Map<String, Attribute> columns = new LinkedHashMap<>();
    link.scan(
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

  /** Here a new column counts as a change. */
  boolean isCurrent(Link link, String table) throws SQLException {
    return guard.holds(link) && kind(link, table).slots == slots;
  }
}
