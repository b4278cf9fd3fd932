package io.walfeed.replay.verify;

import static org.junit.Assert.assertEquals;

import java.util.Map;
import java.util.stream.Collectors;
import org.junit.Test;

public class RangeChecksumsTest {
  @Test
  public void eachPointCountsInItsOwnRangeUpToTheEndsOfTime() {
    RangeChecksums checksums = new RangeChecksums(1000, null);
    for (long time :
        new long[] {
          0, 999, 1000, 999, -1, -1000, -1001, Long.MIN_VALUE, Long.MAX_VALUE, Long.MIN_VALUE + 1
        }) {
      checksums.add(7, time, 1);
    }
    assertEquals(
        Map.of(
            -9_223_372_036_854_776L,
            2L,
            -2L,
            1L,
            -1L,
            2L,
            0L,
            3L,
            1L,
            1L,
            9_223_372_036_854_775L,
            1L),
        checksums.ranges().stream()
            .collect(Collectors.toMap(range -> range, range -> checksums.sum(range).count())));
  }
}
