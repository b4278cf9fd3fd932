package io.walfeed.replay.attempt;

import io.walfeed.client.RegionStream;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.FeedGap;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.model.TtlHistory;
import io.walfeed.replay.state.TargetState;
import io.walfeed.replay.state.TargetState.NodeState;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** A target in memory, with transactions, failing commits and backups. */
final class FakeTarget implements TargetState {
  /** All that is durable. */
  static final class Data {
    final Set<Long> rows = new HashSet<>();
    final List<Receipt> receipts = new ArrayList<>();
    final Map<RegionStream, Checkpoint> checkpoints = new HashMap<>();
    final Map<Integer, NodeState> nodes = new HashMap<>();
    final List<FeedGap> gaps = new ArrayList<>();
    final Map<Backfill.Id, Backfill> backfills = new HashMap<>();
    FixedSettings settings;
    boolean copiedExisting;

    Data backUp() {
      Data backup = new Data();
      backup.rows.addAll(rows);
      backup.receipts.addAll(receipts);
      backup.checkpoints.putAll(checkpoints);
      backup.nodes.putAll(nodes);
      backup.gaps.addAll(gaps);
      backup.backfills.putAll(backfills);
      backup.settings = settings;
      backup.copiedExisting = copiedExisting;
      return backup;
    }
  }

  Data data = new Data();

  /** Asked before and after each commit takes effect. */
  BooleanSupplier crashes = () -> false;

  /** By the wall clock. A simulated backfill counts no rows, and so does not set it. */
  long lastBackfillMs;

  private final List<Consumer<Data>> pending = new ArrayList<>();

  void rollBack() {
    pending.clear();
  }

  private Data view() {
    Data view = data.backUp();
    pending.forEach(change -> change.accept(view));
    return view;
  }

  @Override
  public void commit() throws SQLException {
    crashMaybe();
    pending.forEach(change -> change.accept(data));
    pending.clear();
    crashMaybe();
  }

  private void crashMaybe() throws SQLException {
    if (crashes.getAsBoolean()) {
      throw new SQLException("crashed");
    }
  }

  @Override
  public ReplayRow replayRow() {
    return data.settings == null
        ? null
        : new ReplayRow(1, data.settings, 1, false, data.copiedExisting, lastBackfillMs);
  }

  @Override
  public ReplayRow beginAttempt(FixedSettings settings) throws SQLException {
    pending.add(d -> d.settings = settings);
    commit();
    return replayRow();
  }

  @Override
  public TargetState.Applied applied() {
    Data view = view();
    return new TargetState.Applied(view.checkpoints, view.receipts, view.nodes);
  }

  @Override
  public void saveCheckpoint(Checkpoint checkpoint) {
    RegionStream stream = checkpoint.position().stream();
    pending.add(
        d -> {
          d.checkpoints.put(stream, checkpoint);
          d.receipts.removeIf(
              r -> r.stream().equals(stream) && !checkpoint.position().isBefore(r.next()));
        });
  }

  @Override
  public void deleteReceipts(RegionStream stream) {
    pending.add(d -> d.receipts.removeIf(receipt -> receipt.stream().equals(stream)));
  }

  @Override
  public List<FeedGap> gaps() {
    return view().gaps;
  }

  @Override
  public void addGap(FeedGap gap) {
    pending.add(d -> d.gaps.add(gap));
  }

  @Override
  public void deleteGaps() {
    pending.add(d -> d.gaps.clear());
  }

  @Override
  public List<Backfill> takeRequests() {
    return List.of();
  }

  @Override
  public List<Backfill> backfills() {
    return List.copyOf(view().backfills.values());
  }

  @Override
  public void saveNode(int node, NodeState state) {
    pending.add(d -> d.nodes.put(node, state));
  }

  @Override
  public void saveBackfill(Backfill backfill) {
    pending.add(
        d -> {
          d.backfills.put(backfill.id(), backfill);
          d.backfills.values().removeIf(Backfill::isFinished);
          d.copiedExisting |= backfill.id().database().isEmpty();
        });
  }

  @Override
  public Map<String, TtlHistory.Ttl> ttls() {
    return Map.of();
  }

  @Override
  public void saveTtls(Map<String, TtlHistory.Ttl> ttls) {
    throw new AssertionError("no TTL is set");
  }

  @Override
  public Map<UUID, Long> backfillProgress() {
    return Map.of();
  }

  @Override
  public void deleteBackfillProgress() {
    // A simulated backfill is one step, so it has no progress.
  }

  @Override
  public void saveLastBackfillMs(long timeMs) {
    throw new AssertionError("a simulated backfill counts no rows");
  }
}
