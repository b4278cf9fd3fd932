package io.walfeed.replay;

import io.walfeed.client.WalfeedException;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.SqlStates;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.RetryableException;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Why a replay or a verification cannot go on. The message names the cause and the remedy. */
public final class ReplayException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private boolean unknownReplay;

  /** Another process has the replay. */
  final boolean ownedElsewhere;

  /** The cause is the server's own exception, if any: callers tell failures apart by it. */
  ReplayException(Exception failure, PgConnector target) {
    super(describe(failure, target), causeOf(failure));
    setStackTrace(failure.getStackTrace());
    ownedElsewhere = FatalException.isOwnedElsewhere(failure);
  }

  /** Whether the target has no replay of the name that was asked for. */
  public boolean isUnknownReplay() {
    return unknownReplay;
  }

  static ReplayException unknownReplay(String message, PgConnector target) {
    ReplayException unknown = new ReplayException(new FatalException(message), target);
    unknown.unknownReplay = true;
    return unknown;
  }

  private static @Nullable Throwable causeOf(Exception e) {
    boolean wraps =
        e instanceof FatalException || (e instanceof RetryableException && e.getCause() != null);
    return wraps ? e.getCause() : e;
  }

  static String describe(Exception e, PgConnector target) {
    if (e instanceof SQLException sql) {
      return "PostgreSQL at " + target + ": " + SqlStates.describe(sql);
    }
    String remedy = ". After resetting the group, replay with --copy-existing; that erases nothing";
    boolean lostWal =
        e instanceof WalfeedException w && w.kind() == WalfeedException.Kind.STREAM_FAILED;
    return e.getMessage() + (lostWal ? remedy : "");
  }
}
