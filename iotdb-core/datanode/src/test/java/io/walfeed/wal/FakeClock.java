package io.walfeed.wal;

import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.atomic.AtomicLong;

/** A clock that moves only when told to. It starts later than any file's modification time. */
public final class FakeClock implements InstantSource {
  private final AtomicLong nowMs = new AtomicLong(4_000_000_000_000L);

  /** Returns the new time. */
  public long advance(long ms) {
    return nowMs.addAndGet(ms);
  }

  @Override
  public long millis() {
    return nowMs.get();
  }

  @Override
  public Instant instant() {
    return Instant.ofEpochMilli(millis());
  }
}
