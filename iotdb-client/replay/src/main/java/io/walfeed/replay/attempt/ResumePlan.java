package io.walfeed.replay.attempt;

import io.walfeed.client.GroupHistory;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.FeedGap;
import io.walfeed.replay.model.Positions;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.source.GroupSnapshot;
import io.walfeed.replay.source.GroupSnapshot.StreamState;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.state.TargetState.Applied;
import io.walfeed.replay.state.TargetState.NodeState;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Compares the target's checkpoints with the group's positions, and works out where each stream
 * resumes and what is missing. The target is the authority: the group only keeps the WAL for it.
 */
final class ResumePlan {
  /** Where each stream resumes. */
  final Map<RegionStream, Checkpoint> checkpoints;

  /** The streams in which the group must be moved to the checkpoint. */
  final List<RegionStream> seeks = new ArrayList<>();

  /** The streams whose positions no longer mean what they meant when the receipts were written. */
  final List<RegionStream> invalidReceipts = new ArrayList<>();

  /** The group's position in the streams where it will redeliver changes that are applied. */
  final Map<RegionStream, Position> redeliveries = new HashMap<>();

  final Map<Integer, NodeState> nodes;
  final List<FeedGap> gaps = new ArrayList<>();

  private final Applied applied;
  private final GroupSnapshot group;

  /** The group has committed changes that the target lacks, as after restoring the target. */
  private boolean targetIsBehind;

  private ResumePlan(Applied applied, GroupSnapshot group) {
    this.applied = applied;
    this.group = group;
    checkpoints = new HashMap<>(applied.checkpoints());
    nodes = new HashMap<>(applied.nodes());
  }

  /** For a new target or a new group: the replay starts at the group's positions. */
  static ResumePlan fromGroup(Applied applied, GroupSnapshot group) {
    ResumePlan plan = new ResumePlan(applied, group);
    // Each seek raises the epoch, so any other target of this group notices that it was moved.
    group.streams().forEach(state -> plan.restartAt(state, state.committed()));
    group.gone().forEach(plan::skipToEnd);
    plan.removedNodes().forEach(node -> plan.nodes.put(node, NodeState.LEFT));
    group.missingNodes().forEach(node -> plan.nodes.put(node, NodeState.UNREAD));
    plan.markFollowedNodes();
    return plan;
  }

  /**
   * For a target that has followed this group before.
   *
   * @param mayBackfill a backfill can fill a gap, so a forward reset of the group is not undone
   * @param acceptsSeek whether the source accepts a seek to a position before its retained WAL
   */
  static ResumePlan fromTarget(
      Applied applied, GroupSnapshot group, boolean mayBackfill, Predicate<Position> acceptsSeek) {
    ResumePlan plan = new ResumePlan(applied, group);
    if (plan.groupIsNewerThanCheckpoints()) {
      // The earlier group's history is lost, and with it any trace of streams that are gone.
      ResumePlan fresh = fromGroup(applied, group);
      String cause = "the group was created again after this target's checkpoint";
      fresh.gaps.add(FeedGap.ofTopic(cause, applied.lastArrivalMs(stream -> true)));
      return fresh;
    }
    group.streams().forEach(state -> plan.resume(state, mayBackfill, acceptsSeek));
    group.gone().forEach(plan::checkGoneStream);
    plan.removedNodes().forEach(plan::checkRemovedNode);
    plan.markFollowedNodes();
    return plan;
  }

  /** Stores all but the seeks, in the caller's transaction. */
  void saveTo(TargetState target) throws SQLException {
    for (FeedGap gap : gaps) {
      target.addGap(gap);
    }
    for (RegionStream stream : invalidReceipts) {
      target.deleteReceipts(stream);
    }
    for (Checkpoint checkpoint : checkpoints.values()) {
      if (!checkpoint.equals(applied.checkpoints().get(checkpoint.position().stream()))) {
        target.saveCheckpoint(checkpoint);
      }
    }
    for (Map.Entry<Integer, NodeState> node : nodes.entrySet()) {
      target.saveNode(node.getKey(), node.getValue());
    }
  }

  private boolean groupIsNewerThanCheckpoints() {
    Stream<GroupHistory.Stream> live =
        group.streams().stream().flatMap(state -> Stream.ofNullable(state.history()));
    return Stream.concat(group.gone().stream(), live)
        .filter(history -> applied.nodes().get(history.stream().node()) != NodeState.UNREAD)
        .anyMatch(history -> checkpointOf(history.start()).position().isBefore(history.start()));
  }

  private void resume(StreamState state, boolean mayBackfill, Predicate<Position> acceptsSeek) {
    TopicInfo.Range range = state.range();
    GroupHistory.Stream history = state.history();
    Position committed = state.committed();
    Checkpoint checkpoint =
        checkpointOf(history == null ? Positions.startOf(range.stream()) : history.start());
    Position position = checkpoint.position();
    Position appliedEnd =
        applied.receipts().stream()
            .filter(receipt -> receipt.stream().equals(range.stream()))
            .map(Receipt::next)
            .reduce(position, Positions::max);
    boolean moved = state.epoch() != checkpoint.epoch();
    boolean groupIsAhead = position.isBefore(committed);
    // A seek is durable, so only a restore of the DataNode can lower the epoch.
    if (range.end().isBefore(appliedEnd) || (state.epoch() < checkpoint.epoch() && !groupIsAhead)) {
      Position restoredTo = Positions.min(committed, range.end());
      gaps.add(FeedGap.ofRestoredNode(range.database(), restoredTo));
      restartAt(state, restoredTo);
    } else if (!groupIsAhead) {
      resumeAt(state, position);
      if (!moved && committed.isBefore(appliedEnd) && !committed.isBefore(range.beginning())) {
        redeliveries.put(range.stream(), committed);
      }
    } else if (!moved && history != null && !position.isBefore(history.selectedEnd())) {
      // The group is ahead only by changes that the topic does not select, which the agent skips.
      resumeAt(state, committed);
    } else {
      targetIsBehind |= history != null;
      boolean retained =
          !position.isBefore(range.beginning()) || (!moved && acceptsSeek.test(position));
      if (retained && !(moved && mayBackfill)) {
        resumeAt(state, position);
        seeks.add(range.stream());
      } else {
        gaps.add(FeedGap.ofStream(gapCause(state, moved), range.database(), checkpoint, committed));
        resumeAt(state, committed);
      }
    }
  }

  private static String gapCause(StreamState state, boolean moved) {
    if (moved) {
      return "the group was moved past this target's checkpoint";
    }
    return state.history() == null
        ? "the WAL after this target's checkpoint is gone, and the agent is too old to tell whether"
            + " the topic selected any of it"
        : "the group has committed changes that this target lacks, and their WAL is gone";
  }

  /** The stored checkpoint of the position's stream, or else the one that its NodeState implies. */
  private Checkpoint checkpointOf(Position groupStart) {
    RegionStream stream = groupStart.stream();
    boolean unread = applied.nodes().get(stream.node()) == NodeState.UNREAD;
    Checkpoint initial = Checkpoint.initial(unread ? groupStart : Positions.startOf(stream));
    return applied.checkpoints().getOrDefault(stream, initial);
  }

  private void resumeAt(StreamState state, Position position) {
    long arrivalMs = checkpointOf(position).arrivalMs();
    checkpoints.put(position.stream(), new Checkpoint(position, state.epoch(), arrivalMs));
  }

  private void restartAt(StreamState state, Position position) {
    resumeAt(state, position);
    seeks.add(position.stream());
    invalidReceipts.add(position.stream());
  }

  private void checkGoneStream(GroupHistory.Stream gone) {
    Checkpoint checkpoint = checkpointOf(gone.start());
    if (checkpoint.position().isBefore(gone.selectedEnd())) {
      targetIsBehind = true;
      String cause =
          "the group has committed changes that this target lacks, and their region is gone";
      gaps.add(FeedGap.ofStream(cause, gone.database(), checkpoint, gone.selectedEnd()));
      skipToEnd(gone);
    }
  }

  private void skipToEnd(GroupHistory.Stream gone) {
    Checkpoint checkpoint = checkpointOf(gone.start());
    Position end = Positions.max(checkpoint.position(), gone.selectedEnd());
    checkpoints.put(gone.stream(), checkpoint.movedTo(end));
  }

  /** The DataNodes that have left the cluster, and that the target has not yet recorded as such. */
  private Set<Integer> removedNodes() {
    Set<Integer> removed = new TreeSet<>(applied.nodes().keySet());
    removed.addAll(group.removedNodes().keySet());
    removed.removeAll(group.nodes());
    removed.removeIf(node -> applied.nodes().get(node) == NodeState.LEFT);
    return removed;
  }

  private void checkRemovedNode(int node) {
    nodes.put(node, NodeState.LEFT);
    boolean drained = group.removedNodes().getOrDefault(node, false);
    // The node's history left with it. If the target is behind elsewhere, it may be there too.
    if (drained && !targetIsBehind) {
      return;
    }
    String cause =
        drained
            ? ", and this target is behind the group that drained it"
            : group.removedNodes().containsKey(node)
                ? " before the group had read all its changes"
                : ", and nothing shows that the group had read all its changes";
    long lastArrivalMs = applied.lastArrivalMs(stream -> stream.node() == node);
    gaps.add(FeedGap.ofTopic("DataNode " + node + " has left the cluster" + cause, lastArrivalMs));
  }

  private void markFollowedNodes() {
    for (int node : group.nodes()) {
      if (!group.missingNodes().contains(node) || !nodes.containsKey(node)) {
        nodes.put(node, NodeState.FOLLOWED);
      }
    }
  }
}
