package io.walfeed.replay.schedule;

import io.walfeed.client.Position;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.Positions;
import io.walfeed.replay.model.Receipt;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.support.ReplayCounters;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One stream's admitted changes. Its checkpoint moves over their committed prefix. */
final class StreamTracker {
  /** An admitted change that the checkpoint has not yet passed. */
  static final class PendingChange {
    final StreamTracker stream;
    int uncommittedSlices;
    private final long arrivalMs;
    private Position next;

    private PendingChange(StreamTracker stream, ChangeOrigin origin) {
      this.stream = stream;
      arrivalMs = origin.arrivalMs();
      next = origin.next();
    }
  }

  private final Deque<PendingChange> pending = new ArrayDeque<>();

  /** What earlier attempts committed beyond the checkpoint. */
  private final Map<TableId, List<Receipt>> receipts = new HashMap<>();

  private final Position initialCheckpoint;
  private Position admittedEnd;
  Checkpoint checkpoint;

  /** The latest arrival time of any admitted or applied change; 0 if there is none. */
  long latestArrivalMs;

  /** The same among the changes that may have removed points. */
  long latestDeleteMs;

  /** The end of what earlier attempts applied, and the latest arrival time in it. */
  private Position recoveredEnd;

  private long recoveredArrivalMs;

  /** How far the source has redelivered what was applied; null if no redelivery is expected. */
  @Nullable Position redeliveredEnd;

  StreamTracker(Checkpoint checkpoint) {
    this.checkpoint = checkpoint;
    initialCheckpoint = checkpoint.position();
    admittedEnd = initialCheckpoint;
    recoveredEnd = initialCheckpoint;
    recoverArrival(checkpoint.arrivalMs());
  }

  void recover(Receipt receipt) {
    receipts.computeIfAbsent(receipt.table(), table -> new ArrayList<>()).add(receipt);
    recoveredEnd = Positions.max(recoveredEnd, receipt.next());
    recoverArrival(Math.max(latestArrivalMs, receipt.arrivalMs()));
  }

  private void recoverArrival(long arrivalMs) {
    latestArrivalMs = arrivalMs;
    recoveredArrivalMs = arrivalMs;
    // The target does not record which of the applied changes were deletes.
    latestDeleteMs = arrivalMs;
  }

  /**
   * Whether the change lies among the applied ones, and yet arrived later than all of them. Then
   * the DataNode was restored from a backup, and has used the same positions again.
   */
  boolean isRewritten(ChangeOrigin origin) {
    return redeliveredEnd != null
        && origin.arrivalMs() > recoveredArrivalMs + ChangeOrigin.CLOCK_MARGIN_MS
        && origin.position().isBefore(recoveredEnd);
  }

  /** Whether the redelivery has yet to reach the checkpoint that this attempt began with. */
  boolean isUnconfirmed() {
    return redeliveredEnd != null
        && redeliveredEnd.isBefore(initialCheckpoint)
        && admittedEnd.equals(initialCheckpoint);
  }

  /** Whether the change was admitted before. The source repeats changes after a reconnection. */
  boolean isDuplicate(Position position) {
    return position.isBefore(admittedEnd);
  }

  /** The buckets of the table to which an earlier attempt has applied this change. */
  long appliedBuckets(TableId table, Position position) {
    List<Receipt> ofTable = receipts.get(table);
    if (ofTable == null) {
      return 0;
    }
    ofTable.removeIf(receipt -> !position.isBefore(receipt.next()));
    return ofTable.stream().mapToLong(Receipt::buckets).reduce(0, (a, b) -> a | b);
  }

  PendingChange admit(ChangeOrigin origin) {
    pending.add(new PendingChange(this, origin));
    admittedEnd = origin.next();
    latestArrivalMs = Math.max(latestArrivalMs, origin.arrivalMs());
    return pending.getLast();
  }

  void skipTo(Position position) {
    if (redeliveredEnd != null) {
      redeliveredEnd = Positions.max(redeliveredEnd, position);
    }
    if (admittedEnd.isBefore(position)) {
      admittedEnd = position;
      if (pending.isEmpty()) {
        checkpoint = checkpoint.movedTo(position);
      } else {
        pending.getLast().next = position;
      }
    }
  }

  /** Moves the checkpoint over the committed prefix, and returns how many changes it passed. */
  int advance() {
    int passed = 0;
    for (; !pending.isEmpty() && pending.getFirst().uncommittedSlices == 0; passed++) {
      PendingChange change = pending.removeFirst();
      long arrivalMs = Math.max(checkpoint.arrivalMs(), change.arrivalMs);
      checkpoint = new Checkpoint(change.next, checkpoint.epoch(), arrivalMs);
    }
    return passed;
  }

  long oldestPendingArrivalMs() {
    return pending.isEmpty() ? ReplayCounters.NEVER : pending.getFirst().arrivalMs;
  }
}
