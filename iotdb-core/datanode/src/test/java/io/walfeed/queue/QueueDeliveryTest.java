package io.walfeed.queue;

import static io.walfeed.queue.QueueRig.CHANGES;
import static io.walfeed.queue.QueueRig.SELECTED;
import static io.walfeed.queue.QueueRig.TABLETS;
import static io.walfeed.queue.QueueRig.drain;
import static io.walfeed.queue.QueueRig.next;
import static io.walfeed.queue.QueueRig.row;
import static io.walfeed.queue.QueueRig.times;
import static io.walfeed.queue.QueueRig.tryNext;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import com.google.common.util.concurrent.Uninterruptibles;
import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.LogPosition;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** ACKs, redelivery, seeks and memory. Each batch holds one row. */
public class QueueDeliveryTest {
  private static final long BUDGET_BYTES = 3L * TABLETS.maxBytes();
  private static final int IN_FLIGHT_BYTES = 1000;

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();
  private QueueRig rig;
  private ConsensusPrefetchingQueue queue;

  @Before
  public void open() throws IOException {
    rig = new QueueRig(folder.getRoot().toPath(), 1, BUDGET_BYTES, IN_FLIGHT_BYTES);
    queue = rig.open();
    rig.region.write(row(0), row(1), row(2));
  }

  @After
  public void close() throws IOException {
    queue.close();
    rig.close();
    assertEquals(0, rig.budget.usedBytes());
  }

  @Test
  public void progressAdvancesOverTheAcknowledgedPrefixOnly() {
    List<DeliveredBatch> sent = List.of(next(queue, "a"), next(queue, "b"), next(queue, "a"));

    assertTrue(queue.ack(sent.get(2).id()));
    assertEquals(LogPosition.ZERO, queue.progress().position());
    assertTrue(queue.ack(sent.get(0).id()));
    assertEquals(sent.get(1).from(), queue.progress().position());
    assertFalse("repeated", queue.ack(sent.get(0).id()));
    assertFalse("unknown", queue.ack(999));
    assertTrue(queue.ack(sent.get(1).id()));
    assertEquals(sent.get(2).to(), queue.progress().position());
  }

  @Test
  public void aNackIsRedeliveredBeforeWhatWasPrefetched() {
    DeliveredBatch first = next(queue, "a");
    assertTrue(queue.prefetch());

    assertTrue(queue.nack(first.id()));
    assertEquals(List.of(0L, 1L, 2L), drain(queue, "a", TABLETS));
    assertEquals(1, queue.counts().redeliveries());
  }

  @Test
  public void aFailingBatchIsRetriedWithBackOffAndNeverDropped() {
    queue.nack(next(queue, "a").id());
    for (int attempt = 0; attempt < 100; attempt++) {
      DeliveredBatch again = next(queue, "a");
      assertEquals(List.of(0L), times(again, TABLETS));
      queue.nack(again.id());
      rig.clock.advance(Math.min(10_000, 100L << Math.min(attempt, 20)) - 1);
      assertNull(tryNext(queue, "a", TABLETS));
      rig.clock.advance(1);
    }
    assertEquals(LogPosition.ZERO, queue.progress().position());
  }

  @Test
  public void aLeavingMembersBatchesGoToAnotherWhoseDeliveryItsLateAckCannotTouch() {
    DeliveredBatch old = next(queue, "a");
    DeliveredBatch kept = next(queue, "b");
    queue.release("a");

    DeliveredBatch handedOn = next(queue, "b");
    assertEquals(List.of(0L), times(handedOn, TABLETS));
    assertFalse(queue.ack(old.id()));
    assertFalse(queue.nack(old.id()));
    assertEquals(LogPosition.ZERO, queue.progress().position());
    assertTrue(queue.ack(handedOn.id()) && queue.ack(kept.id()));
    assertEquals(kept.to(), queue.progress().position());
  }

  @Test
  public void aHungMembersBatchesGoToAnotherAfterTheTimeout() {
    assertEquals(3, drain(queue, "a", TABLETS).size());
    rig.clock.advance(QueueRig.ACK_TIMEOUT_MS - 1);
    assertEquals(List.of(), drain(queue, "b", TABLETS));
    rig.clock.advance(1);
    assertEquals(List.of(0L, 1L, 2L), drain(queue, "b", TABLETS));
  }

  @Test(timeout = 60_000)
  public void acksAndSeeksFinishWhileARoundIsStuckAndItsBatchDoesNotEscape() throws Exception {
    List<DeliveredBatch> sent = List.of(next(queue, "a"), next(queue, "a"), next(queue, "a"));
    rig.region.write(WalFixture.row(SELECTED + "2", 3, 3));
    CountDownLatch stuck = new CountDownLatch(1);
    CountDownLatch unstuck = new CountDownLatch(1);
    rig.syntax.onMatch(
        () -> {
          stuck.countDown();
          Uninterruptibles.awaitUninterruptibly(unstuck);
        });
    CompletableFuture<Boolean> round = CompletableFuture.supplyAsync(queue::prefetch);
    stuck.await();

    assertTrue(queue.ack(sent.get(0).id()));
    assertFalse("late", queue.ack(sent.get(0).id()));
    queue.seek(sent.get(2).from());
    assertFalse("from before the seek", queue.ack(sent.get(2).id()));
    assertNull(queue.poll("a", TABLETS));
    unstuck.countDown();
    round.get();
    assertEquals(List.of(2L, 3L), drain(queue, "a", TABLETS));
  }

  @Test
  public void commitsByPositionAreCumulativeAndThoseFromBeforeASeekAreIgnored() {
    tryNext(queue, "a", CHANGES);
    DeliveredBatch second = tryNext(queue, "a", CHANGES);
    assertTrue(queue.commit(0, second.to()));
    assertEquals(0, queue.counts().inFlight());
    assertFalse("past the end", queue.commit(0, LogPosition.at(9, 0)));

    queue.seek(LogPosition.ZERO);
    assertFalse(queue.commit(0, second.to()));
    assertEquals(new CommitState.Progress(1, LogPosition.ZERO), queue.progress());
    assertTrue("as after a reconnect", queue.commit(1, second.to()));
    assertEquals(List.of(2L), drain(queue, "a", CHANGES));
  }

  @Test
  public void aStreamsNewMemberStartsFromWhatWasCommitted() {
    assertEquals(3, drain(queue, "a", CHANGES).size());
    assertEquals(rig.region.log().tail().position(), queue.positionOf("a").position());
    assertEquals(LogPosition.ZERO, queue.positionOf("b").position());
    assertEquals(List.of(0L, 1L, 2L), drain(queue, "b", CHANGES));
  }

  @Test
  public void aMemberThatNeverCommitsIsStoppedAndCanStillBeRelieved() throws IOException {
    for (long time = 3; time < 100; time++) {
      rig.region.write(row(time));
    }
    int taken = drain(queue, "a", TABLETS).size();
    assertTrue(taken < 100 && queue.isFull());
    assertFalse(queue.wantsPrefetch());

    queue.release("a");
    assertEquals(List.of(0L), times(next(queue, "b"), TABLETS));
  }

  @Test
  public void aMemberThatIsStoppedTakesNoMemoryByPolling() throws IOException {
    for (long time = 3; time < 100; time++) {
      rig.region.write(row(time));
    }
    do {
      while (queue.prefetch()) {
        assertFalse(queue.isFull());
      }
    } while (queue.poll("a", TABLETS) != null || !queue.isFull());
    long readAhead = rig.budget.usedBytes();
    rig.clock.advance(3001);
    queue.releaseMemoryIfIdle();
    long rested = rig.budget.usedBytes();
    assertTrue(rested < readAhead);
    assertNull(tryNext(queue, "a", TABLETS));
    assertEquals(rested, rig.budget.usedBytes());
  }

  @Test
  public void aGroupThatStopsPollingGivesItsMemoryToOneThatWaits() throws IOException {
    LogPosition start = rig.region.write(WalFixture.tablet(SELECTED, 3, 5000));
    try (ConsensusPrefetchingQueue greedy = rig.open(new CommitState.Progress(0, start))) {
      greedy.poll("a", TABLETS);
      while (greedy.prefetch()) {
        assertTrue(rig.budget.usedBytes() <= BUDGET_BYTES + 1024);
      }
      assertNull(
          tryNext(queue, "a", new BatchSpec(BatchSpec.Format.TABLETS, 2 * TABLETS.maxBytes())));

      rig.clock.advance(200);
      greedy.releaseMemoryIfIdle();
      assertEquals(0, rig.budget.usedBytes());
      assertEquals(List.of(0L, 1L, 2L), drain(queue, "a", TABLETS).subList(0, 3));
      assertEquals("nothing was lost", 3L, (long) times(next(greedy, "a"), TABLETS).get(0));
    }
  }

  @Test
  public void aBatchLargerThanTheWholeBudgetGetsThrough() throws IOException {
    rig.region.write(WalFixture.tablet(SELECTED, 3, 5000));
    assertEquals(5003, drain(queue, "a", new BatchSpec(BatchSpec.Format.CHANGES, 1 << 20)).size());
  }
}
