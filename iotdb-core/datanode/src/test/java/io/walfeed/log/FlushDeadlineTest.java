package io.walfeed.log;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import org.junit.Test;

public class FlushDeadlineTest {
  private static final long MS = 1_000_000;

  private final FlushDeadline deadline = new FlushDeadline(20);

  /** System.nanoTime may be negative. */
  private long now = -5000 * MS;

  private long entries;
  private long bytes;
  private int entryBytes = 200;

  /** The wait after two seconds of batches at that rate. */
  private long waitAt(int entriesPerSecond, boolean followed) {
    for (int batch = 0; batch < 200; batch++) {
      now += 10 * MS;
      entries += entriesPerSecond / 100;
      bytes += (long) entryBytes * (entriesPerSecond / 100);
      deadline.batchStarted(now, entries, bytes, followed);
    }
    return deadline.remainingNanos(now);
  }

  @Test
  public void theWaitFollowsTheLoadUpAndDown() {
    assertTrue(waitAt(200, true) < MS);
    assertEquals(9.7 * MS, waitAt(2200, true), MS);
    assertEquals(20 * MS, waitAt(100_000, true));
    assertTrue(waitAt(200, true) < MS);
  }

  @Test
  public void aFewLargeEntriesAreALoadToo() {
    entryBytes = 160_000;
    assertTrue(waitAt(100, true) < MS);
    assertEquals(10 * MS, waitAt(200, true), 0.1 * MS);
    assertEquals(20 * MS, waitAt(400, true));
    assertTrue(waitAt(100, true) < MS);
  }

  @Test
  public void nobodyPollingMeansALongerButBoundedWait() {
    assertEquals(100 * MS, waitAt(200, false));
    assertEquals(40 * MS, deadline.remainingNanos(now + 60 * MS));
    assertEquals(0, deadline.remainingNanos(now + 101 * MS));
  }

  @Test
  public void aDeadlineOfZeroNeverWaits() {
    FlushDeadline none = new FlushDeadline(0);
    none.batchStarted(now, 1, 200, true);
    assertEquals(0, none.remainingNanos(now));
  }
}
