package io.walfeed.replay.state;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.FeedGap;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TableOptions;
import io.walfeed.replay.model.TtlHistory.Ttl;
import io.walfeed.replay.postgres.PgEncoding;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.state.TargetState.Applied;
import io.walfeed.replay.state.TargetState.NodeState;
import io.walfeed.replay.support.ReplayConfig;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One replay's rows in {@link StateSchema}, through one session. The caller commits. */
public record StateStore(PgSession session, int id, String name) implements TargetState {
  public static @Nullable StateStore find(PgSession session, String name) throws SQLException {
    String sql = "SELECT id FROM _walfeed.replays WHERE name = ?";
    return session.queryFirst(sql, row -> new StateStore(session, row.getInt(1), name), name);
  }

  @Override
  public @Nullable ReplayRow replayRow() throws SQLException {
    String sql =
        "SELECT cluster_id, topic, topic_created_ms, time_precision, target_schema, narrow, run,"
            + " latest, copied_existing, copied_until_ms FROM _walfeed.replays WHERE id = ? AND run > 0";
    return session.queryFirst(sql, this::readReplayRow, id);
  }

  /** The replays that have begun, by name. */
  public static List<StateStore> all(PgSession session) throws SQLException {
    String sql = "SELECT id, name FROM _walfeed.replays WHERE run > 0 ORDER BY name";
    return StateSchema.exists(session)
        ? session.query(sql, row -> new StateStore(session, row.getInt(1), row.getString(2)))
        : List.of();
  }

  /** Deletes all its state. Its rejects and recorded deletes stay, like its tables. */
  public void forget() throws SQLException {
    session.update("DELETE FROM _walfeed.receipts WHERE replay = ?", id);
    session.update("DELETE FROM _walfeed.replays WHERE id = ?", id);
  }

  private ReplayRow readReplayRow(ResultSet row) throws SQLException {
    TimeUnit precision = StoredFormat.decodePrecision(row.getString(4));
    FixedSettings settings =
        new FixedSettings(
            row.getString(1),
            row.getString(2),
            row.getLong(3),
            precision,
            row.getString(5),
            row.getBoolean(6));
    return new ReplayRow(
        id, settings, row.getLong(7), row.getBoolean(8), row.getBoolean(9), row.getLong(10));
  }

  @Override
  public ReplayRow beginAttempt(FixedSettings settings) throws SQLException {
    session.update(
        "UPDATE _walfeed.replays SET run = run + 1, cluster_id = ?, topic = ?, topic_created_ms = ?,"
            + " time_precision = ?, target_schema = ?, narrow = ? WHERE id = ?",
        List.of(settings.clusterId(), settings.topic(), settings.topicCreatedMs()),
        List.of(StoredFormat.encode(settings.precision()), settings.schema(), settings.narrow()),
        id);
    session.commit();
    ReplayLocks.admitWorkers(this);
    ReplayRow row = requireNonNull(replayRow());
    session.commit();
    return row;
  }

  /** Makes the next attempt count as the first. The target's tables keep their recorded names. */
  public void forgetAttempts() throws SQLException {
    session.update("UPDATE _walfeed.replays SET run = 0, copied_existing = false WHERE id = ?", id);
    for (String table : List.of("progress", "nodes", "gaps", "copies", "copy_progress")) {
      session.update("DELETE FROM _walfeed." + table + " WHERE replay = ?", id);
    }
  }

  public TableOptions options() throws SQLException {
    String sql = "SELECT options FROM _walfeed.replays WHERE id = ? AND options IS NOT NULL";
    byte[] stored =
        StateSchema.isCurrent(session) ? session.queryFirst(sql, row -> row.getBytes(1), id) : null;
    return stored == null ? TableOptions.DEFAULTS : StoredFormat.decodeOptions(stored);
  }

  /** The stored options, updated by those of a new run. */
  public TableOptions optionsFor(ReplayConfig run) throws SQLException {
    return options().updatedBy(run, !new NameRegistry(session, id).tables().isEmpty());
  }

  public void saveOptions(TableOptions options) throws SQLException {
    byte[] stored = StoredFormat.encode(options);
    session.update("UPDATE _walfeed.replays SET options = ? WHERE id = ?", stored, id);
  }

  /** Records that the tables of latest values are filled, and must be kept from now on. */
  public void enableLatest() throws SQLException {
    session.update("UPDATE _walfeed.replays SET latest = true WHERE id = ?", id);
  }

  @Override
  public Applied applied() throws SQLException {
    Map<Integer, NodeState> nodes = new HashMap<>();
    String sql = "SELECT node, state FROM _walfeed.nodes WHERE replay = ?";
    session.scan(sql, row -> nodes.put(row.getInt(1), NodeState.valueOf(row.getString(2))), id);
    Map<RegionStream, Checkpoint> checkpoints = checkpoints();
    checkpoints.keySet().forEach(stream -> nodes.putIfAbsent(stream.node(), NodeState.FOLLOWED));
    return new Applied(checkpoints, receipts(), nodes);
  }

  public Map<RegionStream, Checkpoint> checkpoints() throws SQLException {
    Map<RegionStream, Checkpoint> checkpoints = new HashMap<>();
    session.scan(
        "SELECT node, region, incarnation, position, epoch, arrival_ms"
            + " FROM _walfeed.progress WHERE replay = ?",
        row -> checkpoints.put(stream(row), checkpoint(row)),
        id);
    return checkpoints;
  }

  @Override
  public void saveCheckpoint(Checkpoint checkpoint) throws SQLException {
    // PostgreSQL orders arrays as sort keys are ordered.
    session.update(
        """
        WITH p AS (
          INSERT INTO _walfeed.progress VALUES (?, ?, ?, ?, ?, ?, ?)
          ON CONFLICT (replay, node, region, incarnation) DO UPDATE
          SET position = excluded.position, epoch = excluded.epoch, arrival_ms = excluded.arrival_ms
          RETURNING *)
        DELETE FROM _walfeed.receipts r USING p
        WHERE (r.replay, r.node, r.region, r.incarnation) = (p.replay, p.node, p.region, p.incarnation)
          AND r.next_position <= p.position
        """,
        key(checkpoint.position().stream()),
        List.of(checkpoint.position().sortKey(), checkpoint.epoch(), checkpoint.arrivalMs()));
  }

  public List<Receipt> receipts() throws SQLException {
    return session.query(
        "SELECT node, region, incarnation, source_database, source_table, buckets, first_position,"
            + " next_position, arrival_ms FROM _walfeed.receipts WHERE replay = ?",
        StateStore::receipt,
        id);
  }

  /** The receipt is sent together with the COMMIT. */
  public void addReceipt(Receipt receipt) throws SQLException {
    session.updateAtCommit(
        "INSERT INTO _walfeed.receipts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        key(receipt.stream()),
        session.encoding.escape(receipt.table()),
        receipt.buckets(),
        List.of(receipt.first().sortKey(), receipt.next().sortKey(), receipt.arrivalMs()));
  }

  @Override
  public void deleteReceipts(RegionStream stream) throws SQLException {
    session.update(
        "DELETE FROM _walfeed.receipts WHERE (replay, node, region, incarnation) = (?, ?, ?, ?)",
        key(stream));
  }

  @Override
  public void saveNode(int node, NodeState state) throws SQLException {
    session.update(
        "INSERT INTO _walfeed.nodes VALUES (?, ?, ?)"
            + " ON CONFLICT (replay, node) DO UPDATE SET state = excluded.state",
        List.of(id, node, state.name()));
  }

  @Override
  public List<FeedGap> gaps() throws SQLException {
    String sql = "SELECT detail FROM _walfeed.gaps WHERE replay = ? ORDER BY id";
    return session.query(sql, row -> StoredFormat.decodeGap(row.getBytes(1)), id);
  }

  @Override
  public void addGap(FeedGap gap) throws SQLException {
    byte[] detail = StoredFormat.encode(gap);
    session.update("INSERT INTO _walfeed.gaps (replay, detail) VALUES (?, ?)", id, detail);
  }

  @Override
  public void deleteGaps() throws SQLException {
    session.update("DELETE FROM _walfeed.gaps WHERE replay = ?", id);
  }

  @Override
  public List<Backfill> backfills() throws SQLException {
    String sql = "SELECT * FROM _walfeed.copies WHERE replay = ?";
    return session.query(sql, StoredFormat::decodeBackfill, id);
  }

  /** Asks the replay for a backfill. Only its owner may write to {@code copies}. */
  public void addRequest(Backfill backfill) throws SQLException {
    insert("requests", backfill);
  }

  public List<Backfill> requests() throws SQLException {
    String sql = "SELECT * FROM _walfeed.requests WHERE replay = ? ORDER BY id";
    return session.query(sql, StoredFormat::decodeBackfill, id);
  }

  @Override
  public List<Backfill> takeRequests() throws SQLException {
    String sql = "DELETE FROM _walfeed.requests WHERE replay = ? RETURNING *";
    return session.query(sql, StoredFormat::decodeBackfill, id);
  }

  private List<Object> key(Backfill.Id backfill) {
    PgEncoding encoding = session.encoding;
    return List.of(
        id,
        backfill.kind().name(),
        encoding.escape(backfill.database()),
        encoding.escape(backfill.table()));
  }

  private void insert(String table, Backfill backfill) throws SQLException {
    session.update(
        "INSERT INTO _walfeed." + table + " VALUES (?, ?, ?, ?, '{}', ?, ?, ?, ?)",
        key(backfill.id()),
        List.of(backfill.startTime(), backfill.endTime(), backfill.pass()),
        StoredFormat.encode(backfill));
  }

  @Override
  public void saveBackfill(Backfill backfill) throws SQLException {

    session.update(
        "DELETE FROM _walfeed.copies WHERE (replay, kind, source_database, source_table) = (?, ?, ?, ?)",
        key(backfill.id()));
    if (!backfill.isFinished()) {
      insert("copies", backfill);
    }
    deleteBackfillProgress();
    if (backfill.id().database().isEmpty() && !backfill.id().kind().isRequest()) {
      session.update("UPDATE _walfeed.replays SET copied_existing = true WHERE id = ?", id);
    }
  }

  @Override
  public Map<UUID, Long> backfillProgress() throws SQLException {
    Map<UUID, Long> progress = new HashMap<>();
    String sql = "SELECT device_hash, copied_through FROM _walfeed.copy_progress WHERE replay = ?";
    session.scan(sql, row -> progress.put(row.getObject(1, UUID.class), row.getLong(2)), id);
    return progress;
  }

  /** Records the time through which each device, by its hash, has been copied. */
  public void saveBackfillProgress(Map<UUID, Long> progress) throws SQLException {
    session.updateAtCommit(
        "INSERT INTO _walfeed.copy_progress SELECT ?, * FROM unnest(?::uuid[], ?::bigint[])"
            + " ON CONFLICT (replay, device_hash) DO UPDATE SET copied_through = excluded.copied_through",
        id,
        progress.keySet().stream().map(UUID::toString).toArray(String[]::new),
        progress.values().stream().mapToLong(Long::longValue).toArray());
  }

  @Override
  public void deleteBackfillProgress() throws SQLException {
    session.update("DELETE FROM _walfeed.copy_progress WHERE replay = ?", id);
  }

  @Override
  public void saveLastBackfillMs(long timeMs) throws SQLException {
    session.update("UPDATE _walfeed.replays SET copied_until_ms = ? WHERE id = ?", timeMs, id);
  }

  @Override
  public Map<String, Ttl> ttls() throws SQLException {
    String sql = "SELECT ttls FROM _walfeed.replays WHERE id = ? AND ttls IS NOT NULL";
    byte[] stored = session.queryFirst(sql, row -> row.getBytes(1), id);
    return stored == null ? Map.of() : StoredFormat.decodeTtls(stored);
  }

  @Override
  public void saveTtls(Map<String, Ttl> ttls) throws SQLException {
    byte[] stored = StoredFormat.encode(ttls);
    session.update("UPDATE _walfeed.replays SET ttls = ? WHERE id = ?", stored, id);
  }

  @Override
  public void commit() throws SQLException {
    session.commit();
  }

  /** The values for the columns replay, node, region and incarnation. */
  private List<Object> key(RegionStream stream) {
    return List.of(id, stream.node(), stream.region(), stream.incarnation());
  }

  private static Checkpoint checkpoint(ResultSet row) throws SQLException {
    return new Checkpoint(position(row, 4), row.getLong(5), row.getLong(6));
  }

  private static Receipt receipt(ResultSet row) throws SQLException {
    TableId table = PgEncoding.readTableId(row, 4);
    return new Receipt(table, row.getLong(6), position(row, 7), position(row, 8), row.getLong(9));
  }

  private static RegionStream stream(ResultSet row) throws SQLException {
    return new RegionStream(row.getInt(1), row.getInt(2), row.getLong(3));
  }

  private static Position position(ResultSet row, int column) throws SQLException {
    Long[] sortKey = (Long[]) row.getArray(column).getArray();
    return Position.of(stream(row), Stream.of(sortKey).mapToLong(Long::longValue).toArray());
  }
}
