package io.walfeed.broker;

import io.walfeed.config.Settings;
import io.walfeed.io.Clocks;
import io.walfeed.log.RegionLog;
import io.walfeed.log.Regions;
import io.walfeed.protocol.StreamId;
import io.walfeed.queue.ConsensusPrefetchingQueue;
import org.jspecify.annotations.Nullable;

/**
 * What the endpoints work with.
 *
 * @param batchBytes the configured size of a batch, or less under a small memory budget
 * @param replyBytes the most that one reply should carry
 */
record Parts(
    Host host,
    Settings settings,
    Clocks clocks,
    Regions regions,
    Topics topics,
    Subscriptions subscriptions,
    Groups groups,
    Access access,
    ClusterView cluster,
    Poller poller,
    int batchBytes,
    long replyBytes) {

  /** By the monotonic clock. */
  long nowMs() {
    return clocks.monotonic().millis();
  }

  StreamId streamOf(RegionLog log) {
    return new StreamId(host.facts().nodeId(), log.name().region(), log.name().incarnation());
  }

  @Nullable ConsensusPrefetchingQueue queueOf(Subscription subscription, StreamId stream) {
    ConsensusPrefetchingQueue queue = subscription.queueOf(stream.incarnation());
    return queue != null && streamOf(queue.log()).equals(stream) ? queue : null;
  }

  void leave(ClientSession connection) {
    Member member = connection.member;
    connection.member = null;
    connection.joined = null;
    if (member != null) {
      subscriptions.leaveAll(member);
    }
  }
}
