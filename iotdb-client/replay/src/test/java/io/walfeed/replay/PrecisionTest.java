package io.walfeed.replay;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import org.junit.Test;

public class PrecisionTest {
  private static final long SECONDS_TO_2000 = 946_684_800;

  @Test
  public void aTimeIsExactOrRefused() throws Exception {
    for (Precision precision : Precision.values()) {
      assertEquals(-1_000_000, precision.toPostgres((SECONDS_TO_2000 - 1) * precision.perSecond()));
      assertThrows(UnholdableException.class, () -> precision.toPostgres(Long.MIN_VALUE));
    }
    assertThrows(UnholdableException.class, () -> Precision.MS.toPostgres(Long.MAX_VALUE));
    assertThrows(UnholdableException.class, () -> Precision.NS.toPostgres(1));
  }

  @Test
  public void boundsRoundInwardsAndSaturate() {
    long justAfter2000 = SECONDS_TO_2000 * Precision.NS.perSecond() + 1;
    assertEquals(1, Precision.NS.lowerBound(justAfter2000));
    assertEquals(0, Precision.NS.upperBound(justAfter2000));
    assertEquals(Long.MIN_VALUE, Precision.MS.lowerBound(Long.MIN_VALUE));
    assertEquals(Long.MAX_VALUE, Precision.MS.upperBound(Long.MAX_VALUE));
  }
}
