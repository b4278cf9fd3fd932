package io.walfeed.replay.state;

import static java.util.Objects.requireNonNull;

import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.RetryableException;
import java.sql.SQLException;
import java.util.List;

/**
 * The advisory locks that let only one attempt write for a replay. Its owner session holds the
 * owner lock, and its workers share the worker lock, by which the next attempt finds and ends them.
 */
public final class ReplayLocks {
  // The first halves of the locks' keys. The second half is the replay's id, or 0.
  private static final int NAMING_LOCK = 0x5746_0001;
  private static final int OWNER_LOCK = 0x5746_0002;
  private static final int WORKER_LOCK = 0x5746_0003;

  private static final int LOCK_TRIES = 30;
  private static final String HOLDERS =
      " FROM pg_locks WHERE locktype = 'advisory' AND classid::bigint = ? AND objid::bigint = ?"
          + " AND objsubid = 2 AND granted AND pid <> pg_backend_pid()"
          + " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

  private ReplayLocks() {}

  /**
   * Makes the session the replay's only owner, waits until no transaction of an earlier attempt can
   * still commit, and commits. {@code previousPid} is this process's previous owner backend, or 0.
   */
  public static StateStore takeOwnership(PgSession session, String name, int previousPid)
      throws SQLException {
    StateSchema.createOrMigrate(session);
    if (StateStore.find(session, name) == null) {
      session.update("INSERT INTO _walfeed.replays (name) VALUES (?) ON CONFLICT DO NOTHING", name);
      session.commit();
    }
    StateStore store = requireNonNull(StateStore.find(session, name));
    List<Integer> ownerLock = List.of(OWNER_LOCK, store.id());
    String terminate = "SELECT count(pg_terminate_backend(pid))" + HOLDERS;
    session.queryLong(terminate + " AND pid = ?", ownerLock, previousPid);
    // The backend of a killed process keeps the lock until it notices that its client is gone.
    String tryLock = "SELECT pg_try_advisory_lock(?, ?)::int";
    for (int tries = 1; session.queryLong(tryLock, ownerLock) == 0; tries++) {
      if (tries == LOCK_TRIES) {
        String holds = "SELECT count(*)" + HOLDERS + " AND pid = ?";
        if (session.queryLong(holds, ownerLock, previousPid) > 0) {
          String backend = "PostgreSQL's backend " + previousPid + " of the previous attempt";
          throw new RetryableException(backend + " was told to end, and has not", null);
        }
        throw FatalException.ownedElsewhere(
            "another replay named " + name + " is running on this target: stop it first");
      }
      session.execute("SELECT pg_sleep(0.1)");
    }
    // If this machine vanishes, a standby waits until the server has noticed: 11 s with these.
    session.execute("SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2");
    session.queryLong(terminate, WORKER_LOCK, store.id());
    session.execute("SELECT pg_advisory_lock(" + WORKER_LOCK + ", " + store.id() + ")");
    // Receipts have no foreign key, so deleting a replay leaves them behind.
    session.update(
        "DELETE FROM _walfeed.receipts WHERE replay NOT IN (SELECT id FROM _walfeed.replays)");
    session.commit();
    return store;
  }

  /** Whether another session owns the replay. */
  public static boolean isOwned(StateStore store) throws SQLException {
    return store.session().queryLong("SELECT count(*)" + HOLDERS, OWNER_LOCK, store.id()) > 0;
  }

  static void admitWorkers(StateStore owner) throws SQLException {
    owner.session().queryLong("SELECT pg_advisory_unlock(?, ?)::int", WORKER_LOCK, owner.id());
  }

  /** Takes the worker lock, checks that no later attempt has begun, and commits. */
  public static StateStore registerWorker(PgSession worker, StateStore owner, long attempt)
      throws SQLException {
    int id = owner.id();
    worker.execute("SELECT pg_advisory_lock_shared(" + WORKER_LOCK + ", " + id + ")");
    if (worker.queryLong("SELECT max(run) FROM _walfeed.replays WHERE id = ?", id) != attempt) {
      throw FatalException.ownedElsewhere(
          "another replay named " + owner.name() + " has taken over this target");
    }
    worker.commit();
    return new StateStore(worker, id, owner.name());
  }

  /** Until the end of the transaction, no other replay can create a table. */
  public static void lockNames(PgSession session) throws SQLException {
    session.execute("SELECT pg_advisory_xact_lock(" + NAMING_LOCK + ", 0)");
  }
}
