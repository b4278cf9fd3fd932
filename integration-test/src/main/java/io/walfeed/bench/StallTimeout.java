package io.walfeed.bench;

import java.time.Duration;

/** Ends a drain that has stopped short, so that lost data fails a row and does not hang it. */
final class StallTimeout {
  static final Duration LIMIT = Duration.ofSeconds(20);

  private long lastProgress = System.nanoTime();

  void check(boolean progressed, Checksum read, Checksum written) {
    if (progressed) {
      lastProgress = System.nanoTime();
    } else if (System.nanoTime() - lastProgress > LIMIT.toNanos()) {
      throw new IllegalStateException(
          "Nothing more arrived after %d of %d points".formatted(read.points(), written.points()));
    }
  }
}
