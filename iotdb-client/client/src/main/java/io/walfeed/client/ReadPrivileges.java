package io.walfeed.client;

import static io.walfeed.common.Identifiers.quoteIfNeeded;

import io.walfeed.common.Identifiers;
import io.walfeed.common.PathPattern;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;

/**
 * Checks that the user may see all that a topic selects. IoTDB gives no error for the series,
 * tables and databases that a user has no privilege on: it leaves them out of its answers.
 */
final class ReadPrivileges {
  /** A row of LIST PRIVILEGES. Those that come through a role are listed too. */
  record Grant(String scope, String privilege) {}

  /** A regular expression that only lists names. */
  private static final Pattern NAMES = Pattern.compile("[\\p{L}\\p{N}_|]+");

  private ReadPrivileges() {}

  /** Throws, naming the missing grants, unless the user can list and read the whole topic. */
  static void require(SqlConnection connection, TopicSelection selection) {
    boolean tableModel = selection.tableModel();
    String user = connection.connector.source.user();
    String quoted = tableModel ? Identifiers.quote(user) : Identifiers.backquote(user);
    List<Grant> held = new ArrayList<>();
    try {
      for (SqlConnection.Row row :
          connection.query("LIST PRIVILEGES OF USER " + quoted, "Privileges")) {
        String scope = Objects.toString(row.find("Scope"), Objects.toString(row.find("Path"), ""));
        held.add(new Grant(scope, row.get("Privileges")));
      }
    } catch (QueryException e) {
      // The table dialect of 2.0.1-beta has no privileges, and no such statement.
      if (tableModel && e.hasStatus(TSStatusCode.SQL_PARSE_ERROR)) {
        return;
      }
      throw e;
    }
    String grants = String.join("; ", missingGrants(selection, held, user));
    if (!grants.isEmpty()) {
      String message =
          "IoTDB hides %s from user %s, who therefore cannot copy or verify them. Run%s: %s";
      String dialect = tableModel ? " in the table dialect" : "";
      TSStatus status = new TSStatus(TSStatusCode.NO_PERMISSION.getStatusCode());
      throw new QueryException(
          message.formatted(tableModel ? "tables" : "series", user, dialect, grants),
          new StatementExecutionException(status),
          false);
    }
  }

  /** The GRANT statements that the user needs beyond those held. */
  static List<String> missingGrants(TopicSelection selection, List<Grant> held, String user) {
    List<String> missing =
        selection.tableModel() ? onTables(selection, held) : onSeries(selection, held);
    return missing.stream().map(grant -> "GRANT " + grant + " TO USER " + user).toList();
  }

  private static List<String> onSeries(TopicSelection selection, List<Grant> held) {
    Set<String> grants = new LinkedHashSet<>();
    for (String path : selection.selector().pathsToRead()) {
      Set<String> missing = new TreeSet<>(Set.of("READ_DATA", "READ_SCHEMA"));
      for (Grant grant : held) {
        // A global privilege has no scope, or from 2.0.4 one that is not a path.
        if (grant.scope.startsWith("root.") && new PathPattern(grant.scope).covers(path)) {
          // The privilege to write includes that to read.
          missing.remove(grant.privilege.replace("WRITE_", "READ_"));
        }
      }
      if (!missing.isEmpty()) {
        grants.add(String.join(", ", missing) + " ON " + pathToGrant(new PathPattern(path)));
      }
    }
    return List.copyOf(grants);
  }

  /** The narrowest path that GRANT takes, and that covers the pattern. */
  private static String pathToGrant(PathPattern pattern) {
    String series = pattern.exactSeries();
    List<String> fixed = pattern.fixedLevels();
    return series != null ? series : (fixed.isEmpty() ? "root" : String.join(".", fixed)) + ".**";
  }

  /** All the names that {@code database} or {@code table} can match; none if they are unlimited. */
  private static List<String> listedNames(TopicSelection selection, String key) {
    String names =
        selection.topic().attributes().getOrDefault(key, ".*").replaceFirst("^\\((.*)\\)$", "$1");
    return NAMES.matcher(names).matches()
        ? Stream.of(names.toLowerCase(Locale.ROOT).split("\\|")).filter(n -> !n.isEmpty()).toList()
        : List.of();
  }

  /** Grants on the tables that IoTDB lists prove nothing: it does not list the others. */
  private static List<String> onTables(TopicSelection selection, List<Grant> held) {
    if (maySelect(held, "*.*")) {
      return List.of();
    }
    if (listedNames(selection, "database").isEmpty()) {
      return List.of("SELECT ON ANY");
    }
    List<String> missing = new ArrayList<>();
    for (String database : listedNames(selection, "database")) {
      if (maySelect(held, database + ".*")) {
        continue;
      }
      if (listedNames(selection, "table").isEmpty()) {
        missing.add("SELECT ON DATABASE " + quoteIfNeeded(database));
      }
      for (String table : listedNames(selection, "table")) {
        if (!maySelect(held, database + "." + table)) {
          missing.add("SELECT ON TABLE " + quoteIfNeeded(database) + "." + quoteIfNeeded(table));
        }
      }
    }
    return missing;
  }

  private static boolean maySelect(List<Grant> held, String scope) {
    return held.contains(new Grant(scope, "SELECT"));
  }
}
