package io.walfeed.replay.model;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;

/** Where a change starts and ends in its stream, and when it reached its DataNode. */
public record ChangeOrigin(Position position, Position next, long arrivalMs) {
  /** Arrival times closer than this prove no order: clocks differ, and replication takes time. */
  public static final long CLOCK_MARGIN_MS = 5_000;

  public RegionStream stream() {
    return position.stream();
  }

  @Override
  public String toString() {
    return Positions.describe(stream()) + " " + Positions.describe(position);
  }
}
