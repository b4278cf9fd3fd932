package io.walfeed.replay;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;

/**
 * Where in the source a change is.
 *
 * @param next the position after it
 */
record Origin(StreamId stream, LogPosition position, LogPosition next, long arrivalMs) {
  static String describe(StreamId stream) {
    return "DataNode " + stream.node() + " region " + stream.region();
  }

  @Override
  public String toString() {
    return describe(stream) + " " + position;
  }
}
