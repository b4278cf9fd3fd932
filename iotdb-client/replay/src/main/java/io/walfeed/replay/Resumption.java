package io.walfeed.replay;

import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import io.walfeed.replay.TargetState.NodeState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiPredicate;

/**
 * Reconciles the target's progress with the group's, at the start of a run. The target is the
 * authority: the group only has to keep the WAL for it.
 */
final class Resumption {
  /** What the target has stored. */
  record Stored(Map<StreamId, Mark> marks, List<Receipt> receipts, Map<Integer, NodeState> nodes) {
    /** Of any change that was applied; 0 if there is none. */
    long lastArrivalMs() {
      return marks.values().stream().mapToLong(Mark::arrivalMs).max().orElse(0);
    }
  }

  /** Where each stream goes on from. */
  final Map<StreamId, Mark> marks = new HashMap<>();

  /** The streams that the group must be moved in, to their marks. */
  final List<StreamId> seeks = new ArrayList<>();

  /** The streams whose positions no longer mean what they meant when the receipts were written. */
  final List<StreamId> voidReceipts = new ArrayList<>();

  /** Where the group stands in the streams that it will repeat, for {@link Ledger#checkFrom}. */
  final Map<StreamId, LogPosition> repeats = new HashMap<>();

  final Map<Integer, NodeState> nodes = new HashMap<>();
  final List<Gap> gaps = new ArrayList<>();

  private final Stored stored;

  /** The group has committed changes that the target lacks, as after restoring the target. */
  private boolean targetIsBehind;

  private Resumption(Stored stored) {
    this.stored = stored;
    marks.putAll(stored.marks);
    nodes.putAll(stored.nodes);
  }

  /** For a target or a group that is new: nothing before the group's progress is owed. */
  static Resumption afresh(Stored stored, Survey survey) {
    Resumption resumption = new Resumption(stored);
    for (Survey.Standing group : survey.standings()) {
      resumption.goOn(group, group.committed());
      // The new epoch tells any other target of this group that it has been moved.
      resumption.seeks.add(group.stream());
      resumption.voidReceipts.add(group.stream());
    }
    survey.gone().forEach(resumption::pass);
    resumption.departed(survey).forEach(node -> resumption.nodes.put(node, NodeState.LEFT));
    survey.missingNodes().forEach(node -> resumption.nodes.put(node, NodeState.UNREAD));
    resumption.noteNodes(survey);
    return resumption;
  }

  /**
   * For a target that has followed this group before.
   *
   * @param mayCopy a copy can make up for a gap, so a reset that skips forward is honoured
   * @param accepted whether the source accepts a seek to a position before its retained WAL
   */
  static Resumption resume(
      Stored stored, Survey survey, boolean mayCopy, BiPredicate<StreamId, LogPosition> accepted) {
    Resumption resumption = new Resumption(stored);
    if (resumption.precedesGroup(survey)) {
      // The earlier group's history is lost, and with it any trace of streams that are gone.
      Resumption fresh = afresh(stored, survey);
      fresh.gaps.add(
          Gap.ofTopic(
              "the group was made anew after this target's progress", stored.lastArrivalMs()));
      return fresh;
    }
    survey.standings().forEach(group -> resumption.resume(group, mayCopy, accepted));
    survey.gone().forEach(resumption::checkGone);
    for (int node : resumption.departed(survey)) {
      resumption.checkDeparture(node, survey.removedNodes());
    }
    resumption.noteNodes(survey);
    return resumption;
  }

  private boolean precedesGroup(Survey survey) {
    Map<StreamId, Survey.Past> pasts = new HashMap<>();
    survey.gone().forEach(gone -> pasts.put(gone.stream(), gone.past()));
    for (Survey.Standing group : survey.standings()) {
      if (group.past() != null) {
        pasts.put(group.stream(), group.past());
      }
    }
    pasts.keySet().removeIf(stream -> stored.nodes.get(stream.node()) == NodeState.UNREAD);
    return pasts.entrySet().stream()
        .anyMatch(
            past ->
                markOf(past.getKey(), LogPosition.ZERO)
                    .position()
                    .isBefore(past.getValue().start()));
  }

  private void resume(
      Survey.Standing group, boolean mayCopy, BiPredicate<StreamId, LogPosition> accepted) {
    StreamId stream = group.stream();
    Survey.Past past = group.past();
    Mark mark = markOf(stream, past == null ? LogPosition.ZERO : past.start());
    boolean moved = group.epoch() != mark.epoch();
    LogPosition applied = appliedThrough(stream, mark);
    boolean ahead = mark.position().isBefore(group.committed());
    // A seek is durable, so only a restore takes an epoch back.
    if (group.end().isBefore(applied) || (group.epoch() < mark.epoch() && !ahead)) {
      LogPosition position = LogPosition.min(group.committed(), group.end());
      gaps.add(restored(stream, group.database(), position));
      goOn(group, position);
      seeks.add(stream);
      voidReceipts.add(stream);
    } else if (!ahead) {
      goOn(group, mark.position());
      if (!moved
          && group.committed().isBefore(applied)
          && !group.committed().isBefore(group.beginning())) {
        repeats.put(stream, group.committed());
      }
    } else if (!moved && past != null && !mark.position().isBefore(past.selectedEnd())) {
      // The agent commits by itself over what the topic does not select.
      goOn(group, group.committed());
    } else {
      targetIsBehind |= past != null;
      boolean retained =
          !mark.position().isBefore(group.beginning())
              || (!moved && accepted.test(stream, mark.position()));
      if (retained && !(moved && mayCopy)) {
        goOn(group, mark.position());
        seeks.add(stream);
      } else {
        gaps.add(
            Gap.ofStream(
                passedOver(group, moved), stream, group.database(), mark, group.committed()));
        goOn(group, group.committed());
      }
    }
  }

  private static String passedOver(Survey.Standing group, boolean moved) {
    if (moved) {
      return "the group was moved past this target's progress";
    }
    return group.past() == null
        ? "the WAL after this target's progress is gone, and the agent is too old to tell whether"
            + " the topic selected any of it"
        : "the group has committed changes that this target lacks, and their WAL is gone";
  }

  static Gap restored(StreamId stream, String database, LogPosition from) {
    return Gap.ofStream(
        "the DataNode no longer has what this target applied, as after a restore from a backup",
        stream,
        database,
        new Mark(from, 0, 0),
        null);
  }

  private Mark markOf(StreamId stream, LogPosition groupStart) {
    boolean appeared = stored.nodes.get(stream.node()) != NodeState.UNREAD;
    return stored.marks.getOrDefault(
        stream, new Mark(appeared ? LogPosition.ZERO : groupStart, 0, 0));
  }

  private LogPosition appliedThrough(StreamId stream, Mark mark) {
    return stored.receipts.stream()
        .filter(receipt -> receipt.stream().equals(stream))
        .map(Receipt::next)
        .reduce(mark.position(), LogPosition::max);
  }

  private void goOn(Survey.Standing group, LogPosition position) {
    Mark mark = markOf(group.stream(), position);
    marks.put(group.stream(), new Mark(position, group.epoch(), mark.arrivalMs()));
  }

  private void checkGone(Survey.Gone gone) {
    Mark mark = markOf(gone.stream(), gone.past().start());
    LogPosition end = gone.past().selectedEnd();
    if (mark.position().isBefore(end)) {
      targetIsBehind = true;
      gaps.add(
          Gap.ofStream(
              "the group has committed changes that this target lacks, and their region is gone",
              gone.stream(),
              gone.database(),
              mark,
              end));
      pass(gone);
    }
  }

  private void pass(Survey.Gone gone) {
    Mark mark = markOf(gone.stream(), gone.past().start());
    LogPosition end = LogPosition.max(mark.position(), gone.past().selectedEnd());
    marks.put(gone.stream(), new Mark(end, mark.epoch(), mark.arrivalMs()));
  }

  /** The DataNodes that have left the cluster since the target last looked. */
  private Set<Integer> departed(Survey survey) {
    Set<Integer> departed = new TreeSet<>(stored.nodes.keySet());
    departed.addAll(survey.removedNodes().keySet());
    departed.removeAll(survey.nodes());
    departed.removeIf(node -> stored.nodes.get(node) == NodeState.LEFT);
    return departed;
  }

  private void checkDeparture(int node, Map<Integer, Boolean> removed) {
    nodes.put(node, NodeState.LEFT);
    boolean drained = removed.getOrDefault(node, false);
    // The group's history there has left with the node, and may have been ahead like the rest.
    if (drained && !targetIsBehind) {
      return;
    }
    String cause =
        drained
            ? ", and this target is behind the group that drained it"
            : removed.containsKey(node)
                ? " before the group had read all its changes"
                : ", and nothing shows that the group had read all its changes";
    long lastArrivalMs =
        stored.marks.entrySet().stream()
            .filter(mark -> mark.getKey().node() == node)
            .mapToLong(mark -> mark.getValue().arrivalMs())
            .max()
            .orElse(0);
    gaps.add(Gap.ofTopic("DataNode " + node + " has left the cluster" + cause, lastArrivalMs));
  }

  private void noteNodes(Survey survey) {
    for (int node : survey.nodes()) {
      if (!survey.missingNodes().contains(node) || !nodes.containsKey(node)) {
        nodes.put(node, NodeState.FOLLOWED);
      }
    }
  }
}
