package io.walfeed.cli;

import io.walfeed.cli.output.ProgressBar;
import io.walfeed.cli.output.Text;
import io.walfeed.replay.Replay;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Shows a replay's progress: on a terminal all the time, and in a log only while there is news. */
final class ReplayDisplay {
  private static final long RATE_NANOS = TimeUnit.SECONDS.toNanos(2);
  private static final long LOG_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final StatusLine out;
  private final String name;

  private long countedRows;
  private long countedNanos;
  private double rate;

  private String loggedState = "starting";
  private String loggedNews = "";
  private long loggedNanos;
  private boolean rejectsAnnounced;

  // The backfill or the backlog that is being worked off. The bar is null if there is neither.
  private @Nullable ProgressBar bar;
  private long barDevices;
  private long barDone;
  private long largestBacklog;

  ReplayDisplay(StatusLine out, String name) {
    this.out = out;
    this.name = name;
  }

  void tick(ReplayReport report, long nanos) {
    Replay.Progress now = report.progress();
    if (now.state() == Replay.State.ENDED) {
      return;
    }
    if (now.rejectedRows() > 0 && !rejectsAnnounced) {
      rejectsAnnounced = true;
      out.log("WARNING: PostgreSQL has refused a row, and the replay goes on. " + whereToLook());
    }
    String state = report.state();
    measureRate(now.rows() + now.copiedRows(), nanos);
    String work = describeWork(report.workload(), nanos);
    String missing =
        now.missingNodes().isEmpty() ? "" : ", missing DataNodes " + now.missingNodes();
    Replay.Stall stall = report.stall();
    String line = state;
    if (now.state() != Replay.State.STARTING || stall != null) {
      line +=
          String.format(
              Locale.ROOT,
              ": %s%s, %,.0f rows/s, lag %s%s%s",
              work.isEmpty() ? "" : work + "; ",
              work.isEmpty()
                  ? report.totals()
                  : report.totals().replaceFirst("^0 rows applied, ", ""),
              rate,
              Text.duration(now.lag()),
              missing,
              stall == null
                  ? ""
                  : ", waited " + Text.duration(stall.duration()) + " for " + stall.cause());
    }
    if (out.isTerminal()) {
      // A terminal's line is cut at its width, and a wait's cause matters most.
      out.draw(
          stall == null
              ? line
              : state + ": " + Text.duration(stall.duration()) + " for " + stall.cause());
      return;
    }
    // The rate and the lag are no news, and neither is the length of a wait.
    String news = report.totals() + missing + barDone + (stall == null ? "" : stall.cause());
    if (!state.equals(loggedState)
        || (!news.equals(loggedNews) && nanos - loggedNanos >= LOG_NANOS)) {
      if (!line.equals(state)) {
        out.log(line);
      }
      loggedState = state;
      loggedNews = news;
      loggedNanos = nanos;
    }
  }

  private void measureRate(long rows, long nanos) {
    if (countedNanos == 0 || nanos - countedNanos >= RATE_NANOS) {
      rate = countedNanos == 0 ? 0 : (rows - countedRows) * 1e9 / (nanos - countedNanos);
      countedRows = rows;
      countedNanos = nanos;
    }
  }

  /** Empty if the replay keeps up with the feed. */
  private String describeWork(Replay.Workload work, long nanos) {
    boolean copying = work.devices() > 0;
    largestBacklog =
        copying || work.backlogBytes() == 0 ? 0 : Math.max(largestBacklog, work.backlogBytes());
    long total = copying ? work.devices() : largestBacklog;
    long done = copying ? work.copiedDevices() : largestBacklog - work.backlogBytes();
    if (bar == null || work.devices() != barDevices || (copying ? done < barDone : done == 0)) {
      bar = new ProgressBar(done, nanos);
    }
    barDevices = work.devices();
    barDone = done;
    String inWords =
        copying ? String.format(Locale.ROOT, "%,d devices", total) : Text.bytes(total) + " of WAL";
    String text = total == 0 ? "" : bar.describe(done, total, inWords, nanos, out.isTerminal());
    bar = total == 0 ? null : bar;
    return text;
  }

  /** The last line of a run, where it is not overlooked. */
  void warnOfRejects(ReplayReport report) {
    long rows = report.progress().rejectedRows();
    if (rows > 0) {
      String count = String.format(Locale.ROOT, rows == 1 ? "%,d row was" : "%,d rows were", rows);
      out.log("WARNING: " + count + " rejected, so the target lacks some values. " + whereToLook());
    }
  }

  private String whereToLook() {
    return "See `walfeed rejects list --name " + name + "`";
  }
}
