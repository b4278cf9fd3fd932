package io.walfeed.cluster;

import io.walfeed.log.RegionLog;
import io.walfeed.protocol.StreamId;
import java.nio.file.Path;
import java.util.List;

/**
 * What is fixed about this DataNode once it has started its WAL.
 *
 * @param rebootTimes tells this run's commit contexts from an earlier run's
 * @param writesWaitForWal with {@code wal_mode=SYNC}, no write is replicated before it is on disk
 * @param largestFrameBytes IoTDB closes a connection on which it would write a larger frame
 * @param problems why this DataNode cannot serve incremental topics, if it cannot
 */
public record NodeFacts(
    int nodeId,
    int rebootTimes,
    String clusterId,
    String timePrecision,
    Path systemDirectory,
    List<Path> walRoots,
    int walBufferBytes,
    boolean writesWaitForWal,
    int largestFrameBytes,
    HostRelease release,
    List<String> problems) {

  /**
   * What this release of IoTDB has.
   *
   * @param attributesInWal whether an insert into a table is logged with its ATTRIBUTE columns
   * @param stockTopics whether IoTDB serves its own {@code live} and {@code snapshot} topics
   */
  public record HostRelease(
      String name, boolean tableModel, boolean attributesInWal, boolean stockTopics) {}

  /** The stream of the writes that this DataNode originated in that region. */
  public StreamId streamOf(RegionLog log) {
    return new StreamId(nodeId, log.name().region(), log.name().incarnation());
  }
}
