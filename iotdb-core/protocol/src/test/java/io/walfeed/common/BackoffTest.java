package io.walfeed.common;

import static org.junit.Assert.assertEquals;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.Test;

public class BackoffTest {
  private final Backoff backoff = new Backoff(50, 3_000);

  @Test
  public void pausesDoubleUpToTheLimit() {
    assertEquals(
        List.of(0L, 50L, 100L, 200L, 400L, 800L, 1_600L, 3_000L, 3_000L),
        IntStream.range(0, 9).mapToObj(backoff::pauseMs).toList());
  }

  @Test
  public void aLongOutageNeverOverflows() {
    IntStream.concat(IntStream.range(7, 200), IntStream.of(Integer.MAX_VALUE))
        .forEach(failures -> assertEquals("after " + failures, 3_000, backoff.pauseMs(failures)));
  }

  @Test
  public void jitterTakesOffAtMostHalf() {
    assertEquals(100, backoff.jitteredMs(3, 0));
    assertEquals(200, backoff.jitteredMs(3, 1));
  }
}
