package io.walfeed.replay.schedule;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.FeedItem.RangeEvent;
import io.walfeed.replay.model.Positions;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.support.ReplayConfig;
import io.walfeed.replay.support.ReplayCounters;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Turns the feed's changes into transactions that may run concurrently, leaves out what an earlier
 * attempt has applied, and tracks the checkpoints. It has no thread, lock or clock.
 */
public final class Scheduler {
  /** A write with more rows is cut into slices by bucket, so that several workers can share it. */
  private static final int MAX_UNSLICED_ROWS = 1024;

  private static final int SLICES = 8;
  private static final long FIRST_SLICE_BUCKETS = 0x0101_0101_0101_0101L;
  private static final long DELETE_BYTES = 1024;

  /**
   * The limits on one transaction, and on the window of admitted changes.
   *
   * @param windowWrites changes beyond the checkpoints
   * @param windowBytes heap taken by changes that are not yet committed
   * @param bucketsEach a worker's share of a table's buckets, when there is enough work for all
   */
  public record Limits(
      int batchWrites, long batchBytes, long windowWrites, long windowBytes, int bucketsEach) {
    private static final int BATCHES_PER_WORKER = 4;
    private static final int WRITES_AT_ONCE = 32_768;
    private static final long MAX_WINDOW_BYTES = 32 << 20;

    public static Limits of(ReplayConfig config, int workers) {
      long batches = config.windowBatches > 0 ? config.windowBatches : BATCHES_PER_WORKER * workers;
      long heapShare = Runtime.getRuntime().maxMemory() / 4;
      long bytes = Math.min(heapShare, Math.max(MAX_WINDOW_BYTES, config.batchBytes));
      int buckets = DeviceKey.BUCKETS / Math.min(workers, SLICES);
      // PostgreSQL is faster with many rows of each key, so more buckets call for more writes.
      int writes =
          config.batchWrites > 0 ? config.batchWrites : WRITES_AT_ONCE / Math.min(workers, SLICES);
      return new Limits(writes, config.batchBytes, batches * writes, bytes, buckets);
    }
  }

  /**
   * The checkpoints, and the backfills that must be stored in the same transaction. An unconfirmed
   * stream may still turn out to be rewritten.
   *
   * @param replicatedDeletes each as the backfill that may erase its points
   */
  public record Snapshot(
      Map<RegionStream, Checkpoint> checkpoints,
      List<Backfill> backfills,
      List<Backfill> replicatedDeletes,
      Set<RegionStream> unconfirmed) {}

  /** The source has delivered a different change from a position that was already applied. */
  public static final class StreamRewrittenException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public final transient Position position;
    public final String database;

    StreamRewrittenException(ChangeOrigin origin, String database) {
      super(origin + " holds another change than the one that was applied from there");
      this.position = origin.position();
      this.database = database;
    }
  }

  private final Limits limits;
  private final Supplier<Collection<TableId>> targetTables;
  private final BackfillPlanner planner = new BackfillPlanner();
  private final Map<RegionStream, StreamTracker> streams = new HashMap<>();
  private final Map<TableId, TableQueue> queues = new HashMap<>();
  private final Set<TableQueue> nonEmptyQueues = new LinkedHashSet<>();
  private long windowWrites;
  private long windowBytes;
  private boolean recordsDeletes;

  public Scheduler(
      Limits limits,
      Map<RegionStream, Checkpoint> checkpoints,
      Collection<Receipt> receipts,
      Supplier<Collection<TableId>> targetTables) {
    this.limits = limits;
    this.targetTables = targetTables;
    checkpoints.forEach(this::addStream);
    receipts.forEach(receipt -> tracker(receipt.stream()).recover(receipt));
  }

  private StreamTracker addStream(RegionStream stream, Checkpoint checkpoint) {
    StreamTracker tracker = new StreamTracker(checkpoint);
    streams.put(stream, tracker);
    planner.addStream(stream, tracker);
    return tracker;
  }

  private StreamTracker tracker(RegionStream stream) {
    StreamTracker known = streams.get(stream);
    return known != null ? known : addStream(stream, Checkpoint.initial(Positions.startOf(stream)));
  }

  /** The target holds rows that a backfill read from IoTDB as late as this. */
  public void setLastBackfillMs(long timeMs) {
    planner.lastBackfillMs = timeMs;
  }

  /** The workers only record deletes, so they also get those that could not be repeated. */
  public void recordDeletes() {
    recordsDeletes = true;
  }

  private boolean isRecorded(RangeEvent event) {
    return recordsDeletes && event.kind() == RangeEvent.Kind.DELETE;
  }

  /** The source will start at this position, and so redeliver changes that are already applied. */
  public void expectRedeliveryFrom(Position committed) {
    tracker(committed.stream()).redeliveredEnd = committed;
  }

  boolean hasRoom() {
    return windowWrites < limits.windowWrites() && windowBytes < limits.windowBytes();
  }

  public boolean isIdle() {
    return windowWrites == 0;
  }

  boolean hasWaiting() {
    return !nonEmptyQueues.isEmpty();
  }

  public void admit(FeedItem item) {
    if (item instanceof FeedItem.Skip skip) {
      tracker(skip.position().stream()).skipTo(skip.position());
      return;
    }
    ChangeOrigin origin = requireNonNull(item.origin());
    StreamTracker tracker = tracker(origin.stream());
    if (tracker.isRewritten(origin)) {
      onRewritten(item);
    }
    if (tracker.isDuplicate(origin.position())) {
      return;
    }
    StreamTracker.PendingChange change = tracker.admit(origin);
    if (item instanceof RangeEvent event && (planner.plan(event, tracker) || isRecorded(event))) {
      enqueueDelete(event, change);
    } else if (item instanceof FeedItem.Write write && write.rows().size() > 0) {
      BackfillPlanner.Treatment treatment = planner.plan(write, tracker);
      // An archive wants deleted rows too.
      if (treatment != BackfillPlanner.Treatment.SKIP || recordsDeletes) {
        enqueueWrite(write, change, treatment != BackfillPlanner.Treatment.APPLY);
      }
    }
    windowWrites += 1 - tracker.advance();
  }

  /** The only harmless case is a notice that an agent has put in place of lost events. */
  private void onRewritten(FeedItem item) {
    if (item instanceof FeedItem.Write write) {
      throw new StreamRewrittenException(write.origin(), write.table().database());
    }
    RangeEvent event = (RangeEvent) item;
    if (event.kind() != RangeEvent.Kind.UNOBSERVED) {
      throw new StreamRewrittenException(event.origin(), event.database());
    }
    planner.request(Backfill.Kind.SUSPECT, event);
  }

  private void enqueueWrite(
      FeedItem.Write write, StreamTracker.PendingChange change, boolean keepsExisting) {
    SourceRows rows = write.rows();
    ChangeOrigin origin = write.origin();
    long buckets = rows.buckets() & ~change.stream.appliedBuckets(write.table(), origin.position());
    int slices = rows.size() > MAX_UNSLICED_ROWS ? SLICES : 1;
    long heapBytes = rows.heapBytes();
    for (int i = 0; i < slices; i++) {
      long share = slices == 1 ? buckets : buckets & (FIRST_SLICE_BUCKETS << i);
      if (share != 0) {
        long bytes = heapBytes * Long.bitCount(share) / Long.bitCount(buckets);
        enqueue(
            new ChangeSlice(
                origin, write.table(), share, rows, null, bytes, change, keepsExisting));
      }
    }
  }

  private void enqueueDelete(RangeEvent event, StreamTracker.PendingChange change) {
    ChangeOrigin origin = event.origin();
    long all = DeviceKey.ALL_BUCKETS;
    for (TableId table : tablesOf(event)) {
      if (change.stream.appliedBuckets(table, origin.position()) != all) {
        enqueue(
            new ChangeSlice(origin, table, all, null, event.points(), DELETE_BYTES, change, false));
      }
    }
  }

  private Set<TableId> tablesOf(RangeEvent event) {
    if (!event.tableModel()) {
      return Set.of(TableId.tree(event.database()));
    }
    if (event.table() != null) {
      return Set.of(new TableId(event.database(), event.table()));
    }
    Set<TableId> tables = new HashSet<>(queues.keySet());
    tables.addAll(targetTables.get());
    tables.removeIf(known -> !known.database().equals(event.database()));
    return tables;
  }

  private void enqueue(ChangeSlice slice) {
    TableQueue queue = queues.computeIfAbsent(slice.table(), TableQueue::new);
    queue.add(slice);
    nonEmptyQueues.add(queue);
    slice.change().uncommittedSlices++;
    windowBytes += slice.bytes();
  }

  /** The next transaction that may run, from the tables in turn. It never waits to fill one. */
  public @Nullable TargetTransaction take() {
    for (TableQueue queue : nonEmptyQueues) {
      TargetTransaction transaction = queue.take(limits);
      if (transaction != null) {
        nonEmptyQueues.remove(queue);
        if (!queue.isEmpty()) {
          nonEmptyQueues.add(queue);
        }
        return transaction;
      }
    }
    return null;
  }

  /** The transaction has committed. Later ones for its buckets may run before any checkpoint. */
  public void finish(TargetTransaction transaction) {
    requireNonNull(queues.get(transaction.table())).finish(transaction);
    for (ChangeSlice slice : transaction.slices()) {
      slice.change().uncommittedSlices--;
      windowBytes -= slice.bytes();
      windowWrites -= slice.change().stream.advance();
    }
  }

  public Map<RegionStream, Checkpoint> checkpoints() {
    Map<RegionStream, Checkpoint> checkpoints = new HashMap<>();
    streams.forEach((stream, tracker) -> checkpoints.put(stream, tracker.checkpoint));
    return checkpoints;
  }

  /** Each requested backfill is in one snapshot only. */
  public Snapshot snapshot() {
    Set<RegionStream> unconfirmed = new HashSet<>(streams.keySet());
    unconfirmed.removeIf(stream -> !tracker(stream).isUnconfirmed());
    return new Snapshot(
        checkpoints(), planner.takeRequested(), planner.takeReplicatedDeletes(), unconfirmed);
  }

  /** {@link ReplayCounters#NEVER} when idle. */
  long oldestPendingArrivalMs() {
    LongStream arrivals =
        streams.values().stream().mapToLong(StreamTracker::oldestPendingArrivalMs);
    return arrivals.min().orElse(ReplayCounters.NEVER);
  }
}
