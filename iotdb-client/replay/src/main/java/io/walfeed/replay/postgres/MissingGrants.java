package io.walfeed.replay.postgres;

import static io.walfeed.common.Identifiers.quoteIfNeeded;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.StringJoiner;

/** Names the grant that a refused statement lacks. PostgreSQL's error names only the object. */
final class MissingGrants {
  /** Finds the missing privileges on the schemas and tables that the refused statement names. */
  private static final String MISSING =
      """
      WITH asked AS (SELECT ?::text AS sql, quote_ident(current_user) AS role),
      schemas AS (
        SELECT n.oid, nspname, spelt FROM asked, pg_namespace n,
          LATERAL (VALUES ('"' || replace(nspname, '"', '""') || '".'), (' ' || nspname || '.')) s(spelt)
        WHERE strpos(sql, spelt) > 0),
      tables AS (
        SELECT c.oid, relowner, format('%I.%I', nspname, relname) AS name
        FROM asked, schemas JOIN pg_class c ON relnamespace = schemas.oid
        WHERE relkind IN ('r', 'p')
          AND (strpos(sql, spelt || '"' || replace(relname, '"', '""') || '"') > 0
               OR strpos(sql, spelt || relname) > 0))
      SELECT format('GRANT CREATE ON DATABASE %I TO %s', current_database(), role) FROM asked
      WHERE sql LIKE 'CREATE SCHEMA%' AND NOT has_database_privilege(current_database(), 'CREATE')
      UNION
      SELECT format('GRANT %s ON SCHEMA %I TO %s', needed, nspname, role)
      FROM asked, schemas, unnest(ARRAY['USAGE', 'CREATE']) needed
      WHERE (needed = 'USAGE' OR sql ~ '^(CREATE|ALTER) ') AND NOT has_schema_privilege(oid, needed)
      UNION
      SELECT format('ALTER TABLE %s OWNER TO %s', name, role) FROM asked, tables
      WHERE sql LIKE 'ALTER %' AND NOT pg_has_role(relowner, 'USAGE')
      UNION
      SELECT format('GRANT %s ON %s TO %s', string_agg(needed, ', '), name, role)
      FROM asked, tables, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) needed
      WHERE sql NOT LIKE 'ALTER %' AND (needed = 'SELECT' OR sql ~ '(INSERT|UPDATE|DELETE|COPY) ')
        AND NOT has_table_privilege(oid, needed)
      GROUP BY name, role
      UNION
      SELECT format('GRANT USAGE ON SEQUENCE %s TO %s', s.oid::regclass, role)
      FROM asked, tables JOIN pg_attrdef d ON adrelid = tables.oid
        JOIN pg_depend ON (classid, objid, refclassid) = ('pg_attrdef'::regclass, d.oid, 'pg_class'::regclass)
        JOIN pg_class s ON s.oid = refobjid
      WHERE sql ~ '(INSERT|COPY) '
        AND CASE WHEN relkind = 'S' THEN NOT has_sequence_privilege(s.oid, 'USAGE, UPDATE') END
      UNION
      SELECT format('GRANT pg_signal_backend TO %s', role) FROM asked
      WHERE strpos(sql, 'pg_terminate_backend') > 0 AND NOT pg_has_role('pg_signal_backend', 'USAGE')
      ORDER BY 1
      """;

  private MissingGrants() {}

  static SQLException explainLogin(SQLException failure, String database, String user) {
    String grant =
        "GRANT CONNECT ON DATABASE " + quoteIfNeeded(database) + " TO " + quoteIfNeeded(user);
    return SqlStates.is(failure, SqlStates.NO_PRIVILEGE) ? with(failure, grant) : failure;
  }

  /** Rolls back, so that it can query the catalog. The statement's text includes its parameters. */
  static SQLException explain(SQLException failure, Connection connection, String statement) {
    try (PreparedStatement query = connection.prepareStatement(MISSING)) {
      connection.rollback();
      query.setString(1, statement);
      StringJoiner grants = new StringJoiner("; ");
      for (ResultSet row = query.executeQuery(); row.next(); ) {
        grants.add(row.getString(1));
      }
      return grants.length() == 0 ? failure : with(failure, grants.toString());
    } catch (SQLException e) {
      failure.addSuppressed(e);
      return failure;
    }
  }

  private static SQLException with(SQLException failure, String grants) {
    return new SQLException(
        SqlStates.describe(failure) + ". It needs: " + grants, failure.getSQLState(), failure);
  }
}
