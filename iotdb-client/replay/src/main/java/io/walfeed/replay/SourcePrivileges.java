package io.walfeed.replay;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * Works out which grants a user lacks to see all that a topic selects. IoTDB leaves out of its
 * answers, without a word, the series, tables and databases that the user has no privilege on.
 */
final class SourcePrivileges {
  /** A row of LIST PRIVILEGES. Those that come through a role are listed too. */
  record Grant(String scope, String privilege) {}

  private SourcePrivileges() {}

  /** The statements that would complete the view; none if it is complete. */
  static List<String> lacking(Selection selection, List<Grant> held, String user) {
    List<String> lacking =
        selection.tableModel ? onTables(selection, held) : onSeries(selection, held);
    return lacking.stream().map(grant -> "GRANT " + grant + " TO USER " + user).toList();
  }

  private static List<String> onSeries(Selection selection, List<Grant> held) {
    Set<String> lacking = new TreeSet<>(Set.of("READ_DATA", "READ_SCHEMA"));
    for (Grant grant : held) {
      // A privilege that is not on a path has another scope from 2.0.4, or none.
      if (grant.scope.startsWith("root.") && selection.isCoveredBy(grant.scope)) {
        // The privilege to write includes that to read.
        lacking.remove(grant.privilege.replace("WRITE_", "READ_"));
      }
    }
    return lacking.isEmpty()
        ? List.of()
        : List.of(String.join(", ", lacking) + " ON " + selection.pathToGrant());
  }

  /** A grant on each table that is listed would not do: a table without one is not listed. */
  private static List<String> onTables(Selection selection, List<Grant> held) {
    if (maySelect(held, "*.*")) {
      return List.of();
    }
    if (selection.namedDatabases().isEmpty()) {
      return List.of("SELECT ON ANY");
    }
    List<String> lacking = new ArrayList<>();
    for (String database : selection.namedDatabases()) {
      if (maySelect(held, database + ".*")) {
        continue;
      }
      if (selection.namedTables().isEmpty()) {
        lacking.add("SELECT ON DATABASE " + Names.shown(database));
      }
      for (String table : selection.namedTables()) {
        if (!maySelect(held, database + "." + table)) {
          lacking.add("SELECT ON TABLE " + Names.shown(database) + "." + Names.shown(table));
        }
      }
    }
    return lacking;
  }

  private static boolean maySelect(List<Grant> held, String scope) {
    return held.contains(new Grant(scope, "SELECT"));
  }
}
