package io.walfeed.cli;

import io.walfeed.cli.output.Text;
import io.walfeed.client.HistoryProgress;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Consumer;

/** Tells every few seconds how far history has been read, and once that it is finished. */
final class HistoryReport {
  private static final long EVERY_MS = 5_000;

  private final Consumer<String> sink;
  private long dueMs;
  private boolean hasReported;

  HistoryReport(Consumer<String> sink, long nowMs) {
    this.sink = sink;
    dueMs = nowMs + EVERY_MS;
  }

  void update(HistoryProgress progress, long nowMs) {
    if (progress.finished()) {
      if (hasReported) {
        sink.accept(
            String.format(Locale.ROOT, "history: finished after %,d rows", progress.rowsRead()));
      }
      hasReported = false;
    } else if (nowMs >= dueMs) {
      dueMs = nowMs + EVERY_MS;
      hasReported = true;
      sink.accept("history: " + describe(progress));
    }
  }

  private static String describe(HistoryProgress progress) {
    if (progress.failure() != null) {
      return "trying again: " + progress.failure();
    }
    if (progress.devicesTotal() < 0) {
      return "listing the devices, or waiting for other members to commit";
    }
    Duration left = progress.remaining();
    return String.format(
        Locale.ROOT,
        "%,d of %,d devices, %,d rows%s",
        progress.devicesRead(),
        progress.devicesTotal(),
        progress.rowsRead(),
        left == null ? "" : ", about " + Text.duration(left) + " left");
  }
}
