package io.walfeed.replay.schedule;

import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.TableId;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One table's waiting slices. Slices that share no bucket may be committed concurrently. */
final class TableQueue {
  /** A transaction of this size takes on no more buckets, and leaves those to other workers. */
  private static final long NEW_BUCKETS_UP_TO_BYTES = 256 << 10;

  /** With fewer writes waiting in its share of the buckets, a transaction takes on more. */
  private static final int WRITES_WORTH_A_COMMIT = 512;

  private final TableId table;

  private final SliceList waiting = new SliceList();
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
    boolean takesNewBuckets = true;
    for (int i = waiting.start();
        i < waiting.end()
            && slices.size() < limits.batchWrites()
            && (waitingBuckets & ~blocked) != 0;
        i++) {
      long buckets = waiting.bucketsAt(i);
      boolean sharesBucket = (buckets & taken) != 0;
      if (buckets == 0 || (buckets & blocked) != 0 || (!takesNewBuckets && !sharesBucket)) {
        if (sharesBucket) {
          // If later slices were taken, the receipt would claim this one too.
          break;
        }
        blocked |= buckets;
        continue;
      }
      ChangeSlice slice = waiting.get(i);
      if (!slices.isEmpty()
          && (slice.deleted() != null || bytes + slice.bytes() > limits.batchBytes())) {
        break;
      }
      writesInTakenBuckets += waitingIn(slice.buckets() & ~taken);
      waiting.remove(i);
      count(slice, -1);
      slices.add(slice);
      taken |= slice.buckets();
      bytes += slice.bytes();
      boolean hasItsShare =
          Long.bitCount(taken) >= limits.bucketsEach()
              && writesInTakenBuckets >= Math.min(limits.batchWrites() / 2, WRITES_WORTH_A_COMMIT);
      takesNewBuckets = bytes < NEW_BUCKETS_UP_TO_BYTES && !hasItsShare;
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
