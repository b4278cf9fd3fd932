package io.walfeed.common;

/** Pauses between attempts, which double with each failure up to a limit. */
public record Backoff(long firstMs, long longestMs) {
  /** The pause after that many failures in a row; none before the first. */
  public long pauseMs(int failures) {
    if (failures <= 0) {
      return 0;
    }
    boolean overflows = failures > Long.numberOfLeadingZeros(firstMs);
    return overflows ? longestMs : Math.min(longestMs, firstMs << (failures - 1));
  }

  /**
   * From half of {@link #pauseMs} to all of it, so that clients which failed together do not retry
   * together.
   *
   * @param random from 0 to 1
   */
  public long jitteredMs(int failures, double random) {
    return (long) ((1 + random) / 2 * pauseMs(failures));
  }
}
