package io.walfeed.log;

/**
 * The DataNode that took a write from its client, and the search index that the write has there. A
 * replica's WAL stores neither.
 *
 * @param node its id, or one of the constants
 * @param reusesIndex the write before it failed, and had the same index
 */
public record WriteOrigin(int node, long index, boolean reusesIndex) {
  /** As a node: this DataNode. */
  public static final int LOCAL = -1;

  /** As a node: the origin was not recorded, so it may be any. */
  public static final int UNKNOWN = -2;

  /** As an index: the change did not go through the consensus, like a load. */
  public static final long NO_INDEX = -1;

  public static final WriteOrigin UNINDEXED = new WriteOrigin(LOCAL, NO_INDEX);

  public WriteOrigin(int node, long index) {
    this(node, index, false);
  }
}
