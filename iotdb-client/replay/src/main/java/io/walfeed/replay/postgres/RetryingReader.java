package io.walfeed.replay.postgres;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Runs read-only transactions. After an outage it reconnects and repeats them, a few times. */
public final class RetryingReader implements AutoCloseable {
  private static final int ATTEMPTS = 4;

  /** One transaction. It may run more than once, so it must build its result from scratch. */
  public interface Read<T> {
    T from(PgSession session) throws SQLException;
  }

  private final PgConnector target;
  private @Nullable PgSession session;

  /** The first connection is not retried: its failure more likely means a wrong address. */
  public RetryingReader(PgConnector target) throws SQLException {
    this.target = target;
    session = target.connect();
  }

  public <T> T read(Read<T> read) throws SQLException {
    for (int attempt = 1; true; attempt++) {
      try {
        if (session == null) {
          session = target.connect();
        }
        T result = read.from(session);
        session.commit();
        return result;
      } catch (SQLException e) {
        if (session != null) {
          session.close();
          session = null;
        }
        if (!SqlStates.isOutage(e) || attempt == ATTEMPTS) {
          throw e;
        }
        target.monitor.stalled(SqlStates.describe(e) + "; trying again");
        try {
          Thread.sleep(target.monitor.timeouts.probe().toMillis() * (attempt - 1));
        } catch (InterruptedException interrupt) {
          Thread.currentThread().interrupt();
          throw e;
        }
      }
    }
  }

  @Override
  public void close() {
    if (session != null) {
      session.closeGracefully();
    }
  }
}
