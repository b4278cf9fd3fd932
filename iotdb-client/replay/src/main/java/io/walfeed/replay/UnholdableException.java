package io.walfeed.replay;

import java.sql.SQLException;

/** A value that the target cannot hold exactly. It is handled like PostgreSQL's own refusals. */
final class UnholdableException extends SQLException {
  static final String USE_NARROW =
      "the narrow layout can hold this: replay it under a new --name and --schema,"
          + " with --layout narrow --copy-existing";

  private static final long serialVersionUID = 1L;
  private static final String DATA_EXCEPTION = "22000";

  UnholdableException(String cause) {
    super(cause, DATA_EXCEPTION);
  }
}
