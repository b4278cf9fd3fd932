package io.walfeed.replay.state;

import static java.util.Objects.requireNonNull;

import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.postgres.PgSession;
import java.sql.SQLException;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Lets a command wait for the replay's own process to carry out the backfills it has asked for. */
public final class RequestWatch {
  /** One statement, since a request moves from one table to the other. */
  private static final String PENDING =
      """
      SELECT count(*) FROM (
        SELECT replay, kind FROM _walfeed.requests UNION ALL SELECT replay, kind FROM _walfeed.copies) b
      WHERE replay = ? AND kind = ANY (?::text[])
      """;

  private RequestWatch() {}

  /** Returns false if requests remain and the replay has no owner, or the thread is interrupted. */
  public static boolean awaitDone(PgSession session, String name, Consumer<String> log)
      throws SQLException {
    StateStore store = requireNonNull(StateStore.find(session, name));
    Object kinds =
        Stream.of(Backfill.Kind.values())
            .filter(Backfill.Kind::isRequest)
            .map(Enum::name)
            .toArray(String[]::new);
    for (boolean first = true; session.queryLong(PENDING, store.id(), kinds) > 0; first = false) {
      if (!ReplayLocks.isOwned(store) || Thread.currentThread().isInterrupted()) {
        return false;
      }
      if (first) {
        log.accept("Waiting for the running replay to do this. It goes on if this command ends");
      }
      session.execute("SELECT pg_sleep(0.2)");
      session.commit();
    }
    return true;
  }
}
