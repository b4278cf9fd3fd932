package io.walfeed.group;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** IoTDB's logins and privileges. "Current" refers to the calling thread's connection. */
public interface Authorizer {
  /** Null if the connection has not logged in. */
  @Nullable String currentUser();

  /** The IP address that the connection comes from, if that is known. */
  @Nullable String currentAddress();

  /** Whether the current user is IoTDB's administrator. */
  boolean isAdministrator();

  boolean mayRead(String user, String pathPattern);

  /** A null table asks about every table that the database has or will have. */
  boolean maySelect(String user, String database, @Nullable String table);

  List<String> tableDatabases();

  List<String> tablesOf(String database);
}
