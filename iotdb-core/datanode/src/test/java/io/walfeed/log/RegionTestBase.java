package io.walfeed.log;

import static io.walfeed.wal.Entries.row;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.FakeClock;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.rules.TemporaryFolder;

/** One region, not yet retained, on a clock that stands still. */
public abstract class RegionTestBase {
  public static final int ROW_BYTES = row(0).length;
  static final Event LOAD = Event.ofRegion(Event.Kind.LOAD, LiveRegion.DATABASE, false);

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();
  final FakeClock clock = new FakeClock();
  public LiveRegion region;

  @Before
  public void openRegion() throws IOException {
    region = new LiveRegion(folder.getRoot().toPath(), clock);
  }

  @After
  public void closeRegion() throws IOException {
    region.close();
  }

  public RegionLog log() {
    return region.log();
  }

  public Path retained(String name) {
    return log().range().directory().resolve(name);
  }

  protected void evictThrough(long version) throws IOException {
    log().evictThrough(log().listFiles().find(version));
  }

  protected List<EventJournal.JournaledEvent> events() {
    EventJournal journal = log().events();
    return Stream.iterate(
            journal.atOrAfter(LogPosition.ZERO), Objects::nonNull, e -> journal.atOrAfter(e.next()))
        .toList();
  }

  List<Event.Kind> eventKinds() {
    return events().stream().map(record -> record.event().kind()).toList();
  }
}
