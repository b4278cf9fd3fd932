package io.walfeed.transcode;

import java.util.Set;

/**
 * A finished batch, in {@code bytes[start, end)}. Its array is from the buffer pool, and several
 * groups may hold it. The writer leaves room on both sides for its framing.
 *
 * @param items the number of tablets or changes
 * @param tables every table that its rows or events may belong to; empty in the tree model
 */
public record EncodedBatch(byte[] bytes, int start, int end, int items, Set<String> tables) {
  public static final EncodedBatch EMPTY = new EncodedBatch(new byte[0], 0, 0, 0, Set.of());

  public boolean isEmpty() {
    return items == 0;
  }

  public int length() {
    return end - start;
  }
}
