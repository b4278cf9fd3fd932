package io.walfeed.cli;

import io.walfeed.cli.output.Text;
import io.walfeed.replay.Replay;
import java.io.PrintWriter;
import java.util.Locale;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Shows a replay's messages, and a line of progress every few seconds while it changes. */
final class ReplayDisplay implements AutoCloseable {
  private static final long TICK_MS = 250;
  private static final long LINE_EVERY_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final PrintWriter err;
  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
  private Replay.State shownState = Replay.State.STARTING;
  private String shown = "";
  private long countedRows;
  private long countedNanos = System.nanoTime();

  ReplayDisplay(PrintWriter err) {
    this.err = err;
  }

  synchronized void println(String line) {
    err.println(Text.forTerminal(line));
    err.flush();
  }

  void follow(Supplier<ReplayReport> report) {
    timer.scheduleWithFixedDelay(
        () -> tick(report.get(), System.nanoTime()), 0, TICK_MS, TimeUnit.MILLISECONDS);
  }

  void tick(ReplayReport report, long nanos) {
    Replay.Progress now = report.progress();
    Replay.Stall stall = report.stall();
    boolean due = now.state() != shownState || nanos - countedNanos >= LINE_EVERY_NANOS;
    boolean quiet = now.state() == Replay.State.STARTING && stall == null;
    if (!due || quiet || now.state() == Replay.State.ENDED) {
      return;
    }
    long rows = now.rows() + now.copiedRows();
    boolean waiting = stall != null && now.state() != Replay.State.RETRYING;
    String line =
        String.format(
            Locale.ROOT,
            "%s: %s, %,.0f rows/s, lag %s%s%s",
            waiting ? "waiting" : now.state().name().toLowerCase(Locale.ROOT),
            report.totals(),
            (rows - countedRows) * 1e9 / Math.max(1, nanos - countedNanos),
            Text.duration(now.lag()),
            now.missingNodes().isEmpty() ? "" : ", missing DataNodes " + now.missingNodes(),
            stall == null
                ? ""
                : ", waited " + Text.duration(stall.duration()) + " for " + stall.cause());
    if (!line.equals(shown)) {
      println(line);
    }
    shown = line;
    shownState = now.state();
    countedRows = rows;
    countedNanos = nanos;
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
