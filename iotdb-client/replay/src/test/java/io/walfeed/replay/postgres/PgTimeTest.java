package io.walfeed.replay.postgres;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.Test;

public class PgTimeTest {
  private static final long SECONDS_TO_2000 = 946_684_800;

  @Test
  public void aTimeIsExactOrRefused() throws Exception {
    for (TimeUnit unit : List.of(MILLISECONDS, MICROSECONDS, NANOSECONDS)) {
      assertEquals(-1_000_000, PgTime.timestamp(unit.convert(SECONDS_TO_2000 - 1, SECONDS), unit));
      assertRefused(Long.MIN_VALUE, unit);
    }
    assertRefused(Long.MAX_VALUE, MILLISECONDS);
    assertRefused(1, NANOSECONDS);
  }

  private static void assertRefused(long time, TimeUnit unit) {
    assertThrows(UnstorableValueException.class, () -> PgTime.timestamp(time, unit));
  }

  @Test
  public void boundsRoundInwardsAndSaturate() {
    long justAfter2000 = SECONDS.toNanos(SECONDS_TO_2000) + 1;
    assertEquals(1, PgTime.lowerBound(justAfter2000, NANOSECONDS));
    assertEquals(0, PgTime.upperBound(justAfter2000, NANOSECONDS));
    assertEquals(Long.MIN_VALUE, PgTime.lowerBound(Long.MIN_VALUE, MILLISECONDS));
    assertEquals(Long.MAX_VALUE, PgTime.upperBound(Long.MAX_VALUE, MILLISECONDS));
  }
}
