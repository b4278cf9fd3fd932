package io.walfeed.client;

import static io.walfeed.client.Answers.arrivals;
import static io.walfeed.client.Answers.from;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.Test;

public class RegionMergeTest {
  private static final RegionStream OLD = new RegionStream(1, 10, 0);
  private static final RegionStream NEW = new RegionStream(2, 10, 0);

  /** Each of two nodes fetches two changes ahead, and four if it is waited for. */
  private final FetchBuffer buffer = new FetchBuffer(8 * Answers.WEIGHT, null);

  @Test
  public void anOverwriteWaitsForTheWriteThatItReplaces() {
    from(1).behind(OLD, 0).into(buffer, 0);
    from(2).changes(NEW, 0, 200).into(buffer, 0);
    assertEquals(List.of(), buffer.take(0));
    from(1).changes(OLD, 0, 100).caughtUp(OLD, 1, 300).into(buffer, 5);
    assertEquals(List.of(100L, 200L), arrivals(buffer.take(5)));
  }

  @Test
  public void anotherRegionIsNotWaitedFor() {
    from(1).behind(new RegionStream(1, 11, 0), 0).into(buffer, 0);
    from(2).changes(NEW, 0, 200).into(buffer, 0);
    assertEquals(List.of(200L), arrivals(buffer.take(0)));
    assertEquals(FetchBuffer.IDLE_WAIT_MS, buffer.nextPoll(1, 0).maxWaitMs());
  }

  @Test
  public void aNodeThatIsDownIsNotWaitedForAndItsOlderChangesAreLate() {
    from(1).behind(OLD, 0).into(buffer, 0);
    from(2).changes(NEW, 0, 200).caughtUp(NEW, 1, 400).into(buffer, 0);
    buffer.nodeDown(1, null);
    assertFalse(buffer.take(0).get(0).isLate());
    from(1).changes(OLD, 0, 100, 300).into(buffer, 0);
    assertEquals(List.of(true, false), buffer.take(0).stream().map(Change::isLate).toList());
  }

  @Test
  public void aStreamOfAnotherMemberIsNotWaitedFor() {
    from(1).behind(OLD, 0).into(buffer, 0);
    from(1).into(buffer, 0);
    from(2).changes(NEW, 0, 200).into(buffer, 0);
    assertEquals(List.of(200L), arrivals(buffer.take(0)));
  }

  @Test
  public void aReplicaThatOnlyScansDelaysABacklogOnce() {
    from(1).behind(OLD, 0).into(buffer, 0);
    from(2).changes(NEW, 0, 200).into(buffer, 0);
    assertEquals(List.of(), buffer.take(0));
    long later = RegionMerge.CATCH_UP_WAIT_MS;
    assertEquals(List.of(200L), arrivals(buffer.take(later)));
    from(1).behind(OLD, 1_000).into(buffer, later);
    from(2).changes(NEW, 1, 201).into(buffer, later);
    assertEquals(List.of(201L), arrivals(buffer.take(later)));
  }

  @Test
  public void aSlowClockDelaysATrickleBrieflyAndABurstNotAtAll() {
    from(1).caughtUp(OLD, 0, 1).into(buffer, 0);
    from(2).changes(NEW, 0, 200).into(buffer, 0);
    assertEquals(FetchBuffer.MERGING_WAIT_MS, buffer.nextPoll(1, 0).maxWaitMs());
    assertEquals(List.of(), buffer.take(RegionMerge.CONFIRM_WAIT_MS - 1));
    assertEquals(List.of(200L), arrivals(buffer.take(RegionMerge.CONFIRM_WAIT_MS)));
    from(2).changes(NEW, 1, 201, 202, 203).into(buffer, 600);
    assertEquals(List.of(201L, 202L), arrivals(buffer.take(600)));
    assertTrue(buffer.nextPoll(2, 600).maxBytes() > 0);
  }

  @Test
  public void fullNodesThatWaitForEachOtherFetchMoreAndThenGiveWay() {
    RegionStream otherOld = new RegionStream(1, 11, 0);
    RegionStream otherNew = new RegionStream(2, 11, 0);
    from(1).changes(OLD, 0, 5, 6).behind(otherOld, 0).into(buffer, 0);
    from(2).changes(otherNew, 0, 7, 8).behind(NEW, 0).into(buffer, 0);
    assertEquals(List.of(), buffer.take(0));
    assertEquals(2 * Answers.WEIGHT, buffer.nextPoll(1, 0).maxBytes());
    from(1).changes(OLD, 2, 9, 10).behind(otherOld, 0).into(buffer, 0);
    assertEquals(0, buffer.nextPoll(1, 0).maxBytes());
    assertEquals(List.of(7L, 8L), arrivals(buffer.take(0)));
  }

  /** The clock stands still, so no wait ever runs out. */
  @Test
  public void backlogsComeOnceAndInOrderHoweverTheyAreFetched() {
    for (int seed = 0; seed < 200; seed++) {
      Random random = new Random(seed);
      FetchBuffer small = new FetchBuffer((1 + random.nextInt(30)) * Answers.WEIGHT, null);
      int[] writer = random.ints(200, 0, 3).toArray();
      long[][] logs = new long[3][];
      int[] sent = new int[3];
      for (int node = 0; node < 3; node++) {
        int own = node;
        logs[node] = LongStream.range(1, 200).filter(time -> writer[(int) time] == own).toArray();
        from(node).behind(new RegionStream(node, 1, 0), 0).into(small, 0);
      }
      List<Change> returned = new ArrayList<>();
      for (int step = 0; step < 20_000 && returned.size() < 199; step++) {
        int node = random.nextInt(3);
        RegionStream stream = new RegionStream(node, 1, 0);
        if (random.nextInt(20) == 0) {
          sent[node] = random.nextInt(sent[node] + 1);
        } else if (small.nextPoll(node, 0).maxBytes() > 0) {
          int to = Math.min(logs[node].length, sent[node] + random.nextInt(6));
          long[] batch = Arrays.copyOfRange(logs[node], sent[node], to);
          Answers answer = from(node).changes(stream, sent[node], batch);
          sent[node] = to;
          (to == logs[node].length ? answer.caughtUp(stream, to, 999) : answer).into(small, 0);
        }
        returned.addAll(random.nextBoolean() ? small.take(0) : List.of());
      }
      assertEquals("seed " + seed, LongStream.range(1, 200).boxed().toList(), arrivals(returned));
    }
  }
}
