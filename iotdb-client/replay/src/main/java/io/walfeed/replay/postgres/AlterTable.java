package io.walfeed.replay.postgres;

import java.sql.SQLException;
import java.util.List;

/**
 * Runs ALTER TABLE. While that waits for its lock, every reader of the table queues behind it. So
 * it gives up soon, and the caller tries again.
 */
public final class AlterTable {
  private static final int SHORT_WAIT_MS = 200;

  /** Every so many tries wait longer, to get past reads that overlap without a break. */
  private static final int ATTEMPTS_PER_LONG_WAIT = 8;

  /** Other sessions with a lock on the table or a partition. Autovacuum has no user. */
  private static final String HOLDERS =
      """
      SELECT DISTINCT format('backend %s (%s)', pid, concat_ws(', ', usename, nullif(application_name, '')))
      FROM pg_locks JOIN pg_stat_activity USING (pid)
      WHERE granted AND database = datid AND datname = current_database() AND usesysid IS NOT NULL
        AND ?::regclass IN (relation, pg_partition_root(relation)) AND pid <> ALL (?::int[])
      ORDER BY 1 LIMIT 3
      """;

  /** Autovacuum releases its lock only after deadlock_timeout. */
  private static final String LONG_WAIT_MS =
      "SELECT 1000 + least(setting::int, 2000) FROM pg_settings WHERE name = 'deadlock_timeout'";

  private AlterTable() {}

  public static void alter(PgSession session, String table, String clauses) throws SQLException {
    boolean waitsLong = (session.lockTimeouts + 1) % ATTEMPTS_PER_LONG_WAIT == 0;
    long waitMs =
        waitsLong || holders(session, table).isEmpty()
            ? session.queryLong(LONG_WAIT_MS)
            : SHORT_WAIT_MS;
    session.execute("SET LOCAL lock_timeout = " + waitMs);
    try {
      session.execute("ALTER TABLE " + table + " " + clauses);
    } catch (SQLException e) {
      if (!SqlStates.is(e, SqlStates.LOCK_TIMEOUT)) {
        throw e;
      }
      session.rollBack();
      List<String> holders = holders(session, table);
      String holder = holders.isEmpty() ? "a transaction or a vacuum" : String.join(", ", holders);
      throw new SQLException(
          "ALTER TABLE " + table + " needs a lock that is held by " + holder, e.getSQLState(), e);
    }
  }

  private static List<String> holders(PgSession session, String table) throws SQLException {
    return session.queryStrings(HOLDERS, table, session.monitor.backends());
  }
}
