package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walfeed.protocol.Codec;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** One replay's rows in {@link OwnTables}. Nothing here commits, unless it says so. */
final class Store {
  private static final int LOCK_ATTEMPTS = 30;
  private static final String BACKENDS_WITH_LOCK =
      " FROM pg_locks WHERE locktype = 'advisory' AND classid::bigint = ? AND objid::bigint = ?"
          + " AND objsubid = 2 AND granted AND pid <> pg_backend_pid()"
          + " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

  /**
   * What earlier runs left.
   *
   * @param run how many there were
   */
  record History(
      Identity identity, long run, boolean latest, boolean copiedExisting, long copiedUntilMs) {}

  final int id;
  final String name;

  private Store(int id, String name) {
    this.id = id;
    this.name = name;
  }

  static @Nullable Store find(Link link, String name) throws SQLException {
    List<Store> found =
        link.query(
            "SELECT id FROM _walfeed.replays WHERE name = ?",
            row -> new Store(row.getInt(1), name),
            name);
    return found.isEmpty() ? null : found.get(0);
  }

  /**
   * Makes this connection the replay's only owner, and waits until no transaction of an earlier run
   * can still commit. Commits.
   *
   * @param abandonedPid the backend of this process's earlier owner connection, or 0
   */
  static Store claim(Link link, String name, int abandonedPid) throws SQLException {
    OwnTables.createIfAbsent(link);
    if (find(link, name) == null) {
      link.update("INSERT INTO _walfeed.replays (name) VALUES (?) ON CONFLICT DO NOTHING", name);
      link.commit();
    }
    Store store = requireNonNull(find(link, name));
    String terminate = "SELECT count(pg_terminate_backend(pid))" + BACKENDS_WITH_LOCK;
    link.number(terminate + " AND pid = ?", OwnTables.OWNER_LOCK, store.id, abandonedPid);
    // The backend of a process that was killed takes a moment to notice.
    String tryLock = "SELECT pg_try_advisory_lock(?, ?)::int";
    for (int attempt = 1; link.number(tryLock, OwnTables.OWNER_LOCK, store.id) == 0; attempt++) {
      if (attempt == LOCK_ATTEMPTS) {
        String holds = "SELECT count(*)" + BACKENDS_WITH_LOCK + " AND pid = ?";
        if (link.number(holds, OwnTables.OWNER_LOCK, store.id, abandonedPid) > 0) {
          throw new StartOver(
              "PostgreSQL's backend "
                  + abandonedPid
                  + " of the previous attempt was told to end, and has not",
              null);
        }
        throw new ReplayException(
            "another replay named " + name + " is running on this target: stop it first");
      }
      link.execute("SELECT pg_sleep(0.1)");
    }
    link.number(terminate, OwnTables.WORKER_LOCK, store.id);
    link.execute("SELECT pg_advisory_lock(" + OwnTables.WORKER_LOCK + ", " + store.id + ")");
    link.update(
        "DELETE FROM _walfeed.receipts WHERE replay NOT IN (SELECT id FROM _walfeed.replays)");
    link.commit();
    return store;
  }

  /** Null if it has never begun. */
  @Nullable History history(Link link) throws SQLException {
    List<History> found =
        link.query(
            "SELECT cluster_id, topic, topic_created_ms, time_precision, target_schema, narrow, run,"
                + " latest, copied_existing, copied_until_ms"
                + " FROM _walfeed.replays WHERE id = ? AND run > 0",
            row ->
                new History(
                    new Identity(
                        row.getString(1),
                        row.getString(2),
                        row.getLong(3),
                        Precision.of(row.getString(4)),
                        row.getString(5),
                        row.getBoolean(6)),
                    row.getLong(7),
                    row.getBoolean(8),
                    row.getBoolean(9),
                    row.getLong(10)),
            id);
    return found.isEmpty() ? null : found.get(0);
  }

  /** Starts the next run, commits, and lets that run's workers in. */
  History begin(Link link, Identity identity) throws SQLException {
    link.update(
        "UPDATE _walfeed.replays SET run = run + 1, cluster_id = ?, topic = ?, topic_created_ms = ?,"
            + " time_precision = ?, target_schema = ?, narrow = ? WHERE id = ?",
        identity.clusterId(),
        identity.topic(),
        identity.topicCreatedMs(),
        identity.precision().toString(),
        identity.schema(),
        identity.narrow(),
        id);
    link.commit();
    link.number("SELECT pg_advisory_unlock(?, ?)::int", OwnTables.WORKER_LOCK, id);
    History history = requireNonNull(history(link));
    link.commit();
    return history;
  }

  /** Marks a worker's connection, so that the next run can end it and wait for it. Commits. */
  void enlist(Link link, long run) throws SQLException {
    link.execute("SELECT pg_advisory_lock_shared(" + OwnTables.WORKER_LOCK + ", " + id + ")");
    if (link.number("SELECT max(run) FROM _walfeed.replays WHERE id = ?", id) != run) {
      throw new ReplayException("another replay named " + name + " has taken over this target");
    }
    link.commit();
  }

  void keepLatest(Link link) throws SQLException {
    link.update("UPDATE _walfeed.replays SET latest = true WHERE id = ?", id);
  }

  Map<StreamId, Mark> marks(Link link) throws SQLException {
    Map<StreamId, Mark> marks = new HashMap<>();
    link.scan(
        "SELECT node, region, incarnation, position, epoch, arrival_ms"
            + " FROM _walfeed.progress WHERE replay = ?",
        row -> marks.put(stream(row), new Mark(position(row, 4), row.getLong(5), row.getLong(6))),
        id);
    return marks;
  }

  /** Stores the progress, and removes the receipts that it makes needless. */
  void advance(Link link, StreamId stream, Mark mark) throws SQLException {
    link.update(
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
        id,
        stream.node(),
        stream.region(),
        stream.incarnation(),
        array(mark.position()),
        mark.epoch(),
        mark.arrivalMs());
  }

  List<Receipt> receipts(Link link) throws SQLException {
    return link.query(
        "SELECT node, region, incarnation, source_database, source_table, buckets, first_position,"
            + " next_position, arrival_ms FROM _walfeed.receipts WHERE replay = ?",
        row ->
            new Receipt(
                stream(row),
                new TableId(name(row, 4), name(row, 5)),
                row.getLong(6),
                position(row, 7),
                position(row, 8),
                row.getLong(9)),
        id);
  }

  void add(Link link, Receipt receipt) throws SQLException {
    link.updateAtCommit(
        "INSERT INTO _walfeed.receipts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        id,
        receipt.stream().node(),
        receipt.stream().region(),
        receipt.stream().incarnation(),
        link.encoding().escape(receipt.table().database()),
        link.encoding().escape(receipt.table().table()),
        receipt.buckets(),
        array(receipt.first()),
        array(receipt.next()),
        receipt.arrivalMs());
  }

  void reject(Link link, TableId table, @Nullable Origin origin, String cause, String json)
      throws SQLException {
    link.update(
        "INSERT INTO _walfeed.rejects (replay, source_database, source_table, position, cause,"
            + " source_row) VALUES (?, ?, ?, ?::text, ?, ?::json)",
        name,
        link.encoding().escape(table.database()),
        link.encoding().escape(table.table()),
        origin == null ? null : origin.toString(),
        link.encoding().approximate(cause.replace("\0", "\\0")),
        json);
  }

  /** The stored form of a copy's names, which the database's encoding may be unable to hold. */
  private record CopyDetail(List<String> paths, List<Extent> erasable) {}

  List<Copy> copies(Link link) throws SQLException {
    return link.query(
        "SELECT kind, source_database, source_table, paths, start_time, end_time, pass, detail"
            + " FROM _walfeed.copies WHERE replay = ?",
        row -> {
          byte[] stored = row.getBytes(8);
          // Layout 1 kept only the merged range, which is wider than what its causes named.
          CopyDetail detail =
              stored == null
                  ? new CopyDetail(List.of((String[]) row.getArray(4).getArray()), List.of())
                  : decode(stored, CopyDetail.class);
          return new Copy(
              new Copy.Id(Copy.Kind.valueOf(row.getString(1)), name(row, 2), name(row, 3)),
              Set.copyOf(detail.paths),
              row.getLong(5),
              row.getLong(6),
              detail.erasable,
              row.getInt(7));
        },
        id);
  }

  static byte[] encode(Object message) {
    return Codec.encode(message).array();
  }

  static <T> T decode(byte[] stored, Class<T> type) {
    try {
      return Codec.decode(ByteBuffer.wrap(stored), type);
    } catch (IllegalArgumentException e) {
      throw new ReplayException("schema _walfeed is damaged: " + e.getMessage(), e);
    }
  }

  /** Records a copy that is still to do, or removes one that has had its last pass. */
  void save(Link link, Copy copy) throws SQLException {
    Copy.Id of = copy.id();
    link.update(
        "DELETE FROM _walfeed.copies"
            + " WHERE (replay, kind, source_database, source_table) = (?, ?, ?, ?)",
        id,
        of.kind().name(),
        link.encoding().escape(of.database()),
        link.encoding().escape(of.table()));
    if (copy.pass() < of.kind().passes()) {
      link.update(
          "INSERT INTO _walfeed.copies VALUES (?, ?, ?, ?, '{}', ?, ?, ?, ?)",
          id,
          of.kind().name(),
          link.encoding().escape(of.database()),
          link.encoding().escape(of.table()),
          copy.startTime(),
          copy.endTime(),
          copy.pass(),
          encode(new CopyDetail(List.copyOf(copy.paths()), copy.erasable())));
    }
    if (of.database().isEmpty()) {
      link.update("UPDATE _walfeed.replays SET copied_existing = true WHERE id = ?", id);
    }
  }

  /** Names one device in one copy. A device's own name may be too long for an index. */
  static UUID deviceHash(Copy copy, TableId table, Key device) {
    String name =
        String.join(
            "\0",
            copy.id().kind().name(),
            copy.id().database(),
            copy.id().table(),
            table.database(),
            table.table(),
            device.toString());
    return UUID.nameUUIDFromBytes(name.getBytes(UTF_8));
  }

  /** The last time that each device of an interrupted copy has reached. */
  Map<UUID, Long> copyProgress(Link link) throws SQLException {
    Map<UUID, Long> progress = new HashMap<>();
    link.scan(
        "SELECT device_hash, copied_through FROM _walfeed.copy_progress WHERE replay = ?",
        row -> progress.put(row.getObject(1, UUID.class), row.getLong(2)),
        id);
    return progress;
  }

  void copiedThrough(Link link, UUID device, long time) throws SQLException {
    link.update(
        "INSERT INTO _walfeed.copy_progress VALUES (?, ?, ?) ON CONFLICT (replay, device_hash)"
            + " DO UPDATE SET copied_through = excluded.copied_through",
        id,
        device,
        time);
  }

  void forgetCopyProgress(Link link) throws SQLException {
    link.update("DELETE FROM _walfeed.copy_progress WHERE replay = ?", id);
  }

  void copiedUntil(Link link, long timeMs) throws SQLException {
    link.update("UPDATE _walfeed.replays SET copied_until_ms = ? WHERE id = ?", timeMs, id);
  }

  private static String name(ResultSet row, int column) throws SQLException {
    return Encoding.unescape(row.getString(column));
  }

  private static StreamId stream(ResultSet row) throws SQLException {
    return new StreamId(row.getInt(1), row.getInt(2), row.getLong(3));
  }

  private static LogPosition position(ResultSet row, int column) throws SQLException {
    Long[] parts = (Long[]) row.getArray(column).getArray();
    return new LogPosition(parts[0], parts[1], parts[2]);
  }

  /** PostgreSQL orders arrays as positions are ordered. */
  private static long[] array(LogPosition position) {
    return new long[] {position.file(), position.offset(), position.item()};
  }
}
