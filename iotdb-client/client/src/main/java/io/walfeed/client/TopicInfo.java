package io.walfeed.client;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * An incremental topic and its streams, at one moment.
 *
 * @param created tells it from an earlier topic of the same name
 * @param attributes as given to CREATE TOPIC, with keys in lower case
 * @param startTime the first timestamp that it selects
 * @param endTime the last one
 * @param timePrecision the unit of every timestamp in the cluster
 * @param missingNodes the DataNodes that did not answer, whose streams are not listed
 */
public record TopicInfo(
    String name,
    Instant created,
    boolean tableModel,
    Map<String, String> attributes,
    long startTime,
    long endTime,
    String clusterId,
    TimeUnit timePrecision,
    List<Range> streams,
    Set<Integer> missingNodes) {

  /**
   * What is retained of one stream.
   *
   * @param end after every write that was acknowledged before the question
   * @param committed the group's progress, or null if no group was named
   * @param retired the region has left this node, so the stream will not grow
   */
  public record Range(
      RegionStream stream,
      String database,
      Position beginning,
      Position end,
      @Nullable Position committed,
      boolean retired) {}

  /** Whether the stream no longer exists, as opposed to being on a node that is down. */
  public boolean isGone(RegionStream stream) {
    return !missingNodes.contains(stream.node())
        && streams.stream().noneMatch(range -> range.stream.equals(stream));
  }

  /** Which databases and tables the topic selects, if it is of the table model. */
  public TableFilter tableFilter() {
    return TableFilter.of(attributes);
  }
}
