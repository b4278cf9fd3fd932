package io.walfeed.replay.attempt;

import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.state.StateStore;
import java.sql.SQLException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Waits while another process runs the replay. It holds one connection, and no lock. */
public final class Standby {
  private static final long CHECK_MS = 500;

  private Standby() {}

  /** Returns when the replay has no owner, or is stopped. Several standbys may return at once. */
  public static void awaitVacancy(PgConnector target, String name, CountDownLatch stopped)
      throws SQLException, InterruptedException {
    try (PgSession session = target.connect()) {
      boolean owned;
      do {
        StateStore store = StateStore.find(session, name);
        owned = store != null && ReplayLocks.isOwned(store);
        session.commit();
      } while (owned && !stopped.await(CHECK_MS, TimeUnit.MILLISECONDS));
      session.closeGracefully();
    }
  }
}
