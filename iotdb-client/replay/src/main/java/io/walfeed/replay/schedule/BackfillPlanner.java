package io.walfeed.replay.schedule;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.RegionStream;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.BackfillMerger;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.FeedItem.RangeEvent;
import io.walfeed.replay.model.PointSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** Decides which changes call for a backfill, and collects those until the next checkpoint. */
final class BackfillPlanner {
  private final Map<Integer, List<StreamTracker>> streamsOfRegion = new HashMap<>();
  private final BackfillMerger requested = new BackfillMerger();
  private int erasableSize;
  private final List<Backfill> replicatedDeletes = new ArrayList<>();

  /** When a backfill last read rows from IoTDB; 0 if none has. */
  long lastBackfillMs;

  void addStream(RegionStream stream, StreamTracker tracker) {
    streamsOfRegion.computeIfAbsent(stream.region(), region -> new ArrayList<>()).add(tracker);
  }

  /** What the workers do with a write. All but the first leave the rest to its backfill. */
  enum Treatment {
    APPLY,
    /** It may be older than what the target has, so it adds rows and changes none. */
    KEEP_EXISTING,
    /** It may bring back deleted points, and those cannot be erased while a DataNode is down. */
    SKIP
  }

  Treatment plan(FeedItem.Write write, StreamTracker own) {
    ChangeOrigin origin = write.origin();
    if (!mayBeCrossed(origin, own)) {
      return Treatment.APPLY;
    }
    // Only a newer delete can have removed the points that this write brings back.
    boolean mayBeDeleted = mayBeOlderThan(other -> other.latestDeleteMs, origin, own);
    request(
        Backfill.of(Backfill.Kind.CROSSED, write.table(), write.rows()),
        mayBeDeleted && erasableSize < Backfill.MAX_ERASABLE_SIZE
            ? PointSet.of(write.table(), write.rows())
            : List.of());
    if (origin.possibleRepeat()) {
      return mayBeDeleted ? Treatment.SKIP : Treatment.KEEP_EXISTING;
    }
    // Within the margin the newer write is more likely to be this one.
    return isOvertaken(origin, own) ? Treatment.KEEP_EXISTING : Treatment.APPLY;
  }

  private boolean mayBeCrossed(ChangeOrigin origin, StreamTracker own) {
    return origin.possibleRepeat() || mayBeOlderThan(other -> other.latestArrivalMs, origin, own);
  }

  /** Whether another stream of the same region has delivered a change that is certainly newer. */
  private boolean isOvertaken(ChangeOrigin origin, StreamTracker own) {
    return requireNonNull(streamsOfRegion.get(origin.stream().region())).stream()
        .anyMatch(
            other ->
                other != own
                    && origin.arrivalMs() < other.latestArrivalMs - ChangeOrigin.CLOCK_MARGIN_MS);
  }

  /** Returns whether the event is a delete that the workers can repeat on the target. */
  boolean plan(RangeEvent event, StreamTracker own) {
    if (event.kind() == RangeEvent.Kind.LOAD) {
      // A change of the topic that adds nothing has an empty range.
      if (event.points().startTime() <= event.points().endTime()) {
        request(Backfill.Kind.LOADED, event);
      }
      return false;
    }
    own.latestDeleteMs = Math.max(own.latestDeleteMs, event.origin().arrivalMs());
    if (event.kind() == RangeEvent.Kind.UNOBSERVED) {
      request(Backfill.Kind.SUSPECT, event);
      return false;
    }
    if (requireNonNull(streamsOfRegion.get(event.origin().stream().region())).size() > 1) {
      replicatedDeletes.add(Backfill.of(Backfill.Kind.CROSSED, event));
    }
    boolean repeatable = event.points().tags().stream().allMatch(tag -> tag.name() != null);
    if (mayBeCrossed(event.origin(), own)) {
      request(Backfill.Kind.CROSSED, event);
    } else if (!repeatable || mayBeRecreated(event)) {
      request(Backfill.Kind.SUSPECT, event);
    } else if (mayPrecedeBackfill(event.origin())) {
      // The delete can only have removed too much, so nothing needs erasing. Erasing could do harm:
      // IoTDB's crash recovery may lose a later write to the range.
      request(Backfill.of(Backfill.Kind.SUSPECT, event), List.of());
    }
    return repeatable;
  }

  /** Whether another stream of the same region has delivered a change that may be newer. */
  private boolean mayBeOlderThan(
      ToLongFunction<StreamTracker> latestMs, ChangeOrigin origin, StreamTracker own) {
    for (StreamTracker other : requireNonNull(streamsOfRegion.get(origin.stream().region()))) {
      long otherMs = other == own ? 0 : latestMs.applyAsLong(other);
      if (otherMs != 0 && origin.arrivalMs() <= otherMs + ChangeOrigin.CLOCK_MARGIN_MS) {
        return true;
      }
    }
    return false;
  }

  /** A dropped database or table can be created again, with the same keys in another region. */
  private static boolean mayBeRecreated(RangeEvent event) {
    PointSet set = event.points();
    boolean allTimes = set.startTime() == Long.MIN_VALUE && set.endTime() == Long.MAX_VALUE;
    boolean wholeTable = allTimes && set.tags().isEmpty() && set.columns().isEmpty();
    return event.kind() == RangeEvent.Kind.DROP_DATABASE || (event.tableModel() && wholeTable);
  }

  /** Backfilled rows have no known region, so a delete removes them even if they are newer. */
  private boolean mayPrecedeBackfill(ChangeOrigin origin) {
    return lastBackfillMs != 0
        && origin.arrivalMs() <= lastBackfillMs + ChangeOrigin.CLOCK_MARGIN_MS;
  }

  void request(Backfill.Kind kind, RangeEvent event) {
    Backfill backfill = Backfill.of(kind, event);
    request(backfill, backfill.erasable());
  }

  private void request(Backfill backfill, List<PointSet> mayErase) {
    requested.add(backfill, mayErase);
    erasableSize += mayErase.stream().mapToInt(PointSet::storedSize).sum();
  }

  /**
   * The deletes in regions with replicas since the last call, as the backfills that erase the same.
   */
  List<Backfill> takeReplicatedDeletes() {
    List<Backfill> taken = List.copyOf(replicatedDeletes);
    replicatedDeletes.clear();
    return taken;
  }

  /** The backfills that were requested since the last call. */
  List<Backfill> takeRequested() {
    erasableSize = 0;
    return requested.take();
  }
}
