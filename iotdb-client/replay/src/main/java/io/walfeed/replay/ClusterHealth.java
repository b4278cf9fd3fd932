package io.walfeed.replay;

import java.util.Set;
import java.util.TreeSet;
import java.util.function.LongSupplier;

/** What the replay last heard of the DataNodes. It outlives a run, and any thread may use it. */
final class ClusterHealth {
  /** A replica that returns needs a moment to receive what it has missed. */
  static final long SETTLING_MS = 10_000;

  private final LongSupplier clockMs;
  private Set<Integer> registered = Set.of();
  private Set<Integer> unavailable = Set.of();
  private Set<Integer> notRead = Set.of();
  private long settledFromMs = Long.MIN_VALUE;

  ClusterHealth(LongSupplier clockMs) {
    this.clockMs = clockMs;
  }

  synchronized DataNodes heard(DataNodes nodes) {
    noteOutage();
    registered = nodes.registered();
    unavailable = nodes.unavailable();
    return nodes;
  }

  /** The DataNodes that the consumer has lost, which it notices first. */
  synchronized void notRead(Set<Integer> nodes) {
    noteOutage();
    notRead = nodes;
  }

  private void noteOutage() {
    if (registered.size() > 1 && !(unavailable.isEmpty() && notRead.isEmpty())) {
      settledFromMs = clockMs.getAsLong() + SETTLING_MS;
    }
  }

  synchronized Set<Integer> registered() {
    return registered;
  }

  synchronized Set<Integer> unavailable() {
    Set<Integer> all = new TreeSet<>(unavailable);
    all.addAll(notRead);
    return all;
  }

  /** Whether a replica has just returned, so that a query may be answered with old values. */
  synchronized boolean isSettling() {
    return !hasEveryReplica() && unavailable.isEmpty() && notRead.isEmpty();
  }

  /** Whether a query can be trusted to see every acknowledged write. */
  synchronized boolean hasEveryReplica() {
    noteOutage();
    return clockMs.getAsLong() >= settledFromMs;
  }
}
