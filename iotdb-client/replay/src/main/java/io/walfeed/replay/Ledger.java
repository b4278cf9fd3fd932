package io.walfeed.replay;

import io.walfeed.protocol.LogPosition;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One stream's admitted changes, and the contiguous prefix of them that is durable. */
final class Ledger {
  /** An admitted change. */
  static final class Entry {
    final Ledger ledger;
    private final long arrivalMs;
    private LogPosition next;
    private int unfinishedParts;

    private Entry(Ledger ledger, Origin origin) {
      this.ledger = ledger;
      arrivalMs = origin.arrivalMs();
      next = origin.next();
    }

    void addPart() {
      unfinishedParts++;
    }

    void finishPart() {
      unfinishedParts--;
    }
  }

  private final Deque<Entry> entries = new ArrayDeque<>();

  /** What an earlier run applied beyond the progress. */
  private final Map<TableId, List<Receipt>> receipts = new HashMap<>();

  private Mark mark;
  private LogPosition admitted;
  private long latestArrivalMs;
  private long latestDeleteMs;

  /** The progress that this run began with. */
  private final LogPosition start;

  /** The end of what earlier runs applied, and the latest arrival in that. */
  private LogPosition recoveredThrough;

  private long recoveredArrivalMs;

  /** How far the source has repeated what earlier runs applied; null if that is not checked. */
  private @Nullable LogPosition reread;

  Ledger(Mark mark) {
    this.mark = mark;
    admitted = mark.position();
    latestArrivalMs = mark.arrivalMs();
    // The target does not record which of the earlier changes were deletes.
    latestDeleteMs = mark.arrivalMs();
    start = mark.position();
    recoveredThrough = start;
    recoveredArrivalMs = mark.arrivalMs();
  }

  void recover(Receipt receipt) {
    receipts.computeIfAbsent(receipt.table(), table -> new ArrayList<>()).add(receipt);
    latestArrivalMs = Math.max(latestArrivalMs, receipt.arrivalMs());
    latestDeleteMs = latestArrivalMs;
    recoveredThrough = LogPosition.max(recoveredThrough, receipt.next());
    recoveredArrivalMs = latestArrivalMs;
  }

  /** The source will deliver from here, and so repeat what earlier runs applied. */
  void checkFrom(LogPosition committed) {
    reread = committed;
  }

  /**
   * Whether the change lies among those that earlier runs applied, and yet arrived after them all.
   * Then the stream has been cut back and written again.
   */
  boolean isRewritten(Origin origin) {
    return reread != null
        && origin.arrivalMs() > recoveredArrivalMs + Scheduler.CLOCK_MARGIN_MS
        && origin.position().isBefore(recoveredThrough);
  }

  /** Whether the source has yet to repeat all up to the progress that this run began with. */
  boolean isUnconfirmed() {
    return reread != null && reread.isBefore(start) && admitted.equals(start);
  }

  void sawDelete(long arrivalMs) {
    latestDeleteMs = Math.max(latestDeleteMs, arrivalMs);
  }

  /** The latest arrival of a change that may have removed points; 0 if there is none. */
  long latestDeleteMs() {
    return latestDeleteMs;
  }

  /** Whether the source is repeating itself, as it does after a reconnection. */
  boolean hasSeen(LogPosition position) {
    return position.isBefore(admitted);
  }

  /** The buckets of the table that an earlier run applied this change to. */
  long appliedBuckets(TableId table, LogPosition position) {
    List<Receipt> ofTable = receipts.get(table);
    if (ofTable == null) {
      return 0;
    }
    ofTable.removeIf(receipt -> !position.isBefore(receipt.next()));
    long buckets = 0;
    for (Receipt receipt : ofTable) {
      buckets |= receipt.buckets();
    }
    return buckets;
  }

  Entry admit(Origin origin) {
    Entry entry = new Entry(this, origin);
    entries.add(entry);
    admitted = origin.next();
    latestArrivalMs = Math.max(latestArrivalMs, origin.arrivalMs());
    return entry;
  }

  void skipTo(LogPosition position) {
    if (reread != null) {
      reread = LogPosition.max(reread, position);
    }
    if (!admitted.isBefore(position)) {
      return;
    }
    admitted = position;
    if (entries.isEmpty()) {
      mark = new Mark(position, mark.epoch(), mark.arrivalMs());
    } else {
      entries.getLast().next = position;
    }
  }

  /** Moves the mark over what is finished, and returns how many changes that were. */
  int advance() {
    int passed = 0;
    while (!entries.isEmpty() && entries.getFirst().unfinishedParts == 0) {
      Entry entry = entries.removeFirst();
      mark = new Mark(entry.next, mark.epoch(), Math.max(mark.arrivalMs(), entry.arrivalMs));
      passed++;
    }
    return passed;
  }

  Mark mark() {
    return mark;
  }

  /** Among all that was admitted, or applied by an earlier run; 0 if there is none. */
  long latestArrivalMs() {
    return latestArrivalMs;
  }

  long oldestUnfinishedArrivalMs() {
    return entries.isEmpty() ? Long.MAX_VALUE : entries.getFirst().arrivalMs;
  }
}
