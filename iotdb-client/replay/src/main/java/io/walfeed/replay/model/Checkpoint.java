package io.walfeed.replay.model;

import io.walfeed.client.Position;

/**
 * How far one stream is applied.
 *
 * @param position every change before it is committed in the target
 * @param epoch the group's number of seeks in the stream, as the replay last accepted it
 * @param arrivalMs the latest arrival time among the applied changes; 0 if there is none
 */
public record Checkpoint(Position position, long epoch, long arrivalMs) {
  /** A checkpoint at the position, for a stream of which nothing was applied. */
  public static Checkpoint initial(Position position) {
    return new Checkpoint(position, 0, 0);
  }

  public Checkpoint movedTo(Position other) {
    return new Checkpoint(other, epoch, arrivalMs);
  }
}
