package io.walfeed.replay;

import io.walfeed.protocol.StreamId;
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
    final Map<StreamId, Mark> marks = new HashMap<>();
    final Map<Integer, NodeState> nodes = new HashMap<>();
    final List<Gap> gaps = new ArrayList<>();
    final Map<Copy.Id, Copy> copies = new HashMap<>();
    Identity identity;
    boolean copiedExisting;

    Data backUp() {
      Data copy = new Data();
      copy.rows.addAll(rows);
      copy.receipts.addAll(receipts);
      copy.marks.putAll(marks);
      copy.nodes.putAll(nodes);
      copy.gaps.addAll(gaps);
      copy.copies.putAll(copies);
      copy.identity = identity;
      copy.copiedExisting = copiedExisting;
      return copy;
    }
  }

  Data data = new Data();

  /** Asked before and after each commit takes effect. */
  BooleanSupplier crashes = () -> false;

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
  public String forgettingSql() {
    return "FORGET";
  }

  @Override
  public Store.History history() {
    return data.identity == null
        ? null
        : new Store.History(data.identity, 1, false, data.copiedExisting, 0);
  }

  @Override
  public Store.History begin(Identity identity) throws SQLException {
    pending.add(d -> d.identity = identity);
    commit();
    return history();
  }

  @Override
  public Resumption.Stored progress() {
    Data view = view();
    return new Resumption.Stored(view.marks, view.receipts, view.nodes);
  }

  @Override
  public void advance(StreamId stream, Mark mark) {
    pending.add(
        d -> {
          d.marks.put(stream, mark);
          d.receipts.removeIf(
              r -> r.stream().equals(stream) && !mark.position().isBefore(r.next()));
        });
  }

  @Override
  public void discardReceipts(StreamId stream) {
    pending.add(d -> d.receipts.removeIf(receipt -> receipt.stream().equals(stream)));
  }

  @Override
  public List<Gap> gaps() {
    return view().gaps;
  }

  @Override
  public void add(Gap gap) {
    pending.add(d -> d.gaps.add(gap));
  }

  @Override
  public void forgetGaps() {
    pending.add(d -> d.gaps.clear());
  }

  @Override
  public List<Copy> copies() {
    return List.copyOf(view().copies.values());
  }

  @Override
  public void save(int node, NodeState state) {
    pending.add(d -> d.nodes.put(node, state));
  }

  @Override
  public void save(Copy copy) {
    pending.add(
        d -> {
          d.copies.put(copy.id(), copy);
          d.copies.values().removeIf(c -> c.pass() == c.id().kind().passes());
          d.copiedExisting |= copy.id().database().isEmpty();
        });
  }

  @Override
  public void save(TtlHistory.Stored ttls) {
    throw new AssertionError("no TTL is set");
  }

  @Override
  public Map<UUID, Long> copyProgress() {
    return Map.of();
  }

  @Override
  public void forgetCopyProgress() {
    // A copy here is one step, so it has no progress.
  }

  @Override
  public void copiedUntil(long timeMs) {
    throw new AssertionError("the copier here counts no rows");
  }
}
