package io.walfeed.replay;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Finds out how many sessions the server, or a pooler in front of it, has room for. */
final class Poolers {
  static final String NEEDS_SESSION_MODE =
      "the replay holds advisory locks, so a connection pooler must be in session mode";

  /** Connections that the server keeps for its other clients. */
  private static final int SPARE_CONNECTIONS = 3;

  private static final int MODE_CHECKS = 4;

  private static final String CONNECTION_LIMIT =
      "SELECT greatest(rolconnlimit, datconnlimit) FROM pg_roles, pg_database"
          + " WHERE rolname = session_user AND datname = current_database()";

  private Poolers() {}

  /** In transaction or statement mode, sessions that take turns are given the same backend. */
  static void requireSessionMode(Target target, Link first) throws SQLException {
    Link second;
    try {
      second = target.connect(target.watchdog().patience.probe());
    } catch (SQLException e) {
      // Only in session mode does an idle client keep another from its turn.
      if (Faults.isOutage(e)) {
        return;
      }
      throw e;
    }
    try {
      boolean own = first.backendPid() != second.backendPid();
      for (int i = 0; own && i < MODE_CHECKS; i++) {
        own = first.keepsItsBackend() && second.keepsItsBackend();
      }
      if (!own) {
        throw new SQLException(NEEDS_SESSION_MODE, Faults.NOT_SUPPORTED);
      }
    } finally {
      second.closeIdle();
    }
  }

  /** As many as were asked for and there is room for, and at least one. Commits the owner. */
  static List<Link> connectWorkers(Target target, Link owner, int wanted, Consumer<String> log)
      throws SQLException {
    long free =
        owner.number(
            "SELECT current_setting('max_connections')::int - count(*)"
                + " - current_setting('superuser_reserved_connections')::int"
                + " FROM pg_stat_activity WHERE datid IS NOT NULL");
    boolean limited = owner.isPooled() || owner.number(CONNECTION_LIMIT) >= 0;
    owner.commit();
    long count = Math.max(1, Math.min(wanted, free - SPARE_CONNECTIONS));
    List<Link> workers = new ArrayList<>();
    try {
      // One more shows that there is room for the watchdog's connection.
      while (workers.size() < count + (limited ? 1 : 0)) {
        // A full pooler lets a client log in, and then leaves its first statement waiting.
        boolean optional = owner.isPooled() && !workers.isEmpty();
        workers.add(
            optional ? target.connect(target.watchdog().patience.probe()) : target.connect());
      }
    } catch (SQLException e) {
      boolean full =
          owner.isPooled() ? Faults.isOutage(e) : Faults.is(e, Faults.TOO_MANY_CONNECTIONS);
      if (!full || workers.isEmpty()) {
        workers.forEach(Link::closeIdle);
        throw full
            ? new SQLException(
                "the replay needs two connections, and the second failed: " + Faults.describe(e),
                e.getSQLState(),
                e)
            : e;
      }
    }
    if (limited && workers.size() > 1) {
      workers.remove(workers.size() - 1).closeIdle();
    }
    if (workers.size() < wanted) {
      log.accept("PostgreSQL has room for " + workers.size() + " of " + wanted + " workers");
    }
    return workers;
  }
}
