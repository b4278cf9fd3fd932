package io.walfeed.replay.postgres;

import java.net.SocketTimeoutException;
import java.sql.SQLException;
import java.util.stream.Stream;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Classifies PostgreSQL's errors by their SQLSTATE, which decides what the replay does next. */
public final class SqlStates {
  public static final String UNIQUE_VIOLATION = "23505";
  public static final String NOT_SUPPORTED = "0A000";
  static final String TOO_MANY_CONNECTIONS = "53300";

  public static final String CANNOT_CONNECT = "08001";

  /** Also the answer to a binary COPY of values that are shorter than their column's type. */
  public static final String PROTOCOL_VIOLATION = "08P01";

  static final String CONNECTION_LOST = "08006";
  static final String NO_PRIVILEGE = "42501";
  static final String LOCK_TIMEOUT = "55P03";
  public static final String NO_REPLICA_IDENTITY = "55000";

  private SqlStates() {}

  public static boolean is(SQLException e, String... statePrefixes) {
    String state = e.getSQLState();
    return state != null && Stream.of(statePrefixes).anyMatch(state::startsWith);
  }

  /** The transaction was rolled back, and may succeed on the same connection. */
  public static boolean isContention(SQLException e) {
    return is(e, "40001", "40P01", LOCK_TIMEOUT, "57014");
  }

  /** The server is down or out of a resource. Whether the transaction has committed is unknown. */
  public static boolean isOutage(SQLException e) {
    // These are permanent: 08004 is the driver's code for a missing password, 57P04 a dropped
    // database, and 53400 a limit such as temp_file_limit, which a retry would reach again.
    return !is(e, "08004", "57P04", "53400")
        && (is(e, "08", "53", "57P", "58", "25P03", "25006") || isContention(e));
  }

  /** A login failed, and the next server is worth a try. 57P03 means it is starting up. */
  static boolean isUnreachable(SQLException e) {
    return is(e, CANNOT_CONNECT, CONNECTION_LOST, "57P03");
  }

  /** The server's statement_timeout or idle_session_timeout may have caused it. */
  static boolean mayBeServerTimeout(SQLException e) {
    return is(e, "57014", "57P05", CONNECTION_LOST)
        && !(e.getCause() instanceof SocketTimeoutException);
  }

  /** The rows themselves are refused: for a value, a constraint or their size. */
  public static boolean isBadData(SQLException e) {
    return is(e, "22", "23", "54");
  }

  public static String describe(SQLException e) {
    ServerErrorMessage server = e instanceof PSQLException p ? p.getServerErrorMessage() : null;
    String message = String.valueOf(server != null ? server.getMessage() : e.getMessage());
    if (server == null && e.getCause() instanceof SocketTimeoutException) {
      return "timed out without an answer";
    }
    // A prepared statement is missing or exists already, so a pooler has switched backends.
    if (is(e, "26000", "42P05")) {
      return message + "; " + ConnectionLimits.NEEDS_SESSION_MODE;
    }
    // An index entry that is too long has the same state, and names its index.
    boolean tooWide = is(e, "54") && server != null && server.getConstraint() == null;
    return tooWide ? message + "; " + UnstorableValueException.USE_NARROW : message;
  }
}
