package io.walfeed.replay.model;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;

/**
 * Where a change starts and ends in its stream, and when it reached its DataNode.
 *
 * @param possibleRepeat another stream may have delivered it, and newer changes after it
 */
public record ChangeOrigin(
    Position position, Position next, long arrivalMs, RegionStream stream, boolean possibleRepeat) {
  /** Arrival times closer than this prove no order: clocks differ, and replication takes time. */
  public static final long CLOCK_MARGIN_MS = 5_000;

  /**
   * The stream is kept apart, since reaching it through the position costs each row a cache miss.
   */
  public ChangeOrigin(Position position, Position next, long arrivalMs) {
    this(position, next, arrivalMs, position.stream(), false);
  }

  @Override
  public String toString() {
    return Positions.describe(stream()) + " " + Positions.describe(position);
  }
}
