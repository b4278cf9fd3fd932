package io.walfeed.client;

import static java.util.Objects.requireNonNull;

import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Claims streams for a consumer, at the positions that its program has stored. It runs on the
 * program's threads, so that a store is never called from a fetcher.
 *
 * <p>With a store, a claim has two steps. The first ends the earlier claim, and gives the token
 * that fences the store. Only then is the stored position final, and the second step moves there,
 * unless someone else has claimed the stream in between.
 */
final class StreamClaimer {
  static final long RETRY_MS = 1_000;

  private final ClusterConnections cluster;
  private final FetchMonitor monitor;
  private final String topic;
  private final String group;
  private final @Nullable PositionStore store;
  private final GapCheck gaps;

  /** Without a store, the positions come with {@link #assign}. */
  StreamClaimer(
      ClusterConnections cluster,
      FetchMonitor monitor,
      String topic,
      String group,
      @Nullable PositionStore store) {
    this.cluster = cluster;
    this.monitor = monitor;
    this.topic = topic;
    this.group = group;
    this.store = store;
    this.gaps = new GapCheck(new WalfeedAdmin(cluster), topic, group, store);
  }

  /** Throws if changes are lost in streams that no claim will look at. */
  synchronized void checkForGaps() {
    gaps.checkNow(cluster.nodes());
  }

  /** The same for DataNodes that were down or unknown at the last check. It rarely asks any. */
  synchronized void checkReturnedNodes() {
    if (store != null) {
      gaps.checkIfDue(monitor.get(FetchBuffer::upNodes), cluster.runtime().nowMs());
    }
  }

  /** Returns the tokens of the streams that could be claimed now. After a failure it has none. */
  synchronized Map<RegionStream, Long> assign(
      Collection<RegionStream> streams, Collection<Position> positions) {
    Map<RegionStream, Position> starts = Position.byStream(positions);
    for (RegionStream stream : starts.keySet()) {
      if (!streams.contains(stream)) {
        throw new IllegalArgumentException(
            "a position is given for " + stream + ", which is not among the streams");
      }
    }
    Set<RegionStream> live = gaps.withoutRemovedNodes(streams, cluster.refreshNodes());
    monitor.update(
        buffer -> {
          for (RegionStream stream : streams) {
            buffer.handover().release(stream);
            buffer.ownership().want(stream, starts.get(stream));
            if (!live.contains(stream)) {
              buffer.ownership().cannotClaim(stream);
            }
          }
        });
    try {
      Set<Integer> away = monitor.get(FetchBuffer::downNodes);
      // A node that has returned is claimed on by a poll, once it has a fetcher again.
      away.addAll(monitor.get(FetchBuffer::removedNodes));
      return claim(
          live.stream()
              .filter(stream -> !away.contains(stream.node()))
              .map(stream -> new StreamOwnership.Wanted(stream, starts.get(stream), 0))
              .toList());
    } catch (RuntimeException e) {
      unassign(streams);
      throw e;
    }
  }

  synchronized void unassign(Collection<RegionStream> streams) {
    monitor.update(buffer -> streams.forEach(buffer.handover()::release));
  }

  /** Makes the claims that are waiting, and returns the streams that it got. */
  synchronized Set<RegionStream> claimDue() {
    long nowMs = cluster.runtime().nowMs();
    return claim(monitor.get(buffer -> buffer.dueClaims(nowMs))).keySet();
  }

  /** An outage only postpones a claim. Any other failure is thrown, and comes again later. */
  private Map<RegionStream, Long> claim(List<StreamOwnership.Wanted> wanted) {
    Map<RegionStream, Long> tokens = new TreeMap<>();
    if (wanted.isEmpty()) {
      return tokens;
    }
    List<RegionStream> streams = wanted.stream().map(StreamOwnership.Wanted::stream).toList();
    postpone(streams, RETRY_MS);
    List<Requests.ClaimStream> moves =
        store == null
            ? wanted.stream().map(one -> request(one.stream(), one.position(), null)).toList()
            : fence(streams, store);
    FanOut.Results<Replies.Claimed> results = send(true, moves);
    Map<RegionStream, String> lost = new TreeMap<>();
    for (Replies.Claimed claimed : results.answers().values()) {
      claimed.moves().forEach(move -> tokens.put(RegionStream.of(move.stream()), move.epoch()));
      claimed.gaps().forEach(gap -> lost.put(RegionStream.of(gap.stream()), gap.reason()));
      monitor.update(
          buffer -> {
            claimed.moves().forEach(buffer::claimed);
            claimed.ended().forEach(stream -> buffer.ownership().ended(RegionStream.of(stream)));
          });
    }
    postpone(lost.keySet(), RecurringFailure.REPEAT_MS);
    throwRefusal(results, streams);
    gaps.throwIfAny(lost);
    return Collections.unmodifiableMap(tokens);
  }

  /** The first of the two steps. It returns the request for the second. */
  private List<Requests.ClaimStream> fence(List<RegionStream> streams, PositionStore in) {
    FanOut.Results<Replies.Claimed> results =
        send(false, streams.stream().map(stream -> request(stream, null, null)).toList());
    Map<RegionStream, Long> tokens = new TreeMap<>();
    for (Replies.Claimed claimed : results.answers().values()) {
      claimed.moves().forEach(move -> tokens.put(RegionStream.of(move.stream()), move.epoch()));
    }
    throwRefusal(results, streams);
    if (tokens.isEmpty()) {
      return List.of();
    }
    in.fence(Collections.unmodifiableMap(tokens));
    Map<RegionStream, Position> stored = Position.byStream(in.positions());
    return tokens.entrySet().stream()
        .map(token -> request(token.getKey(), stored.get(token.getKey()), token.getValue()))
        .toList();
  }

  private static Requests.ClaimStream request(
      RegionStream stream, @Nullable Position position, @Nullable Long ifEpoch) {
    return new Requests.ClaimStream(
        stream.id(), position == null ? null : position.logPosition(), ifEpoch);
  }

  private FanOut.Results<Replies.Claimed> send(boolean move, List<Requests.ClaimStream> streams) {
    Map<Integer, List<Requests.ClaimStream>> byNode =
        streams.stream().collect(Collectors.groupingBy(one -> one.stream().node()));
    return cluster.onEach(
        byNode.keySet(),
        node ->
            cluster.call(
                node,
                RequestType.CLAIM,
                new Requests.Claim(topic, group, move, requireNonNull(byNode.get(node))),
                Replies.Claimed.class));
  }

  private void throwRefusal(FanOut.Results<Replies.Claimed> results, List<RegionStream> streams) {
    results
        .failures()
        .forEach(
            (node, failure) -> {
              if (failure.kind() != WalfeedException.Kind.UNAVAILABLE) {
                postpone(
                    streams.stream().filter(stream -> stream.node() == node).toList(),
                    RecurringFailure.REPEAT_MS);
              }
            });
    results.throwRefusal();
  }

  private void postpone(Collection<RegionStream> streams, long delayMs) {
    long dueMs = cluster.runtime().nowMs() + delayMs;
    monitor.update(buffer -> streams.forEach(one -> buffer.ownership().postpone(one, dueMs)));
  }
}
