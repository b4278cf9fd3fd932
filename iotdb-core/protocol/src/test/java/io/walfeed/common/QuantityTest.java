package io.walfeed.common;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.Test;

public class QuantityTest {
  @Test
  public void sizesAreReadAsPeopleTypeThem() {
    Map.of(
            "7",
            7L,
            "7B",
            7L,
            "2k",
            2_048L,
            " 512 kib",
            524_288L,
            "16MB",
            16_777_216L,
            "1 GiB",
            1_073_741_824L)
        .forEach((typed, bytes) -> assertEquals(typed, (long) bytes, Quantity.BYTES.parse(typed)));
    for (String bad : List.of("", "-1MB", "1.5GB", "MB", "1s", "9999999999TB")) {
      assertThrows(bad, IllegalArgumentException.class, () -> Quantity.BYTES.parse(bad));
    }
  }

  @Test
  public void anAgeNeedsItsUnit() {
    Map.of("90s", 90_000L, "15m", 900_000L, "2h", 7_200_000L, "1d", 86_400_000L)
        .forEach(
            (typed, ms) ->
                assertEquals(OptionalLong.of(ms), Quantity.MILLISECONDS.parseWithSuffix(typed)));
    for (String bad : List.of("90", " 90 ", "1w", "2026-03-01", "99999999999999999d")) {
      assertEquals(bad, OptionalLong.empty(), Quantity.MILLISECONDS.parseWithSuffix(bad));
    }
  }
}
