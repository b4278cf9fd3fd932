package io.walfeed.log;

import java.time.InstantSource;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A DataNode that stops closes its WAL before its consensus. A write that was still waiting then
 * opens a second WAL in the region's folder, which counts its files from 0 again. That is not a new
 * region, and is not followed; the next start goes on after the last file of the first.
 */
public final class StrayWal {
  private final RegionTap tap;
  private final InstantSource clock;
  private final Set<Integer> origins = ConcurrentHashMap.newKeySet();

  StrayWal(RegionTap tap, InstantSource clock) {
    this.tap = tap;
    this.clock = clock;
  }

  /** That of the region's first WAL. */
  public RegionTap tap() {
    return tap;
  }

  /**
   * The log will not have that entry, so the stream that would deliver it gets a notice. For a
   * replicated write, that is only a takeover.
   */
  public void entryAccepted(int origin) {
    if (origins.add(origin)) {
      RegionLog log = tap.log();
      log.record(
          List.of(log.unobserved()), new WriteOrigin(origin, WriteOrigin.NO_INDEX), clock.millis());
    }
  }
}
