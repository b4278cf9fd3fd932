package io.walfeed.wal;

import static io.walfeed.wal.Entries.row;
import static org.junit.Assert.assertEquals;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.Test;

public class EventJournalTest extends RegionTestBase {
  @Test
  public void eventsKeepTheirPlacesAndContentThroughACrash() throws IOException {
    List<Event.TagMatch> tags = List.of(new Event.TagMatch(1, "ü\n", null));
    Event delete =
        new Event(
            Event.Kind.DELETE,
            List.of(),
            "t",
            tags,
            List.of("a"),
            Long.MIN_VALUE,
            Long.MAX_VALUE - 1);
    region.retain().record(LOAD);
    region.record(delete);
    region.write(row(0));
    region.record(LOAD);
    region.crashAndRestart();
    long now = clock.millis();
    assertEquals(
        List.of(
            new EventJournal.Record(LogPosition.ZERO, now, LOAD),
            new EventJournal.Record(new LogPosition(0, 0, 1), now, delete),
            new EventJournal.Record(LogPosition.at(0, ROW_BYTES), now, LOAD)),
        events());
  }

  @Test
  public void anEventThatCannotBeSavedIsServedAndSavedLater() throws IOException {
    Path obstacle =
        Files.createDirectory(region.retain().log().range().directory().resolve("0.events"));
    region.record(LOAD);
    assertEquals(List.of(Event.Kind.LOAD), eventKinds());
    Files.delete(obstacle);
    log().repair();
    region.crashAndRestart();
    assertEquals(List.of(Event.Kind.LOAD), eventKinds());
  }

  @Test
  public void damageBecomesANoticeAtTheSamePlaceAtEveryStart() throws IOException {
    region.retain().record(LOAD);
    region.record(LOAD);
    Damage.truncate(retained("0.events"), Files.size(retained("0.events")) - 1);
    for (int run = 0; run < 2; run++) {
      region.crashAndRestart();
      assertEquals(List.of(Event.Kind.LOAD, Event.Kind.UNOBSERVED), eventKinds());
      assertEquals(new LogPosition(0, 0, 1), events().get(1).position());
    }
  }
}
