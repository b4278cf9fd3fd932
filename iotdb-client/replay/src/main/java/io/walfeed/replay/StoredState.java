package io.walfeed.replay;

import io.walfeed.protocol.StreamId;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The rows in {@link OwnTables} that only the coordinator writes, on the owner's connection. */
final class StoredState implements TargetState {
  private final Link link;
  private final Store store;

  StoredState(Link link, Store store) {
    this.link = link;
    this.store = store;
  }

  @Override
  public String forgettingSql() {
    return "DELETE FROM _walfeed.replays WHERE id = " + store.id;
  }

  @Override
  public Store.@Nullable History history() throws SQLException {
    return store.history(link);
  }

  @Override
  public Store.History begin(Identity identity) throws SQLException {
    return store.begin(link, identity);
  }

  /** Makes the next run the first again. The tables keep their names. */
  void unbegin() throws SQLException {
    link.update(
        "UPDATE _walfeed.replays SET run = 0, copied_existing = false WHERE id = ?", store.id);
    for (String table : List.of("progress", "nodes", "gaps", "copies", "copy_progress")) {
      link.update("DELETE FROM _walfeed." + table + " WHERE replay = ?", store.id);
    }
  }

  @Override
  public Resumption.Stored progress() throws SQLException {
    Map<Integer, NodeState> nodes = new HashMap<>();
    link.scan(
        "SELECT node, state FROM _walfeed.nodes WHERE replay = ?",
        row -> nodes.put(row.getInt(1), NodeState.valueOf(row.getString(2))),
        store.id);
    Map<StreamId, Mark> marks = store.marks(link);
    marks.keySet().forEach(stream -> nodes.putIfAbsent(stream.node(), NodeState.FOLLOWED));
    return new Resumption.Stored(marks, store.receipts(link), nodes);
  }

  @Override
  public void advance(StreamId stream, Mark mark) throws SQLException {
    store.advance(link, stream, mark);
  }

  @Override
  public void discardReceipts(StreamId stream) throws SQLException {
    link.update(
        "DELETE FROM _walfeed.receipts WHERE (replay, node, region, incarnation) = (?, ?, ?, ?)",
        store.id,
        stream.node(),
        stream.region(),
        stream.incarnation());
  }

  @Override
  public void save(int node, NodeState state) throws SQLException {
    link.update(
        "INSERT INTO _walfeed.nodes VALUES (?, ?, ?)"
            + " ON CONFLICT (replay, node) DO UPDATE SET state = excluded.state",
        store.id,
        node,
        state.name());
  }

  @Override
  public List<Gap> gaps() throws SQLException {
    return link.query(
        "SELECT detail FROM _walfeed.gaps WHERE replay = ? ORDER BY id",
        row -> Store.decode(row.getBytes(1), Gap.class),
        store.id);
  }

  @Override
  public void add(Gap gap) throws SQLException {
    link.update(
        "INSERT INTO _walfeed.gaps (replay, detail) VALUES (?, ?)", store.id, Store.encode(gap));
  }

  @Override
  public void forgetGaps() throws SQLException {
    link.update("DELETE FROM _walfeed.gaps WHERE replay = ?", store.id);
  }

  @Override
  public List<Copy> copies() throws SQLException {
    return store.copies(link);
  }

  @Override
  public void save(Copy copy) throws SQLException {
    store.save(link, copy);
  }

  @Override
  public Map<UUID, Long> copyProgress() throws SQLException {
    return store.copyProgress(link);
  }

  @Override
  public void forgetCopyProgress() throws SQLException {
    store.forgetCopyProgress(link);
  }

  @Override
  public void copiedUntil(long timeMs) throws SQLException {
    store.copiedUntil(link, timeMs);
  }

  TtlHistory.Stored ttls() throws SQLException {
    List<TtlHistory.Stored> found =
        link.query(
            "SELECT ttls FROM _walfeed.replays WHERE id = ? AND ttls IS NOT NULL",
            row -> Store.decode(row.getBytes(1), TtlHistory.Stored.class),
            store.id);
    return found.isEmpty() ? new TtlHistory.Stored(Map.of()) : found.get(0);
  }

  @Override
  public void save(TtlHistory.Stored ttls) throws SQLException {
    link.update("UPDATE _walfeed.replays SET ttls = ? WHERE id = ?", Store.encode(ttls), store.id);
  }

  @Override
  public void commit() throws SQLException {
    link.commit();
  }
}
