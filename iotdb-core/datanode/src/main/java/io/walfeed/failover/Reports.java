package io.walfeed.failover;

import io.walfeed.common.StoredAs;
import io.walfeed.group.CopyProgress;
import io.walfeed.log.RegionName;
import io.walfeed.log.WalRun;
import io.walfeed.protocol.LogPosition;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The messages of {@link io.walfeed.cluster.PeerRequest#REPORT}. */
public final class Reports {
  private Reports() {}

  /** Names the regions that the asking DataNode retains. */
  public record Question(Set<Integer> regions) {
    public Question {
      regions = Set.copyOf(regions);
    }
  }

  /**
   * The answer.
   *
   * @param logs all that are retained; null if the connection's last answer still holds
   * @param shared the newest log of each region that was named
   * @param groups every group, by its id; an empty list if the connection's last detail still holds
   * @param gone for each DataNode that is gone for good, whether an operator has retired it
   */
  public record Report(
      boolean failsOver,
      @Nullable List<LogName> logs,
      List<LogState> shared,
      Map<String, List<GroupDetail>> groups,
      Map<Integer, Boolean> gone) {
    static final Report OFF = new Report(false, List.of(), List.of(), Map.of(), Map.of());
  }

  /** A log of the answering DataNode. */
  record LogName(
      @StoredAs("region") int region,
      @StoredAs("incarnation") long incarnation,
      @StoredAs("database") String database) {
    static LogName of(RegionName name) {
      return new LogName(name.region(), name.incarnation(), name.database());
    }

    RegionName toName() {
      return new RegionName(database, region, incarnation);
    }
  }

  /**
   * How far a log has got.
   *
   * @param lastIndex see {@link OriginTracker.LocalWrites}
   * @param writingForMs how long ago this run's first write began; null if there has been none
   */
  record LogState(
      int region,
      long incarnation,
      List<WalRun> runs,
      long lastIndex,
      LogPosition tail,
      @Nullable Long writingForMs) {
    long run() {
      return runs.isEmpty() ? 0 : runs.get(runs.size() - 1).firstFile();
    }
  }

  /**
   * One group's progress.
   *
   * @param own by region
   * @param lostLogs see {@link ReplicaProgress#lostLogs}
   */
  record GroupDetail(
      Map<Integer, OwnProgress> own, List<CopyState> copies, Map<Integer, Set<Long>> lostLogs) {}

  /** In the answering DataNode's own stream. Every write up to the index is committed. */
  record OwnProgress(long rewinds, long committedIndex, LogPosition committed) {}

  /**
   * In the writes of another DataNode; see {@link CopyProgress}.
   *
   * @param served as {@link RangeLists} gives them
   * @param pending the origin is silent, and this replica has some of its changes left to deliver
   * @param serving it is delivering them
   */
  record CopyState(
      int region,
      int origin,
      CopyProgress.OriginLog originLog,
      List<Long> served,
      long offeredIndex,
      boolean pending,
      boolean serving) {}
}
