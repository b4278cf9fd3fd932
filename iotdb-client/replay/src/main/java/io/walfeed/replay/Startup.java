package io.walfeed.replay;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.client.TopicInfo;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import io.walfeed.replay.TargetState.NodeState;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Takes over the target's progress and the source's group at the start of each run, and records the
 * gaps between them. One serves all the runs of a process.
 */
final class Startup {
  private static final int GAPS_SHOWN = 10;

  /**
   * Where a run begins.
   *
   * @param repeats see {@link Resumption#repeats}
   * @param nodes the DataNodes that are in the cluster
   * @param uncheckedNodes those that did not answer. Nothing of theirs may be applied in this run.
   * @param again an earlier run of this process has only just ended
   */
  record Start(
      TopicInfo topic,
      Store.History history,
      Map<StreamId, Mark> marks,
      Map<StreamId, LogPosition> repeats,
      Set<Integer> nodes,
      Set<Integer> uncheckedNodes,
      boolean again) {}

  private final ReplayOptions options;
  private final Goal goal;
  private final Set<String> said = new HashSet<>();
  private boolean createdGroup;
  private boolean newTarget;
  private boolean copyAnswered;

  Startup(ReplayOptions options, Goal goal) {
    this.options = options;
    this.goal = goal;
  }

  /** Whether this process has created the group, for a target that had no progress. */
  boolean beganFromNothing() {
    return createdGroup && newTarget;
  }

  /** Logs what holds for every run, and would otherwise be repeated after each outage. */
  void sayOnce(String line) {
    if (said.add(line)) {
      options.log.accept(line);
    }
  }

  /**
   * Stores where to go on from, and moves the group there.
   *
   * @param again the source may not yet have noticed that the previous run has gone
   * @throws ReplayException if there is a gap and no copy is allowed
   */
  Start start(SourceGroup source, TargetState target, boolean again)
      throws SQLException, InterruptedException {
    TopicInfo topic = source.describe();
    goal.update(topic);
    Identity identity = Feed.identity(topic, options.schema, options.narrow);
    Store.History before = target.history();
    Resumption.Stored stored = target.progress();
    target.commit();
    refuseConflicts(source, target, before, identity, again);
    if (options.copyExisting) {
      source.requireFullView(topic);
    }
    boolean exists = source.exists();
    if (before == null) {
      introduce(exists);
    } else if (!exists) {
      recordLostGroup(target, stored);
    }
    createdGroup |= !exists;
    Set<Integer> expected = new HashSet<>(stored.nodes().keySet());
    expected.removeIf(node -> stored.nodes().get(node) == NodeState.LEFT);
    Survey survey = source.join(expected);
    Resumption resumption =
        before == null || !exists
            ? Resumption.afresh(stored, survey)
            : Resumption.resume(stored, survey, options.copyExisting, source::acceptsSeek);
    store(target, stored, resumption);
    List<Gap> gaps = target.gaps();
    if (options.copyExisting) {
      orderCopies(target, gaps, before != null && before.copiedExisting());
    }
    Store.History history = target.begin(identity);
    copyAnswered = true;
    Map<StreamId, Mark> marks = resumption.marks;
    for (StreamId stream : resumption.seeks) {
      Mark mark = source.seek(stream, requireNonNull(marks.get(stream)));
      marks.put(stream, mark);
      target.advance(stream, mark);
      target.commit();
    }
    refuseUnlessCopying(gaps);
    // An acknowledgement would skip the repeats, or reach a DataNode that has not been checked.
    Map<StreamId, Mark> settled = new HashMap<>(marks);
    settled.keySet().removeAll(resumption.repeats.keySet());
    settled.keySet().removeIf(stream -> survey.missingNodes().contains(stream.node()));
    source.acknowledge(settled);
    return new Start(
        topic, history, marks, resumption.repeats, survey.nodes(), survey.missingNodes(), again);
  }

  private void refuseConflicts(
      SourceGroup source,
      TargetState target,
      Store.@Nullable History before,
      Identity identity,
      boolean again)
      throws InterruptedException {
    String conflict = before == null ? null : before.identity().conflictWith(identity);
    if (conflict != null) {
      throw new ReplayException(
          String.format(
              "replay %s in this target %s. To start it afresh: %s",
              options.name, conflict, target.forgettingSql()));
    }
    List<String> members = source.members();
    if (!members.isEmpty()) {
      String problem =
          String.format(
              "group %s is in use by %s: stop that, or choose another --name",
              options.name, String.join(", ", members));
      throw again ? new StartOver(problem, null) : new ReplayException(problem);
    }
  }

  private void introduce(boolean groupExists) {
    if (!newTarget && !options.copyExisting) {
      options.log.accept(
          "Group "
              + options.name
              + (groupExists
                  ? " exists, and this new target starts where it is"
                  : " is new and starts now")
              + ". For older data, add --copy-existing");
    }
    newTarget = true;
  }

  /** Before the group is made anew, which would hide that it was lost. */
  private void recordLostGroup(TargetState target, Resumption.Stored stored) throws SQLException {
    Gap gap = Gap.ofTopic("the source no longer has group " + options.name, stored.lastArrivalMs());
    if (!target.gaps().contains(gap)) {
      target.add(gap);
    }
    List<Gap> gaps = target.gaps();
    target.commit();
    refuseUnlessCopying(gaps);
  }

  private static void store(TargetState target, Resumption.Stored stored, Resumption resumption)
      throws SQLException {
    for (Gap gap : resumption.gaps) {
      target.add(gap);
    }
    for (StreamId stream : resumption.voidReceipts) {
      target.discardReceipts(stream);
    }
    for (Map.Entry<StreamId, Mark> mark : resumption.marks.entrySet()) {
      if (!mark.getValue().equals(stored.marks().get(mark.getKey()))) {
        target.advance(mark.getKey(), mark.getValue());
      }
    }
    for (Map.Entry<Integer, NodeState> node : resumption.nodes.entrySet()) {
      target.save(node.getKey(), node.getValue());
    }
  }

  private void refuseUnlessCopying(List<Gap> gaps) {
    if (!gaps.isEmpty() && !options.copyExisting) {
      throw new ReplayException(
          "replay "
              + options.name
              + " has a gap, so changes may be missing: "
              + describe(gaps)
              + ". Replay with --copy-existing to read them from IoTDB; that erases nothing");
    }
  }

  private static String describe(List<Gap> gaps) {
    return gaps.stream().limit(GAPS_SHOWN).map(Gap::description).collect(joining("; "))
        + (gaps.size() > GAPS_SHOWN ? "; and " + (gaps.size() - GAPS_SHOWN) + " more" : "");
  }

  /** Turns the gaps into copies, in one transaction, so that neither can be forgotten. */
  private void orderCopies(TargetState target, List<Gap> gaps, boolean copiedBefore)
      throws SQLException {
    boolean whole = !copiedBefore || (options.allowErase && !copyAnswered);
    if (!gaps.isEmpty()) {
      options.log.accept("Filling a gap: " + describe(gaps));
      whole |= gaps.stream().anyMatch(gap -> gap.database().isEmpty());
      for (Gap gap : gaps) {
        target.save(Copy.ofDatabase(Copy.Kind.GAP, whole ? "" : gap.database()));
      }
      target.forgetGaps();
      target.forgetCopyProgress();
    } else if (whole) {
      target.save(Copy.everything(Copy.Kind.EXISTING));
      target.forgetCopyProgress();
    } else if (!copyAnswered
        && target.copies().stream().noneMatch(copy -> copy.id().database().isEmpty())) {
      options.log.accept(
          "--copy-existing copies nothing: an earlier run has copied the topic, and there is no"
              + " gap. To copy it again: UPDATE _walfeed.replays SET copied_existing = false WHERE"
              + " name = '"
              + options.name.replace("'", "''")
              + "'");
    }
  }
}
