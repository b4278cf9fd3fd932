package io.walfeed.log;

import static io.walfeed.wal.Entries.copy;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.FakeClock;
import io.walfeed.wal.Fuzzer;
import io.walfeed.wal.ProgressWALIterator;
import io.walfeed.wal.Together;
import io.walfeed.wal.WalEntry;
import io.walfeed.wal.WalException;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/**
 * Readers chase a writer through rolls, half-written batches and evictions, on a cache and a pool
 * so small that arrays change hands all the time. An array that is used after its release, a wrong
 * place in the index of segments or a stale live file all show as wrong bytes.
 */
public class ReadingStressTest {
  private static final int BATCHES = 400 * Integer.getInteger("walfeed.fuzz.scale", 1);
  private static final int READERS = 5;
  private static final int KEPT_FILES = 4;
  private static final List<byte[]> KINDS =
      IntStream.of(1, 2, 30, 31, 500, 501, 5000, 5001, 12_000)
          .mapToObj(rows -> WalFixture.tablet("root.db.d", 1_000_000L * rows, rows))
          .toList();

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();
  private final ConcurrentSkipListMap<LogPosition, byte[]> written = new ConcurrentSkipListMap<>();
  private final AtomicLong checked = new AtomicLong();
  private volatile boolean finished;
  private LiveRegion region;

  @Test(timeout = Fuzzer.TIMEOUT_MS)
  public void everyReaderSeesExactlyWhatWasWritten() throws Exception {
    try (LiveRegion live =
        new LiveRegion(folder.getRoot().toPath(), new FakeClock(), "root.db", 600 << 10, 0)) {
      region = live.retain();
      List<Together.Task> tasks = new ArrayList<>(Collections.nCopies(READERS, this::read));
      tasks.add(this::write);
      Together.run(tasks);
      assertTrue("checked only " + checked, checked.get() > BATCHES);
      region.cache().sweep();
      region.cache().sweep();
      assertEquals(0, region.cache().bytes());
    }
  }

  private void write(Random random) throws IOException {
    RegionLog log = region.log();
    for (int batch = 0; batch < BATCHES; batch++) {
      byte[][] entries = new byte[1 + random.nextInt(4)][];
      long offset = log.tail().offset();
      for (int i = 0; i < entries.length; i++) {
        entries[i] = KINDS.get(random.nextInt(KINDS.size()));
        written.put(LogPosition.at(log.tail().file(), offset), entries[i]);
        offset += entries[i].length;
      }
      region.writeInSegmentsOf(3000 + random.nextInt(150_000), entries);
      if (random.nextInt(15) == 0) {
        region.roll();
        region.deleteOutdatedFiles();
        region.cache().sweep();
        if (log.range().sealedFiles().size() > KEPT_FILES) {
          log.evictThrough(log.range().sealedFiles().iterator().next());
        }
      }
      while (checked.get() < batch && !Thread.currentThread().isInterrupted()) {
        Thread.yield();
      }
    }
    finished = true;
  }

  private void read(Random random) throws IOException {
    RegionLog log = region.log();
    LogPosition next = LogPosition.ZERO;
    try (ProgressWALIterator iterator = new ProgressWALIterator(log, region.cache(), 0, 0)) {
      while (!Thread.currentThread().isInterrupted()) {
        boolean last = finished;
        try {
          if (iterator.hasNext()) {
            next = check(iterator.next(), next);
          } else if (last) {
            assertNull(written.ceilingKey(next));
            return;
          }
        } catch (WalException e) {
          assertTrue(e.getMessage(), iterator.file() < log.beginning().file());
          assertTrue(e.getMessage(), e.getMessage().contains("is missing"));
          next = log.beginning();
          iterator.seek(next.file(), 0);
        }
        Thread.yield();
        int choice = random.nextInt(60);
        if (choice == 0) {
          iterator.release();
        } else if (choice == 1) {
          for (int back = random.nextInt(20); back > 0 && written.lowerKey(next) != null; back--) {
            next = written.lowerKey(next);
          }
          iterator.seek(next.file(), next.offset());
        }
      }
    }
  }

  /** Returns the position after the entry. */
  private LogPosition check(WalEntry entry, LogPosition from) {
    Map.Entry<LogPosition, byte[]> expected = written.ceilingEntry(from);
    assertEquals(expected.getKey(), LogPosition.at(entry.file(), entry.offset()));
    // Gives the others time to reuse the array, if they wrongly could.
    Thread.yield();
    assertTrue("at " + expected.getKey(), Arrays.equals(expected.getValue(), copy(entry)));
    checked.incrementAndGet();
    return LogPosition.at(entry.file(), entry.offset() + entry.length());
  }
}
