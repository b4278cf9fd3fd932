package io.walfeed.replay;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.Set;
import org.junit.Test;

public class AgendaTest {
  private final Agenda agenda = new Agenda(List.of());

  private static Copy crossed(long startTime, long endTime, String... paths) {
    Copy.Id id = new Copy.Id(Copy.Kind.CROSSED, "root.p", "");
    return new Copy(id, Set.of(paths), startTime, endTime, List.of(), 0);
  }

  @Test
  public void requestsAreMergedAndCannotPutACopyOffForEver() {
    long now = 0;
    for (; agenda.due(now).isEmpty(); now += 500) {
      agenda.add(crossed(now, now, now == 0 ? "root.p.a.*" : "root.p.b.*"), now);
    }
    assertEquals(30_000, now);
    assertEquals(List.of(crossed(0, 29_500, "root.p.a.*", "root.p.b.*")), agenda.due(now));
    assertEquals(crossed(0, 29_500), agenda.add(crossed(1, 1), now));
  }

  @Test
  public void aCrossingIsReadThreeTimesAndSettledAfterTwo() {
    Copy second = agenda.passed(agenda.add(crossed(1, 2), 0), 1_000);
    assertFalse(agenda.isSettled());
    assertEquals(List.of(), agenda.due(5_999));
    assertEquals(List.of(second), agenda.due(6_000));
    Copy third = agenda.passed(second, 6_000);
    assertTrue(agenda.isSettled());
    assertEquals(List.of(third), agenda.due(66_000));
    agenda.passed(third, 66_000);
    assertEquals(List.of(), agenda.due(Long.MAX_VALUE));
  }

  @Test
  public void whatAnEarlierRunLeftIsDueAtOnce() {
    assertEquals(List.of(crossed(1, 2)), new Agenda(List.of(crossed(1, 2))).due(-1));
  }
}
