package io.walfeed.cli.check;

import io.walfeed.cli.check.SchemaQueries.NoAnswerException;
import java.util.List;
import java.util.Optional;

/** What the user may do, directly or through roles, as LIST PRIVILEGES answers in one dialect. */
final class Privileges {
  /** The scope of a privilege that was granted ON ANY. */
  static final String ANY_TABLE = "*.*";

  private record Grant(String privilege, String scope) {}

  private final List<Grant> grants;

  Privileges(SchemaQueries.Result listed) {
    List<String> columns = listed.columns();
    int scope = columns.indexOf(columns.contains("Scope") ? "Scope" : "Path");
    int privilege = columns.indexOf("Privileges");
    grants = listed.rows().stream().map(r -> new Grant(r.get(privilege), r.get(scope))).toList();
  }

  static Privileges ofTreeModel(SchemaQueries queries) throws NoAnswerException {
    return new Privileges(
        queries.tree("LIST PRIVILEGES OF USER `" + queries.user().replace("`", "``") + "`"));
  }

  /** Empty if tables have no privileges, as in IoTDB 2.0.1-beta. */
  static Optional<Privileges> ofTableModel(SchemaQueries queries) throws NoAnswerException {
    String sql = "LIST PRIVILEGES OF USER \"" + queries.user().replace("\"", "\"\"") + '"';
    try {
      return Optional.of(new Privileges(queries.table(sql)));
    } catch (NoAnswerException e) {
      if (e.isUnknownStatement()) {
        return Optional.empty();
      }
      throw e;
    }
  }

  /** Of a privilege that has no scope. Later releases fold those into SYSTEM. */
  boolean hasGlobal(String privilege) {
    return grants.stream().map(Grant::privilege).anyMatch(List.of(privilege, "SYSTEM")::contains);
  }

  boolean has(String privilege, String scope) {
    return grants.contains(new Grant(privilege, scope));
  }

  /** Whether it was granted on a whole subtree that the path lies in. */
  boolean coversPath(String privilege, String path) {
    return grants.stream()
        .filter(grant -> grant.privilege.equals(privilege) && grant.scope.endsWith(".**"))
        .anyMatch(grant -> path.startsWith(grant.scope.substring(0, grant.scope.length() - 2)));
  }
}
