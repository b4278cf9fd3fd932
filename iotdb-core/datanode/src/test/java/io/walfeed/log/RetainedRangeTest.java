package io.walfeed.log;

import static io.walfeed.wal.Entries.assertEntries;
import static io.walfeed.wal.Entries.retainedBy;
import static io.walfeed.wal.Entries.row;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.Damage;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.Test;

public class RetainedRangeTest extends RegionTestBase {
  private RetainedRange range() {
    return log().range();
  }

  @Test
  public void findsTheFirstChangeAtOrAfterEveryTime() throws IOException {
    region.retain();
    Random random = new Random(1);
    NavigableMap<Long, LogPosition> firstOfTime = new TreeMap<>();
    for (int step = 0; step < 300; step++) {
      long now = clock.advance(random.nextInt(3));
      LogPosition tail = log().tail().position();
      int kind = random.nextInt(20);
      if (kind == 0) {
        region.roll();
      } else if (kind == 1) {
        region.crashAndRestart();
      } else if (kind < 6) {
        region.record(LOAD);
        firstOfTime.putIfAbsent(now, tail);
      } else {
        region.write(row(step));
        firstOfTime.putIfAbsent(now, tail);
      }
    }
    for (long time = firstOfTime.firstKey() - 1; time <= firstOfTime.lastKey(); time++) {
      Map.Entry<Long, LogPosition> expected = firstOfTime.ceilingEntry(time);
      assertEquals(expected.getValue(), range().firstAtOrAfter(time));
      assertEquals((long) expected.getKey(), range().arrivalAt(expected.getValue()));
    }
    assertEquals(log().tail().position(), range().firstAtOrAfter(clock.advance(1)));
    assertEquals(0, range().arrivalAt(log().tail().position()));
  }

  @Test
  public void landsEarlyWhereArrivalsWereNotRecorded() throws IOException {
    region.retain().write(row(0));
    LogPosition lastMarked = region.write(row(1));
    long later = clock.advance(10);
    region.write(row(2));
    region.crash();
    Damage.truncate(retained("0.arrivals"), Files.size(retained("0.arrivals")) - 3);
    Files.setLastModifiedTime(region.hostFile(0), FileTime.fromMillis(later));
    region.runWithoutAgent(row(3));
    Files.setLastModifiedTime(region.hostFile(1), FileTime.fromMillis(later + 10));
    clock.advance(20);
    region.restart();
    assertFalse(lastMarked.isBefore(range().firstAtOrAfter(later)));
    assertEquals(LogPosition.at(1, 0), range().firstAtOrAfter(later + 10));
    evictThrough(1);
    assertFalse(range().isCompleteSince(later + 10));
    assertTrue(range().isCompleteSince(later + 11));
  }

  @Test
  public void seeksByTimePastDamagedFiles() throws IOException {
    for (int i = 0; i < 4; i++) {
      clock.advance(10);
      region.retain().write(row(i));
      region.roll();
    }
    region.crashAndRestart();
    Damage.overwrite(retained("0.arrivals"), 0, 99);
    Damage.truncate(retained("1.wal"), 40);
    Files.setLastModifiedTime(retained("1.wal"), FileTime.fromMillis(clock.millis()));
    assertEquals(LogPosition.at(3, 0), range().firstAtOrAfter(clock.millis() - 5));
  }

  @Test
  public void doesNotLandLateWhenTheClockWasSetBack() throws IOException {
    long time = clock.millis();
    region.retain().write(row(0));
    clock.advance(-1000);
    region.crashAndRestart();
    region.write(row(1));
    assertEquals(LogPosition.ZERO, range().firstAtOrAfter(time));
  }

  @Test
  public void neverLandsBeforeWhatIsRetained() throws IOException {
    region.write(row(0));
    long since = clock.advance(10);
    region.retain().write(row(1));
    assertEquals(LogPosition.at(0, ROW_BYTES), range().firstAtOrAfter(0));
    assertTrue(range().isCompleteSince(since));
    assertFalse(range().isCompleteSince(since - 1));
  }

  @Test
  public void anEvictedEventCountsAsGone() throws IOException {
    region.retain().write(row(0));
    long eventTime = clock.advance(10);
    region.record(LOAD);
    region.roll();
    evictThrough(0);
    assertFalse(range().isCompleteSince(eventTime));
    assertTrue(range().isCompleteSince(eventTime + 1));
  }

  @Test
  public void measuresLagUncompressedAndDiskAsStored() throws IOException {
    byte[] tablet = WalFixture.tablet("root.db.d", 0, 10_000);
    region.retain().write(row(0), tablet);
    region.record(LOAD);
    region.stop();
    region.restart();
    region.write(row(1));
    assertEquals(tablet.length + ROW_BYTES, range().bytesAfter(LogPosition.at(0, ROW_BYTES)));
    assertEquals(0, range().bytesAfter(log().tail().position()));
    assertEquals(List.of(0L), range().sealedFiles().stream().map(WalFile::version).toList());
    long stored =
        Stream.of(
                "0.wal",
                "0.arrivals",
                "0.events",
                "0.crc",
                "1.wal",
                "1.arrivals",
                "1.crc",
                "0.origins",
                "1.origins")
            .mapToLong(name -> retained(name).toFile().length())
            .sum();
    assertEquals(stored, range().diskBytes());
  }

  @Test
  public void aDamagedFileIsStillLagAndCanBeEvicted() throws IOException {
    region.retain().write(row(0));
    region.roll();
    region.crashAndRestart();
    Damage.truncate(retained("0.wal"), 40);
    assertTrue(range().bytesAfter(LogPosition.ZERO) >= 40);
    evictThrough(0);
    assertFalse(range().isCompleteFrom(LogPosition.at(0, ROW_BYTES)));
    assertEntries(List.of(), retainedBy(log()));
  }
}
