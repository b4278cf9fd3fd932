package io.walfeed.replay.state;

import io.walfeed.client.RegionStream;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.FeedGap;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.model.TtlHistory;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One replay's durable state: {@link StateStore}, or a simulation of it in tests. Changes take
 * effect together, at {@link #commit} or {@link #beginAttempt}.
 */
public interface TargetState {
  /** What the target knows of a DataNode. The names are stored. */
  enum NodeState {
    /** It has not answered since the replay began. Its streams start where the group began. */
    UNREAD,
    /** A stream of it without a checkpoint is newer than the replay, and is read from its start. */
    FOLLOWED,
    /** It has left the cluster, either drained or with a gap recorded. */
    LEFT
  }

  /** The replay's row in {@code _walfeed.replays}. The attempts are numbered from 1. */
  record ReplayRow(
      int id,
      FixedSettings settings,
      long attempt,
      boolean latest,
      boolean copiedExisting,
      long lastBackfillMs) {}

  /** What is applied, and from which DataNodes. */
  record Applied(
      Map<RegionStream, Checkpoint> checkpoints,
      List<Receipt> receipts,
      Map<Integer, NodeState> nodes) {
    /** The latest arrival time in those streams' checkpoints; 0 if there is none. */
    public long lastArrivalMs(Predicate<RegionStream> streams) {
      return checkpoints.values().stream()
          .filter(checkpoint -> streams.test(checkpoint.position().stream()))
          .mapToLong(Checkpoint::arrivalMs)
          .max()
          .orElse(0);
    }
  }

  /** Null if no attempt has begun yet. */
  @Nullable ReplayRow replayRow() throws SQLException;

  /** Counts a new attempt, commits, and lets that attempt's workers register. */
  ReplayRow beginAttempt(FixedSettings settings) throws SQLException;

  Applied applied() throws SQLException;

  /** Also deletes the receipts that lie before the checkpoint. */
  void saveCheckpoint(Checkpoint checkpoint) throws SQLException;

  void deleteReceipts(RegionStream stream) throws SQLException;

  void saveNode(int node, NodeState state) throws SQLException;

  List<FeedGap> gaps() throws SQLException;

  void addGap(FeedGap gap) throws SQLException;

  void deleteGaps() throws SQLException;

  List<Backfill> backfills() throws SQLException;

  /** Stores or, if it is finished, deletes a backfill. Either way, it deletes the progress. */
  void saveBackfill(Backfill backfill) throws SQLException;

  /** Removes and returns the backfills that commands have asked for. */
  List<Backfill> takeRequests() throws SQLException;

  /** The last time that each device of an interrupted backfill has reached, by its hash. */
  Map<UUID, Long> backfillProgress() throws SQLException;

  void deleteBackfillProgress() throws SQLException;

  void saveLastBackfillMs(long timeMs) throws SQLException;

  Map<String, TtlHistory.Ttl> ttls() throws SQLException;

  void saveTtls(Map<String, TtlHistory.Ttl> ttls) throws SQLException;

  void commit() throws SQLException;
}
