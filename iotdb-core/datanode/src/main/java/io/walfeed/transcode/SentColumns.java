package io.walfeed.transcode;

import java.util.Arrays;

/**
 * Where the batch being written has its last few lists of columns, so that a row can refer to one.
 * A fleet has few kinds of device, which may alternate. It holds only indexes into the batch.
 */
final class SentColumns {
  static final int NONE = -1;

  private static final int CAPACITY = 16;

  private final int[] starts = new int[CAPACITY];
  private final int[] ends = new int[CAPACITY];
  private int added;

  /** Where an earlier list with the bytes of {@code batch[start, end)} starts, or NONE. */
  int find(byte[] batch, int start, int end) {
    for (int i = 0; i < Math.min(added, CAPACITY); i++) {
      if (Arrays.equals(batch, starts[i], ends[i], batch, start, end)) {
        return starts[i];
      }
    }
    return NONE;
  }

  /** Takes the place of the oldest, if there is no room. */
  void add(int start, int end) {
    starts[added % CAPACITY] = start;
    ends[added++ % CAPACITY] = end;
  }

  void clear() {
    added = 0;
  }
}
