package io.walfeed.replay.support;

import java.util.Set;
import java.util.TreeSet;
import java.util.function.LongSupplier;

/** Which DataNodes are up, as last heard. It outlives an attempt, and any thread may use it. */
public final class ClusterHealth {
  /** How long a replica that returns is given to receive the writes that it has missed. */
  public static final long REPLICA_CATCH_UP_MS = 10_000;

  /** How long a replica can still be behind after that, as IoTDB backs off between its tries. */
  public static final long REPLICA_LAG_MS = 60_000;

  private final LongSupplier clockMs;
  private Set<Integer> registered = Set.of();
  private Set<Integer> unavailable = Set.of();
  private Set<Integer> unread = Set.of();
  private long caughtUpAtMs = Long.MIN_VALUE;

  public ClusterHealth(LongSupplier clockMs) {
    this.clockMs = clockMs;
  }

  public synchronized DataNodes update(DataNodes nodes) {
    noteOutage();
    registered = nodes.registered();
    unavailable = nodes.unavailable();
    return nodes;
  }

  /** Sets the DataNodes that the consumer has lost. It notices that before the ConfigNode. */
  public synchronized void setUnreadNodes(Set<Integer> nodes) {
    noteOutage();
    unread = nodes;
  }

  private void noteOutage() {
    if (registered.size() > 1 && !(unavailable.isEmpty() && unread.isEmpty())) {
      caughtUpAtMs = clockMs.getAsLong() + REPLICA_CATCH_UP_MS;
    }
  }

  public synchronized Set<Integer> registered() {
    return registered;
  }

  public synchronized Set<Integer> unavailable() {
    Set<Integer> all = new TreeSet<>(unavailable);
    all.addAll(unread);
    return all;
  }

  /** Whether a replica has just returned, so that a query may be answered with old values. */
  public synchronized boolean isReplicaCatchingUp() {
    return !hasEveryReplica() && unavailable.isEmpty() && unread.isEmpty();
  }

  /** Whether the last outage is so long ago that no replica should still be behind. */
  public synchronized boolean isSettled() {
    noteOutage();
    return clockMs.getAsLong() - REPLICA_LAG_MS >= caughtUpAtMs;
  }

  /** Whether a query can be trusted to see every acknowledged write. */
  public synchronized boolean hasEveryReplica() {
    noteOutage();
    return clockMs.getAsLong() >= caughtUpAtMs;
  }
}
