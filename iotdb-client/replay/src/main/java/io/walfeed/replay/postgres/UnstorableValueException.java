package io.walfeed.replay.postgres;

import java.sql.SQLException;

/** The target cannot hold a value exactly. This is handled like PostgreSQL's own data errors. */
public final class UnstorableValueException extends SQLException {
  public static final String USE_NARROW =
      "the narrow layout can hold this: replay it under a new --name and --schema,"
          + " with --layout narrow --copy-existing";

  private static final long serialVersionUID = 1L;
  private static final String DATA_EXCEPTION = "22000";

  public UnstorableValueException(String cause) {
    super(cause, DATA_EXCEPTION);
  }
}
