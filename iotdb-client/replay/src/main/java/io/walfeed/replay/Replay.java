package io.walfeed.replay;

import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps PostgreSQL tables equal to what an incremental topic selects, applying each write exactly
 * once. It rides out outages of either side, and a later replay of the same name goes on where this
 * one ended, however it ended.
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
   * @param lag the age of the oldest change that is read and not applied, of a copy that is still
   *     to do, or of an outage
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
   * The target's rows that were removed or lost a value, and those that were spared.
   *
   * @param deletedRows by the feed's deletes and drops
   * @param erasedRows by copies, because IoTDB did not return them
   * @param leftRows those that IoTDB did not return, and that a copy was not allowed to erase
   */
  public record Erasures(long deletedRows, long erasedRows, long leftRows) {}

  /**
   * Work that has waited for a server for seconds, or is being retried.
   *
   * @param cause the server, with its last error if there is one
   */
  public record Stall(String cause, Duration duration) {}

  private static final Logger LOG = LoggerFactory.getLogger(Replay.class);

  /** With {@code untilCaughtUp}, IoTDB may fail for this long without any progress. */
  private static final long SOURCE_OUTAGE_MS = 300_000;

  private final ReplayOptions options;
  private final Counters counters;
  private final CountDownLatch stopped = new CountDownLatch(1);
  private final Coordinator.Shared shared;
  private final Startup startup;
  private final IotdbSessions sessions;
  private int abandonedPid;
  private boolean started;
  private volatile State state = State.STARTING;
  private volatile @Nullable Run current;

  public Replay(ReplayOptions options) {
    this.options = options;
    counters = new Counters(options.log);
    Goal goal = new Goal();
    ClusterHealth health = new ClusterHealth(Counters::monotonicMs);
    shared =
        new Coordinator.Shared(
            options, counters, goal, health, this::isStopped, Counters::monotonicMs);
    startup = new Startup(options, goal);
    sessions = new IotdbSessions(options.source, counters.waits);
  }

  /**
   * Replays on the calling thread.
   *
   * @return true if it has caught up as it was asked to, false if it was stopped
   * @throws ReplayException if it cannot start, or cannot go on until an operator acts
   */
  public boolean run() throws InterruptedException {
    try {
      return runUntilEnd();
    } catch (ReplayException e) {
      // Once a replay follows the feed, its group holds changes that nothing else would bring back.
      boolean lossless = !started || (options.copyExisting && counters.commits.sum() == 0);
      if (startup.beganFromNothing() && lossless) {
        withdraw();
      }
      throw e;
    } finally {
      state = State.ENDED;
    }
  }

  private boolean runUntilEnd() throws InterruptedException {
    Backoff backoff = new Backoff();
    long progressedMs = Counters.monotonicMs();
    while (!isStopped()) {
      Run run = new Run(shared, sessions);
      long commits = counters.commits.sum();
      try (run) {
        current = run;
        Coordinator.Outcome outcome = attempt(run);
        if (outcome != Coordinator.Outcome.CLUSTER_CHANGED) {
          return outcome == Coordinator.Outcome.CAUGHT_UP;
        }
      } catch (SQLException | WalfeedException | StartOver e) {
        String cause = describe(options, e);
        if (e instanceof SQLException || counters.commits.sum() > commits) {
          progressedMs = Counters.monotonicMs();
        }
        boolean hopeless =
            options.untilCaughtUp && Counters.monotonicMs() - progressedMs > SOURCE_OUTAGE_MS;
        if (!isPassing(e) || hopeless || (state == State.STARTING && isUnreachable(e))) {
          throw new ReplayException(cause, causeOf(e));
        }
        state = State.RETRYING;
        counters.retries.increment();
        options.log.accept(cause + "; trying again");
      } finally {
        abandonedPid = run.ownerPid() != 0 ? run.ownerPid() : abandonedPid;
        current = null;
      }
      counters.interrupted(System.currentTimeMillis());
      if (run.hasAdvanced()) {
        backoff.reset();
      }
      if (stopped.await(backoff.nextMs(), TimeUnit.MILLISECONDS)) {
        break;
      }
    }
    return false;
  }

  private Coordinator.Outcome attempt(Run run) throws SQLException, InterruptedException {
    try (Waits.Wait wait = counters.waits.begin("the servers, to start")) {
      run.open(startup, abandonedPid, state != State.STARTING);
    }
    started = true;
    state = State.FOLLOWING;
    return run.follow();
  }

  /** Deletes the group that a failed start has created, so that it holds no WAL for nobody. */
  private void withdraw() {
    try (WalfeedAdmin admin = WalfeedAdmin.connect(options.source)) {
      admin.deleteGroup(options.topic, options.name);
    } catch (WalfeedException e) {
      if (e.kind() != WalfeedException.Kind.UNKNOWN_GROUP) {
        options.log.accept(
            String.format(
                "Group %1$s may be left, holding WAL (%2$s). To free that: walfeed group delete"
                    + " --topic %3$s --group %1$s",
                options.name, e.getMessage(), options.topic));
        return;
      }
    }
    try (Link link = options.target.connect()) {
      new StoredState(link, Store.claim(link, options.name, abandonedPid)).unbegin();
      link.commit();
      link.closeIdle();
    } catch (SQLException | ReplayException e) {
      // The next run then finds its group gone, and says so.
      LOG.debug("Cannot make the target forget the failed start", e);
    }
  }

  /** The server's own exception, by which callers tell the kinds of failure apart. */
  static Throwable causeOf(Exception e) {
    return e instanceof StartOver && e.getCause() != null ? e.getCause() : e;
  }

  private static boolean isPassing(Exception e) {
    if (e instanceof SQLException sql) {
      return Faults.isOutage(sql);
    }
    return !(e instanceof WalfeedException source)
        || source.kind() == WalfeedException.Kind.UNAVAILABLE;
  }

  /** At the very start this is more likely a wrong address than an outage. */
  private static boolean isUnreachable(Exception e) {
    return e instanceof WalfeedException
        || (e instanceof SQLException sql && Faults.is(sql, "08001"));
  }

  static String describe(ReplayOptions options, Exception e) {
    if (e instanceof SQLException sql) {
      return "PostgreSQL at " + options.target + ": " + Faults.describe(sql);
    }
    if (e instanceof WalfeedException source
        && source.kind() == WalfeedException.Kind.STREAM_FAILED) {
      return e.getMessage()
          + ". After resetting the group, replay with --copy-existing; that erases nothing";
    }
    return String.valueOf(e.getMessage());
  }

  /** Makes {@link #run} finish the transactions under way, store its progress and return. */
  public void stop() {
    stopped.countDown();
  }

  private boolean isStopped() {
    return stopped.getCount() == 0;
  }

  /** Any thread may ask. */
  public Progress progress() {
    Run run = current;
    State now = run != null && run.isCopying() ? State.COPYING : state;
    boolean retrying = counters.waits.isRetrying() || options.target.isStalled();
    return new Progress(
        retrying && now != State.ENDED ? State.RETRYING : now,
        counters.rows.sum(),
        counters.copiedRows.sum(),
        counters.rejectedRows.sum(),
        counters.commits.sum(),
        counters.retries.sum(),
        counters.lag(System.currentTimeMillis()),
        run == null ? Set.of() : run.missingNodes());
  }

  /** Any thread may ask. */
  public Erasures erasures() {
    return new Erasures(
        counters.deletedRows.sum(), counters.erasedRows.sum(), counters.leftRows.sum());
  }

  /** The longest one, if work is stuck at the moment. Any thread may ask. */
  public Optional<Stall> stall() {
    return counters.waits.stall();
  }
}
