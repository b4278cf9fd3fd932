package io.walfeed.client;

import io.walfeed.protocol.HistoryPart;
import io.walfeed.protocol.LogPosition;
import java.util.Arrays;

/** How a history's devices are spread over its positions, in a size that does not grow. */
final class DeviceCounts {
  private static final int BITS = 10;

  private final int[][] counts = new int[HistoryPart.COUNT][1 << BITS];

  private static int rangeOf(long hash) {
    return (int) (hash >>> (Long.SIZE - 1 - BITS));
  }

  void add(long hash) {
    counts[HistoryPositions.partOf(hash)][rangeOf(hash)]++;
  }

  /** It leaves out those in the same thousandth of the part as the position. */
  long before(int part, LogPosition position) {
    int end = position.equals(HistoryPart.END) ? 1 << BITS : rangeOf(position.file());
    return Arrays.stream(counts[part], 0, end).asLongStream().sum();
  }
}
