package io.walfeed.failover;

import io.walfeed.failover.Reports.LogState;
import io.walfeed.log.RegionLog;
import io.walfeed.protocol.LogPosition;
import java.util.Map;
import java.util.Set;

/**
 * What a report means for this DataNode's logs, which is the same for every group.
 *
 * @param states the other DataNode's logs, by region
 * @param tails each local log's, from before the report was asked for at {@code askedMs}
 * @param common the local logs of its regions, and those with its writes
 */
record HeardLogs(
    Map<Integer, LogState> states,
    Map<RegionLog, LogPosition> tails,
    long askedMs,
    Set<RegionLog> common) {}
