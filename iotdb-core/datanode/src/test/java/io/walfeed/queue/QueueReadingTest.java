package io.walfeed.queue;

import static io.walfeed.queue.QueueRig.CHANGES;
import static io.walfeed.queue.QueueRig.SELECTED;
import static io.walfeed.queue.QueueRig.TABLETS;
import static io.walfeed.queue.QueueRig.drain;
import static io.walfeed.queue.QueueRig.next;
import static io.walfeed.queue.QueueRig.row;
import static io.walfeed.queue.QueueRig.times;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.ReadCounters;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Where a queue gets its entries, by counting opens, listings and decompressions. */
public class QueueReadingTest {
  private static final int BATCH_ENTRIES = 2;

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();
  private QueueRig rig;
  private LiveRegion region;
  private ReadCounters counters;
  private ConsensusPrefetchingQueue queue;

  @Before
  public void open() throws IOException {
    rig = new QueueRig(folder.getRoot().toPath(), BATCH_ENTRIES, 1 << 24, 1 << 30);
    region = rig.region;
    counters = region.cache().counters();
    queue = rig.open();
    assertNull(queue.poll("a", TABLETS));
  }

  @After
  public void close() throws IOException {
    queue.close();
    rig.close();
    assertEquals(0, rig.budget.usedBytes());
  }

  private List<Long> take() {
    return drain(queue, "a", TABLETS);
  }

  private static List<Long> range(long from, long to) {
    return LongStream.range(from, to).boxed().toList();
  }

  private static byte[][] rows(long from, long to) {
    return range(from, to).stream().map(QueueRig::row).toArray(byte[][]::new);
  }

  @Test
  public void catchUpReusesOneIteratorAcrossRounds() throws IOException {
    region.writeWithoutPending(rows(0, 1000));
    region.roll();

    assertEquals(range(0, 1000), take());
    assertEquals(500, queue.counts().inFlight());
    assertEquals(1, counters.opens().sum());
    assertEquals(1, counters.listings().sum());
    assertEquals(1, counters.decompressions().sum());
  }

  @Test
  public void aReadableIteratorSkipsTheRefreshAndARollRefreshesOnce() throws IOException {
    region.writeWithoutPending(rows(0, 6));
    assertEquals(range(0, 2), times(next(queue, "a"), TABLETS));
    region.roll();
    region.writeWithoutPending(rows(6, 12));

    assertEquals(range(2, 4), times(next(queue, "a"), TABLETS));
    assertEquals(1, counters.listings().sum());
    assertEquals(range(4, 12), take());
    assertEquals(2, counters.listings().sum());
  }

  @Test
  public void steadyTrafficTouchesNoFileEvenAcrossRolls() throws IOException {
    for (long time = 0; time < 30; time++) {
      region.write(row(time), WalFixture.separator());
      if (time % 7 == 0) {
        region.roll();
      }
      assertEquals(List.of(time), take());
    }
    assertEquals(0, counters.opens().sum());
    assertEquals(0, counters.listings().sum());
  }

  @Test
  public void aPendingAdvanceDefersRealignmentUntilTheWalIsNeeded() throws IOException {
    region.writeWithoutPending(row(0));
    assertEquals(List.of(0L), take());
    long bytesRead = counters.bytesRead().sum();

    for (long time = 1; time < 4; time++) {
      region.roll();
      region.write(row(time));
      assertEquals(List.of(time), take());
      assertFalse("the stale iterator has entries, and must not be asked", queue.wantsPrefetch());
    }
    assertEquals(bytesRead, counters.bytesRead().sum());
    assertEquals(1, counters.listings().sum());

    region.writeWithoutPending(row(4));
    assertEquals(List.of(4L), take());
    assertEquals("it goes straight to the last file", 2, counters.opens().sum());
  }

  @Test
  public void aGapInPendingIsFilledOnceAndTheNextRoundRereadsNothing() throws IOException {
    region.write(row(1));
    region.writeWithoutPending(row(2), row(3), row(4));
    region.write(row(5));

    assertEquals(range(1, 6), take());
    long bytesRead = counters.bytesRead().sum();
    assertTrue(bytesRead > 0);
    assertFalse(queue.prefetch());
    region.write(row(6));
    assertEquals(List.of(6L), take());
    assertEquals(bytesRead, counters.bytesRead().sum());
    assertEquals(1, counters.opens().sum());
  }

  @Test
  public void followingTheLiveFileKeepsItOpenAndReadsOnlyWhatIsNew() throws IOException {
    for (long time = 0; time < 4000; time += 1000) {
      region.writeWithoutPending(rows(time, time + 1000));
      assertEquals(range(time, time + 1000), take());
    }
    assertEquals(1, counters.opens().sum());
    assertEquals(1, counters.listings().sum());
    assertEquals(4, counters.decompressions().sum());
  }

  @Test
  public void progressMovesOverWhatTheTopicDoesNotSelect() throws IOException {
    region.write(WalFixture.row("root.db.out", 1, 1), WalFixture.replicated(row(2)));
    region.roll();

    assertEquals(List.of(), take());
    assertEquals(region.log().tail().position(), queue.progress().position());
  }

  @Test
  public void anEntryLargerThanABatchIsCutByRows() throws IOException {
    region.writeInSegmentsOf(1000, WalFixture.tablet(SELECTED, 0, 2000));

    DeliveredBatch first = next(queue, "a");
    assertTrue(first.payload().length() <= TABLETS.maxBytes());
    assertTrue(queue.ack(first.id()));
    try (ConsensusPrefetchingQueue resumed = rig.open(queue.progress())) {
      assertEquals(range(times(first, TABLETS).size(), 2000), drain(resumed, "a", TABLETS));
    }
  }

  @Test
  public void eventsComeInOrderWithInsertsForOurClientAlone() throws IOException {
    region.accept(row(1));
    region.record(QueueRig.delete(SELECTED, 2));
    region.record(QueueRig.delete("root.db.out", 3));
    region.roll();
    region.record(QueueRig.delete(SELECTED, 4));
    region.write(row(5));

    assertEquals(List.of(1L, 2L, 4L, 5L), drain(queue, "a", CHANGES));
    queue.seek(LogPosition.ZERO);
    assertEquals(List.of(1L, 5L), take());
  }

  @Test
  public void aMissingFileStopsTheQueueAfterWhatPrecedesItUntilItIsBack() throws IOException {
    for (long time = 0; time < 3; time++) {
      region.writeWithoutPending(row(time));
      region.roll();
    }
    Path file = region.log().pathOf(1);
    Files.move(file, file.resolveSibling("away"));

    assertEquals(List.of(0L), take());
    assertTrue(queue.failure(), queue.failure().contains(file + " is missing"));
    Files.move(file.resolveSibling("away"), file);
    rig.clock.advance(5000);
    assertEquals(List.of(1L, 2L), take());
    assertNull(queue.failure());
  }

  @Test
  public void anUndecodableEntryStopsTheQueueAtThatEntry() throws IOException {
    region.writeWithoutPending(row(0));
    long physical = region.log().tail().physicalEnd();
    LogPosition damaged = region.writeWithoutPending(row(1));
    try (RandomAccessFile file = new RandomAccessFile(region.hostFile(0).toFile(), "rw")) {
      file.seek(physical + 5);
      file.write(0x7f);
    }

    DeliveredBatch good = next(queue, "a");
    assertEquals(List.of(0L), times(good, TABLETS));
    queue.ack(good.id());
    assertEquals(List.of(), take());
    assertEquals(damaged, queue.progress().position());
    assertTrue(queue.failure(), queue.failure().contains(region.log().pathOf(0) + " is damaged"));
  }

  @Test
  public void anEvictionInTheMiddleOfARoundSkipsNoEvent() throws IOException {
    region.writeWithoutPending(row(0));
    region.record(QueueRig.delete(SELECTED, 1));
    region.record(QueueRig.delete(SELECTED, 2));
    region.roll();
    rig.syntax.onMatch(
        () -> {
          try {
            region.log().evictThrough(region.log().range().sealedFiles().iterator().next());
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });

    assertEquals(List.of(), drain(queue, "a", CHANGES));
    assertTrue(queue.failure(), queue.failure().contains("from file 0 offset 0 to file 1"));
  }

  @Test
  public void evictedWalIsReportedWithItsRangeAndASeekGetsPastIt() throws IOException {
    region.writeWithoutPending(row(0));
    region.roll();
    region.writeWithoutPending(row(1));
    region.log().evictThrough(region.log().range().sealedFiles().iterator().next());

    assertTrue(
        queue.failure(), queue.failure().contains("file 0 offset 0 to file 1 offset 0 is lost"));
    assertEquals(List.of(), take());
    queue.seek(region.log().beginning());
    assertEquals(List.of(1L), take());
  }
}
