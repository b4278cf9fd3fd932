package io.walfeed.replay.source;

import static io.walfeed.replay.model.Identifiers.quoteIfNeeded;

import io.walfeed.replay.model.Identifiers;
import io.walfeed.replay.support.FatalException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.jspecify.annotations.Nullable;

/**
 * Checks that the user may see all that a topic selects. IoTDB gives no error for the series,
 * tables and databases that a user has no privilege on: it leaves them out of its answers.
 */
public final class SourcePrivileges {
  /** A row of LIST PRIVILEGES. Those that come through a role are listed too. */
  record Grant(String scope, String privilege) {}

  private SourcePrivileges() {}

  /** Throws, naming the missing grants, unless the user can list and read the whole topic. */
  public static void requireReadAccess(IotdbReader reader) {
    boolean tableModel = reader.selection().tableModel;
    String user = reader.connector().source.user();
    String quoted = tableModel ? Identifiers.quote(user) : Identifiers.backquote(user);
    List<Grant> held = new ArrayList<>();
    try {
      for (IotdbReader.TextRow row :
          reader.query("LIST PRIVILEGES OF USER " + quoted, "Privileges")) {
        String scope = Objects.toString(row.find("Scope"), Objects.toString(row.find("Path"), ""));
        held.add(new Grant(scope, row.get("Privileges")));
      }
    } catch (FatalException e) {
      // The table dialect of 2.0.1-beta has no privileges, and no such statement.
      if (tableModel && hasStatus(e, TSStatusCode.SQL_PARSE_ERROR)) {
        return;
      }
      throw e;
    }
    String grants = String.join("; ", missingGrants(reader.selection(), held, user));
    if (!grants.isEmpty()) {
      String message =
          "IoTDB hides %s from user %s, who therefore cannot copy or verify them. Run%s: %s";
      String dialect = tableModel ? " in the table dialect" : "";
      throw denial(message.formatted(tableModel ? "tables" : "series", user, dialect, grants));
    }
  }

  /**
   * Returns the error for a backfill that has to erase, or null if the user sees every TTL. From
   * 2.0.8 IoTDB shows only the TTLs at or below the user's grants. The root always has a TTL, so a
   * list with that one is complete.
   */
  public static @Nullable FatalException checkTtlsVisible(IotdbReader reader) {
    if (reader.selection().tableModel
        || reader.queryColumn("SHOW ALL TTL", "Device").anyMatch("root.**"::equals)) {
      return null;
    }
    String message =
        "IoTDB hides TTLs from user %1$s, who therefore cannot tell a deleted row from an expired"
            + " one. Run: GRANT READ_SCHEMA ON root.** TO USER %1$s";
    return denial(message.formatted(reader.connector().source.user()));
  }

  private static FatalException denial(String message) {
    TSStatus status = new TSStatus(TSStatusCode.NO_PERMISSION.getStatusCode());
    return new FatalException(message, new StatementExecutionException(status));
  }

  public static boolean isDenial(FatalException e) {
    return hasStatus(e, TSStatusCode.NO_PERMISSION);
  }

  private static boolean hasStatus(FatalException e, TSStatusCode status) {
    return e.getCause() instanceof StatementExecutionException refusal
        && refusal.getStatusCode() == status.getStatusCode();
  }

  /** The GRANT statements that the user needs beyond those held. */
  static List<String> missingGrants(TopicSelection selection, List<Grant> held, String user) {
    List<String> missing =
        selection.tableModel ? onTables(selection, held) : onSeries(selection, held);
    return missing.stream().map(grant -> "GRANT " + grant + " TO USER " + user).toList();
  }

  private static List<String> onSeries(TopicSelection selection, List<Grant> held) {
    Set<String> missing = new TreeSet<>(Set.of("READ_DATA", "READ_SCHEMA"));
    for (Grant grant : held) {
      // A global privilege has no scope, or from 2.0.4 one that is not a path.
      if (grant.scope.startsWith("root.") && selection.isCoveredBy(grant.scope)) {
        // The privilege to write includes that to read.
        missing.remove(grant.privilege.replace("WRITE_", "READ_"));
      }
    }
    return missing.isEmpty()
        ? List.of()
        : List.of(String.join(", ", missing) + " ON " + selection.pathToGrant());
  }

  /** Grants on the tables that IoTDB lists prove nothing: it does not list the others. */
  private static List<String> onTables(TopicSelection selection, List<Grant> held) {
    if (maySelect(held, "*.*")) {
      return List.of();
    }
    if (selection.listedNames("database").isEmpty()) {
      return List.of("SELECT ON ANY");
    }
    List<String> missing = new ArrayList<>();
    for (String database : selection.listedNames("database")) {
      if (maySelect(held, database + ".*")) {
        continue;
      }
      if (selection.listedNames("table").isEmpty()) {
        missing.add("SELECT ON DATABASE " + quoteIfNeeded(database));
      }
      for (String table : selection.listedNames("table")) {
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
