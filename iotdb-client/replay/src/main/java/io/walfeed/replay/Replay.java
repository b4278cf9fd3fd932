package io.walfeed.replay;

import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import io.walfeed.replay.attempt.AttemptStarter;
import io.walfeed.replay.attempt.Coordinator;
import io.walfeed.replay.attempt.ReplayAttempt;
import io.walfeed.replay.attempt.Standby;
import io.walfeed.replay.metadata.ReplayPlan;
import io.walfeed.replay.postgres.PgConnector;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.SqlStates;
import io.walfeed.replay.source.IotdbConnector;
import io.walfeed.replay.state.ReplayLocks;
import io.walfeed.replay.support.ClusterHealth;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.ReplayContext;
import io.walfeed.replay.support.ReplayCounters;
import io.walfeed.replay.support.ReplayThreads;
import io.walfeed.replay.support.RetryableException;
import io.walfeed.replay.support.StallTracker;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps PostgreSQL tables equal to what an incremental topic selects, applying each write exactly
 * once. It survives outages of either side, and a later replay of the same name resumes where this
 * one ended, even after a crash.
 */
public final class Replay {
  /** What a replay is doing. */
  public enum State {
    STARTING,
    COPYING,
    FOLLOWING,
    RETRYING,
    ENDED
  }

  /**
   * What this replay has done so far.
   *
   * @param rows applied from the feed, rejected ones included
   * @param commits the workers' transactions
   * @param retries after an outage or a deadlock
   * @param lag the age of the oldest change that is read and not applied, of a backfill that is
   *     still to do, or of an outage
   * @param missingNodes the DataNodes that are not being read
   */
  public record Progress(
      State state,
      long rows,
      long copiedRows,
      long rejectedRows,
      long commits,
      long retries,
      Duration lag,
      Set<Integer> missingNodes) {}

  /**
   * The target's rows that were removed or lost a value, and those that were left.
   *
   * @param deletedRows by the feed's deletes and drops
   * @param erasedRows by backfills, because IoTDB did not return them
   * @param leftRows those that IoTDB did not return, and that a backfill was not allowed to erase
   */
  public record Erasures(long deletedRows, long erasedRows, long leftRows) {}

  /**
   * Work that has waited for a server for seconds, or is being retried.
   *
   * @param cause the server, with its last error if there is one
   */
  public record Stall(String cause, Duration duration) {}

  /**
   * What is still to do.
   *
   * @param copiedDevices of the backfill that is running
   * @param devices all that it reads; 0 if none is running
   * @param backlogBytes the WAL that the feed has yet to get through, as of a few seconds ago
   */
  public record Workload(long copiedDevices, long devices, long backlogBytes) {}

  private static final Logger LOG = LoggerFactory.getLogger(Replay.class);

  /** With {@code untilCaughtUp}, IoTDB may fail for this long without any progress. */
  private static final long SOURCE_OUTAGE_MS = 300_000;

  private final ReplayConfig config;
  private final PgConnector target;
  private final ReplayCounters counters;
  private final CountDownLatch stopped = new CountDownLatch(1);
  private final ReplayContext context;
  private final AttemptStarter starter;
  private final IotdbConnector source;

  private boolean followed;

  /** Whether the replay has had another owner, whose group this process must not delete. */
  private boolean shared;

  private volatile boolean standingBy;
  private volatile State state = State.STARTING;
  private volatile @Nullable ReplayAttempt current;

  public Replay(ReplayOptions options) {
    this(options.config, options.target);
  }

  Replay(ReplayConfig config, PgConnector target) {
    this.config = config;
    this.target = target;
    counters = new ReplayCounters(config.log);
    LongSupplier clockMs = ReplayThreads::monotonicMs;
    ClusterHealth health = new ClusterHealth(clockMs);
    context = new ReplayContext(config, counters, health, () -> stopped.getCount() == 0, clockMs);
    starter = new AttemptStarter(config);
    source = new IotdbConnector(config.source, counters.stalls);
  }

  /**
   * Replays on the calling thread.
   *
   * @return true if it has caught up as it was asked to, false if it was stopped
   * @throws ReplayException if it cannot start, or cannot go on until an operator acts
   */
  public boolean run() throws InterruptedException {
    try {
      return attemptUntilDone();
    } catch (ReplayException e) {
      // Once a replay follows the feed, its group may hold the only record of some changes.
      boolean losesNothing = !followed || (config.copyExisting && counters.commits.sum() == 0);
      if (starter.beganFromNothing() && losesNothing && !shared) {
        undoFailedStart();
      }
      throw e;
    } finally {
      state = State.ENDED;
    }
  }

  /**
   * The DDL that a run would need for what IoTDB holds now, as lines of SQL. It changes nothing.
   *
   * @throws ReplayException if either side cannot be read
   */
  public List<String> plan() {
    try {
      return ReplayPlan.lines(config, target);
    } catch (SQLException | WalfeedException | RetryableException | FatalException e) {
      throw new ReplayException(e, target);
    }
  }

  private boolean attemptUntilDone() throws InterruptedException {
    int failures = 0;
    long progressedMs = context.nowMs();
    while (!context.isStopped()) {
      ReplayAttempt attempt = new ReplayAttempt(context, source, target);
      long commits = counters.commits.sum();
      long advances = counters.advances.sum();
      try (attempt) {
        if (standingBy) {
          Standby.awaitVacancy(target, config, stopped);
          if (context.isStopped()) {
            break;
          }
          context.log("The other process has ended; taking over");
          standingBy = false;
          starter.takingOver = true;
        }
        current = attempt;
        try (StallTracker.Call call = counters.stalls.begin("the servers, to start")) {
          attempt.open(starter, !isFirstStart());
        }
        followed = true;
        state = State.FOLLOWING;
        Coordinator.Outcome outcome = attempt.follow();
        if (outcome != Coordinator.Outcome.CLUSTER_CHANGED) {
          return outcome == Coordinator.Outcome.CAUGHT_UP;
        }
      } catch (SQLException | WalfeedException | RetryableException | FatalException e) {
        if (config.standby && FatalException.isOwnedElsewhere(e)) {
          standBy();
          progressedMs = context.nowMs();
          continue;
        }
        if (e instanceof SQLException || counters.commits.sum() > commits) {
          progressedMs = context.nowMs();
        }
        boolean tooLong = config.untilCaughtUp && context.nowMs() - progressedMs > SOURCE_OUTAGE_MS;
        if (tooLong || !isWorthRetrying(e)) {
          throw new ReplayException(e, target);
        }
        state = standingBy ? State.STARTING : State.RETRYING;
        counters.retries.increment();
        context.log(ReplayException.describe(e, target) + "; trying again");
      } finally {

        current = null;
      }
      if (!standingBy) {
        counters.outageBegan(System.currentTimeMillis());
      }
      failures = counters.advances.sum() > advances ? 1 : failures + 1;
      if (stopped.await(ReplayThreads.retryPauseMs(failures), TimeUnit.MILLISECONDS)) {
        break;
      }
    }
    return false;
  }

  private void standBy() {
    context.log("Another process runs replay " + config.name + "; waiting as a standby");
    shared = true;
    standingBy = true;
    state = State.STARTING;
    counters.forgetLag();
  }

  private boolean isFirstStart() {
    return state == State.STARTING && !shared;
  }

  /** At the very start, an unreachable server more likely means a wrong address than an outage. */
  private boolean isWorthRetrying(Exception e) {
    boolean starting = isFirstStart();
    if (e instanceof SQLException sql) {
      return SqlStates.isOutage(sql) && !(starting && SqlStates.is(sql, SqlStates.CANNOT_CONNECT));
    }
    if (e instanceof WalfeedException client) {
      // A standby that has taken over has evicted this process, which then waits in its turn.
      return (client.kind() == WalfeedException.Kind.UNAVAILABLE && !starting)
          || (client.isFenced() && config.standby);
    }
    return e instanceof RetryableException;
  }

  /** Deletes the group that a failed start has created, so that it does not retain WAL for ever. */
  private void undoFailedStart() {
    try (WalfeedAdmin admin = WalfeedAdmin.connect(config.source)) {
      admin.deleteGroup(config.topic, config.name);
    } catch (WalfeedException e) {
      if (e.kind() != WalfeedException.Kind.UNKNOWN_GROUP) {
        String message =
            "Group %1$s may be left, holding WAL (%2$s). To free that: walfeed group delete"
                + " --topic %3$s --group %1$s";
        context.log(message.formatted(config.name, e.getMessage(), config.topic));
        return;
      }
    }
    try (PgSession session = target.connect()) {
      ReplayLocks.takeOwnership(session, config.name, starter.ownerPid).forgetAttempts();
      session.commit();
      session.closeGracefully();
    } catch (SQLException | FatalException | RetryableException e) {
      // The next run then finds its group gone, and reports a gap.
      LOG.debug("Cannot make the target forget the failed start", e);
    }
  }

  /** Makes {@link #run} finish the running transactions, store its checkpoints and return. */
  public void stop() {
    stopped.countDown();
  }

  /** Any thread may ask. */
  public Progress progress() {
    ReplayAttempt attempt = current;
    State now = counters.backfilling ? State.COPYING : state;
    boolean retrying = counters.stalls.isRetrying() || target.isStalled();
    return new Progress(
        retrying && now != State.ENDED ? State.RETRYING : now,
        counters.rows.sum(),
        counters.copiedRows.sum(),
        counters.rejectedRows.sum(),
        counters.commits.sum(),
        counters.retries.sum(),
        counters.lag(System.currentTimeMillis()),
        attempt == null ? Set.of() : attempt.missingNodes());
  }

  /** Any thread may ask. */
  public Erasures erasures() {
    return new Erasures(
        counters.deletedRows.sum(), counters.erasedRows.sum(), counters.leftRows.sum());
  }

  /** Any thread may ask. */
  public Workload workload() {
    long devices = counters.backfilling ? counters.devicesToCopy : 0;
    return new Workload(
        Math.min(devices, counters.copiedDevices.sum()), devices, counters.backlogBytes);
  }

  /** Whether it waits for another process to end. Its state is STARTING meanwhile. */
  public boolean isStandby() {
    return standingBy;
  }

  /** The longest stall, if work is stuck at the moment. Any thread may ask. */
  public Optional<Stall> stall() {
    return counters.stalls.stall(Stall::new);
  }
}
