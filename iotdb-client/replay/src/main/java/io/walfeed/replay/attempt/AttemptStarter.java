package io.walfeed.replay.attempt;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import io.walfeed.replay.backfill.RecentDeletes;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.FeedGap;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.TtlHistory;
import io.walfeed.replay.source.GroupSnapshot;
import io.walfeed.replay.source.SourceGroup;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.state.TargetState.Applied;
import io.walfeed.replay.state.TargetState.NodeState;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.RetryableException;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Starts each attempt of a replay: joins the group, carries out a {@link ResumePlan}, and stops at
 * a gap unless a backfill may fill it.
 */
public final class AttemptStarter {
  private static final int GAPS_SHOWN = 10;

  /**
   * What an attempt begins with.
   *
   * @param group its missing DataNodes were not checked for gaps, so this attempt cannot read them
   * @param redeliveries see {@link ResumePlan#redeliveries}
   * @param isRetry an earlier attempt of this process has only just ended
   */
  record Start(
      SourceGroup source,
      TargetState target,
      TargetState.ReplayRow row,
      GroupSnapshot group,
      Map<RegionStream, Checkpoint> checkpoints,
      Map<RegionStream, Position> redeliveries,
      TtlHistory ttls,
      CatchUpTarget catchUp,
      RecentDeletes deletes,
      boolean isRetry) {}

  /** The backend that last took the owner lock for this process, or 0. */
  public int ownerPid;

  /** Another process has owned this target until now. If it is cut off, it is still a member. */
  public boolean takingOver;

  private final ReplayConfig config;
  private final CatchUpTarget catchUp = new CatchUpTarget();
  private final RecentDeletes deletes = new RecentDeletes();
  private final Set<String> logged = new HashSet<>();
  private boolean createdGroup;
  private boolean newTarget;
  private boolean begunBefore;

  public AttemptStarter(ReplayConfig config) {
    this.config = config;
  }

  /** Whether this process has created the group, for a target that had no checkpoints. */
  public boolean beganFromNothing() {
    return createdGroup && newTarget;
  }

  /** Logs a line that would otherwise be repeated after each outage. */
  void logOnce(String line) {
    if (logged.add(line)) {
      config.log.accept(line);
    }
  }

  /** Stores the checkpoints to resume from, and moves the group there. */
  Start start(SourceGroup source, TargetState target, boolean isRetry)
      throws SQLException, InterruptedException {
    TopicInfo topic = source.describe();
    catchUp.update(topic);
    FixedSettings settings = FixedSettings.of(topic, config.schema, config.narrow);
    TargetState.ReplayRow before = target.replayRow();
    Applied applied = target.applied();
    target.commit();
    if (before != null) {
      before.settings().requireSame(settings, config.name);
    }
    if (takingOver) {
      source.evictReplays();
    }
    requireNoMembers(source, isRetry);
    takingOver = false;
    if (config.copyExisting) {
      source.requireReadAccess(topic);
    }
    boolean groupExists = source.exists();
    if (before == null) {
      announceNewTarget(groupExists);
    } else if (!groupExists) {
      recordLostGroup(target, applied);
    }
    createdGroup |= !groupExists;
    Set<Integer> expectedNodes = new HashSet<>(applied.nodes().keySet());
    expectedNodes.removeIf(node -> applied.nodes().get(node) == NodeState.LEFT);
    GroupSnapshot group = source.join(expectedNodes);
    ResumePlan plan =
        before == null || !groupExists
            ? ResumePlan.fromGroup(applied, group)
            : ResumePlan.fromTarget(applied, group, config.copyExisting, source::acceptsSeek);

    plan.saveTo(target);
    List<FeedGap> gaps = target.gaps();
    if (config.copyExisting) {
      requestBackfills(target, gaps, before != null && before.copiedExisting());
    }
    TargetState.ReplayRow row = target.beginAttempt(settings);
    begunBefore = true;
    for (RegionStream stream : plan.seeks) {
      Checkpoint old = requireNonNull(plan.checkpoints.get(stream));
      long epoch = source.seek(old.position());
      Checkpoint moved = new Checkpoint(old.position(), epoch, old.arrivalMs());
      plan.checkpoints.put(stream, moved);
      target.saveCheckpoint(moved);
      target.commit();
    }
    requireNoGapOrBackfill(gaps);
    // An acknowledgement would skip the redelivery, or reach a DataNode that was not checked.
    Map<RegionStream, Checkpoint> safe = new HashMap<>(plan.checkpoints);
    safe.keySet().removeAll(plan.redeliveries.keySet());
    safe.keySet().removeIf(stream -> group.missingNodes().contains(stream.node()));
    source.acknowledge(safe.values());
    TtlHistory ttls = new TtlHistory(target.ttls());
    return new Start(
        source,
        target,
        row,
        group,
        plan.checkpoints,
        plan.redeliveries,
        ttls,
        catchUp,
        deletes,
        isRetry);
  }

  /** On a retry, the member may be the previous attempt, which the source has not yet dropped. */
  private void requireNoMembers(SourceGroup source, boolean isRetry) throws InterruptedException {
    List<String> members = source.members();
    if (!members.isEmpty()) {
      String users = "group " + config.name + " is in use by " + String.join(", ", members);
      String message = users + ": stop that, or choose another --name";
      throw isRetry ? new RetryableException(message, null) : new FatalException(message);
    }
  }

  private void announceNewTarget(boolean exists) {
    if (!newTarget && !config.copyExisting) {
      String start =
          exists ? " exists, and this new target starts where it is" : " is new and starts now";
      config.log.accept("Group " + config.name + start + ". For older data, add --copy-existing");
    }
    newTarget = true;
  }

  /** This comes before the group is created again, which would hide that it was lost. */
  private void recordLostGroup(TargetState target, Applied applied) throws SQLException {
    String cause = "the source no longer has group " + config.name;
    FeedGap gap = FeedGap.ofTopic(cause, applied.lastArrivalMs(stream -> true));
    if (!target.gaps().contains(gap)) {
      target.addGap(gap);
    }
    List<FeedGap> gaps = target.gaps();
    target.commit();
    requireNoGapOrBackfill(gaps);
  }

  private void requireNoGapOrBackfill(List<FeedGap> gaps) {
    if (!gaps.isEmpty() && !config.copyExisting) {
      String message =
          "replay %s has a gap, so changes may be missing: %s. Replay with --copy-existing to read"
              + " them from IoTDB; that erases nothing";
      throw new FatalException(message.formatted(config.name, describe(gaps)));
    }
  }

  private static String describe(List<FeedGap> gaps) {
    return gaps.stream().limit(GAPS_SHOWN).map(FeedGap::description).collect(joining("; "))
        + (gaps.size() > GAPS_SHOWN ? "; and " + (gaps.size() - GAPS_SHOWN) + " more" : "");
  }

  /** Replaces the gaps by backfills in one transaction, so that a crash cannot lose both. */
  private void requestBackfills(TargetState target, List<FeedGap> gaps, boolean copiedBefore)
      throws SQLException {
    boolean wholeTopic = !copiedBefore || (config.allowErase && !begunBefore);
    if (!gaps.isEmpty()) {
      config.log.accept("Filling a gap: " + describe(gaps));
      wholeTopic |= gaps.stream().anyMatch(gap -> gap.database().isEmpty());
      for (FeedGap gap : gaps) {
        String database = wholeTopic ? "" : gap.database();
        target.saveBackfill(Backfill.ofDatabase(Backfill.Kind.GAP, database));
      }
      target.deleteGaps();

    } else if (wholeTopic) {
      target.saveBackfill(Backfill.ofDatabase(Backfill.Kind.EXISTING, ""));

    } else if (!begunBefore
        && target.backfills().stream().noneMatch(left -> left.id().database().isEmpty())) {
      String message =
          "--copy-existing copies nothing: an earlier run has copied the topic, and there is no"
              + " gap. To copy it again: walfeed replays copy --name ";
      config.log.accept(message + config.name);
    }
  }
}
