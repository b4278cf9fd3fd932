package io.walfeed.replay.postgres;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.postgresql.PGConnection;
import org.postgresql.PGStatement;

/**
 * Overrides each setting that could change a result or hang a session, whether it comes from the
 * server, the database, the role or the URL. It uses SET, since poolers refuse start-up options.
 */
final class SessionSettings {
  /** The first version whose unique keys can treat nulls as equal. */
  static final int OLDEST_SERVER = 15;

  /** Start-up options, for a server whose timeouts end a session before SET can turn them off. */
  static final String NO_TIMEOUTS = "-c statement_timeout=0 -c idle_session_timeout=0";

  private static final int FIRST_WITH_TRANSACTION_TIMEOUT = 17;

  // Keep-alives make the server drop the locks of a replay whose machine has vanished.
  private static final String SETTINGS =
      """
      SET lock_timeout = '10s'; SET idle_in_transaction_session_timeout = '2min';
      SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
      SET tcp_user_timeout = 0; SET exit_on_error = off; SET client_min_messages = error;
      SET default_transaction_isolation = 'read committed'; SET default_transaction_read_only = off;
      SET default_transaction_deferrable = off; SET row_security = on;
      SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = postgres;
      SET extra_float_digits = 3; SET bytea_output = hex; SET array_nulls = on;
      SET standard_conforming_strings = on; SET transform_null_equals = off;
      SET quote_all_identifiers = off; SET jit = off; SET plan_cache_mode = auto;
      SET enable_indexscan = on; SET enable_bitmapscan = on; SET enable_nestloop = on;
      SET enable_partition_pruning = on
      """;

  /** These run in a transaction of their own, which has the isolation level from above. */
  private static final String ADJUSTMENTS =
      """
      SELECT pg_catalog.set_config(
        'search_path', 'pg_catalog, ' || pg_catalog.current_setting('search_path'), false)
      WHERE (pg_catalog.current_schemas(true))[1] OPERATOR(pg_catalog.<>) 'pg_catalog';
      SELECT set_config('work_mem', '16MB', false)
      WHERE pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('16MB');
      SELECT set_config('synchronous_commit', 'on', false)
      WHERE current_setting('synchronous_commit') IN ('off', 'local')
      """;

  private SessionSettings() {}

  /** Prepares nothing on the backend, since a pooler may turn out to be in transaction mode. */
  private static Statement unprepared(Connection connection) throws SQLException {
    Statement statement = connection.createStatement();
    statement.unwrap(PGStatement.class).setPrepareThreshold(0);
    return statement;
  }

  static String queryUnprepared(Connection connection, String sql) throws SQLException {
    try (Statement statement = unprepared(connection);
        ResultSet row = statement.executeQuery(sql)) {
      row.next();
      return requireNonNull(row.getString(1));
    }
  }

  /** Asks the server, since a pooler gives the driver a made-up process id. */
  static int backendPid(Connection connection) throws SQLException {
    return Integer.parseInt(queryUnprepared(connection, "SELECT pg_backend_pid()"));
  }

  /** Closes the connection and throws, unless the server fits this target_session_attrs value. */
  static void requireKind(Connection connection, String kind) throws SQLException {
    PGConnection session = connection.unwrap(PGConnection.class);
    try {
      int version = connection.getMetaData().getDatabaseMajorVersion();
      if (version < OLDEST_SERVER) {
        throw new SQLException(
            "it is version " + version + ", and the replay needs " + OLDEST_SERVER + " or later",
            SqlStates.NOT_SUPPORTED);
      }
      try (Statement statement = unprepared(connection)) {
        statement.execute(
            (version < FIRST_WITH_TRANSACTION_TIMEOUT ? "" : "SET transaction_timeout = 0; ")
                + "SET statement_timeout = 0; SET idle_session_timeout = 0");
      }
      boolean standby = "on".equals(session.getParameterStatus("in_hot_standby"));
      boolean readOnly =
          standby || "on".equals(session.getParameterStatus("default_transaction_read_only"));
      boolean fits =
          switch (kind) {
            case "any" -> true;
            case "primary" -> !standby;
            case "standby" -> standby;
            case "read-write" -> !readOnly;
            case "read-only" -> readOnly;
            default -> false;
          };
      if (!fits) {
        throw new SQLException(
            "the server is not " + kind + ", as target_session_attrs or targetServerType asks",
            SqlStates.CANNOT_CONNECT);
      }
    } catch (SQLException e) {
      connection.abort(Runnable::run);
      throw e;
    }
  }

  /** Applies the settings, and returns the backend's process id. */
  static int apply(Connection connection) throws SQLException {
    try (Statement statement = unprepared(connection)) {
      statement.execute(SETTINGS);
      statement.execute(ADJUSTMENTS);
      try {
        // A backend then ends its statement, and frees its locks, soon after the replay has gone.
        statement.execute("SET client_connection_check_interval = '1s'");
      } catch (SQLException e) {
        // PostgreSQL refuses the value on operating systems that cannot check connections.
        if (!SqlStates.isBadData(e)) {
          throw e;
        }
      }
    }
    return backendPid(connection);
  }
}
