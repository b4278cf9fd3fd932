package io.walfeed.replay;

import static java.util.stream.Collectors.joining;

import java.sql.SQLException;
import java.util.List;
import java.util.Set;

/**
 * A condition that a transaction must meet to commit. It is tested after the writes, whose locks
 * keep it from changing, and in the same round trip as the COMMIT.
 */
final class Guard {
  final List<String> parameters;
  final String assertion;

  private final String condition;
  private final List<String> tables;
  private final boolean local;

  /**
   * A condition on these tables.
   *
   * @param local it depends on nothing else, such as their partitions or the role's memberships
   */
  Guard(String condition, List<String> parameters, List<String> tables, boolean local) {
    this.tables = tables;
    this.local = local;
    this.condition = condition;
    this.parameters = parameters;
    // Plain SQL has no way to raise an error, but a division by zero does.
    assertion = "SELECT 1 / (" + condition + ")::int AS table_is_unchanged";
  }

  static Guard all(List<Guard> guards) {
    return new Guard(
        guards.stream().map(guard -> guard.condition).collect(joining(" AND ")),
        guards.stream().flatMap(guard -> guard.parameters.stream()).toList(),
        guards.stream().flatMap(guard -> guard.tables.stream()).toList(),
        guards.stream().allMatch(guard -> guard.local));
  }

  /** Whether it holds again, given that these tables have not changed since it held. */
  boolean followsFrom(Set<String> unchangedTables) {
    return local && unchangedTables.containsAll(tables);
  }

  boolean holds(Link link) throws SQLException {
    return link.number("SELECT (" + condition + ")::int", parameters.toArray()) == 1;
  }
}
