package io.walfeed.replay.schedule;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * Slices in order, from which any may be removed. A worker passes over the slices of all other
 * workers, so their buckets are kept in one array, where that costs no cache miss.
 */
final class SliceList {
  private static final int SMALLEST = 16;

  private @Nullable ChangeSlice[] slices = new ChangeSlice[SMALLEST];

  /** 0 where a slice was removed. */
  private long[] buckets = new long[SMALLEST];

  private int first;
  private int end;
  private int count;

  boolean isEmpty() {
    return count == 0;
  }

  void add(ChangeSlice slice) {
    if (end == slices.length) {
      compact();
    }
    slices[end] = slice;
    buckets[end++] = slice.buckets();
    count++;
  }

  /** The first index to look at. Indexes hold until the next call of this or of {@link #add}. */
  int start() {
    while (first < end && buckets[first] == 0) {
      first++;
    }
    if (end - first > 8 * count + SMALLEST) {
      compact();
    }
    return first;
  }

  int end() {
    return end;
  }

  /** 0 if the slice at that index was removed. */
  long bucketsAt(int index) {
    return buckets[index];
  }

  ChangeSlice get(int index) {
    return requireNonNull(slices[index]);
  }

  void remove(int index) {
    slices[index] = null;
    buckets[index] = 0;
    count--;
  }

  private void compact() {
    ChangeSlice[] kept = new ChangeSlice[2 * count + SMALLEST];
    long[] keptBuckets = new long[kept.length];
    int next = 0;
    for (int i = first; i < end; i++) {
      if (buckets[i] != 0) {
        kept[next] = get(i);
        keptBuckets[next++] = buckets[i];
      }
    }
    slices = kept;
    buckets = keptBuckets;
    first = 0;
    end = next;
  }
}
