package io.walfeed.replay.backfill;

import static io.walfeed.replay.write.ErasePolicy.Decision.ERASE;
import static io.walfeed.replay.write.ErasePolicy.Decision.PAST_TTL;
import static io.walfeed.replay.write.ErasePolicy.Decision.REPLICA_MISSING;
import static io.walfeed.replay.write.ErasePolicy.Decision.UNEXPLAINED;
import static io.walfeed.replay.write.ErasePolicy.Decision.UNSELECTED;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Delete.TagMatch;
import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicSelection;
import io.walfeed.common.DataType;
import io.walfeed.replay.backfill.BackfillErasePolicy.Doubts;
import io.walfeed.replay.model.Backfill;
import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FeedItem;
import io.walfeed.replay.model.FeedItem.RangeEvent;
import io.walfeed.replay.model.FeedItem.RangeEvent.Kind;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.schedule.Scheduler;
import io.walfeed.replay.source.FakeSource;
import io.walfeed.replay.source.SourceDevice;
import io.walfeed.replay.support.FatalException;
import io.walfeed.replay.write.ErasePolicy;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.junit.Test;

public class BackfillErasePolicyTest {
  private static final TableId PLANT = TableId.tree("root.p");
  private static final TableId PUMPS = new TableId("p", "pumps");
  private static final Doubts NO_DOUBTS = new Doubts(Long.MIN_VALUE, false, null);

  private Supplier<Doubts> doubts = () -> NO_DOUBTS;
  private String topicPath = "root.**";
  private boolean allowErase;
  private long offset;

  private RangeEvent event(ChangeOrigin origin, Kind kind, String path, long start, long end) {
    PointSet points = new PointSet(List.of(path), List.of(), List.of(), start, end, List.of());
    return new RangeEvent(origin, kind, "root.p", false, null, points);
  }

  private Backfill suspect(String path, long startTime, long endTime) {
    return Backfill.of(
        Backfill.Kind.SUSPECT, event(next(1, 0), Kind.UNOBSERVED, path, startTime, endTime));
  }

  private ErasePolicy policy(Backfill backfill, TableId table, DeviceKey device) {
    TopicSelection selection =
        new TopicSelection(
            FakeSource.topic(!table.isTree(), Map.of("path", topicPath), List.of(), Set.of()),
            false);
    return new BackfillErasePolicy(
        backfill, new SourceDevice(table, device, null), selection, allowErase, doubts);
  }

  private ErasePolicy policy(Backfill backfill, String device) {
    return policy(backfill, PLANT, DeviceKey.device("root.p." + device));
  }

  @Test
  public void hiddenTtlsStopABackfillThatWouldEraseAndNoOther() {
    FatalException hidden = new FatalException("hidden");
    doubts = () -> new Doubts(Long.MIN_VALUE, false, hidden);
    Backfill backfill = suspect("root.p.a.x", 1, 2);
    assertEquals(UNEXPLAINED, policy(backfill, "a").decide("x", 3));
    assertEquals(
        hidden, assertThrows(FatalException.class, () -> policy(backfill, "a").decide("x", 2)));
    allowErase = true;
    assertEquals(ERASE, policy(backfill, "a").decide("x", 2));
  }

  @Test
  public void mergedBackfillsEraseOnlyWhatEachCauseNames() {
    Backfill merged = suspect("root.p.a.x", 1, 2).merge(suspect("root.p.b.*", 8, 9));
    assertEquals(ERASE, policy(merged, "a").decide("x", 2));
    assertEquals(ERASE, policy(merged, "b").decide("y", 8));
    assertEquals("between the times", UNEXPLAINED, policy(merged, "a").decide("x", 5));
    assertEquals("the other's times", UNEXPLAINED, policy(merged, "a").decide("x", 8));
    assertEquals("another series", UNEXPLAINED, policy(merged, "a").decide("y", 1));
    assertEquals("another device", UNEXPLAINED, policy(merged, "c").decide("x", 1));
  }

  @Test
  public void tooManyPathsWidenWhatIsReadAndNotWhatIsErased() {
    Backfill merged = suspect("root.p.d.x", 1, 1);
    for (int device = 0; device < 1100; device++) {
      merged = merged.merge(suspect("root.p.d" + device + ".x", 1, 1));
    }
    assertEquals(Set.of(), merged.paths());
    assertEquals(ERASE, policy(merged, "d1099").decide("x", 1));
    assertEquals(UNEXPLAINED, policy(merged, "other").decide("x", 1));
  }

  @Test
  public void aTableDeleteNamesItsTagsAndColumns() {
    List<TagMatch> tags = List.of(new TagMatch(0, "site", "a"), new TagMatch(1, "line", null));
    PointSet points = new PointSet(List.of(), tags, List.of("v"), 0, 9, List.of());
    RangeEvent delete = new RangeEvent(next(1, 0), Kind.DELETE, "p", true, "pumps", points);
    Backfill backfill = Backfill.of(Backfill.Kind.CROSSED, delete);
    DeviceKey named = new DeviceKey(Map.of(ColumnId.tag("site"), "a"));
    DeviceKey other = new DeviceKey(Map.of(ColumnId.tag("site"), "a", ColumnId.tag("line"), "1"));
    assertEquals(ERASE, policy(backfill, PUMPS, named).decide("v", 1));
    assertEquals(UNEXPLAINED, policy(backfill, PUMPS, named).decide("w", 1));
    assertEquals(UNEXPLAINED, policy(backfill, PUMPS, named).decide(null, 1));
    assertEquals(UNEXPLAINED, policy(backfill, PUMPS, other).decide("v", 1));
  }

  @Test
  public void aTtlAMissingReplicaOrAGapKeepsThePointUnlessErasingIsAllowed() {
    Backfill backfill = suspect("root.p.**", Long.MIN_VALUE, Long.MAX_VALUE);
    Backfill gap = Backfill.ofDatabase(Backfill.Kind.GAP, "");
    assertEquals(ERASE, policy(backfill, "a").decide("x", Long.MIN_VALUE));
    assertEquals(UNEXPLAINED, policy(gap, "a").decide("x", 1));
    doubts = () -> new Doubts(5, false, null);
    assertEquals(PAST_TTL, policy(backfill, "a").decide("x", 5));
    assertEquals(ERASE, policy(backfill, "a").decide("x", 6));
    doubts = () -> new Doubts(5, true, null);
    assertEquals(REPLICA_MISSING, policy(backfill, "a").decide("x", 6));
    allowErase = true;
    assertEquals(ERASE, policy(gap, "a").decide("x", 5));
  }

  @Test
  public void noFlagErasesWhatTheQueryCouldNotHaveReturned() {
    allowErase = true;
    topicPath = "root.p.*.x";
    Backfill gap = Backfill.ofDatabase(Backfill.Kind.GAP, "");
    assertEquals(UNSELECTED, policy(gap, "a").decide("y", 1));
    doubts =
        () -> {
          throw new FatalException("GRANT");
        };
    assertThrows(FatalException.class, () -> policy(gap, "a").decide("x", 1));
  }

  private ChangeOrigin next(int node, long arrivalMs) {
    RegionStream stream = new RegionStream(node, 1, 7);
    return new ChangeOrigin(
        Position.of(stream, 0, offset, 0), Position.of(stream, 0, ++offset, 0), arrivalMs);
  }

  private FeedItem write(int node, long arrivalMs, long... times) {
    ColumnValues x = new ColumnValues(ColumnId.field("x"), DataType.INT32, times.length);
    SourceRows rows =
        SourceRows.ofDevice(List.of(), DeviceKey.device("root.p.a"), times, List.of(x));
    return new FeedItem.Write(next(node, arrivalMs), PLANT, rows);
  }

  @Test
  public void aCrossedWriteMayEraseItsOwnPointsAndOnlyAfterADelete() {
    Scheduler scheduler =
        new Scheduler(new Scheduler.Limits(1, 1, 1, 1, 64), Map.of(), List.of(), List::of);
    scheduler.admit(write(1, 100_000, 1));
    scheduler.admit(write(2, 1_000, 1, 9));
    assertEquals(List.of(), scheduler.snapshot().backfills().get(0).erasable());

    scheduler.admit(event(next(1, 100_001), Kind.DELETE, "root.p.b.*", 0, 0));
    scheduler.admit(write(2, 1_001, 9, 1));
    Backfill backfill = scheduler.snapshot().backfills().get(0);
    assertEquals(ERASE, policy(backfill, "a").decide("x", 1));
    assertEquals(ERASE, policy(backfill, "a").decide("x", 9));
    assertEquals(UNEXPLAINED, policy(backfill, "a").decide("x", 5));
    assertEquals(UNEXPLAINED, policy(backfill, "a").decide("y", 1));

    for (int time = 0; time < Backfill.MAX_ERASABLE_SIZE; time++) {
      scheduler.admit(write(2, 1_002, time));
    }
    backfill = backfill.merge(scheduler.snapshot().backfills().get(0));
    assertTrue(
        backfill.erasable().stream().mapToInt(PointSet::storedSize).sum()
            < Backfill.MAX_ERASABLE_SIZE + 10);
  }
}
