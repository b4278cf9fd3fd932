package io.walfeed.failover;

import io.walfeed.group.RemovalDrain;
import io.walfeed.group.SubscriptionRegistry;
import io.walfeed.io.Clocks;
import io.walfeed.log.RegionLog;
import io.walfeed.log.RegionLogs;
import io.walfeed.log.RegionTap;
import io.walfeed.protocol.LogPosition;
import java.io.IOException;
import java.util.Set;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What every {@link GroupFailover} of a DataNode shares.
 *
 * @param incarnations gives a random number for each new stream
 */
record FailoverContext(
    int thisNode,
    boolean failsOver,
    Peers peers,
    RegionLogs regions,
    SubscriptionRegistry subscriptions,
    RemovalDrain removals,
    Clocks clocks,
    LongSupplier incarnations) {
  private static final Logger LOG = LoggerFactory.getLogger(FailoverContext.class);

  /** The other DataNodes whose writes have reached that log in this run. */
  Set<Integer> replicatingNodes(RegionLog log) {
    RegionTap tap = regions.tapOf(log);
    return tap == null ? Set.of() : tap.origins().replicatingNodes();
  }

  /** The log's tail, once it has all that IoTDB has applied. */
  LogPosition awaitTail(RegionLog log) {
    try {
      subscriptions.awaitWrites(log, RegionTap.barrierDeadline());
    } catch (IOException e) {
      LOG.warn("Walfeed: a takeover lacks the last writes for now: {}", e.getMessage());
    }
    return log.tail().position();
  }
}
