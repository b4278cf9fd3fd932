package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Decides what may run, what an earlier run has done, and how far the progress may go. It has no
 * thread, lock or clock.
 */
final class Scheduler {
  /** Arrival times closer than this prove no order: clocks differ, and replication takes time. */
  static final long CLOCK_MARGIN_MS = 5_000;

  /** A write of more rows, to several devices, is shared among workers. */
  private static final int SHARED_ROWS = 1024;

  private static final int SHARES = 8;
  private static final long FIRST_SHARE = 0x0101_0101_0101_0101L;
  private static final long EVENT_BYTES = 1024;

  /**
   * Bounds on the work in hand.
   *
   * @param windowWrites changes admitted beyond the contiguous prefix
   * @param windowBytes heap taken by changes that are not yet applied
   */
  record Limits(int batchWrites, long batchBytes, long windowWrites, long windowBytes) {}

  /**
   * What a checkpoint must store, all or nothing.
   *
   * @param unconfirmed the streams that may yet turn out to be {@link Rewritten}
   */
  record Snapshot(Map<StreamId, Mark> marks, Collection<Copy> copies, Set<StreamId> unconfirmed) {}

  /** A stream has another change at a position than the one that was applied from there. */
  static final class Rewritten extends RuntimeException {
    private static final long serialVersionUID = 1L;

    final transient Origin origin;
    final String database;

    Rewritten(Origin origin, String database) {
      super(origin + " was written again");
      this.origin = origin;
      this.database = database;
    }
  }

  private final Limits limits;
  private final Supplier<Collection<TableId>> targetTables;
  private final Map<StreamId, Ledger> ledgers = new HashMap<>();
  private final Map<Integer, List<Ledger>> ledgersOfRegion = new HashMap<>();
  private final Map<TableId, Lane> lanes = new HashMap<>();
  private final Set<Lane> waitingLanes = new LinkedHashSet<>();
  private final Map<Copy.Id, Copy> newCopies = new HashMap<>();
  private final Map<Copy.Id, List<Extent>> newExtents = new HashMap<>();
  private int newExtentsWeight;
  private long openWrites;
  private long openBytes;
  private long copiedUntilMs;

  Scheduler(
      Limits limits,
      Map<StreamId, Mark> marks,
      Collection<Receipt> receipts,
      Supplier<Collection<TableId>> targetTables) {
    this.limits = limits;
    this.targetTables = targetTables;
    marks.forEach(this::open);
    receipts.forEach(receipt -> ledger(receipt.stream()).recover(receipt));
  }

  private Ledger open(StreamId stream, Mark mark) {
    Ledger ledger = new Ledger(mark);
    ledgers.put(stream, ledger);
    ledgersOfRegion.computeIfAbsent(stream.region(), region -> new ArrayList<>()).add(ledger);
    return ledger;
  }

  private Ledger ledger(StreamId stream) {
    Ledger ledger = ledgers.get(stream);
    return ledger != null ? ledger : open(stream, new Mark(LogPosition.ZERO, 0, 0));
  }

  /** The target holds rows that were read from IoTDB as late as this. */
  void copiedUntil(long timeMs) {
    copiedUntilMs = timeMs;
  }

  /** See {@link Ledger#checkFrom}. */
  void checkFrom(StreamId stream, LogPosition committed) {
    ledger(stream).checkFrom(committed);
  }

  boolean hasRoom() {
    return openWrites < limits.windowWrites() && openBytes < limits.windowBytes();
  }

  boolean isIdle() {
    return openWrites == 0;
  }

  boolean hasWaiting() {
    return !waitingLanes.isEmpty();
  }

  void admit(Work work) {
    if (work instanceof Work.Skip skip) {
      ledger(skip.stream()).skipTo(skip.position());
      return;
    }
    Origin origin = requireNonNull(work.origin());
    Ledger ledger = ledger(origin.stream());
    if (ledger.isRewritten(origin)) {
      admitRewritten(work, origin);
    }
    if (ledger.hasSeen(origin.position())) {
      return;
    }
    Ledger.Entry entry = ledger.admit(origin);
    openWrites++;
    if (work instanceof Work.Insert insert) {
      admitInsert(insert, entry);
    } else {
      admitEvent((Work.Other) work, entry);
    }
    openWrites -= ledger.advance();
  }

  /** An agent may put a notice in place of the events that it has lost. */
  private void admitRewritten(Work work, Origin origin) {
    if (work instanceof Work.Insert insert) {
      throw new Rewritten(origin, insert.table().database());
    }
    Work.Other other = (Work.Other) work;
    if (other.event().kind() != Event.Kind.UNOBSERVED) {
      throw new Rewritten(origin, other.database());
    }
    request(Copy.of(Copy.Kind.SUSPECT, other.database(), other.event()));
  }

  private void admitInsert(Work.Insert insert, Ledger.Entry entry) {
    Rows rows = insert.rows();
    if (rows.size() == 0) {
      return;
    }
    Origin origin = insert.origin();
    if (crosses(origin, entry.ledger, Ledger::latestArrivalMs)) {
      Copy copy = Copy.of(Copy.Kind.CROSSED, insert.table(), rows);
      request(copy);
      // Only a newer delete can have removed what this write brings back.
      if (newExtentsWeight < Copy.MAX_WEIGHT
          && crosses(origin, entry.ledger, Ledger::latestDeleteMs)) {
        mayErase(copy.id(), Extent.of(insert.table(), rows));
      }
    }
    long buckets = rows.buckets() & ~entry.ledger.appliedBuckets(insert.table(), origin.position());
    int shares = rows.size() > SHARED_ROWS ? SHARES : 1;
    long bytes = rows.heapBytes();
    for (int i = 0; i < shares; i++) {
      long share = shares == 1 ? buckets : buckets & (FIRST_SHARE << i);
      if (share != 0) {
        long shareBytes = bytes * Long.bitCount(share) / Long.bitCount(buckets);
        enqueue(new Part(origin, insert.table(), share, rows, null, shareBytes, entry));
      }
    }
  }

  private void admitEvent(Work.Other other, Ledger.Entry entry) {
    Event event = other.event();
    Origin origin = other.origin();
    if (event.kind() != Event.Kind.LOAD) {
      entry.ledger.sawDelete(origin.arrivalMs());
    }
    switch (event.kind()) {
      case LOAD -> request(Copy.of(Copy.Kind.LOADED, other.database(), event));
      case UNOBSERVED, UNCERTAIN_DELETE ->
          request(Copy.of(Copy.Kind.SUSPECT, other.database(), event));
      case DELETE, DROP_DATABASE -> {
        boolean understood = event.tags().stream().allMatch(tag -> tag.name() != null);
        if (crosses(origin, entry.ledger, Ledger::latestArrivalMs)) {
          request(Copy.of(Copy.Kind.CROSSED, other.database(), event));
        } else if (!understood || mayHaveSuccessor(other)) {
          request(Copy.of(Copy.Kind.SUSPECT, other.database(), event));
        } else if (mayPrecedeCopy(origin)) {
          // It can only have taken too much, and IoTDB's recovery may lose a later write there.
          request(Copy.of(Copy.Kind.SUSPECT, other.database(), event).erasingNothing());
        }
        for (TableId table : understood ? tablesOf(other) : Set.<TableId>of()) {
          long buckets = ~entry.ledger.appliedBuckets(table, origin.position());
          if (buckets != 0) {
            enqueue(new Part(origin, table, Key.ALL_BUCKETS, null, event, EVENT_BYTES, entry));
          }
        }
      }
    }
  }

  /** Whether another node's stream of the region has brought something that may be newer. */
  private boolean crosses(Origin origin, Ledger own, ToLongFunction<Ledger> latestMs) {
    for (Ledger other : requireNonNull(ledgersOfRegion.get(origin.stream().region()))) {
      long latest = latestMs.applyAsLong(other);
      if (other != own && latest != 0 && origin.arrivalMs() <= latest + CLOCK_MARGIN_MS) {
        return true;
      }
    }
    return false;
  }

  /** A database or table that is created again may bring the same keys through another region. */
  private static boolean mayHaveSuccessor(Work.Other other) {
    Event event = other.event();
    return event.kind() == Event.Kind.DROP_DATABASE
        || (other.tableModel()
            && event.tags().isEmpty()
            && event.columns().isEmpty()
            && event.startTime() == Long.MIN_VALUE
            && event.endTime() == Long.MAX_VALUE);
  }

  /** Copied rows have no known region, so a delete takes them all, even those loaded after it. */
  private boolean mayPrecedeCopy(Origin origin) {
    return copiedUntilMs != 0 && origin.arrivalMs() <= copiedUntilMs + CLOCK_MARGIN_MS;
  }

  private Set<TableId> tablesOf(Work.Other other) {
    if (!other.tableModel()) {
      return Set.of(TableId.tree(other.database()));
    }
    String table = other.event().table();
    if (table != null) {
      return Set.of(new TableId(other.database(), table));
    }
    Set<TableId> tables = new HashSet<>(lanes.keySet());
    tables.addAll(targetTables.get());
    tables.removeIf(known -> !known.database().equals(other.database()));
    return tables;
  }

  private void request(Copy copy) {
    newCopies.merge(copy.id(), copy.erasingNothing(), Copy::merge);
    mayErase(copy.id(), copy.erasable());
  }

  /** Collects them until the snapshot, since adding to a copy takes as long as it is large. */
  private void mayErase(Copy.Id id, List<Extent> extents) {
    for (Extent extent : extents) {
      newExtents.computeIfAbsent(id, any -> new ArrayList<>()).add(extent);
      newExtentsWeight += extent.weight();
    }
  }

  private void enqueue(Part part) {
    Lane lane = lanes.computeIfAbsent(part.table(), Lane::new);
    lane.add(part);
    waitingLanes.add(lane);
    part.entry().addPart();
    openBytes += part.bytes();
  }

  /** The next batch that may run, from the tables in turn; it never waits to fill. */
  @Nullable Batch take() {
    for (Lane lane : waitingLanes) {
      Batch batch = lane.take(limits.batchWrites(), limits.batchBytes());
      if (batch != null) {
        waitingLanes.remove(lane);
        if (!lane.isEmpty()) {
          waitingLanes.add(lane);
        }
        return batch;
      }
    }
    return null;
  }

  /** The batch has committed. Its successors need not wait for a checkpoint. */
  void finish(Batch batch) {
    requireNonNull(lanes.get(batch.table())).finish(batch);
    for (Part part : batch.parts()) {
      part.entry().finishPart();
      openBytes -= part.bytes();
      openWrites -= part.entry().ledger.advance();
    }
  }

  Map<StreamId, Mark> marks() {
    Map<StreamId, Mark> marks = new HashMap<>();
    ledgers.forEach((stream, ledger) -> marks.put(stream, ledger.mark()));
    return marks;
  }

  /** Hands over the copies requested since the last one. */
  Snapshot snapshot() {
    List<Copy> copies =
        newCopies.values().stream()
            .map(copy -> copy.mayAlsoErase(newExtents.getOrDefault(copy.id(), List.of())))
            .toList();
    newCopies.clear();
    newExtents.clear();
    newExtentsWeight = 0;
    Set<StreamId> unconfirmed = new HashSet<>(ledgers.keySet());
    unconfirmed.removeIf(stream -> !ledger(stream).isUnconfirmed());
    return new Snapshot(marks(), copies, unconfirmed);
  }

  /** {@link Long#MAX_VALUE} when idle. */
  long oldestUnfinishedArrivalMs() {
    long oldest = Long.MAX_VALUE;
    for (Ledger ledger : ledgers.values()) {
      oldest = Math.min(oldest, ledger.oldestUnfinishedArrivalMs());
    }
    return oldest;
  }
}
