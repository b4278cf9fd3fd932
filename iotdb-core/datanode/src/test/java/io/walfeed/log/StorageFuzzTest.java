package io.walfeed.log;

import static io.walfeed.wal.Entries.row;
import static io.walfeed.wal.Entries.rows;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.io.BufferPool;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.CrashedFileSealer;
import io.walfeed.wal.EntrySummary;
import io.walfeed.wal.FolderSource;
import io.walfeed.wal.Fuzzer;
import io.walfeed.wal.Inserts;
import io.walfeed.wal.OtherEntries;
import io.walfeed.wal.ProgressWALIterator;
import io.walfeed.wal.SegmentCache;
import io.walfeed.wal.WalException;
import io.walfeed.wal.WalFile;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Damage to anything that is stored gives an error that names the file, and nothing worse. */
public class StorageFuzzTest extends RegionTestBase {
  /** A compressed segment may truthfully claim 255 times its size. */
  private static final long MAX_ALLOCATION = 4 << 20;

  @Rule public final Timeout hang = Timeout.millis(Fuzzer.TIMEOUT_MS);

  private Path scratch(String name) {
    return folder.getRoot().toPath().resolve(name);
  }

  private List<byte[]> walFiles(boolean sealed) throws IOException {
    Inserts inserts = new Inserts(new Random(1), true);
    List<byte[]> small = new ArrayList<>(OtherEntries.all());
    Stream.generate(inserts::next).limit(4).forEach(insert -> small.add(insert.entry()));
    List<byte[]> large = Collections.nCopies(50, WalFixture.tablet("root.db.d", 0, 100));
    List<byte[]> files = new ArrayList<>();
    for (int segmentBytes : new int[] {50, 700, 33_000}) {
      Path file = scratch("sample" + segmentBytes);
      WalFixture.write(file, segmentBytes > 1000 ? large : small, segmentBytes, true, sealed);
      files.add(Files.readAllBytes(file));
    }
    files.add(Files.readAllBytes(WalFixture.write(scratch("tiny"), rows(0, 2), 60, true, sealed)));
    return files;
  }

  private void readWal(byte[] content, boolean crashed) throws IOException {
    SegmentCache cache = new SegmentCache(0, LiveRegion.MAX_SEGMENT_BYTES, new BufferPool(0));
    FolderSource source = new FolderSource(folder.getRoot().toPath());
    Path file = Files.write(source.pathOf(0), content);
    if (crashed) {
      CrashedFileSealer.sealIfOpen(new WalFile(0, file), cache);
    }
    source.sealed(0);
    try (ProgressWALIterator iterator = new ProgressWALIterator(source, cache, 0, 0)) {
      while (iterator.hasNext()) {
        EntrySummary.of(iterator.next());
      }
    } catch (WalException e) {
      assertTrue(e.getMessage(), e.getMessage().contains(file.toString()));
      throw e;
    } finally {
      assertEquals(0, cache.bytes());
    }
  }

  @Test
  public void sealedWalFiles() throws Exception {
    Fuzzer.run(walFiles(true), 4000, MAX_ALLOCATION, WalException.class, in -> readWal(in, false));
  }

  @Test
  public void walFilesThatWereOpenAtACrash() throws Exception {
    Fuzzer.run(walFiles(false), 1500, MAX_ALLOCATION, WalException.class, in -> readWal(in, true));
  }

  @Test
  public void eventJournals() throws Exception {
    region.retain().record(LOAD);
    region.record(LOAD);
    List<EventJournal.JournaledEvent> written = events();
    Fuzzer.run(
        List.of(Files.readAllBytes(retained("0.events"))),
        2000,
        MAX_ALLOCATION,
        WalException.class,
        in ->
            new EventFile(Files.write(scratch("x"), in))
                .readAll(0, (e, end) -> assertTrue(written.contains(e))));
  }

  @Test
  public void checkedFiles() throws Exception {
    region.retain();
    Fuzzer.run(
        List.of(Files.readAllBytes(retained("region"))),
        2000,
        MAX_ALLOCATION,
        IOException.class,
        in ->
            assertEquals(
                Manifest.of(
                    new RetainedStart(LogPosition.ZERO, LogPosition.ZERO, 0),
                    false,
                    Map.of(),
                    region.log().runs()),
                Manifest.read(Files.write(scratch("x"), in))));
  }

  @Test
  public void arrivalIndexes() throws Exception {
    for (int i = 0; i < 5; i++) {
      clock.advance(1);
      region.retain().write(row(i));
    }
    region.crashAndRestart();
    Fuzzer.run(
        List.of(Files.readAllBytes(retained("0.arrivals"))),
        2000,
        MAX_ALLOCATION,
        WalException.class,
        in -> {
          Files.write(retained("0.arrivals"), in);
          ArrivalIndex index = log().arrivals(0);
          for (int i = 0; i < 5; i++) {
            index.timeOf((long) i * ROW_BYTES);
          }
          log().range().firstAtOrAfter(clock.millis() - 2);
          log().range().lastArrivalIn(log().listFiles().find(0));
        });
  }
}
