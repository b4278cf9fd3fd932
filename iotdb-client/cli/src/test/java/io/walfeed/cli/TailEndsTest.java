package io.walfeed.cli;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.Position;
import io.walfeed.client.RegionStream;
import io.walfeed.client.TopicInfo;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.junit.Test;

public class TailEndsTest {
  private static final RegionStream STREAM = new RegionStream(2, 10, 0);

  private final TailEnds target = new TailEnds(topic(Set.of(), range(0)));

  private static Position at(long offset) {
    return Position.of(STREAM, 0, offset, 0);
  }

  private static TopicInfo.Range range(long committed) {
    return new TopicInfo.Range(STREAM, "root.db", at(0), at(9), at(committed), false);
  }

  private static TopicInfo topic(Set<Integer> missing, TopicInfo.Range... ranges) {
    return new TopicInfo(
        "t",
        Instant.EPOCH,
        false,
        Map.of(),
        0,
        1,
        "c",
        TimeUnit.MILLISECONDS,
        List.of(ranges),
        missing);
  }

  @Test
  public void anEndIsReachedByThisMemberOrByAnother() {
    target.printed(Map.of(STREAM, at(8)));
    target.described(topic(Set.of(), range(8)), Set.of());
    assertFalse(target.isReached(Set.of(), 0));
    target.described(topic(Set.of(), range(9)), Set.of());
    assertTrue(target.isReached(Set.of(), 0));
  }

  @Test
  public void theStreamOfANodeThatHasLeftCountsOnlyOnceTheConsumerHasLetGoOfTheNode() {
    target.described(topic(Set.of()), Set.of(STREAM));
    assertFalse(target.isReached(Set.of(), 0));
    target.described(topic(Set.of()), Set.of());
    assertFalse(target.isReached(Set.of(2), 0));
    assertTrue(target.isReached(Set.of(), 1));
  }

  @Test
  public void aNodeThatIsMissingAtTheStartOrForTooLongIsAFailure() {
    assertThrows(CommandFailure.class, () -> new TailEnds(topic(Set.of(2))));
    long limitMs = TailEnds.MISSING_NODE_WAIT_MS;
    assertFalse(target.isReached(Set.of(2), 0));
    assertFalse(target.isReached(Set.of(), 1));
    target.printed(Map.of(STREAM, at(9)));
    assertFalse(target.isReached(Set.of(2), limitMs));
    assertEquals(
        ExitCode.UNAVAILABLE,
        assertThrows(CommandFailure.class, () -> target.isReached(Set.of(2), 2 * limitMs))
            .exitCode());
  }
}
