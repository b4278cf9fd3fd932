package io.walfeed.wal;

import static io.walfeed.wal.Entries.assertEntries;
import static io.walfeed.wal.Entries.assertFails;
import static io.walfeed.wal.Entries.drain;
import static io.walfeed.wal.Entries.retainedBy;
import static io.walfeed.wal.Entries.row;
import static io.walfeed.wal.Entries.rows;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.log.RegionTestBase;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.format.EntryGrammar;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import org.apache.iotdb.db.storageengine.dataregion.modification.IDPredicate;
import org.junit.Before;
import org.junit.Test;

public class CrashedFileSealerTest extends RegionTestBase {
  private static final int END_MARKER_BYTES = 6;
  private static final int SEGMENT_BYTES = 5 + ROW_BYTES;

  @Before
  public void retain() throws IOException {
    region.retain();
  }

  /** Seals a copy of the content, and reads it back. */
  private List<byte[]> sealed(byte[] content) throws IOException {
    FolderSource source = new FolderSource(folder.getRoot().toPath());
    Files.write(source.pathOf(0), content);
    CrashedFileSealer.sealIfOpen(new WalFile(0, source.pathOf(0)), region.cache());
    source.sealed(0);
    try (ProgressWALIterator iterator = new ProgressWALIterator(source, region.cache(), 0, 0)) {
      return drain(iterator);
    }
  }

  @Test
  public void aFileCutAtAnyByteKeepsExactlyItsWholeEntries() throws IOException {
    int body = 100;
    region.writeInSegmentsOf(body, row(0), row(1), row(2), row(3), row(4));
    long segmentsEnd = log().tail().physicalEnd();
    region.roll();
    byte[] content = Files.readAllBytes(region.hostFile(0));
    // A search index this large looks like the header of a segment.
    ByteBuffer.wrap(content).putLong((int) segmentsEnd + END_MARKER_BYTES, 1 << 24);
    for (int size = 0; size < content.length; size++) {
      long whole = size >= segmentsEnd ? 5 : Math.max(0, size - 6) / (5 + body) * body / ROW_BYTES;
      assertEntries(rows(0, whole), sealed(Arrays.copyOf(content, size)));
    }
  }

  @Test
  public void aLastByteThatLooksLikeTheEndMarkerIsData() throws IOException {
    byte[] delete = OtherEntries.treeDelete();
    delete[delete.length - 1] = (byte) 0x82;
    region.writeInSegmentsOf(delete.length - 1, delete);
    region.write(row(0));
    assertEntries(List.of(delete, row(0)), sealed(Files.readAllBytes(region.hostFile(0))));
  }

  @Test
  public void zerosAfterAPowerCutAreATornTail() throws IOException {
    region.write(row(0));
    assertEntries(rows(0, 1), sealed(Arrays.copyOf(Files.readAllBytes(region.hostFile(0)), 4096)));
  }

  @Test
  public void aTornEntryInACompressedSegmentIsNeitherLagNorLoss() throws IOException {
    byte[] whole = WalFixture.tablet("root.db.d", 0, 4000);
    region.tear(WalFixture.concat(List.of(whole, whole)), whole.length + 50_000);
    region.crashAndRestart();
    assertEntries(List.of(whole), retainedBy(log()));
    LogPosition end = LogPosition.at(0, whole.length);
    assertEquals(0, log().range().bytesAfter(end));
    evictThrough(0);
    assertTrue(log().range().isCompleteFrom(end));
  }

  @Test
  public void keepsWhatTheHostCutsOffAfterATableDelete() throws IOException {
    byte[] delete = OtherEntries.tableDelete(new IDPredicate.NOP());
    region.write(row(0));
    region.write(delete);
    region.write(row(1));
    byte[] hosts = Files.readAllBytes(region.hostFile(0));
    region.crashAndRestart();
    assertArrayEquals(hosts, Files.readAllBytes(region.hostFile(0)));
    Damage.repairAsHost(region.hostFile(0), 6 + SEGMENT_BYTES, ROW_BYTES);
    assertEntries(List.of(row(0), delete, row(1)), retainedBy(log()));
  }

  @Test
  public void aReaderBeyondWhatAPowerCutLeftGoesOnInTheNextFile() throws IOException {
    region.write(row(0));
    region.write(row(-1));
    region.crash();
    Damage.truncate(region.hostFile(0), 6 + SEGMENT_BYTES);
    region.restart();
    region.write(row(1));
    try (ProgressWALIterator iterator =
        new ProgressWALIterator(log(), region.cache(), 0, 2L * ROW_BYTES)) {
      assertEntries(rows(1, 2), drain(iterator));
    }
  }

  @Test
  public void damageBeforeTheTailIsReportedAndNotCutOff() throws IOException {
    for (int i = 0; i < 3; i++) {
      region.write(row(i));
    }
    region.crash();
    Damage.overwrite(region.hostFile(0), 6 + SEGMENT_BYTES, 99);
    region.restart();
    Damage.repairAsHost(region.hostFile(0), 6 + SEGMENT_BYTES, ROW_BYTES);
    assertFails(() -> retainedBy(log()), retained("0.wal"), "unknown kind 99");
    assertEquals(List.of(), events());
  }

  @Test
  public void laterDamageToTheCopyDoesNotPassForATornTail() throws IOException {
    region.write(row(0), row(1));
    region.crashAndRestart();
    Files.delete(retained("0.crc"));
    Damage.overwrite(retained("0.wal"), 11 + EntryGrammar.PREFIX_BYTES + Long.BYTES, 1);
    assertFails(() -> retainedBy(log()), retained("0.wal"), "runs past its end");
  }

  @Test
  public void aSealedFileStaysALink() throws IOException {
    region.write(row(0));
    region.stop();
    region.restart();
    assertTrue(Files.isSameFile(region.hostFile(0), retained("0.wal")));
  }
}
