package io.walfeed.client;

import io.walfeed.protocol.StreamId;
import java.util.Comparator;

/**
 * The writes that one DataNode took in for one data region: the unit of order and of progress, like
 * a partition in Kafka. A region has one stream on each of its replicas. While a DataNode is down,
 * a replica delivers its writes in a further stream, which ends when they are committed.
 *
 * @param incarnation tells the stream from an earlier one of the same region on the same node
 */
public record RegionStream(int node, int region, long incarnation)
    implements Comparable<RegionStream> {
  private static final Comparator<RegionStream> ORDER =
      Comparator.comparingInt(RegionStream::region)
          .thenComparingInt(RegionStream::node)
          .thenComparingLong(RegionStream::incarnation);

  static RegionStream of(StreamId id) {
    return new RegionStream(id.node(), id.region(), id.incarnation());
  }

  /**
   * Whether this is no region's stream, but one of the parts into which a topic's history is
   * divided. Its {@link #region} is then the part's number.
   */
  public boolean isHistory() {
    return node == HistoryPositions.NODE;
  }

  StreamId id() {
    return new StreamId(node, region, incarnation);
  }

  @Override
  public int compareTo(RegionStream other) {
    return ORDER.compare(this, other);
  }

  @Override
  public String toString() {
    return isHistory()
        ? "part " + region + " of history"
        : "region " + region + " on DataNode " + node;
  }
}
