package io.walfeed.replay.postgres;

import static java.util.stream.Collectors.joining;

import java.sql.SQLException;
import java.util.List;
import java.util.Set;

/**
 * A condition on table definitions that a transaction must meet to commit. It is tested after the
 * writes, whose locks keep the tables from changing, and in the same round trip as the COMMIT.
 * Conditions are compared by identity: a new object means that the tables were read again.
 */
public final class CommitCondition {
  final List<String> parameters;
  private final String sql;
  private final List<String> tables;
  private final boolean selfContained;

  /** It is self-contained unless it also depends on partitions, or on the role's memberships. */
  public CommitCondition(
      String sql, List<String> parameters, List<String> tables, boolean selfContained) {
    this.sql = sql;
    this.parameters = parameters;
    this.tables = tables;
    this.selfContained = selfContained;
  }

  public static CommitCondition allOf(List<CommitCondition> conditions) {
    return new CommitCondition(
        conditions.stream().map(condition -> condition.sql).collect(joining(" AND ")),
        conditions.stream().flatMap(condition -> condition.parameters.stream()).toList(),
        conditions.stream().flatMap(condition -> condition.tables.stream()).toList(),
        conditions.stream().allMatch(condition -> condition.selfContained));
  }

  /** Plain SQL has no way to raise an error, but a division by zero does. */
  String assertion() {
    return "SELECT 1 / (" + sql + ")::int AS table_is_unchanged";
  }

  /** Whether it is still met, given that these tables have not changed since it was last met. */
  boolean followsFrom(Set<String> unchangedTables) {
    return selfContained && unchangedTables.containsAll(tables);
  }

  public boolean isMet(PgSession session) throws SQLException {
    return session.queryLong("SELECT (" + sql + ")::int", parameters) == 1;
  }
}
