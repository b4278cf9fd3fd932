package io.walfeed.client;

import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.LogPosition;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * A member's share of the history that comes before the feed. It reads one part at a time, and asks
 * for the next when its polls have returned that one, so faster members read more. With manual
 * assignment it reads the parts that it was given.
 */
final class HistoryPhase implements AutoCloseable {
  /** How often a member with nothing to read asks whether the others have finished. */
  static final long ASK_EVERY_MS = 500;

  private final HistoryExchange exchange;
  private final HistoryLedger ledger;
  private final HistoryRows rows;
  private final @Nullable PositionStore store;
  private final boolean manual;
  private final long aheadBytes;
  private final Runnable onChange;

  private record Reading(HistoryPart part, HistoryRead read) {}

  /** The group's progress when this member first knew it. */
  private record Start(long devices, long atMs) {}

  private volatile @Nullable Reading reading;
  private volatile @Nullable String outage;
  private volatile long rowsRead;
  private volatile @Nullable Start start;
  private volatile long askAtMs = Long.MIN_VALUE;

  HistoryPhase(
      HistoryExchange exchange,
      HistoryRows rows,
      @Nullable PositionStore store,
      boolean manual,
      long aheadBytes,
      Runnable onChange) {
    this.exchange = exchange;
    this.ledger = exchange.ledger;
    this.rows = rows;
    this.store = store;
    this.manual = manual;
    this.aheadBytes = aheadBytes;
    this.onChange = onChange;
  }

  /** Moves the group back where the store lacks rows that are committed, as after a restore. */
  void followStore() {
    if (store != null) {
      // Other members store and then commit meanwhile, so the store is read second.
      exchange.exchange();
      Map<RegionStream, Position> stored = Position.byStream(store.positions());
      for (int part = 0; part < HistoryPart.COUNT; part++) {
        if (storedIn(stored, part).isBefore(ledger.known(part).rowsEnd())) {
          RegionStream stream = HistoryPositions.stream(part);
          ledger.seek(new Position(stream, storedIn(stored, part), Position.NO_EPOCH));
        }
      }
      exchange.exchange();
    }
  }

  private static LogPosition storedIn(Map<RegionStream, Position> stored, int part) {
    Position position = stored.get(HistoryPositions.stream(part));
    return position == null ? LogPosition.ZERO : position.logPosition();
  }

  /** Takes those parts, and returns their epochs. After a failure it has none of them. */
  Map<RegionStream, Long> assign(
      Collection<RegionStream> parts, Map<RegionStream, Position> stored) {
    Map<RegionStream, Long> tokens = new TreeMap<>();
    exchange.exchange();
    for (RegionStream part : parts) {
      tokens.put(part, ledger.assign(part.region(), storedIn(stored, part.region())).epoch());
    }
    try {
      exchange.exchange();
    } catch (WalfeedException e) {
      parts.forEach(part -> ledger.release(part.region()));
      throw e;
    }
    askAtMs = Long.MIN_VALUE;
    onChange.run();
    return tokens;
  }

  /** The next rows, which may be none for now. For the polling thread. */
  List<Change> step(long nowMs) {
    noteStart(nowMs);
    Reading current = reading;
    if (current != null && !ledger.holds(current.part)) {
      stopReading();
    } else if (current != null) {
      return take(current, nowMs);
    }
    if (nowMs >= askAtMs) {
      askAtMs = nowMs + ASK_EVERY_MS;
      begin();
    }
    return List.of();
  }

  private List<Change> take(Reading current, long nowMs) {
    int part = current.part.part();
    List<Change> changes = new ArrayList<>();
    try {
      for (Insert insert : current.read.take()) {
        changes.add(
            insert.movedTo(insert.stream(), current.part.epoch(), insert.start(), insert.end()));
        ledger.returned(part, insert.end());
        rowsRead += insert.rowCount();
      }
    } catch (WalfeedException e) {
      // The cause may pass, such as a missing privilege. Until then another member may try.
      if (!manual) {
        ledger.release(part);
      }
      stopReading();
      askAtMs = nowMs + RecurringFailure.REPEAT_MS;
      throw e;
    }
    if (current.read.isFinished()) {
      ledger.returned(part, HistoryPart.END);
      reading = null;
      askAtMs = nowMs;
      closeIfFinished();
      onChange.run();
    }
    return changes;
  }

  private void begin() {
    HistoryPart leased;
    try {
      leased = manual ? nextAssigned() : exchange.lease();
      outage = null;
    } catch (WalfeedException e) {
      if (e.kind() != WalfeedException.Kind.UNAVAILABLE) {
        throw e;
      }
      outage = e.getMessage();
      return;
    }
    if (leased == null) {
      closeIfFinished();
    } else {
      LogPosition from = store == null ? leased.position() : fence(store, leased);
      int part = leased.part();
      reading = new Reading(leased, new HistoryRead(rows, part, part, from, aheadBytes, onChange));
    }
  }

  private @Nullable HistoryPart nextAssigned() {
    exchange.exchange();
    return ledger.nextUnread();
  }

  private void closeIfFinished() {
    if (ledger.isFinished()) {
      rows.close();
      onChange.run();
    }
  }

  /** Shuts the part's earlier reader out of the store, and returns the position that it left. */
  private LogPosition fence(PositionStore in, HistoryPart leased) {
    ledger.release(leased.part());
    in.fence(Map.of(HistoryPositions.stream(leased.part()), leased.epoch()));
    LogPosition from = storedIn(Position.byStream(in.positions()), leased.part());
    ledger.hold(leased, from);
    return from;
  }

  private void stopReading() {
    Reading current = reading;
    reading = null;
    if (current != null) {
      current.read.close();
    }
  }

  private long devicesBefore(IntFunction<LogPosition> position) {
    long sum = 0;
    for (int part = 0; part < HistoryPart.COUNT; part++) {
      sum += rows.devicesBefore(part, position.apply(part));
    }
    return Math.max(-1, sum);
  }

  private void noteStart(long nowMs) {
    if (start == null && rows.devicesBefore(0, LogPosition.ZERO) >= 0) {
      start = new Start(devicesBefore(ledger::reached), nowMs);
    }
  }

  HistoryProgress progress(long nowMs) {
    long total = devicesBefore(part -> HistoryPart.END);
    long read = Math.max(0, devicesBefore(ledger::reached));
    Start since = start;
    Duration remaining = null;
    if (since != null && read > since.devices) {
      double msEach = (double) (nowMs - since.atMs) / (read - since.devices);
      remaining = Duration.ofMillis((long) (msEach * (total - read)));
    }
    Reading current = reading;
    String failure = current == null ? outage : current.read.outage();
    return new HistoryProgress(ledger.isFinished(), read, total, rowsRead, remaining, failure);
  }

  @Override
  public void close() {
    stopReading();
    rows.close();
  }
}
