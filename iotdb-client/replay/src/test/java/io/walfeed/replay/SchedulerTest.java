package io.walfeed.replay;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.Test;

public class SchedulerTest {
  private static final StreamId STREAM = new StreamId(1, 1, 7);
  private static final StreamId OTHER_NODE = new StreamId(2, 1, 8);
  private static final StreamId OTHER_REGION = new StreamId(1, 2, 9);
  private static final TableId PLANT = TableId.tree("root.plant");
  private static final long NOON = 43_200_000;

  private long offset;

  private static Scheduler scheduler(int batchWrites, long batchBytes, long window, long bytes) {
    Scheduler.Limits limits = new Scheduler.Limits(batchWrites, batchBytes, window, bytes);
    return new Scheduler(limits, Map.of(), List.of(), List::of);
  }

  private static Scheduler batchesOf(int writes) {
    return scheduler(writes, 1 << 20, 1000, 1 << 20);
  }

  private Origin next(StreamId stream, long arrivalMs) {
    return new Origin(stream, LogPosition.at(0, offset), LogPosition.at(0, ++offset), arrivalMs);
  }

  private Work.Insert write(String device, StreamId stream, long arrivalMs) {
    Rows rows =
        Rows.ofDevice(List.of(), Key.device("root.plant." + device), new long[] {5}, List.of());
    return new Work.Insert(next(stream, arrivalMs), PLANT, rows);
  }

  private Work.Insert write(String device) {
    return write(device, STREAM, NOON);
  }

  private Work event(Event.Kind kind, long arrivalMs) {
    Event event = Event.ofRegion(kind, PLANT.database(), false);
    return new Work.Other(next(STREAM, arrivalMs), PLANT.database(), false, event);
  }

  private static long progress(Scheduler scheduler) {
    return scheduler.marks().get(STREAM).position().offset();
  }

  private static List<Copy.Kind> requested(Scheduler scheduler) {
    return scheduler.snapshot().copies().stream().map(copy -> copy.id().kind()).toList();
  }

  @Test
  public void aBatchTakesWhatIsThereUpToItsLimits() {
    Scheduler scheduler = batchesOf(3);
    scheduler.admit(write("a"));
    Batch first = scheduler.take();
    assertEquals(1, first.parts().size());
    for (int i = 0; i < 5; i++) {
      scheduler.admit(write("a"));
    }
    assertNull("the device is busy", scheduler.take());
    scheduler.finish(first);
    assertEquals(3, scheduler.take().parts().size());

    Scheduler small = scheduler(100, 2 * write("a").rows().heapBytes(), 1000, 1 << 20);
    List.of(write("a"), write("a"), write("a")).forEach(small::admit);
    assertEquals(2, small.take().parts().size());
  }

  @Test
  public void devicesRunSideBySideAndProgressCoversOnlyThePrefix() {
    Scheduler scheduler = batchesOf(1);
    List.of(write("a"), write("b"), write("b")).forEach(scheduler::admit);
    scheduler.admit(new Work.Skip(STREAM, LogPosition.at(0, 99)));
    Batch slow = scheduler.take();
    scheduler.finish(scheduler.take());
    scheduler.finish(scheduler.take());
    assertEquals(0, progress(scheduler));
    scheduler.finish(slow);
    assertEquals(99, progress(scheduler));
    assertTrue(scheduler.isIdle());
  }

  @Test
  public void aDeleteRunsAloneInItsTable() {
    Scheduler scheduler = batchesOf(10);
    List.of(write("a"), event(Event.Kind.DELETE, NOON), write("b")).forEach(scheduler::admit);
    for (boolean isDelete : new boolean[] {false, true, false}) {
      Batch batch = scheduler.take();
      assertEquals(1, batch.parts().size());
      assertEquals(isDelete, batch.parts().get(0).event() != null);
      assertNull(scheduler.take());
      scheduler.finish(batch);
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
    Work write = write("a");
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
    scheduler.admit(write("a", OTHER_NODE, NOON + Scheduler.CLOCK_MARGIN_MS + 1));
    assertEquals(List.of(), requested(scheduler));

    scheduler.admit(write("b", STREAM, NOON + 1));
    Copy.Id crossed = new Copy.Id(Copy.Kind.CROSSED, "root.plant", "");
    assertEquals(
        List.of(new Copy(crossed, Set.of("root.plant.b.*"), 5, 5, List.of(), 0)),
        scheduler.snapshot().copies());
  }

  @Test
  public void aCrossingIsNoticedAfterARestart() {
    Scheduler scheduler =
        new Scheduler(
            new Scheduler.Limits(1, 1, 1, 1),
            Map.of(OTHER_NODE, new Mark(LogPosition.at(0, 1), 0, NOON + 60_000)),
            List.of(),
            List::of);
    scheduler.admit(write("a"));
    assertEquals(List.of(Copy.Kind.CROSSED), requested(scheduler));
    assertNotNull(scheduler.take());
  }

  @Test
  public void whatTheFeedDoesNotTellIsReadFromIotdb() {
    Scheduler scheduler = batchesOf(1);
    scheduler.admit(event(Event.Kind.LOAD, NOON));
    assertEquals(List.of(Copy.Kind.LOADED), requested(scheduler));
    scheduler.admit(event(Event.Kind.UNOBSERVED, NOON));
    assertEquals(List.of(Copy.Kind.SUSPECT), requested(scheduler));
    scheduler.admit(event(Event.Kind.DROP_DATABASE, NOON));
    assertEquals(List.of(Copy.Kind.SUSPECT), requested(scheduler));

    scheduler.copiedUntil(NOON);
    scheduler.admit(event(Event.Kind.DELETE, NOON - 1));
    Copy restoring = List.copyOf(scheduler.snapshot().copies()).get(0);
    assertEquals(Copy.Kind.SUSPECT, restoring.id().kind());
    assertEquals(List.of(), restoring.erasable());
    scheduler.admit(event(Event.Kind.DELETE, NOON + 60_000));
    assertEquals(List.of(), requested(scheduler));
  }

  @Test
  public void bucketsArePartOfTheStoredFormat() {
    assertEquals(45, Long.numberOfTrailingZeros(Key.device("root.plant.d1").bucket()));
    Key tagged = new Key(Map.of(ColumnId.tag("site"), "é", ColumnId.tag("line"), "2"));
    assertEquals(62, Long.numberOfTrailingZeros(tagged.bucket()));
  }
}
