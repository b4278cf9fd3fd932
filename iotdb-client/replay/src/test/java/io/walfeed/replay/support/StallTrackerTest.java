package io.walfeed.replay.support;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.Test;

public class StallTrackerTest {
  private record Stall(String cause, Duration duration) {}

  private final AtomicLong nowMs = new AtomicLong();
  private final List<String> log = new ArrayList<>();
  private final StallTracker stalls = new StallTracker(nowMs::get, log::add);

  @Test
  public void aCallIsAStallOnceItIsLongOrHasFailed() {
    try (StallTracker.Call slow = stalls.begin("IoTDB")) {
      nowMs.set(4_999);
      assertEquals(Optional.empty(), stalls.stall(Stall::new));
      try (StallTracker.Call locked = stalls.begin("PostgreSQL")) {
        locked.retrying("lock timeout");
        locked.retrying("lock timeout");
        assertTrue(stalls.isRetrying());
        assertEquals("PostgreSQL: lock timeout", stalls.stall(Stall::new).orElseThrow().cause());
        assertEquals(List.of("PostgreSQL: lock timeout; trying again"), log);
      }
      nowMs.set(8_000);
      assertFalse(stalls.isRetrying());
      assertEquals(
          Optional.of(new Stall("IoTDB", Duration.ofSeconds(8))), stalls.stall(Stall::new));
    }
    assertEquals(Optional.empty(), stalls.stall(Stall::new));
  }
}
