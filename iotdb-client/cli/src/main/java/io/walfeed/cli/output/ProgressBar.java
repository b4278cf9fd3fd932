package io.walfeed.cli.output;

import java.time.Duration;

/** How far one piece of work is, with an estimate from its average speed so far. */
public final class ProgressBar {
  private static final int CELLS = 16;

  private final long startNanos;
  private final long doneAtStart;

  public ProgressBar(long done, long nanos) {
    doneAtStart = done;
    startNanos = nanos;
  }

  /**
   * Such as {@code [####------------] 25% of 200 devices, 30.0 s left}, with or without the bar.
   */
  public String describe(long done, long total, String totalInWords, long nanos, boolean withBar) {
    double share = total == 0 ? 0 : Math.min(1, (double) done / total);
    int filled = (int) (share * CELLS);
    String bar = withBar ? "[" + "#".repeat(filled) + "-".repeat(CELLS - filled) + "] " : "";
    String text = bar + (int) (share * 100) + "% of " + totalInWords;
    if (done <= doneAtStart || done >= total) {
      return text;
    }
    double nanosEach = (double) (nanos - startNanos) / (done - doneAtStart);
    return text
        + ", "
        + Text.duration(Duration.ofNanos((long) (nanosEach * (total - done))))
        + " left";
  }
}
