package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.protocol.LogPosition;
import java.util.Random;
import org.junit.Test;

public class PositionTest {
  private static final RegionStream STREAM = new RegionStream(1, 3, 0x0123456789ABCDEFL);
  private static final Position SAMPLE = new Position(STREAM, LogPosition.ofRow(7, 70_000, 5), 2);

  @Test
  public void storedStringsStayReadable() {
    assertEquals("w1AQMBI0VniavN7wfwogQL2Wz_Uw", SAMPLE.toString());
    assertEquals(SAMPLE, Position.parse("w1AQMBI0VniavN7wfwogQL2Wz_Uw"));
  }

  @Test
  public void everyPositionRoundTrips() {
    Random random = new Random(1);
    for (int i = 0; i < 5_000; i++) {
      RegionStream stream = new RegionStream(random.nextInt(), random.nextInt(), random.nextLong());
      long item = (random.nextBoolean() ? LogPosition.FIRST_ROW : 0) + (random.nextInt() >>> 1);
      LogPosition place =
          new LogPosition(random.nextLong() >>> (1 + i % 63), random.nextLong() >>> 1, item);
      Position position = new Position(stream, place, i);
      assertEquals(position, Position.parse(position.toString()));
      assertEquals(position, Position.of(stream, position.sortKey()));
    }
  }

  @Test
  public void anyChangedOrMissingCharacterIsNoticed() {
    String text = SAMPLE.toString();
    for (int i = 0; i < text.length(); i++) {
      String head = text.substring(0, i);
      assertThrows(IllegalArgumentException.class, () -> Position.parse(head));
      for (char other = ' '; other < 127; other++) {
        String changed = head + other + text.substring(i + 1);
        if (!changed.equals(text)) {
          assertThrows(changed, IllegalArgumentException.class, () -> Position.parse(changed));
        }
      }
    }
  }

  @Test
  public void onlyPositionsOfOneStreamHaveAnOrder() {
    assertTrue(new Position(STREAM, LogPosition.at(7, 70_000), 9).isBefore(SAMPLE));
    assertTrue(SAMPLE.isBefore(new Position(STREAM, LogPosition.at(8, 0), 0)));
    Position reborn = new Position(new RegionStream(1, 3, 5), LogPosition.ZERO, 0);
    assertThrows(IllegalArgumentException.class, () -> reborn.compareTo(SAMPLE));
  }
}
