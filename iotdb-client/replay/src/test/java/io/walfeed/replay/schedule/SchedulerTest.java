package io.walfeed.replay.schedule;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.Source;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.Checkpoint;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.FeedItem.RangeEvent;
import io.walfeed.replay.model.FeedItem.RangeEvent.Kind;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.support.ReplayConfig;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.Test;

public class SchedulerTest {
  private static final RegionStream STREAM = new RegionStream(1, 1, 7);
  private static final RegionStream OTHER_NODE = new RegionStream(2, 1, 8);
  private static final RegionStream OTHER_REGION = new RegionStream(1, 2, 9);
  private static final TableId PLANT = TableId.tree("root.plant");
  private static final long NOON = 43_200_000;

  private long offset;

  private static Scheduler scheduler(int batchWrites, long batchBytes, long window, long bytes) {
    Scheduler.Limits limits = new Scheduler.Limits(batchWrites, batchBytes, window, bytes, 64);
    return new Scheduler(limits, Map.of(), List.of(), List::of);
  }

  private static Scheduler batchesOf(int writes) {
    return scheduler(writes, 1 << 20, 1000, 1 << 20);
  }

  private ChangeOrigin next(RegionStream stream, long arrivalMs) {
    return new ChangeOrigin(
        Position.of(stream, 0, offset, 0), Position.of(stream, 0, ++offset, 0), arrivalMs);
  }

  private FeedItem.Write write(String device, RegionStream stream, long arrivalMs) {
    SourceRows rows =
        SourceRows.ofDevice(
            List.of(), DeviceKey.device("root.plant." + device), new long[] {5}, List.of());
    return new FeedItem.Write(next(stream, arrivalMs), PLANT, rows);
  }

  private FeedItem.Write write(String device) {
    return write(device, STREAM, NOON);
  }

  private FeedItem event(Kind kind, long arrivalMs) {
    PointSet all =
        new PointSet(
            List.of("root.plant.**"),
            List.of(),
            List.of(),
            Long.MIN_VALUE,
            Long.MAX_VALUE,
            List.of());
    return new RangeEvent(next(STREAM, arrivalMs), kind, PLANT.database(), false, null, all);
  }

  private static long progress(Scheduler scheduler) {
    return scheduler.checkpoints().get(STREAM).position().sortKey()[1];
  }

  private static List<Backfill.Kind> requested(Scheduler scheduler) {
    return scheduler.snapshot().backfills().stream().map(backfill -> backfill.id().kind()).toList();
  }

  @Test
  public void fewerWorkersGetLargerBatchesUnlessTheSizeIsGiven() {
    ReplayConfig config = new ReplayConfig(Source.of("localhost", "root", ""), "topic", line -> {});
    assertEquals(
        List.of(32_768, 8_192, 4_096, 4_096),
        Stream.of(1, 4, 8, 32)
            .map(workers -> Scheduler.Limits.of(config, workers).batchWrites())
            .toList());
    config.batchWrites = 7;
    assertEquals(7, Scheduler.Limits.of(config, 1).batchWrites());
  }

  @Test
  public void aBatchTakesWhatIsThereUpToItsLimits() {
    Scheduler scheduler = batchesOf(3);
    scheduler.admit(write("a"));
    TargetTransaction first = scheduler.take();
    assertEquals(1, first.slices().size());
    for (int i = 0; i < 5; i++) {
      scheduler.admit(write("a"));
    }
    assertNull("the device is busy", scheduler.take());
    scheduler.finish(first);
    assertEquals(3, scheduler.take().slices().size());

    Scheduler small = scheduler(100, 2 * write("a").rows().heapBytes(), 1000, 1 << 20);
    List.of(write("a"), write("a"), write("a")).forEach(small::admit);
    assertEquals(2, small.take().slices().size());
  }

  @Test
  public void devicesRunSideBySideAndProgressCoversOnlyThePrefix() {
    Scheduler scheduler = batchesOf(1);
    List.of(write("a"), write("b"), write("b")).forEach(scheduler::admit);
    scheduler.admit(new FeedItem.Skip(Position.of(STREAM, 0, 99, 0)));
    TargetTransaction slow = scheduler.take();
    scheduler.finish(scheduler.take());
    scheduler.finish(scheduler.take());
    assertEquals(0, progress(scheduler));
    scheduler.finish(slow);
    assertEquals(99, progress(scheduler));
    assertTrue(scheduler.isIdle());
  }

  @Test
  public void aFleetsBacklogIsSharedAmongTheWorkersButATrickleIsOneTransaction() {
    Scheduler.Limits limits = new Scheduler.Limits(200, 1 << 20, 10_000, 1 << 24, 16);
    Scheduler scheduler = new Scheduler(limits, Map.of(), List.of(), List::of);
    for (int row = 0; row < 2000; row++) {
      scheduler.admit(write("d" + row % 500));
    }
    long running = 0;
    for (int worker = 0; worker < 3; worker++) {
      TargetTransaction transaction = scheduler.take();
      assertEquals(16, Long.bitCount(transaction.buckets()));
      assertEquals(0, running & transaction.buckets());
      running |= transaction.buckets();
    }

    Scheduler light = new Scheduler(limits, Map.of(), List.of(), List::of);
    for (int row = 0; row < 90; row++) {
      light.admit(write("d" + row));
    }
    assertEquals(90, light.take().slices().size());
  }

  @Test
  public void aDeleteRunsAloneInItsTable() {
    Scheduler scheduler = batchesOf(10);
    List.of(write("a"), event(Kind.DELETE, NOON), write("b")).forEach(scheduler::admit);
    for (boolean isDelete : new boolean[] {false, true, false}) {
      TargetTransaction transaction = scheduler.take();
      assertEquals(1, transaction.slices().size());
      assertEquals(isDelete, transaction.slices().get(0).deleted() != null);
      assertNull(scheduler.take());
      scheduler.finish(transaction);
    }
  }

  @Test
  public void theWindowIsBoundedInWritesAndInBytes() {
    long twoWrites = 2 * write("a").rows().heapBytes();
    for (Scheduler scheduler :
        List.of(scheduler(1, 1, 2, 1 << 20), scheduler(1, 1, 1000, twoWrites))) {
      scheduler.admit(write("a"));
      assertTrue(scheduler.hasRoom());
      scheduler.admit(write("a"));
      assertFalse(scheduler.hasRoom());
      scheduler.finish(scheduler.take());
      assertTrue(scheduler.hasRoom());
    }
  }

  @Test
  public void aRepeatedChangeIsPassedOver() {
    Scheduler scheduler = batchesOf(1);
    FeedItem write = write("a");
    scheduler.admit(write);
    scheduler.finish(scheduler.take());
    scheduler.admit(write);
    assertNull(scheduler.take());
  }

  @Test
  public void aWriteThatMayBeOlderThanAnotherNodesIsReadAgain() {
    Scheduler scheduler = batchesOf(1);
    scheduler.admit(write("a", OTHER_REGION, NOON + 60_000));
    scheduler.admit(write("a", STREAM, NOON));
    scheduler.admit(write("a", OTHER_NODE, NOON + ChangeOrigin.CLOCK_MARGIN_MS + 1));
    assertEquals(List.of(), requested(scheduler));

    scheduler.admit(write("b", STREAM, NOON + 1));
    Backfill.Id crossed = new Backfill.Id(Backfill.Kind.CROSSED, "root.plant", "");
    assertEquals(
        List.of(new Backfill(crossed, Set.of("root.plant.b.*"), 5, 5, List.of(), 0)),
        scheduler.snapshot().backfills());
  }

  private FeedItem.Write possibleRepeat(long arrivalMs) {
    FeedItem.Write plain = write("a", OTHER_NODE, arrivalMs);
    ChangeOrigin at = plain.origin();
    return new FeedItem.Write(
        new ChangeOrigin(at.position(), at.next(), arrivalMs, OTHER_NODE, true),
        PLANT,
        plain.rows());
  }

  @Test
  public void aRepeatOrAWriteThatIsCertainlyOlderChangesNoRowAndIsReadAgain() {
    Scheduler scheduler = batchesOf(10);
    scheduler.admit(write("a", STREAM, NOON));
    scheduler.admit(possibleRepeat(NOON + 60_000));
    assertEquals(List.of(Backfill.Kind.CROSSED), requested(scheduler));
    scheduler.admit(write("a", STREAM, NOON + 1_000));
    scheduler.admit(write("a", STREAM, NOON + 59_000));
    assertEquals(
        List.of(false, true, true, false),
        scheduler.take().slices().stream().map(ChangeSlice::keepsExisting).toList());
  }

  @Test
  public void aRepeatThatANewerDeleteMayCoverIsLeftToItsBackfill() {
    Scheduler scheduler = batchesOf(10);
    scheduler.admit(event(Kind.DELETE, NOON));
    scheduler.finish(scheduler.take());
    scheduler.admit(possibleRepeat(NOON - 1_000));
    assertTrue(scheduler.isIdle());
    assertEquals(List.of(Backfill.Kind.CROSSED), requested(scheduler));
  }

  @Test
  public void aCrossingIsNoticedAfterARestart() {
    Scheduler scheduler =
        new Scheduler(
            new Scheduler.Limits(1, 1, 1, 1, 64),
            Map.of(OTHER_NODE, new Checkpoint(Position.of(OTHER_NODE, 0, 1, 0), 0, NOON + 60_000)),
            List.of(),
            List::of);
    scheduler.admit(write("a"));
    assertEquals(List.of(Backfill.Kind.CROSSED), requested(scheduler));
    assertNotNull(scheduler.take());
  }

  @Test
  public void whatTheFeedDoesNotTellIsReadFromIotdb() {
    Scheduler scheduler = batchesOf(1);
    scheduler.admit(event(Kind.LOAD, NOON));
    assertEquals(List.of(Backfill.Kind.LOADED), requested(scheduler));
    scheduler.admit(event(Kind.UNOBSERVED, NOON));
    assertEquals(List.of(Backfill.Kind.SUSPECT), requested(scheduler));
    scheduler.admit(event(Kind.DROP_DATABASE, NOON));
    assertEquals(List.of(Backfill.Kind.SUSPECT), requested(scheduler));

    scheduler.setLastBackfillMs(NOON);
    scheduler.admit(event(Kind.DELETE, NOON - 1));
    Backfill restoring = scheduler.snapshot().backfills().get(0);
    assertEquals(Backfill.Kind.SUSPECT, restoring.id().kind());
    assertEquals(List.of(), restoring.erasable());
    scheduler.admit(event(Kind.DELETE, NOON + 60_000));
    assertEquals(List.of(), requested(scheduler));
  }

  @Test
  public void bucketsArePartOfTheStoredFormat() {
    assertEquals(45, Long.numberOfTrailingZeros(DeviceKey.device("root.plant.d1").bucket()));
    DeviceKey tagged = new DeviceKey(Map.of(ColumnId.tag("site"), "é", ColumnId.tag("line"), "2"));
    assertEquals(62, Long.numberOfTrailingZeros(tagged.bucket()));
  }
}
