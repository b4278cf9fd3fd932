package io.walfeed.queue;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotSame;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertTrue;

import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.LogPosition;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Two groups at one position, with batches that are large enough to be shared. */
public class SharedBatchesTest {
  private static final int ROWS = 12_000;
  private static final BatchSpec LARGE = new BatchSpec(BatchSpec.Format.TABLETS, 70 << 10);

  @Rule public final TemporaryFolder folder = LiveRegion.quickFolder();

  private QueueRig rig;
  private ConsensusPrefetchingQueue first;
  private ConsensusPrefetchingQueue second;

  @Before
  public void open() throws IOException {
    rig = new QueueRig(folder.getRoot().toPath(), ROWS, 1 << 24, 1 << 30);
    rig.region.write(LongStream.range(0, ROWS).mapToObj(QueueRig::row).toArray(byte[][]::new));
    first = rig.open("g");
    second = rig.open("a longer name");
    for (ConsensusPrefetchingQueue queue : List.of(first, second)) {
      assertNull(queue.poll("m", LARGE));
      assertTrue(queue.prefetch());
    }
  }

  @After
  public void close() throws IOException {
    first.close();
    second.close();
    rig.close();
    assertEquals(0, rig.budget.usedBytes());
  }

  private void sent(DeliveredBatch batch) {
    rig.context.batches().sent(batch.payload().bytes());
  }

  /** Overwrites every array that the pool has got back. */
  private void spoilThePool() {
    for (long before = -1; before != rig.context.pool().freeBytes(); ) {
      before = rig.context.pool().freeBytes();
      Arrays.fill(rig.context.pool().take(LARGE.maxBytes()), (byte) -1);
    }
  }

  @Test
  public void theArrayServesBothAndThenGoesBackToThePool() {
    DeliveredBatch one = first.poll("m", LARGE);
    List<Long> times = QueueRig.times(one, LARGE);
    sent(one);
    spoilThePool();
    DeliveredBatch other = second.poll("m", LARGE);
    assertSame(one.payload().bytes(), other.payload().bytes());
    assertEquals(times, QueueRig.times(other, LARGE));
    sent(other);
    assertSame(other.payload().bytes(), rig.context.pool().take(LARGE.maxBytes()));
  }

  @Test
  public void twoRepliesAtOnceFrameDifferentArrays() {
    DeliveredBatch one = first.poll("m", LARGE);
    DeliveredBatch other = second.poll("m", LARGE);
    assertNotSame(one.payload().bytes(), other.payload().bytes());
    spoilThePool();
    assertEquals(QueueRig.times(one, LARGE), QueueRig.times(other, LARGE));
  }

  @Test
  public void aGroupReadsOnByItselfWhenTheOtherHasGone() {
    first.close();
    spoilThePool();
    assertEquals(LongStream.range(0, ROWS).boxed().toList(), QueueRig.drain(second, "m", LARGE));
  }

  @Test
  public void anotherTopicGetsNothingOfIt() {
    CommitState.Progress start = new CommitState.Progress(0, LogPosition.ZERO);
    try (ConsensusPrefetchingQueue other = rig.open(rig.syntax.topic("root.db.out"), "g", start)) {
      assertEquals(List.of(), QueueRig.drain(other, "m", LARGE));
    }
  }
}
