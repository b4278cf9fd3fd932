package io.walfeed.io;

import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.TimeUnit;

/**
 * The agent's two kinds of time.
 *
 * @param wall for what is stored or compared between machines, such as arrival times
 * @param monotonic for every timeout and idle time, so that setting the machine's clock expires
 *     nothing
 */
public record Clocks(InstantSource wall, InstantSource monotonic) {
  public static Clocks system() {
    InstantSource monotonic = new Monotonic();
    return new Clocks(new SteadyClock(InstantSource.system(), monotonic), monotonic);
  }

  /** It starts at the wall clock's time, so that a time of 0 means long ago. */
  private static final class Monotonic implements InstantSource {
    private final long startMs = System.currentTimeMillis();
    private final long startNanos = System.nanoTime();

    @Override
    public long millis() {
      return startMs + TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
    }

    @Override
    public Instant instant() {
      return Instant.ofEpochMilli(millis());
    }
  }
}
