package io.walfeed.replay;

import java.util.concurrent.ThreadLocalRandom;

/** Growing pauses between attempts, with jitter so that rivals part. */
final class Backoff {
  private static final long FIRST_MS = 50;
  private static final long LONGEST_MS = 5_000;

  private long limitMs = FIRST_MS;

  long nextMs() {
    long pause = ThreadLocalRandom.current().nextLong(limitMs / 2, limitMs + 1);
    limitMs = Math.min(LONGEST_MS, limitMs * 2);
    return pause;
  }

  void reset() {
    limitMs = FIRST_MS;
  }
}
