package io.walfeed.replay.schedule;

import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.TableId;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One table's waiting slices. Slices that share no bucket may be committed concurrently. */
final class TableQueue {
  /** A transaction of this size takes on no more buckets, and leaves those to other workers. */
  private static final long NEW_BUCKETS_UP_TO_BYTES = 256 << 10;

  private final TableId table;

  // A linked list, because slices are removed from the middle.
  private final LinkedList<ChangeSlice> waiting = new LinkedList<>();
  private final int[] waitingInBucket = new int[DeviceKey.BUCKETS];
  private long waitingBuckets;
  private long runningBuckets;

  TableQueue(TableId table) {
    this.table = table;
  }

  void add(ChangeSlice slice) {
    waiting.add(slice);
    count(slice, 1);
  }

  boolean isEmpty() {
    return waiting.isEmpty();
  }

  /** As many slices as may run now, within the limits; null if none may. */
  @Nullable TargetTransaction take(Scheduler.Limits limits) {
    List<ChangeSlice> slices = new ArrayList<>();
    long blocked = runningBuckets;
    long taken = 0;
    long bytes = 0;
    int writesInTakenBuckets = 0;
    Iterator<ChangeSlice> candidates = waiting.iterator();
    while (slices.size() < limits.batchWrites()
        && (waitingBuckets & ~blocked) != 0
        && candidates.hasNext()) {
      ChangeSlice slice = candidates.next();
      boolean sharesBucket = (slice.buckets() & taken) != 0;
      boolean hasItsShare =
          Long.bitCount(taken) >= limits.bucketsEach()
              && writesInTakenBuckets >= limits.batchWrites() / 2;
      boolean takesNewBuckets = bytes < NEW_BUCKETS_UP_TO_BYTES && !hasItsShare;
      if ((slice.buckets() & blocked) != 0 || (!takesNewBuckets && !sharesBucket)) {
        if (sharesBucket) {
          // If later slices were taken, the receipt would claim this one too.
          break;
        }
        blocked |= slice.buckets();
        continue;
      }
      if (!slices.isEmpty()
          && (slice.deleted() != null || bytes + slice.bytes() > limits.batchBytes())) {
        break;
      }
      writesInTakenBuckets += waitingIn(slice.buckets() & ~taken);
      candidates.remove();
      count(slice, -1);
      slices.add(slice);
      taken |= slice.buckets();
      bytes += slice.bytes();
      if (slice.deleted() != null) {
        break;
      }
    }
    runningBuckets |= taken;
    return slices.isEmpty() ? null : new TargetTransaction(table, slices);
  }

  void finish(TargetTransaction transaction) {
    runningBuckets &= ~transaction.buckets();
  }

  private int waitingIn(long buckets) {
    int slices = 0;
    for (long rest = buckets; rest != 0; rest &= rest - 1) {
      slices += waitingInBucket[Long.numberOfTrailingZeros(rest)];
    }
    return slices;
  }

  private void count(ChangeSlice slice, int change) {
    for (long rest = slice.buckets(); rest != 0; rest &= rest - 1) {
      int bucket = Long.numberOfTrailingZeros(rest);
      waitingInBucket[bucket] += change;
      waitingBuckets &= ~(1L << bucket);
      waitingBuckets |= waitingInBucket[bucket] > 0 ? 1L << bucket : 0;
    }
  }
}
