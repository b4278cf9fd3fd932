package io.walfeed.log;

import static io.walfeed.wal.Entries.assertFails;
import static io.walfeed.wal.Entries.row;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.Damage;
import io.walfeed.wal.Fuzzer;
import io.walfeed.wal.Together;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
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
            new EventJournal.JournaledEvent(LogPosition.ZERO, now, LOAD),
            new EventJournal.JournaledEvent(new LogPosition(0, 0, 1), now, delete),
            new EventJournal.JournaledEvent(LogPosition.at(0, ROW_BYTES), now, LOAD)),
        events());
  }

  private List<EventJournal.JournaledEvent> recordMany(int count) throws IOException {
    List<EventJournal.JournaledEvent> recorded = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      if (i % 7 == 0) {
        region.retain().write(row(i));
      }
      if (i % 900 == 899) {
        region.roll();
      }
      recorded.add(
          new EventJournal.JournaledEvent(log().tail().position(), clock.advance(1), LOAD));
      region.record(LOAD);
    }
    return recorded;
  }

  @Test
  public void oldEventsLeaveTheHeapAndAreReadBack() throws IOException {
    List<EventJournal.JournaledEvent> recorded = recordMany(2000);
    for (int run = 0; run < 2; run++) {
      assertTrue(
          "on the heap: " + log().events().recordsOnHeap(), log().events().recordsOnHeap() < 400);
      assertEquals(recorded, events());
      assertEquals(recorded.get(898).next(), log().range().endOf(log().listFiles().find(0)));
      assertEquals(
          recorded.get(500).position(),
          log().range().firstAtOrAfter(recorded.get(500).arrivalMs()));
      region.crashAndRestart();
    }
    evictThrough(0);
    assertEquals(recorded.subList(899, 2000), events());
  }

  @Test
  public void aJournalRetainedAgainStartsAfresh() throws IOException {
    recordMany(500);
    log().release();
    assertEquals(recordMany(500), events());
  }

  @Test
  public void anInterruptIsNotTakenForDamage() throws IOException {
    List<EventJournal.JournaledEvent> recorded = recordMany(500);
    Thread.currentThread().interrupt();
    try {
      assertEquals(recorded.get(0), log().events().atOrAfter(LogPosition.ZERO));
    } finally {
      Thread.interrupted();
    }
  }

  @Test
  public void aJournalThatWasFoundUncountedIsMissedFromThenOn() throws IOException {
    byte[] uncounted =
        Files.readAllBytes(region.retain().log().range().directory().resolve("region"));
    region.record(LOAD);
    region.crash();
    Files.write(retained("region"), uncounted);
    region.restart();
    log().flush();
    Files.delete(retained("0.events"));
    region.crashAndRestart();
    assertEquals(List.of(Event.Kind.UNOBSERVED), eventKinds());
  }

  @Test
  public void aPageThatCannotBeReadBackNamesItsFile() throws IOException {
    recordMany(500);
    Damage.truncate(retained("0.events"), 1000);
    String message = assertThrows(UncheckedIOException.class, this::events).getMessage();
    assertTrue(message, message.contains(retained("0.events").toString()));
    assertTrue(log().events().hasAtOrAfter(LogPosition.ZERO));
    assertFalse(log().events().hasAtOrAfter(log().tail().position()));
    assertFails(() -> log().range().arrivalAt(LogPosition.ZERO), retained("0.events"));
  }

  @Test(timeout = Fuzzer.TIMEOUT_MS)
  public void aReaderMissesNoEventWhilePagesAreClosed() throws Exception {
    region.retain();
    EventJournal journal = log().events();
    long start = clock.millis();
    Together.Task reader =
        random -> {
          LogPosition next = LogPosition.ZERO;
          for (int seen = 0; seen < 2000 && !Thread.currentThread().isInterrupted(); ) {
            LogPosition tail = log().tail().position();
            EventJournal.JournaledEvent event = journal.atOrAfter(next);
            if (event != null && event.position().isBefore(tail)) {
              assertEquals(start + ++seen, event.arrivalMs());
              next = event.next();
            }
          }
        };
    Together.run(List.of(reader, random -> recordMany(2000)));
  }

  @Test
  public void anEventThatCannotBeSavedIsServedAndSavedLater() throws IOException {
    Path obstacle =
        Files.createDirectory(region.retain().log().range().directory().resolve("0.events"));
    region.record(LOAD);
    assertEquals(List.of(Event.Kind.LOAD), eventKinds());
    Files.delete(obstacle);
    log().flush();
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
      assertEquals(new LogPosition(0, 0, 1 << 30), events().get(1).position());
    }
    region.record(LOAD);
    region.roll();
    region.record(LOAD);
    assertEquals(4, events().size());
  }
}
