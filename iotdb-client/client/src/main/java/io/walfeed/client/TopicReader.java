package io.walfeed.client;

import static java.util.Objects.requireNonNull;

import io.walfeed.protocol.HistoryPart;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a consumer reads once it has subscribed. It gives each stream and position to the feed or to
 * history, whichever it belongs to. {@link WalfeedConsumer} documents the methods.
 */
final class TopicReader implements AutoCloseable {
  final Membership membership;
  private final StreamMoves feed;

  /** Null unless the consumer reads history or answers notices. */
  private final @Nullable HistoryFeed queried;

  private final boolean fromHistory;
  private final LongSupplier clockMs;

  TopicReader(
      Membership membership,
      StreamMoves feed,
      @Nullable HistoryFeed queried,
      boolean fromHistory,
      LongSupplier clockMs) {
    this.membership = membership;
    this.feed = feed;
    this.queried = queried;
    this.fromHistory = fromHistory;
    this.clockMs = clockMs;
  }

  Map<RegionStream, Long> assign(Collection<RegionStream> streams, Collection<Position> positions) {
    Set<RegionStream> parts = streamsOfHistory(streams, true);
    HistoryFeed history = parts.isEmpty() ? null : history();
    Set<RegionStream> others = streamsOfHistory(streams, false);
    Map<RegionStream, Long> tokens =
        new TreeMap<>(feed.assign(others, ofHistory(positions, false)));
    try {
      tokens.putAll(history == null ? Map.of() : history.assign(parts, ofHistory(positions, true)));
    } catch (WalfeedException e) {
      feed.unassign(others);
      throw e;
    }
    return Collections.unmodifiableMap(tokens);
  }

  void unassign(Collection<RegionStream> streams) {
    feed.unassign(streamsOfHistory(streams, false));
    if (fromHistory) {
      history().unassign(streamsOfHistory(streams, true));
    }
  }

  Set<RegionStream> discoverStreams() {
    Set<RegionStream> found = new TreeSet<>();
    membership.groupHistory().streams().forEach(stream -> found.add(stream.stream()));
    for (int part = 0; fromHistory && part < HistoryPart.COUNT; part++) {
      found.add(HistoryPositions.stream(part));
    }
    return found;
  }

  List<Change> poll(long timeoutMs) throws InterruptedException {
    return queried == null ? feed.poll(timeoutMs, clockMs) : queried.poll(timeoutMs);
  }

  void wakeUp() {
    membership.monitor.wakeUp();
    if (queried != null) {
      queried.signal();
    }
  }

  /** The positions after all that polls have returned. */
  List<Position> returned() {
    return queried == null
        ? membership.monitor.get(FetchBuffer::returned)
        : queried.handedOut().toCommit();
  }

  boolean commit(Collection<Position> positions) {
    if (queried == null) {
      return membership.commit(List.copyOf(positions));
    }
    boolean stored = queried.commit(ofHistory(positions, true));
    return membership.commit(ofHistory(positions, false)) && stored;
  }

  Map<RegionStream, Position> positions() {
    return queried == null
        ? membership.monitor.get(FetchBuffer::positions)
        : queried.handedOut().positions();
  }

  void seek(Collection<Position> positions) {
    List<Position> parts = ofHistory(positions, true);
    HistoryFeed history = parts.isEmpty() ? null : history();
    membership.seek(ofHistory(positions, false));
    if (history != null) {
      history.seek(parts);
    }
  }

  HistoryProgress historyProgress() {
    return requireNonNull(history().progress());
  }

  private HistoryFeed history() {
    if (queried == null || !fromHistory) {
      throw new IllegalStateException("build the consumer with fromHistory() to read history");
    }
    return queried;
  }

  private static Set<RegionStream> streamsOfHistory(
      Collection<RegionStream> streams, boolean wanted) {
    return streams.stream().filter(one -> one.isHistory() == wanted).collect(Collectors.toSet());
  }

  private static List<Position> ofHistory(Collection<Position> positions, boolean wanted) {
    return positions.stream().filter(one -> one.stream().isHistory() == wanted).toList();
  }

  @Override
  public void close() {
    membership.close();
    if (queried != null) {
      queried.close();
    }
  }
}
