package io.walfeed.log;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import io.walfeed.wal.Fuzzer;
import io.walfeed.wal.Together;
import java.nio.ByteBuffer;
import java.util.stream.LongStream;
import org.junit.Test;

public class PendingWindowTest {
  private static final int LIMIT = 100_000;
  private static final int CHUNK = 872;

  private final PendingWindow.NodeLimit allowance = new PendingWindow.NodeLimit(LIMIT);
  private final PendingWindow window = new PendingWindow(allowance);

  private static void offer(PendingWindow to, long number, long nowMs) {
    to.offer(0, number * CHUNK, ByteBuffer.allocate(CHUNK), nowMs);
  }

  private static long held(PendingWindow in) {
    return LongStream.range(0, 1000).filter(number -> in.find(0, number * CHUNK) != null).count();
  }

  @Test
  public void keepsACopyOfTheBytesAtTheirPlace() {
    ByteBuffer hosts = ByteBuffer.wrap(new byte[] {1, 2, 3});
    window.offer(2, 10, hosts, 0);
    hosts.put(0, (byte) 9);
    assertEquals(3, hosts.remaining());
    assertArrayEquals(new byte[] {1, 2, 3}, window.find(2, 12).bytes());
    assertNull(window.find(2, 9));
    assertNull(window.find(2, 13));
    assertNull(window.find(3, 10));
  }

  @Test
  public void dropsTheOldestForRoomButNothingForWhatCannotFit() {
    LongStream.range(0, 150).forEach(number -> offer(window, number, 0));
    window.offer(1, 0, ByteBuffer.allocate(LIMIT), 0);
    assertNull(window.find(1, 0));
    assertNull(window.find(0, 49 * CHUNK));
    assertEquals(100, held(window));
  }

  @Test
  public void aBusyRegionMakesRoomForANewcomerAndGetsItBack() {
    PendingWindow newcomer = new PendingWindow(allowance);
    for (int number = 0; number < 400; number++) {
      offer(window, number, 500);
      if (number >= 200) {
        offer(newcomer, number, 0);
      }
    }
    assertEquals(50, held(window));
    assertEquals(50, held(newcomer));
    newcomer.expire(1000);
    window.expire(1000);
    LongStream.range(400, 450).forEach(number -> offer(window, number, 1000));
    assertEquals(100, held(window));
  }

  @Test(timeout = Fuzzer.TIMEOUT_MS)
  public void regionsWritingAtOnceStayWithinTheLimitAndReturnItAll() throws Exception {
    Together.run(
        8,
        random -> {
          PendingWindow own = new PendingWindow(allowance);
          for (int step = 0; step < 10_000; step++) {
            own.offer(step, 0, ByteBuffer.allocate(1 + random.nextInt(LIMIT / 10)), step);
            assertTrue(allowance.usedBytes() <= LIMIT);
            own.expire(step + random.nextInt(1100));
          }
          own.expire(Long.MAX_VALUE);
        });
    assertEquals(0, allowance.usedBytes());
    LongStream.range(0, 100).forEach(number -> offer(window, number, 0));
    assertEquals(100, held(window));
  }
}
