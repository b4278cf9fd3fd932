package io.walfeed.replay;

import java.net.SocketTimeoutException;
import java.sql.SQLException;
import java.util.stream.Stream;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Sorts PostgreSQL's errors by what should happen next. */
final class Faults {
  static final String UNIQUE_VIOLATION = "23505";
  static final String NOT_SUPPORTED = "0A000";
  static final String TOO_MANY_CONNECTIONS = "53300";

  static final String CANNOT_CONNECT = "08001";
  static final String CONNECTION_LOST = "08006";
  static final String NO_PRIVILEGE = "42501";
  static final String LOCK_TIMEOUT = "55P03";
  static final String NO_REPLICA_IDENTITY = "55000";

  private Faults() {}

  static boolean is(SQLException e, String... statePrefixes) {
    String state = e.getSQLState();
    return state != null && Stream.of(statePrefixes).anyMatch(state::startsWith);
  }

  /** The transaction was rolled back, and may succeed on the same connection. */
  static boolean isContention(SQLException e) {
    return is(e, "40001", "40P01", LOCK_TIMEOUT, "57014");
  }

  /** The server is away, or short of something. What became of the transaction is unknown. */
  static boolean isOutage(SQLException e) {
    // 08004 is the driver's word for a missing password. 53400 is a limit such as temp_file_limit,
    // which the same statement would reach again.
    return !is(e, "08004", "57P04", "53400")
        && (is(e, "08", "53", "57P", "58", "25P03", "25006") || isContention(e));
  }

  /** The rows are at fault. */
  static boolean isRefusal(SQLException e) {
    return is(e, "22", "23", "54");
  }

  static String describe(SQLException e) {
    ServerErrorMessage server = e instanceof PSQLException p ? p.getServerErrorMessage() : null;
    String message = String.valueOf(server != null ? server.getMessage() : e.getMessage());
    if (server == null && e.getCause() instanceof SocketTimeoutException) {
      return "timed out without an answer";
    }
    // A prepared statement is missing or there twice, so the session has changed its backend.
    if (is(e, "26000", "42P05")) {
      return message + "; " + Poolers.NEEDS_SESSION_MODE;
    }
    // An index entry that is too long has the same state, and names its index.
    boolean tooWide = is(e, "54") && server != null && server.getConstraint() == null;
    return tooWide ? message + "; " + UnholdableException.USE_NARROW : message;
  }
}
