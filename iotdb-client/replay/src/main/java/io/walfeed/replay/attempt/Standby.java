package io.walfeed.replay.attempt;

import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.support.ReplayConfig;
import java.sql.SQLException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Waits while another process runs the replay. It holds one connection, and no lock. */
public final class Standby {
  private static final long CHECK_MS = 500;

  private Standby() {}

  /** Returns when the replay has no owner, or is stopped. Several standbys may return at once. */
  public static void awaitVacancy(PgConnector target, ReplayConfig config, CountDownLatch stopped)
      throws SQLException, InterruptedException {
    try (PgSession session = target.connect()) {
      requireSameTables(session, config);
      boolean owned;
      do {
        StateStore store = StateStore.find(session, config.name);
        owned = store != null && ReplayLocks.isOwned(store);
        session.commit();
      } while (owned && !stopped.await(CHECK_MS, TimeUnit.MILLISECONDS));
      session.closeGracefully();
    }
  }

  /** Options that would fail the takeover should fail now, while the other process still runs. */
  private static void requireSameTables(PgSession session, ReplayConfig config)
      throws SQLException {
    StateStore store = StateStore.find(session, config.name);
    TargetState.ReplayRow row = store == null ? null : store.replayRow();
    if (store != null && row != null) {
      FixedSettings had = row.settings();
      had.requireSame(
          new FixedSettings(
              had.clusterId(),
              config.topic,
              had.topicCreatedMs(),
              had.precision(),
              config.schema,
              config.narrow),
          config.name);
      store.optionsFor(config);
    }
  }
}
