package io.walfeed.wal;

import static io.walfeed.wal.Entries.assertEntries;
import static io.walfeed.wal.Entries.assertFails;
import static io.walfeed.wal.Entries.retainedBy;
import static io.walfeed.wal.Entries.row;
import static io.walfeed.wal.Entries.rows;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.io.BufferPool;
import io.walfeed.log.LiveRegion;
import io.walfeed.log.RegionTestBase;
import io.walfeed.log.WalInspector;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.Test;

public class SegmentChecksumsTest extends RegionTestBase {
  private static void flip(Path file, int at, int bit) throws IOException {
    Damage.overwrite(file, at, Files.readAllBytes(file)[at] ^ (1 << bit));
  }

  private List<WalInspector.FileReport> verify() throws IOException {
    List<WalInspector.FileReport> reports = new ArrayList<>();
    WalInspector.inspect(retained("0.wal"), reports::add);
    return reports;
  }

  /** Reads past no cache, and returns the entries before the failure, if there is one. */
  private boolean readsWhole(List<byte[]> written) throws IOException {
    SegmentCache cold = new SegmentCache(0, LiveRegion.MAX_SEGMENT_BYTES, new BufferPool(0));
    FolderSource source = new FolderSource(retained(""));
    source.sealed(0);
    int index = 0;
    try (ProgressWALIterator entries = new ProgressWALIterator(source, cold, 0, 0)) {
      for (; entries.hasNext(); index++) {
        WalEntry entry = entries.next();
        assertEquals(
            ByteBuffer.wrap(written.get(index)),
            ByteBuffer.wrap(entry.bytes(), entry.start(), entry.length()));
      }
    } catch (WalException stopped) {
      return false;
    }
    assertEquals(written.size(), index);
    return true;
  }

  @Test
  public void noFlippedBitIsDelivered() throws IOException {
    byte[] compressed = WalFixture.tablet("root.db.d", 0, 3000);
    List<byte[]> written = List.of(row(0), row(1), row(2), compressed, row(3));
    region.retain().write(row(0));
    region.writeInSegmentsOf(50, row(1), row(2));
    region.write(compressed);
    region.write(row(3));
    int end = (int) log().tail().physicalEnd();
    region.roll();
    Random random = new Random(1);
    int stopped = 0;
    for (int round = 0; round < 400; round++) {
      int at = round < 300 ? round : random.nextInt(end);
      int bit = random.nextInt(8);
      flip(retained("0.wal"), at, bit);
      // A compressed segment can have two spellings.
      boolean whole = readsWhole(written);
      assertEquals("byte " + at, whole, verify().get(0).state() == WalInspector.FileState.SEALED);
      stopped += whole ? 0 : 1;
      flip(retained("0.wal"), at, bit);
    }
    assertTrue("stopped " + stopped, stopped > 380);
  }

  @Test
  public void whatPrecedesTheDamagedSegmentIsRead() throws IOException {
    region.retain().write(row(0));
    region.write(row(1));
    flip(retained("0.wal"), (int) log().tail().physicalEnd() - 2, 0);
    try (ProgressWALIterator entries = new ProgressWALIterator(log(), region.cache(), 0, 0)) {
      assertEquals(ROW_BYTES, entries.next().length());
      assertFails(entries::next, retained("0.wal"), "fails its checksum");
    }
  }

  @Test
  public void aFileReadsWithoutItsChecksumsOrWithDamagedOnes() throws IOException {
    region.write(row(0));
    region.retain().write(row(1));
    region.write(row(2));
    region.roll();
    for (int at = 0; at < Files.size(retained("0.crc")); at++) {
      flip(retained("0.crc"), at, 3);
      assertTrue(readsWhole(rows(0, 3)));
      assertTrue(verify().get(0).problem().contains("0.crc is damaged"));
      flip(retained("0.crc"), at, 3);
    }
    Files.delete(retained("0.crc"));
    assertEntries(rows(1, 3), retainedBy(log()));
    assertEquals(WalInspector.FileState.SEALED, verify().get(0).state());
  }
}
