package io.walfeed.client;

import static java.util.Objects.requireNonNull;

import io.walfeed.protocol.Assignment;
import io.walfeed.protocol.Requests;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Stands between a consumer and its feed, if it also reads by query: it returns history first, and
 * answers notices. The feed is not polled meanwhile, so its changes wait on the DataNodes.
 */
final class HistoryFeed implements AutoCloseable {
  /** Opens history for reading. It takes the scope, and the DataNodes' clock. */
  interface Opener {
    HistoryRows open(HistoryScope scope, LongSupplier nodeTimeMs);
  }

  /** What a consumer has asked for. Its queries may run that many bytes ahead of its polls. */
  record Options(boolean fromHistory, boolean answersNotices, long aheadBytes) {}

  /** What {@link WalfeedConsumer#positions} gives, and what a commit of everything commits. */
  record HandedOut(Map<RegionStream, Position> positions, List<Position> toCommit) {}

  private final FetchMonitor monitor;
  private final StreamMoves moves;
  private final LongSupplier clockMs;
  private final HistoryExchange exchange;
  private final @Nullable HistoryPhase history;
  private final @Nullable NoticeAnswers answers;
  private final Semaphore news = new Semaphore(0);

  /** Set while the feed may have returned changes that are not yet known to wait for an answer. */
  private @Nullable HandedOut frozen;

  HistoryFeed(
      ClusterConnections cluster,
      Requests.Join join,
      FetchMonitor monitor,
      StreamMoves moves,
      @Nullable PositionStore store,
      Options options,
      Opener opener) {
    this.monitor = monitor;
    this.moves = moves;
    clockMs = cluster.runtime().clockMs();
    exchange = new HistoryExchange(cluster, join, () -> monitor.get(FetchBuffer::missingNodes));
    Function<HistoryScope, HistoryRows> rows = scope -> opener.open(scope, exchange::nodeTimeMs);
    history =
        options.fromHistory
            ? new HistoryPhase(
                exchange,
                rows.apply(HistoryScope.ALL),
                store,
                join.assignment() == Assignment.MANUAL,
                options.aheadBytes,
                this::signal)
            : null;
    answers =
        options.answersNotices
            ? new NoticeAnswers(rows, exchange::readNodeTimeMs, options.aheadBytes, this::signal)
            : null;
  }

  /** Reads from IoTDB, with the topic's attributes as they are at each new connection. */
  static Opener byQuery(ClusterConnections cluster, String topic, long bufferBytes) {
    WalfeedAdmin admin = new WalfeedAdmin(cluster);
    return (scope, nodeTimeMs) ->
        new QueriedHistory(
            connector -> {
              TopicSelection selection =
                  TopicSelection.of(admin.describe(topic), admin.releases().values());
              SqlConnection connection =
                  connector.open(cluster.runningAddresses(), selection.tableModel());
              return new HistoryReader(connection, selection, nodeTimeMs);
            },
            new SqlConnector(cluster.source()),
            scope,
            bufferBytes,
            QueriedHistory.PAGE_DEVICES);
  }

  /** Learns where the group stands. */
  void start() {
    exchange.exchange();
    if (history != null) {
      history.followStore();
    }
  }

  /** Ends a poll's wait, so that it looks again. */
  void signal() {
    news.release();
  }

  List<Change> poll(long timeoutMs) throws InterruptedException {
    long startMs = clockMs.getAsLong();
    while (true) {
      news.drainPermits();
      long nowMs = clockMs.getAsLong();
      long leftMs = Math.max(0, timeoutMs - (nowMs - startMs));
      boolean inHistory = history != null && !exchange.ledger.isFinished();
      if (!inHistory && (answers == null || answers.isIdle())) {
        List<Change> changes = pollFeed(leftMs);
        if (answers == null || changes.isEmpty()) {
          return changes;
        }
      } else if (monitor.takeWakeUp()) {
        return List.of();
      }
      List<Change> changes = history != null && inHistory ? history.step(nowMs) : takeAnswered();
      if (!changes.isEmpty() || leftMs == 0) {
        return changes;
      }
      news.tryAcquire(Math.min(leftMs, HistoryPhase.ASK_EVERY_MS), TimeUnit.MILLISECONDS);
    }
  }

  private List<Change> pollFeed(long timeoutMs) throws InterruptedException {
    exchange.flush();
    if (answers == null) {
      return moves.poll(timeoutMs, clockMs);
    }
    freeze(handedOut());
    try {
      List<Change> changes = moves.poll(timeoutMs, clockMs);
      answers.add(changes);
      return changes;
    } finally {
      freeze(null);
    }
  }

  private synchronized void freeze(@Nullable HandedOut state) {
    frozen = state;
  }

  private List<Change> takeAnswered() {
    NoticeAnswers open = requireNonNull(answers);
    open.dropMoved(monitor.get(FetchBuffer::positions));
    return open.take();
  }

  synchronized HandedOut handedOut() {
    if (frozen != null) {
      return frozen;
    }
    Map<RegionStream, Position> waiting = answers == null ? Map.of() : answers.positions();
    UnaryOperator<Position> heldBack =
        position -> {
          Position first = waiting.get(position.stream());
          return first != null && first.epoch() == position.epoch() && first.isBefore(position)
              ? first
              : position;
        };
    Map<RegionStream, Position> parts = exchange.ledger.positions();
    Map<RegionStream, Position> positions = new TreeMap<>(parts);
    monitor.get(FetchBuffer::positions).forEach((id, at) -> positions.put(id, heldBack.apply(at)));
    List<Position> toCommit = new ArrayList<>(parts.values());
    monitor.get(FetchBuffer::returned).stream().map(heldBack).forEach(toCommit::add);
    return new HandedOut(positions, toCommit);
  }

  /** Commits positions of history, as {@link WalfeedConsumer#commit(Collection)} does. */
  boolean commit(Collection<Position> positions) {
    boolean stored = true;
    for (Position position : positions) {
      stored &= exchange.ledger.commit(position);
    }
    // The answer may show that a part has gone to another member.
    return exchange.flush() && stored && positions.stream().allMatch(exchange.ledger::commit);
  }

  Map<RegionStream, Long> assign(Collection<RegionStream> parts, Collection<Position> positions) {
    return requireNonNull(history).assign(parts, Position.byStream(positions));
  }

  void unassign(Collection<RegionStream> parts) {
    parts.forEach(part -> exchange.ledger.release(part.region()));
  }

  /** Moves the group in parts of history. */
  void seek(Collection<Position> positions) {
    exchange.exchange();
    positions.forEach(exchange.ledger::seek);
    exchange.exchange();
    signal();
  }

  @Nullable HistoryProgress progress() {
    return history == null ? null : history.progress(clockMs.getAsLong());
  }

  @Override
  public void close() {
    if (history != null) {
      history.close();
    }
    if (answers != null) {
      answers.close();
    }
    signal();
  }
}
