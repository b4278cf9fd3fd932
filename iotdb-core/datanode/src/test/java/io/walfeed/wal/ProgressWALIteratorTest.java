package io.walfeed.wal;

import static io.walfeed.wal.Entries.assertEntries;
import static io.walfeed.wal.Entries.assertFails;
import static io.walfeed.wal.Entries.copy;
import static io.walfeed.wal.Entries.drain;
import static io.walfeed.wal.Entries.row;
import static io.walfeed.wal.Entries.rows;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import io.walfeed.io.BufferPool;
import io.walfeed.log.LiveRegion;
import io.walfeed.wal.format.EntryGrammar;
import io.walfeed.wal.format.FileLayout;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class ProgressWALIteratorTest {
  private static final String PERFORMANCE = "iotdb.test.subscription.performance";
  private static final int ROW_BYTES = row(0).length;
  private static final int FIRST_BODY = 11;

  /** In a row: the length of its device's name. */
  private static final int NAME_LENGTH_AT = EntryGrammar.PREFIX_BYTES + Long.BYTES;

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();

  /** It keeps nothing, so that the counts are the iterator's own. */
  private final SegmentCache cache =
      new SegmentCache(0, LiveRegion.MAX_SEGMENT_BYTES, new BufferPool(1 << 20));

  private final ReadCounters counters = cache.counters();
  private FolderSource source;
  private ProgressWALIterator iterator;

  @Before
  public void open() {
    source = new FolderSource(folder.getRoot().toPath());
    iterator = new ProgressWALIterator(source, cache, 0, 0);
  }

  @After
  public void closingReturnsAllMemory() {
    iterator.close();
    assertEquals(0, cache.bytes());
  }

  @Test
  public void readsEveryKindOfEntryWhereverSegmentsAreCut() throws IOException {
    Random random = new Random(1);
    List<byte[]> entries = new ArrayList<>(OtherEntries.all());
    for (boolean table : new boolean[] {false, true}) {
      Inserts inserts = new Inserts(random, table);
      Stream.generate(inserts::next).limit(60).forEach(insert -> entries.add(insert.entry()));
    }
    entries.add(WalFixture.tablet("root.db.large", 0, 20_000));
    long version = 0;
    for (int segmentBytes : new int[] {13, 1000, 33_000, 70_000, 1 << 20}) {
      for (boolean lz4 : new boolean[] {false, true}) {
        Collections.shuffle(entries, random);
        source.seal(version++, entries, segmentBytes, lz4);
        assertEntries(entries, drain(iterator));
      }
    }
    assertTrue(counters.decompressions().sum() > 0);
  }

  @Test
  public void looksAheadWithoutMoving() throws IOException {
    source.seal(0, rows(0, 2), 1000, false);
    assertTrue(iterator.hasNext());
    assertArrayEquals(row(0), copy(iterator.peek()));
    assertEquals(0, iterator.offset());
    assertEquals(0, iterator.next().offset());
    assertEquals(ROW_BYTES, iterator.next().offset());
    assertThrows(NoSuchElementException.class, iterator::next);
  }

  @Test
  public void passesEmptyFilesAndOrdersVersionsAsNumbers() throws IOException {
    for (int version = 0; version < 24; version++) {
      source.seal(
          version, version % 2 == 0 ? rows(version / 2, version / 2 + 1) : List.of(), 99, false);
    }
    assertEntries(rows(0, 12), drain(iterator));
  }

  @Test
  public void relocatesToAnyEntry() throws IOException {
    source.seal(0, rows(0, 20_000), 40_001, true);
    source.seal(1, rows(20_000, 40_000), 777, false);
    Random random = new Random(2);
    for (int i = 0; i < 300; i++) {
      int number = random.nextInt(40_000);
      iterator.seek(number / 20_000, (long) number % 20_000 * ROW_BYTES);
      assertArrayEquals(row(number), copy(iterator.peek()));
    }
    assertEquals(1, counters.listings().sum());
  }

  @Test
  public void reachesAPositionWithoutDecompressingWhatIsBefore() throws IOException {
    source.seal(0, rows(0, 20_000), 500 * ROW_BYTES + 1, true);
    iterator.seek(0, 19_999L * ROW_BYTES);
    assertEntries(rows(19_999, 20_000), drain(iterator));
    assertEquals(1, counters.decompressions().sum());
  }

  @Test
  public void catchUpReusesTheIterator() throws IOException {
    source.seal(0, rows(0, 4000), 1000 * ROW_BYTES, true);
    for (int round = 0; round < 40; round++) {
      iterator.seek(0, round * 100L * ROW_BYTES);
      for (int i = 0; i < 100; i++) {
        assertArrayEquals(row(round * 100 + i), copy(iterator.next()));
      }
      assertEquals(round < 39, iterator.hasNext());
    }
    assertEquals(1, counters.opens().sum());
    assertEquals(1, counters.listings().sum());
    assertEquals(4, counters.decompressions().sum());
  }

  @Test
  public void aReadableIteratorSkipsTheRefresh() throws IOException {
    source.seal(0, rows(0, 2), 1000, false);
    source.seal(1, rows(2, 4), 1000, false);
    iterator.next();
    source.seal(2, rows(4, 5), 1000, false);
    source.forbidTail(true);
    for (int i = 1; i < 4; i++) {
      assertArrayEquals(row(i), copy(iterator.next()));
    }
    assertEquals(1, counters.listings().sum());
    source.forbidTail(false);
    assertEntries(rows(4, 5), drain(iterator));
    assertEquals(2, counters.listings().sum());
  }

  @Test
  public void aRollDoesNotRefreshTwice() throws IOException {
    for (int version = 0; version < 3; version++) {
      try (WalFixture.Writer live = new WalFixture.Writer(source.pathOf(version), true)) {
        source.grewTo(version, live);
        assertFalse(iterator.hasNext());
        for (int i = 0; i < 3; i++) {
          source.grewTo(version, live.segment(row(i)));
          assertEntries(rows(i, i + 1), drain(iterator));
        }
        live.seal();
      }
      assertEquals(version + 1, counters.listings().sum());
      assertEquals(version + 1, counters.opens().sum());
    }
  }

  @Test
  public void followingTheLiveFileTakesItsMetadataOnceAndRereadsNothing() throws IOException {
    try (WalFixture.Writer live = new WalFixture.Writer(source.pathOf(0), true)) {
      for (int attempt = 1; attempt <= 20; attempt++) {
        byte[] entry = attempt % 2 == 0 ? row(attempt) : WalFixture.tablet("root.db.d", 0, 5000);
        source.grewTo(0, live.segment(entry));
        assertTrue(iterator.hasNext());
        source.forbidTail(true);
        assertArrayEquals(entry, copy(iterator.next()));
        source.forbidTail(false);
        assertFalse(iterator.hasNext());
        assertEquals(live.physicalLength() - FileLayout.FIRST_SEGMENT, counters.bytesRead().sum());
      }
    }
    assertEquals(1, counters.opens().sum());
    assertEquals(10, counters.decompressions().sum());
  }

  @Test
  public void liveReopenReusesItsMetadata() throws IOException {
    try (WalFixture.Writer live = new WalFixture.Writer(source.pathOf(0), true)) {
      source.grewTo(0, live.segment(row(0)).segment(row(1)));
      iterator.next();
      iterator.release();
      source.forbidTail(true);
      assertEquals(0, iterator.heldBytes());
      assertArrayEquals(row(1), copy(iterator.next()));
    }
    assertEquals(2, counters.opens().sum());
    assertEquals(1, counters.listings().sum());
  }

  @Test
  public void smallSegmentsBetweenLargeOnesCostNoRereading() throws IOException {
    try (WalFixture.Writer writer = new WalFixture.Writer(source.pathOf(0), true)) {
      for (int i = 0; i < 20; i++) {
        writer.segment(WalFixture.tablet("root.db.d", 0, 5000)).segment(WalFixture.separator());
      }
      writer.seal();
    }
    long size = Files.size(source.sealed(0));
    assertEquals(40, drain(iterator).size());
    assertTrue(counters.bytesRead() + " of " + size, counters.bytesRead().sum() <= size);
  }

  @Test
  public void waitsAtAHalfWrittenBatch() throws IOException {
    try (WalFixture.Writer live = new WalFixture.Writer(source.pathOf(0), false)) {
      source.grewTo(0, live.segment(row(0)));
      live.add(rows(1, 3)).flush(ROW_BYTES + 5);
      assertEntries(rows(0, 1), drain(iterator));
      source.grewTo(0, live.segment());
      assertEntries(rows(1, 3), drain(iterator));
    }
  }

  @Test
  public void ignoresTheSizesInAFooterThatTheHostRepaired() throws IOException {
    Path file = WalFixture.write(source.pathOf(0), rows(0, 3), 100, false, false);
    Damage.repairAsHost(file, Files.size(file), ROW_BYTES - 8, ROW_BYTES + 3, ROW_BYTES);
    source.seal(1, rows(3, 4), 100, false);
    assertEntries(rows(0, 4), drain(iterator));
  }

  @Test
  public void dropsTheTornEntryThatTheHostsRepairLeft() throws IOException {
    for (int head = 1; head < ROW_BYTES; head++) {
      try (WalFixture.Writer writer = new WalFixture.Writer(source.pathOf(head - 1), false)) {
        writer.add(List.of(row(head), row(-1))).flush(ROW_BYTES + head);
      }
      Path file = source.sealed(head - 1);
      Damage.repairAsHost(file, Files.size(file), ROW_BYTES);
    }
    assertEntries(rows(1, ROW_BYTES), drain(iterator));
  }

  @Test
  public void damageInARepairedFileDoesNotPassForATornTail() throws IOException {
    Path file = WalFixture.write(source.pathOf(0), rows(0, 9), ROW_BYTES, false, false);
    Damage.repairAsHost(file, Files.size(file), ROW_BYTES);
    Damage.overwrite(source.sealed(0), FIRST_BODY + NAME_LENGTH_AT, 1);
    assertFails(iterator::hasNext, file, "offset 0 runs past its end");
  }

  @Test
  public void namesMissingFiles() throws IOException {
    source.seal(0, rows(0, 1), 100, false);
    source.seal(4, rows(1, 2), 100, false);
    iterator.next();
    assertFails(iterator::hasNext, source.pathOf(1), "is missing", "up to version 3");
    assertFails(iterator::hasNext, source.pathOf(1));
  }

  @Test
  public void namesAFileThatWentMissingAfterTheListing() throws IOException {
    source.seal(0, rows(0, 1), 100, false);
    Path second = source.seal(1, rows(1, 2), 100, false);
    iterator.next();
    Files.delete(second);
    assertFails(iterator::hasNext, second, "is missing");
  }

  @Test
  public void namesAFileTruncatedAtAnyByte() throws IOException {
    Path file = source.seal(0, rows(0, 3), ROW_BYTES, false);
    SegmentChecksums.append(
        new WalFile(0, file).checksumsPath(),
        List.of(SegmentChecksums.SegmentCrc.of(0, ByteBuffer.wrap(row(0)))));
    for (long size = Files.size(file) - 1; size >= 0; size--) {
      Damage.truncate(file, size);
      iterator.release();
      assertFails(iterator::hasNext, file, "truncated");
    }
  }

  @Test
  public void namesALiveFileThatIsShorterThanWhatWasWritten() throws IOException {
    try (WalFixture.Writer live = new WalFixture.Writer(source.pathOf(0), false)) {
      source.grewTo(0, live.segment(row(0)).segment(row(1)));
    }
    Damage.truncate(source.pathOf(0), FIRST_BODY + ROW_BYTES);
    assertFails(() -> drain(iterator), source.pathOf(0), "truncated");
  }

  @Test
  public void stopsAtAnUndecodableEntryUntilTheFileIsRestored() throws IOException {
    Path file = source.seal(0, rows(0, 3), 1000, false);
    Damage.overwrite(file, FIRST_BODY + ROW_BYTES, 99);
    assertArrayEquals(row(0), copy(iterator.next()));
    assertFails(iterator::hasNext, file, "offset " + ROW_BYTES, "unknown entry type 99");
    assertFails(iterator::hasNext, file);
    Damage.overwrite(file, FIRST_BODY + ROW_BYTES, EntryGrammar.ROW);
    iterator.release();
    assertEntries(rows(1, 3), drain(iterator));
  }

  @Test
  public void namesAFileWithABadLength() throws IOException {
    Path file = source.seal(0, rows(0, 3), 1000, false);
    Damage.overwrite(file, FIRST_BODY + NAME_LENGTH_AT, 0x40);
    assertFails(iterator::hasNext, file, "runs past its end");
  }

  @Test
  public void namesAFileWithABadSegment() throws IOException {
    Path file = source.seal(0, rows(0, 1000), 1 << 20, true);
    Damage.overwrite(file, 15, 0, 0xff, 0xff);
    assertFails(iterator::hasNext, file, "does not decompress");
    iterator.release();
    Damage.overwrite(file, 11, 0x7f);
    assertFails(iterator::hasNext, file, "impossible length");
    iterator.release();
    Damage.overwrite(file, 6, 1);
    assertFails(iterator::hasNext, file, "unknown kind 1");
  }

  @Test
  public void refusesAPositionBeyondAnIntactFile() throws IOException {
    Path file = source.seal(0, rows(0, 3), 1000, false);
    iterator.seek(0, 4L * ROW_BYTES);
    assertFails(iterator::hasNext, file, "ends at offset " + 3 * ROW_BYTES);
  }

  @Test
  public void testIteratorReusePerformance() throws IOException {
    assumeTrue("set -D" + PERFORMANCE + "=true", Boolean.getBoolean(PERFORMANCE));
    IteratorBenchmark.reuse(positive(".entries", 4096), positive(".batch-size", 64));
  }

  @Test
  public void testIteratorAlonePerformance() throws IOException {
    assumeTrue("set -D" + PERFORMANCE + "=true", Boolean.getBoolean(PERFORMANCE));
    IteratorBenchmark.alone();
  }

  private static int positive(String option, int otherwise) {
    String value = System.getProperty(PERFORMANCE + option, "" + otherwise);
    assertTrue(
        PERFORMANCE + option + " must be a positive whole number, not '" + value + "'",
        value.matches("0*[1-9]\\d{0,8}"));
    return Integer.parseInt(value);
  }

  @Test
  public void passesAFileThatWasClosedEmptyWithoutAFooter() throws IOException {
    source.seal(0, rows(0, 1), ROW_BYTES, false);
    Files.writeString(source.pathOf(1), "V2-WAL");
    source.seal(2, rows(1, 2), ROW_BYTES, false);

    assertEquals(2, drain(iterator).size());
  }
}
