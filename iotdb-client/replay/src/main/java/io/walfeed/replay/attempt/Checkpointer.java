package io.walfeed.replay.attempt;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.replay.backfill.BackfillRunner;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.FeedGap;
import io.walfeed.replay.model.TtlHistory;
import io.walfeed.replay.schedule.Scheduler;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.support.ReplayContext;
import io.walfeed.replay.support.StallTracker;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Stores the scheduler's checkpoints in the target, and only then acknowledges them to IoTDB. */
final class Checkpointer {
  private static final long REQUEST_CHECK_MS = 1_000;

  private final ReplayContext context;
  private final AttemptStarter.Start start;
  private final TargetState target;
  private final BackfillRunner backfills;

  private final Map<RegionStream, Checkpoint> stored;
  private final Set<Integer> knownNodes;
  private long requestsDueMs = Long.MIN_VALUE;

  /** The streams whose stored checkpoint the source's redelivery has not reached yet. */
  private final Set<RegionStream> unconfirmed;

  Checkpointer(ReplayContext context, AttemptStarter.Start start, BackfillRunner backfills) {
    this.context = context;
    this.backfills = backfills;
    this.start = start;
    target = start.target();
    stored = new HashMap<>(start.checkpoints());
    knownNodes = new HashSet<>(start.group().nodes());
    unconfirmed = new HashSet<>(start.redeliveries().keySet());
  }

  /** One transaction stores the checkpoints with the backfills that their changes call for. */
  void save(Scheduler.Snapshot snapshot) throws SQLException {
    Map<RegionStream, Checkpoint> moved = new HashMap<>(snapshot.checkpoints());
    moved.entrySet().removeAll(stored.entrySet());
    try (StallTracker.Call call = context.counters().stalls.begin("PostgreSQL")) {
      for (Checkpoint checkpoint : moved.values()) {
        target.saveCheckpoint(checkpoint);
      }
      backfills.add(snapshot.backfills());
      backfills.coverDeletes(snapshot.replicatedDeletes());
      if (context.nowMs() >= requestsDueMs) {
        backfills.add(target.takeRequests());
        requestsDueMs = context.nowMs() + REQUEST_CHECK_MS;
      }
      saveNodesAndTtls(moved.keySet());
      target.commit();
    }
    stored.putAll(moved);
    context.counters().advances.add(moved.size());
    for (RegionStream stream : Set.copyOf(unconfirmed)) {
      if (!snapshot.unconfirmed().contains(stream)) {
        unconfirmed.remove(stream);
        moved.put(stream, stored.get(stream));
      }
    }
    if (!moved.isEmpty()) {
      try (StallTracker.Call call = context.counters().stalls.begin("IoTDB")) {
        start.source().acknowledge(moved.values());
      }
    }
  }

  private void saveNodesAndTtls(Set<RegionStream> streams) throws SQLException {
    Set<Integer> nodes = new HashSet<>(context.health().registered());
    streams.forEach(stream -> nodes.add(stream.node()));
    for (int node : nodes) {
      if (knownNodes.add(node)) {
        target.saveNode(node, TargetState.NodeState.FOLLOWED);
      }
    }
    Map<String, TtlHistory.Ttl> changed = start.ttls().takeChanges();
    if (changed != null) {
      target.saveTtls(changed);
    }
  }

  /** Records a gap, and moves the stream's checkpoint back to where it was rewritten. */
  void rewind(Scheduler.StreamRewrittenException rewritten) throws SQLException {
    Position from = rewritten.position;
    target.addGap(FeedGap.ofRestoredNode(rewritten.database, from));
    target.deleteReceipts(from.stream());
    Checkpoint before = stored.getOrDefault(from.stream(), Checkpoint.initial(from));
    target.saveCheckpoint(before.movedTo(from));
    target.commit();
  }

  Map<RegionStream, Checkpoint> confirmedCheckpoints() {
    Map<RegionStream, Checkpoint> confirmed = new HashMap<>(stored);
    confirmed.keySet().removeAll(unconfirmed);
    return confirmed;
  }

  boolean areAllConfirmed() {
    return unconfirmed.isEmpty();
  }

  /** Whether a DataNode that the target has recorded has left the cluster. Asks the cluster. */
  boolean hasLostNode() {
    return !start.source().nodes().registered().containsAll(knownNodes);
  }
}
