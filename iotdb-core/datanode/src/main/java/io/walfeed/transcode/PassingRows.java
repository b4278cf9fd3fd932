package io.walfeed.transcode;

import io.walfeed.filter.Expression;
import io.walfeed.wal.format.InsertReader;
import java.util.List;

/** Which rows of what a reader has just read pass a topic's tag filter and value filter. */
final class PassingRows {
  private final RowTest[] tests;

  /** A bit for each row of the tablet that was tested last. */
  private long[] words = {};

  PassingRows(List<Expression> expressions, InsertReader reader) {
    tests = expressions.stream().map(one -> new RowTest(one, reader)).toArray(RowTest[]::new);
  }

  /** If true, the topic has no such filter, and the other methods need not be asked. */
  boolean areAll() {
    return tests.length == 0;
  }

  boolean testSingleRow() {
    return select(0, 1) != 0;
  }

  /** Tests those rows of a tablet. Only they may be asked about afterwards. */
  void testTablet(int from, int to) {
    int needed = (to >>> 6) + 1;
    if (words.length < needed) {
      words = new long[needed];
    }
    for (int first = from & -Long.SIZE; first < to; first += Long.SIZE) {
      int count = Math.min(Long.SIZE, to - first);
      words[first >>> 6] = select(first, -1L >>> (Long.SIZE - count));
    }
  }

  private long select(int first, long candidates) {
    long left = candidates;
    for (int i = 0; i < tests.length && left != 0; i++) {
      left = tests[i].select(first, left);
    }
    return left;
  }

  /** The first of the rows {@code [from, to)} that passes, or {@code to}. */
  int nextPassing(int from, int to) {
    return areAll() ? from : next(from, to, 0);
  }

  /** The first of the rows {@code [from, to)} that does not pass, or {@code to}. */
  int nextFailing(int from, int to) {
    return areAll() ? to : next(from, to, -1L);
  }

  private int next(int from, int to, long inversion) {
    for (int row = from; row < to; row = (row & -Long.SIZE) + Long.SIZE) {
      long rest = (words[row >>> 6] ^ inversion) >>> row;
      if (rest != 0) {
        return Math.min(to, row + Long.numberOfTrailingZeros(rest));
      }
    }
    return to;
  }

  void trim() {
    if (words.length > InsertReader.KEPT_SCRATCH_BYTES / Long.BYTES) {
      words = new long[0];
    }
  }
}
