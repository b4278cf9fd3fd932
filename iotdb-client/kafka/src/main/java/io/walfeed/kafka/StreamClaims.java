package io.walfeed.kafka;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.WalfeedConsumer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * Gives one consumer the task's streams, and commits in them. It has no thread or clock.
 *
 * <p>Both a claim and a commit let the DataNodes free WAL, so both use only offsets that were read
 * back from Connect. Those are all that a restart will find: an acknowledged record may still be
 * aborted, or lose its offset.
 */
final class StreamClaims {
  private final WalfeedConsumer consumer;
  private final TaskStreams streams;
  private final TaskShare share;
  private final Set<RegionStream> claimed = new HashSet<>();
  private final Map<RegionStream, Position> committed = new HashMap<>();
  private boolean started;

  StreamClaims(WalfeedConsumer consumer, TaskStreams streams, TaskShare share) {
    this.consumer = consumer;
    this.streams = streams;
    this.share = share;
  }

  void claimNew() {
    List<RegionStream> found =
        consumer.discoverStreams().stream()
            .filter(stream -> share.has(stream) && !claimed.contains(stream))
            .toList();
    // The first call also reports a DataNode that left undrained, whose streams nobody lists.
    if (started && found.isEmpty()) {
      return;
    }
    Map<RegionStream, Offset> stored = streams.stored(found);
    streams.track(found, stored);
    consumer.assign(found, stored.values().stream().map(Offset::position).toList());
    claimed.addAll(found);
    started = true;
  }

  void commitStored() {
    // Not all that was claimed: a stream that has ended takes no more commits.
    List<RegionStream> behind =
        consumer.positions().keySet().stream().filter(this::hasUncommitted).toList();
    List<Position> moved =
        streams.stored(behind).values().stream()
            .map(Offset::position)
            .filter(position -> !isCommitted(position))
            .toList();
    if (!moved.isEmpty() && consumer.commit(moved)) {
      moved.forEach(position -> committed.put(position.stream(), position));
    }
  }

  private boolean hasUncommitted(RegionStream stream) {
    Offset handedOut = streams.of(stream).handedOut;
    return handedOut != null && !isCommitted(handedOut.position());
  }

  private boolean isCommitted(Position position) {
    return Objects.equals(position, committed.get(position.stream()));
  }

  /** Whether another consumer has taken a part of history, which no poll reports. */
  boolean hasLostHistory() {
    Set<RegionStream> held = consumer.positions().keySet();
    return claimed.stream().anyMatch(stream -> stream.isHistory() && !held.contains(stream));
  }
}
