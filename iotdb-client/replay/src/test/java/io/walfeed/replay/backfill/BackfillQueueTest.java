package io.walfeed.replay.backfill;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.replay.model.Backfill;
import java.util.List;
import java.util.Set;
import org.junit.Test;

public class BackfillQueueTest {
  private final BackfillQueue queue = new BackfillQueue(List.of());

  private static Backfill crossed(long startTime, long endTime, String... paths) {
    Backfill.Id id = new Backfill.Id(Backfill.Kind.CROSSED, "root.p", "");
    return new Backfill(id, Set.of(paths), startTime, endTime, List.of(), 0);
  }

  @Test
  public void requestsAreMergedAndCannotPutABackfillOffForEver() {
    long now = 0;
    for (; queue.due(now).isEmpty(); now += 500) {
      queue.add(crossed(now, now, now == 0 ? "root.p.a.*" : "root.p.b.*"), now);
    }
    assertEquals(30_000, now);
    assertEquals(List.of(crossed(0, 29_500, "root.p.a.*", "root.p.b.*")), queue.due(now));
    assertEquals(crossed(0, 29_500), queue.add(crossed(1, 1), now));
  }

  @Test
  public void aCrossingIsReadThreeTimesAndSettledAfterTwo() {
    Backfill second = queue.completePass(queue.add(crossed(1, 2), 0), 1_000);
    assertFalse(queue.isComplete());
    assertEquals(List.of(), queue.due(5_999));
    assertEquals(List.of(second), queue.due(6_000));
    Backfill third = queue.completePass(second, 6_000);
    assertTrue(queue.isComplete());
    assertEquals(List.of(third), queue.due(66_000));
    queue.completePass(third, 66_000);
    assertEquals(List.of(), queue.due(Long.MAX_VALUE));
  }

  @Test
  public void whatAnEarlierAttemptLeftIsDueAtOnce() {
    assertEquals(List.of(crossed(1, 2)), new BackfillQueue(List.of(crossed(1, 2))).due(-1));
  }
}
