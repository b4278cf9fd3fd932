package io.walfeed.wal;

import static io.walfeed.wal.Entries.assertEntries;
import static io.walfeed.wal.Entries.assertFails;
import static io.walfeed.wal.Entries.copy;
import static io.walfeed.wal.Entries.drain;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotSame;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertTrue;

import io.walfeed.io.BufferPool;
import io.walfeed.log.LiveRegion;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

public class SegmentCacheTest {
  private static final int SEGMENT_BYTES = 128 << 10;
  private static final List<byte[]> ENTRIES =
      IntStream.range(0, 100).mapToObj(i -> WalFixture.tablet("root.db.d", i, 1000)).toList();

  /** The thirteenth is too small to be compressed. */
  private static final int COMPRESSED_SEGMENTS = 12;

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();
  private final BufferPool pool = new BufferPool(1 << 20);
  private FolderSource source;

  @Before
  public void write() throws IOException {
    source = new FolderSource(folder.getRoot().toPath());
    source.seal(0, ENTRIES, SEGMENT_BYTES, true);
  }

  private SegmentCache cache(long limitBytes) {
    return new SegmentCache(limitBytes, LiveRegion.MAX_SEGMENT_BYTES, pool);
  }

  private void readAll(SegmentCache cache) throws IOException {
    try (ProgressWALIterator iterator = new ProgressWALIterator(source, cache, 0, 0)) {
      assertEntries(ENTRIES, drain(iterator));
    }
  }

  @Test(timeout = Fuzzer.TIMEOUT_MS)
  public void tenGroupsDecompressEachSegmentOnce() throws Exception {
    SegmentCache cache = cache(4 << 20);
    Together.run(10, random -> readAll(cache));
    assertEquals(COMPRESSED_SEGMENTS, cache.counters().decompressions().sum());
  }

  @Test
  public void evictsToItsLimitButNeverWhatIsBeingRead() throws IOException {
    SegmentCache cache = cache(3 * SEGMENT_BYTES);
    try (ProgressWALIterator resting = new ProgressWALIterator(source, cache, 0, 0)) {
      WalEntry held = resting.peek();
      readAll(cache);
      assertTrue(cache.bytes() <= 3 * SEGMENT_BYTES);
      cache.sweep();
      cache.sweep();
      assertEquals(resting.heldBytes(), cache.bytes());
      assertArrayEquals(ENTRIES.get(0), copy(held));
    }
  }

  @Test
  public void onlyALoneReaderMayRestOverTheLimit() throws IOException {
    SegmentCache cache = cache(1000);
    try (ProgressWALIterator first = new ProgressWALIterator(source, cache, 0, 0);
        ProgressWALIterator second =
            new ProgressWALIterator(source, cache, 0, 50L * ENTRIES.get(0).length)) {
      first.peek();
      assertTrue(cache.mayKeep(first.heldBytes()));
      second.peek();
      assertFalse(cache.mayKeep(first.heldBytes()));
    }
  }

  @Test
  public void blocksOfADeletedFileGoWithTheSecondSweep() throws IOException {
    SegmentCache cache = cache(4 << 20);
    readAll(cache);
    Files.delete(source.pathOf(0));
    cache.sweep();
    assertTrue(cache.bytes() > 0);
    cache.sweep();
    assertEquals(0, cache.bytes());
  }

  @Test(timeout = Fuzzer.TIMEOUT_MS)
  public void aSegmentThatFailsToLoadFailsEveryReaderAndLeavesNothing() throws Exception {
    Damage.overwrite(source.pathOf(0), 15, 0, 0xff, 0xff);
    SegmentCache cache = cache(4 << 20);
    Together.run(10, random -> assertFails(() -> readAll(cache), "does not decompress"));
    assertEquals(0, cache.bytes());
  }

  @Test
  public void thePoolReusesArraysOfAboutTheSizeWithinItsLimit() {
    byte[] array = pool.take(300_000);
    pool.give(array);
    assertNotSame(array, pool.take(100_000));
    assertNotSame(array, pool.take(array.length + 1));
    assertSame(array, pool.take(290_000));
    assertNotSame(array, pool.take(290_000));
    IntStream.range(0, 9).forEach(i -> pool.give(new byte[300_000]));
    assertEquals(900_000, pool.freeBytes());
  }
}
