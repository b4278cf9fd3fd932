package io.walfeed.replay;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One table's waiting parts. Parts that share no bucket may run side by side. */
final class Lane {
  /** A batch this large takes on no further buckets: other workers are better placed for them. */
  private static final long SPREAD_BYTES = 256 << 10;

  private final TableId table;

  // Parts leave from the middle.
  private final LinkedList<Part> waiting = new LinkedList<>();
  private final int[] waitingInBucket = new int[Key.BUCKETS];
  private long waitingBuckets;
  private long runningBuckets;

  Lane(TableId table) {
    this.table = table;
  }

  void add(Part part) {
    waiting.add(part);
    count(part, 1);
  }

  boolean isEmpty() {
    return waiting.isEmpty();
  }

  /** As much as may run now, within the limits; null if nothing may. */
  @Nullable Batch take(int maxWrites, long maxBytes) {
    List<Part> parts = new ArrayList<>();
    long blocked = runningBuckets;
    long taken = 0;
    long bytes = 0;
    Iterator<Part> candidates = waiting.iterator();
    while (parts.size() < maxWrites && (waitingBuckets & ~blocked) != 0 && candidates.hasNext()) {
      Part part = candidates.next();
      boolean sharesBucket = (part.buckets() & taken) != 0;
      if ((part.buckets() & blocked) != 0 || (bytes >= SPREAD_BYTES && !sharesBucket)) {
        if (sharesBucket) {
          // Going on would make the receipt claim this part.
          break;
        }
        blocked |= part.buckets();
        continue;
      }
      if (!parts.isEmpty() && (part.event() != null || bytes + part.bytes() > maxBytes)) {
        break;
      }
      candidates.remove();
      count(part, -1);
      parts.add(part);
      taken |= part.buckets();
      bytes += part.bytes();
      if (part.event() != null) {
        break;
      }
    }
    runningBuckets |= taken;
    return parts.isEmpty() ? null : new Batch(table, parts);
  }

  void finish(Batch batch) {
    runningBuckets &= ~batch.buckets();
  }

  private void count(Part part, int change) {
    for (long rest = part.buckets(); rest != 0; rest &= rest - 1) {
      int bucket = Long.numberOfTrailingZeros(rest);
      waitingInBucket[bucket] += change;
      waitingBuckets &= ~(1L << bucket);
      waitingBuckets |= waitingInBucket[bucket] > 0 ? 1L << bucket : 0;
    }
  }
}
