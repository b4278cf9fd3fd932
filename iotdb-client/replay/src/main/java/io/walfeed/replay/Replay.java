package io.walfeed.replay;

import io.walfeed.client.WalfeedException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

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
   * @param lag the age of the oldest change that is read and not applied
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

  private final ReplayOptions options;
  private final Counters counters = new Counters();
  private final CountDownLatch stopped = new CountDownLatch(1);
  private final Goal goal = new Goal();
  private volatile State state = State.STARTING;
  private volatile @Nullable Run current;

  public Replay(ReplayOptions options) {
    this.options = options;
  }

  /**
   * Replays on the calling thread.
   *
   * @return true if it has caught up as it was asked to, false if it was stopped
   * @throws ReplayException if it cannot start, or cannot go on until an operator acts
   */
  public boolean run() throws InterruptedException {
    Backoff backoff = new Backoff();
    int abandonedPid = 0;
    try {
      while (!isStopped()) {
        Run run = new Run(options, counters, goal, this::isStopped);
        try (run) {
          current = run;
          run.open(abandonedPid, state == State.RETRYING);
          state = State.FOLLOWING;
          return run.follow();
        } catch (SQLException | WalfeedException | StartOver e) {
          String cause = describe(options, e);
          if (!isPassing(e) || (state == State.STARTING && isUnreachable(e))) {
            throw new ReplayException(cause, e);
          }
          abandonedPid = run.ownerPid() != 0 ? run.ownerPid() : abandonedPid;
          if (run.hasAdvanced()) {
            backoff.reset();
          }
          state = State.RETRYING;
          counters.retries.increment();
          options.log.accept(cause + "; trying again");
        } finally {
          current = null;
        }
        if (stopped.await(backoff.nextMs(), TimeUnit.MILLISECONDS)) {
          break;
        }
      }
      return false;
    } finally {
      state = State.ENDED;
    }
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
      return e.getMessage() + ". After resetting the group, replay with --copy-existing";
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
    return new Progress(
        run != null && run.isCopying() ? State.COPYING : state,
        counters.rows.sum(),
        counters.copiedRows.sum(),
        counters.rejectedRows.sum(),
        counters.commits.sum(),
        counters.retries.sum(),
        counters.lag(System.currentTimeMillis()),
        run == null ? Set.of() : run.missingNodes());
  }
}
