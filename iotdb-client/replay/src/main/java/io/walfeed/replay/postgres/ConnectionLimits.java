package io.walfeed.replay.postgres;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Finds out how many sessions the server, or a pooler in front of it, can give the replay. */
public final class ConnectionLimits {
  static final String NEEDS_SESSION_MODE =
      "the replay holds advisory locks, so a connection pooler must be in session mode";

  /** Connections that the replay leaves for the server's other clients. */
  private static final int SPARE_CONNECTIONS = 3;

  private static final int MODE_CHECKS = 4;

  private static final String CONNECTION_LIMIT =
      "SELECT greatest(rolconnlimit, datconnlimit) FROM pg_roles, pg_database"
          + " WHERE rolname = session_user AND datname = current_database()";

  private ConnectionLimits() {}

  /** In transaction or statement mode, a pooler gives the same backend to different sessions. */
  static void requireSessionMode(PgConnector target, PgSession first) throws SQLException {
    PgSession second;
    try {
      second = target.connectQuickly();
    } catch (SQLException e) {
      // Only in session mode can an idle session keep another one from getting a backend.
      if (SqlStates.isOutage(e)) {
        return;
      }
      throw e;
    }
    try {
      boolean separate = first.backendPid != second.backendPid;
      for (int i = 0; separate && i < MODE_CHECKS; i++) {
        separate = first.keepsItsBackend() && second.keepsItsBackend();
      }
      if (!separate) {
        throw new SQLException(NEEDS_SESSION_MODE, SqlStates.NOT_SUPPORTED);
      }
    } finally {
      second.closeGracefully();
    }
  }

  /** Opens as many of the wanted sessions as fit, and at least one. Commits the owner's session. */
  public static List<PgSession> connectWorkers(
      PgConnector target, PgSession owner, int wanted, Consumer<String> log) throws SQLException {
    long free =
        owner.queryLong(
            "SELECT current_setting('max_connections')::int - count(*)"
                + " - current_setting('superuser_reserved_connections')::int"
                + " FROM pg_stat_activity WHERE datid IS NOT NULL");
    boolean limited = owner.pooled || owner.queryLong(CONNECTION_LIMIT) >= 0;
    owner.commit();
    long count = Math.max(1, Math.min(wanted, free - SPARE_CONNECTIONS));
    List<PgSession> workers = new ArrayList<>();
    try {
      // An extra session, closed below, proves that there is room for the monitor's connection.
      while (workers.size() < count + (limited ? 1 : 0)) {
        // A full pooler lets a client log in, and then leaves its first statement waiting.
        boolean optional = owner.pooled && !workers.isEmpty();
        workers.add(optional ? target.connectQuickly() : target.connect());
      }
    } catch (SQLException e) {
      boolean full =
          owner.pooled ? SqlStates.isOutage(e) : SqlStates.is(e, SqlStates.TOO_MANY_CONNECTIONS);
      if (!full || workers.isEmpty()) {
        workers.forEach(PgSession::closeGracefully);
        String message =
            "the replay needs two connections, and the second failed: " + SqlStates.describe(e);
        throw full ? new SQLException(message, e.getSQLState(), e) : e;
      }
    }
    if (limited && workers.size() > 1) {
      workers.remove(workers.size() - 1).closeGracefully();
    }
    if (workers.size() < wanted) {
      log.accept("PostgreSQL has room for " + workers.size() + " of " + wanted + " workers");
    }
    return workers;
  }
}
