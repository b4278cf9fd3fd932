package io.walfeed.bench;

import java.util.concurrent.TimeUnit;

/** Ends a drain that has stopped short, so that lost data fails a row and does not hang it. */
final class Patience {
  private static final long LIMIT_SECONDS = 30;

  private long lastProgress = System.nanoTime();

  void check(boolean progressed, Checksum read, Checksum written) {
    if (progressed) {
      lastProgress = System.nanoTime();
    } else if (System.nanoTime() - lastProgress > TimeUnit.SECONDS.toNanos(LIMIT_SECONDS)) {
      throw new IllegalStateException(
          "Nothing arrived for %d s, after %d of %d points"
              .formatted(LIMIT_SECONDS, read.points(), written.points()));
    }
  }
}
