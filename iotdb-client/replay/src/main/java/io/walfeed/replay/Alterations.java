package io.walfeed.replay;

import java.sql.SQLException;
import java.util.List;

/**
 * Runs ALTER TABLE. While that waits for its lock, every reader of the table queues behind it, so
 * it gives up soon, and its caller tries again.
 */
final class Alterations {
  private static final int SHORT_WAIT_MS = 200;

  /** Every so many attempts wait longer, to get through reads that overlap without a break. */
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

  /** Autovacuum gives way only after deadlock_timeout. */
  private static final String LONG_WAIT_MS =
      "SELECT 1000 + least(setting::int, 2000) FROM pg_settings WHERE name = 'deadlock_timeout'";

  private Alterations() {}

  static void alter(Link link, String table, String clauses) throws SQLException {
    boolean insists = (link.lockTimeouts() + 1) % ATTEMPTS_PER_LONG_WAIT == 0;
    long waitMs =
        insists || holders(link, table).isEmpty() ? link.number(LONG_WAIT_MS) : SHORT_WAIT_MS;
    link.execute("SET LOCAL lock_timeout = " + waitMs);
    try {
      link.execute("ALTER TABLE " + table + " " + clauses);
    } catch (SQLException e) {
      if (!Faults.is(e, Faults.LOCK_TIMEOUT)) {
        throw e;
      }
      link.rollBack();
      List<String> holders = holders(link, table);
      throw new SQLException(
          String.format(
              "ALTER TABLE %s needs a lock that is held by %s",
              table, holders.isEmpty() ? "a transaction or a vacuum" : String.join(", ", holders)),
          e.getSQLState(),
          e);
    }
  }

  private static List<String> holders(Link link, String table) throws SQLException {
    return link.query(HOLDERS, row -> row.getString(1), table, link.ownBackends());
  }
}
