package io.walfeed.replay.model;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;

/** Comparing positions, and showing them to an operator. */
public final class Positions {
  /** In the last number of a sort key, the rows of a WAL entry count from here. */
  private static final long FIRST_ROW = 1L << 32;

  private Positions() {}

  public static Position startOf(RegionStream stream) {
    return Position.of(stream, 0, 0, 0);
  }

  public static Position withoutEpoch(Position position) {
    return Position.of(position.stream(), position.sortKey());
  }

  public static Position min(Position a, Position b) {
    return a.isBefore(b) ? a : b;
  }

  public static Position max(Position a, Position b) {
    return a.isBefore(b) ? b : a;
  }

  public static String describe(RegionStream stream) {
    return "DataNode " + stream.node() + " region " + stream.region();
  }

  static String describe(Position position) {
    long[] key = position.sortKey();
    long row = key[2] - FIRST_ROW;
    return "file " + key[0] + " offset " + key[1] + (row > 0 ? " row " + row : "");
  }
}
