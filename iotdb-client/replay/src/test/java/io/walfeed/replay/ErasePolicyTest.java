package io.walfeed.replay;

import static io.walfeed.replay.ErasePolicy.Verdict.ERASE;
import static io.walfeed.replay.ErasePolicy.Verdict.PAST_TTL;
import static io.walfeed.replay.ErasePolicy.Verdict.REPLICA_MISSING;
import static io.walfeed.replay.ErasePolicy.Verdict.UNEXPLAINED;
import static io.walfeed.replay.ErasePolicy.Verdict.UNSELECTED;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.protocol.StreamId;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.junit.Test;

public class ErasePolicyTest {
  private static final TableId PLANT = TableId.tree("root.p");
  private static final TableId PUMPS = new TableId("p", "pumps");
  private static final ErasePolicy.Doubts NO_DOUBTS = new ErasePolicy.Doubts(Long.MIN_VALUE, false);

  private Supplier<ErasePolicy.Doubts> doubts = () -> NO_DOUBTS;
  private String topicPath = "root.**";
  private boolean allowErase;
  private long offset;

  private static Event notice(String path, long startTime, long endTime) {
    return new Event(
        Event.Kind.UNOBSERVED, List.of(path), null, List.of(), List.of(), startTime, endTime);
  }

  private static Copy suspect(String path, long startTime, long endTime) {
    return Copy.of(Copy.Kind.SUSPECT, "root.p", notice(path, startTime, endTime));
  }

  private ErasePolicy policy(Copy copy, TableId table, Key device) {
    Selection selection =
        new Selection(
            FakeSource.topic(!table.isTree(), Map.of("path", topicPath), List.of(), Set.of()));
    return ErasePolicy.of(
        copy, new Device(table, device, true, null), selection, allowErase, doubts);
  }

  private ErasePolicy policy(Copy copy, String device) {
    return policy(copy, PLANT, Key.device("root.p." + device));
  }

  @Test
  public void hiddenTtlsStopACopyThatWouldEraseAndNoOther() {
    ReplayException hidden = new ReplayException("hidden");
    doubts = () -> new ErasePolicy.Doubts(Long.MIN_VALUE, false, hidden);
    Copy copy = suspect("root.p.a.x", 1, 2);
    assertEquals(UNEXPLAINED, policy(copy, "a").judge("x", 3));
    assertEquals(
        hidden, assertThrows(ReplayException.class, () -> policy(copy, "a").judge("x", 2)));
    allowErase = true;
    assertEquals(ERASE, policy(copy, "a").judge("x", 2));
  }

  @Test
  public void mergedCopiesEraseOnlyWhatEachCauseNames() {
    Copy merged = suspect("root.p.a.x", 1, 2).merge(suspect("root.p.b.*", 8, 9));
    assertEquals(ERASE, policy(merged, "a").judge("x", 2));
    assertEquals(ERASE, policy(merged, "b").judge("y", 8));
    assertEquals("between the times", UNEXPLAINED, policy(merged, "a").judge("x", 5));
    assertEquals("the other's times", UNEXPLAINED, policy(merged, "a").judge("x", 8));
    assertEquals("another series", UNEXPLAINED, policy(merged, "a").judge("y", 1));
    assertEquals("another device", UNEXPLAINED, policy(merged, "c").judge("x", 1));
  }

  @Test
  public void tooManyPathsWidenWhatIsReadAndNotWhatIsErased() {
    Copy merged = suspect("root.p.d.x", 1, 1);
    for (int device = 0; device < 1100; device++) {
      merged = merged.merge(suspect("root.p.d" + device + ".x", 1, 1));
    }
    assertEquals(Set.of(), merged.paths());
    assertEquals(ERASE, policy(merged, "d1099").judge("x", 1));
    assertEquals(UNEXPLAINED, policy(merged, "other").judge("x", 1));
  }

  @Test
  public void aTableDeleteNamesItsTagsAndColumns() {
    List<Event.TagMatch> tags =
        List.of(new Event.TagMatch(0, "site", "a"), new Event.TagMatch(1, "line", null));
    Event delete = new Event(Event.Kind.DELETE, List.of(), "pumps", tags, List.of("v"), 0, 9);
    Copy copy = Copy.of(Copy.Kind.CROSSED, "p", delete);
    Key named = new Key(Map.of(ColumnId.tag("site"), "a"));
    Key other = new Key(Map.of(ColumnId.tag("site"), "a", ColumnId.tag("line"), "1"));
    assertEquals(ERASE, policy(copy, PUMPS, named).judge("v", 1));
    assertEquals(UNEXPLAINED, policy(copy, PUMPS, named).judge("w", 1));
    assertEquals(UNEXPLAINED, policy(copy, PUMPS, named).judge(null, 1));
    assertEquals(UNEXPLAINED, policy(copy, PUMPS, other).judge("v", 1));
  }

  @Test
  public void aTtlAMissingReplicaOrAGapKeepsThePointUnlessErasingIsAllowed() {
    Copy copy = suspect("root.p.**", Long.MIN_VALUE, Long.MAX_VALUE);
    Copy gap = Copy.everything(Copy.Kind.GAP);
    assertEquals(ERASE, policy(copy, "a").judge("x", Long.MIN_VALUE));
    assertEquals(UNEXPLAINED, policy(gap, "a").judge("x", 1));
    doubts = () -> new ErasePolicy.Doubts(5, false);
    assertEquals(PAST_TTL, policy(copy, "a").judge("x", 5));
    assertEquals(ERASE, policy(copy, "a").judge("x", 6));
    doubts = () -> new ErasePolicy.Doubts(5, true);
    assertEquals(REPLICA_MISSING, policy(copy, "a").judge("x", 6));
    allowErase = true;
    assertEquals(ERASE, policy(gap, "a").judge("x", 5));
  }

  @Test
  public void noFlagErasesWhatTheQueryCouldNotHaveReturned() {
    allowErase = true;
    topicPath = "root.p.*.x";
    Copy gap = Copy.everything(Copy.Kind.GAP);
    assertEquals(UNSELECTED, policy(gap, "a").judge("y", 1));
    doubts =
        () -> {
          throw new ReplayException("GRANT");
        };
    assertThrows(ReplayException.class, () -> policy(gap, "a").judge("x", 1));
  }

  private Origin next(int node, long arrivalMs) {
    return new Origin(
        new StreamId(node, 1, 7),
        LogPosition.at(0, offset),
        LogPosition.at(0, ++offset),
        arrivalMs);
  }

  private Work write(int node, long arrivalMs, long... times) {
    Values x = new Values(ColumnId.field("x"), ValueType.INT32, times.length);
    Rows rows = Rows.ofDevice(List.of(), Key.device("root.p.a"), times, List.of(x));
    return new Work.Insert(next(node, arrivalMs), PLANT, rows);
  }

  @Test
  public void aCrossedWriteMayEraseItsOwnPointsAndOnlyAfterADelete() {
    Scheduler scheduler =
        new Scheduler(new Scheduler.Limits(1, 1, 1, 1), Map.of(), List.of(), List::of);
    scheduler.admit(write(1, 100_000, 1));
    scheduler.admit(write(2, 1_000, 1, 9));
    assertEquals(List.of(), List.copyOf(scheduler.snapshot().copies()).get(0).erasable());

    Event delete = notice("root.p.b.*", 0, 0).withKind(Event.Kind.DELETE);
    scheduler.admit(new Work.Other(next(1, 100_001), "root.p", false, delete));
    scheduler.admit(write(2, 1_001, 9, 1));
    Copy copy = List.copyOf(scheduler.snapshot().copies()).get(0);
    assertEquals(ERASE, policy(copy, "a").judge("x", 1));
    assertEquals(ERASE, policy(copy, "a").judge("x", 9));
    assertEquals(UNEXPLAINED, policy(copy, "a").judge("x", 5));
    assertEquals(UNEXPLAINED, policy(copy, "a").judge("y", 1));

    for (int time = 0; time < Copy.MAX_WEIGHT; time++) {
      scheduler.admit(write(2, 1_002, time));
    }
    copy = copy.merge(List.copyOf(scheduler.snapshot().copies()).get(0));
    assertTrue(copy.erasable().stream().mapToInt(Extent::weight).sum() < Copy.MAX_WEIGHT + 10);
  }
}
