package io.walfeed.client;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The streams in a {@link FetchBuffer}, by region, and which of them a poll has to look at. */
final class BufferedStreams {
  private final Map<RegionStream, StreamBuffer> streams = new HashMap<>();
  private final Map<Integer, RegionMerge> regions = new HashMap<>();

  // These spare a poll the look at every stream. They may have members too many, but none too few.
  private final Map<Integer, RegionMerge> regionsWithChanges = new HashMap<>();
  private final Set<StreamBuffer> failed = new LinkedHashSet<>();
  private int turn;

  @Nullable StreamBuffer get(RegionStream id) {
    return streams.get(id);
  }

  Collection<StreamBuffer> values() {
    return streams.values();
  }

  /** A copy, so streams may be removed meanwhile. */
  List<StreamBuffer> ofNode(int node) {
    return streams.values().stream().filter(one -> one.stream.node() == node).toList();
  }

  void add(StreamBuffer stream) {
    streams.put(stream.stream, stream);
    regionOf(stream).streams.add(stream);
  }

  void remove(StreamBuffer stream) {
    streams.remove(stream.stream);
    failed.remove(stream);
    regionOf(stream).streams.remove(stream);
    regions.values().removeIf(region -> region.streams.isEmpty());
  }

  private RegionMerge regionOf(StreamBuffer stream) {
    return regions.computeIfAbsent(stream.stream.region(), id -> new RegionMerge());
  }

  /** Whether any region has several streams. */
  boolean merges() {
    return streams.size() > regions.size();
  }

  boolean isMerged(StreamBuffer stream) {
    return regionOf(stream).streams.size() > 1;
  }

  /** Whether a change is held back until this node's next reply. */
  boolean awaits(NodeBuffer node) {
    return regions.values().stream().anyMatch(region -> region.awaits(node));
  }

  void mayHaveChanges(StreamBuffer stream) {
    regionsWithChanges.put(stream.stream.region(), regionOf(stream));
  }

  void hasFailed(StreamBuffer stream) {
    failed.add(stream);
  }

  /** Throws a stream's failure, once all before it has been taken. */
  void throwIfDue(long nowMs) {
    failed.removeIf(stream -> !stream.failure.isRaised());
    for (StreamBuffer stream : failed) {
      if (stream.isEmpty()) {
        stream.failure.throwIfDue(nowMs);
      }
    }
  }

  /**
   * The changes that are ready, up to about that many bytes. Each call starts at another region.
   */
  List<Change> take(long nowMs, long enoughBytes) {
    regionsWithChanges.values().removeIf(RegionMerge::isEmpty);
    List<RegionMerge> inTurn = new ArrayList<>(regionsWithChanges.values());
    Collections.rotate(inTurn, turn++);
    List<Change> changes = new ArrayList<>();
    long bytes = 0;
    for (RegionMerge region : inTurn) {
      while (bytes < enoughBytes) {
        Change change = region.take(nowMs);
        if (change == null) {
          break;
        }
        changes.add(change);
        bytes += change.sizeInBytes();
      }
    }
    return changes;
  }

  boolean holdsChanges() {
    return regionsWithChanges.values().stream().anyMatch(region -> !region.isEmpty());
  }
}
