package io.walfeed.replay.model;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;

import java.util.Map;
import org.junit.Test;

public class TtlHistoryTest {
  private TtlHistory ttls = new TtlHistory(Map.of());

  private long horizon(String device, long nowMs) {
    return ttls.expiredThroughMs(TableId.tree("root.p"), DeviceKey.device(device), nowMs);
  }

  @Test
  public void theShortestTtlAboveADeviceCounts() {
    ttls.replace(Map.of("root.p.**", 500L, "root.p.a", 100L, "root.p.b", 900L), 1_000);
    assertEquals(1_900, horizon("root.p.a", 2_000));
    assertEquals(1_500, horizon("root.p.a.child", 2_000));
    assertEquals(1_500, horizon("root.p.b", 2_000));
    assertEquals(Long.MIN_VALUE, horizon("root.pp.a", 2_000));
  }

  @Test
  public void whatATtlRemovedStaysRemovedThroughChangesAndRestarts() {
    ttls.replace(Map.of("root.p.a", 100L, "root.p.b", 100L), 1_000);
    ttls = new TtlHistory(ttls.takeChanges());
    ttls.replace(Map.of("root.p.b", 5_000L), 3_000);
    assertEquals("unset at some time before it was noticed", 2_900, horizon("root.p.a", 9_000));
    assertEquals("lengthened", 2_900, horizon("root.p.b", 4_000));
    assertEquals(4_000, horizon("root.p.b", 9_000));
    ttls.takeChanges();
    ttls.replace(Map.of("root.p.b", 5_000L), 4_000);
    assertNull("nothing to store", ttls.takeChanges());
  }

  @Test
  public void aTableHasItsOwnTtlAndAPartialListUnsetsNone() {
    TableId pumps = new TableId("p", "pumps");
    DeviceKey device = new DeviceKey(Map.of());
    ttls.add(Map.of(pumps.quoted(), 100L), 1_000);
    ttls.add(Map.of(), 2_000);
    assertEquals(2_900, ttls.expiredThroughMs(pumps, device, 3_000));
    assertEquals(Long.MIN_VALUE, ttls.expiredThroughMs(new TableId("p", "fans"), device, 3_000));
  }
}
