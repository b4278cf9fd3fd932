package io.walfeed.log;

import static io.walfeed.wal.Entries.row;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.fail;

import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.Fuzzer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

public class RegionTapTest extends RegionTestBase {
  private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

  @Rule public final Timeout hang = Timeout.millis(Fuzzer.TIMEOUT_MS);

  @Test
  public void anEntryArrivesWhenItIsAcceptedNotWhenItIsWritten() throws IOException {
    long start = clock.millis();
    region.retain().accept(row(0), row(1));
    clock.advance(5);
    region.accept(row(2));
    clock.advance(-3);
    region.write(row(3));
    region.roll();
    region.write(row(4));
    ArrivalIndex index = log().arrivals(0);
    long[] after = {0, 0, 5, 5};
    for (int i = 0; i < after.length; i++) {
      assertEquals(start + after[i], index.timeOf((long) i * ROW_BYTES));
    }
    assertEquals(start + 5, log().arrivals(1).timeOf(0));
  }

  @Test
  public void theWatermarkWaitsForBufferedEntries() throws IOException {
    long accepted = clock.millis();
    region.retain().accept(row(0));
    long later = clock.advance(100);
    assertEquals(accepted, region.tap().watermarkMs());
    region.write();
    assertEquals(later, region.tap().watermarkMs());
  }

  @Test
  public void anEventFollowsWritesThatWereStillBuffered() throws IOException {
    region.retain().accept(row(0), row(1));
    region.record(LOAD);
    assertEquals(LogPosition.at(0, 2L * ROW_BYTES), events().get(0).position());
  }

  @Test
  public void aRegionWithoutSubscribersIsLeftAlone() {
    region.accept(row(0));
    region.tap().batchStarted(System.nanoTime() - SECOND);
    region.record(LOAD);
    assertEquals(0, log().tail().offset());
    assertEquals(SECOND, region.tap().waitNanos(SECOND));
  }

  @Test
  public void aRetainedRegionsBatchHasADeadline() throws IOException {
    region.retain().tap().batchStarted(System.nanoTime() - SECOND);
    assertEquals(0, region.tap().waitNanos(SECOND));
  }

  @Test
  public void aBarrierEndsTheHostsWaitAndReturnsWhenTheWalCloses() throws Exception {
    CountDownLatch woken = new CountDownLatch(1);
    RegionTap tap = new RegionTap(log(), region.context(), 0, woken::countDown);
    tap.entryAccepted(WriteOrigin.UNINDEXED);
    FutureTask<Void> barrier =
        new FutureTask<>(
            () -> {
              tap.awaitWritten(RegionTap.barrierDeadline());
              return null;
            });
    new Thread(barrier).start();
    woken.await();
    assertEquals(0, tap.waitNanos(SECOND));
    assertFalse(barrier.isDone());
    tap.closed();
    barrier.get();
    assertEquals(SECOND, tap.waitNanos(SECOND));
  }

  @Test
  public void aBarrierWaitsForNoEntryThatTheHostRefusedOrFailedToSerialize() throws IOException {
    RegionTap tap = new RegionTap(region.retain().log(), region.context(), 0, () -> fail("waited"));
    log().followUntil(Long.MAX_VALUE);
    tap.entryAccepted(WriteOrigin.UNINDEXED);
    tap.entryRefused(WriteOrigin.UNINDEXED);
    tap.awaitWritten(RegionTap.barrierDeadline());
    IntStream.range(0, 3).forEach(entry -> tap.entryAccepted(WriteOrigin.UNINDEXED));
    tap.batchWritten(List.of(ROW_BYTES), ByteBuffer.allocate(ROW_BYTES + 9), ROW_BYTES + 9, 100);
    tap.awaitWritten(RegionTap.barrierDeadline());
    assertNull(log().pending().find(0, 0));
  }
}
