package io.walfeed.replay;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A session for reads that can be repeated. It reconnects after an outage, a few times. */
final class ReadSession implements AutoCloseable {
  private static final int ATTEMPTS = 4;

  /** One transaction. It may run more than once, so it must start its result afresh. */
  interface Read<T> {
    T from(Link link) throws SQLException;
  }

  private final Target target;
  private @Nullable Link link;

  /** The first connection is not retried: its failure more likely means a wrong address. */
  ReadSession(Target target) throws SQLException {
    this.target = target;
    link = target.connect();
  }

  <T> T read(Read<T> read) throws SQLException {
    for (int attempt = 1; true; attempt++) {
      try {
        if (link == null) {
          link = target.connect();
        }
        T result = read.from(link);
        link.commit();
        return result;
      } catch (SQLException e) {
        if (link != null) {
          link.close();
          link = null;
        }
        if (!Faults.isOutage(e) || attempt == ATTEMPTS) {
          throw e;
        }
        target.watchdog().stalled(Faults.describe(e) + "; trying again");
        try {
          Thread.sleep(target.watchdog().patience.probe().toMillis() * (attempt - 1));
        } catch (InterruptedException interrupt) {
          Thread.currentThread().interrupt();
          throw e;
        }
      }
    }
  }

  @Override
  public void close() {
    if (link != null) {
      link.closeIdle();
    }
  }
}
