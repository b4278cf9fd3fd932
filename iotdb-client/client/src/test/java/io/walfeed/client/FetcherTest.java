package io.walfeed.client;

import static io.walfeed.client.Answers.arrivals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.FakeNode.Health;
import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.protocol.Failure;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.Test;

/** The fetchers of a real consumer, stepped against scripted DataNodes. */
public class FetcherTest {
  private static final long SETTLE_MS = 2 * (Fetcher.DISCOVERY_MS + Fetcher.MAX_BACK_OFF_MS);

  private final FakeCluster cluster = new FakeCluster();
  private final FakeNode one = cluster.add(1);
  private final FakeNode two = cluster.add(2);
  private final Source source = Source.of("node1", "u", "p");
  private WalfeedConsumer consumer = cluster.consumer(source).build();

  /** A consumer fetches nothing before its first poll. */
  private void subscribe() {
    consumer.subscribe("t");
    assertEquals(List.of(), poll());
    cluster.run(100);
  }

  private List<Long> poll() {
    return arrivals(consumer.poll(Duration.ZERO));
  }

  private List<Long> runAndPoll() {
    cluster.run(SETTLE_MS);
    return poll();
  }

  private String assertPollFails(Kind kind) {
    WalfeedException failure = assertThrows(WalfeedException.class, this::poll);
    assertEquals(failure.getMessage(), kind, failure.kind());
    return failure.getMessage();
  }

  private static Position position(FakeNode node, long offset) {
    return Position.of(RegionStream.of(node.stream), 0, offset, 0);
  }

  @Test
  public void aConsumerThatDoesNotPollKeepsItsMembershipAndFetchesNothing() {
    one.end = 3;
    consumer.subscribe("t");
    cluster.run(1_100);
    assertEquals(4, one.count(RequestType.POLL));
    assertEquals(List.of(), poll());
    assertEquals(List.of(0L, 1L, 2L), runAndPoll());
  }

  /** Node 1 alone, which has that many changes and answers with one at a time. */
  private Fetcher startOnBacklog(int changes) {
    cluster.registered.remove(2);
    subscribe();
    one.end = changes;
    one.batchesInAnAnswer = 1;
    return cluster.fetchers.get(0);
  }

  @Test
  public void severalPollsAreUnderWayOnlyDuringABacklog() {
    startOnBacklog(1);
    assertEquals(List.of(0L), runAndPoll());
    assertEquals(1, one.mostUnanswered);

    // Long enough for a discovery to fall within it.
    one.end = 500;
    assertEquals(LongStream.range(1, 500).boxed().toList(), runAndPoll());
    assertEquals(PollPipeline.DEPTH, one.mostUnanswered);

    one.mostUnanswered = 0;
    assertEquals(List.of(), runAndPoll());
    assertEquals(1, one.mostUnanswered);
  }

  @Test
  public void pollsUnderWayAskForNoMoreThanTheBufferHasRoomFor() {
    consumer = cluster.consumer(source).fetchAheadBytes(5 * FetchBuffer.FETCH_BYTES / 2).build();
    startOnBacklog(20);
    assertEquals(20, runAndPoll().size());
    assertEquals(2, one.mostUnanswered);
  }

  @Test
  public void onlyAnAgentThatCanEndALongWaitIsAskedForOne() {
    two.edits.put(RequestType.HELLO, hello -> hello.remove("features"));
    subscribe();
    assertNull("a node that has just been joined", one.lastPoll.quietWaitMs());
    cluster.run(3 * FetchBuffer.QUIET_AFTER_MS);
    assertEquals(Long.valueOf(FetchBuffer.SETTLED_WAIT_MS), one.lastPoll.quietWaitMs());
    assertNull(two.lastPoll.quietWaitMs());

    consumer.close();
    assertEquals(
        List.of(1L, 0L),
        List.of(one.count(RequestType.END_WAITS), two.count(RequestType.END_WAITS)));
    assertEquals(1, one.count(RequestType.LEAVE));
  }

  @Test
  public void closingDuringABacklogLeavesTheGroup() {
    Fetcher fetcher = startOnBacklog(20);
    fetcher.step();
    fetcher.step();
    assertEquals(PollPipeline.DEPTH, one.mostUnanswered);
    consumer.close();
    assertEquals(1, one.count(RequestType.LEAVE));
  }

  @Test
  public void pollsUnderWayAreForgottenWithTheirConnection() {
    Fetcher fetcher = startOnBacklog(20);
    fetcher.step();
    fetcher.step();
    one.health = Health.DEAD;
    fetcher.step();
    one.health = Health.UP;
    assertEquals(LongStream.range(0, 20).boxed().toList(), runAndPoll());
  }

  @Test
  public void theBackOffDoublesUpToItsLimitAndNothingComesTwiceAfterwards() {
    cluster.registered.remove(2);
    one.end = 2;
    subscribe();
    assertEquals(List.of(0L, 1L), poll());
    one.health = Health.DEAD;
    cluster.run(10_000);
    List<Long> gaps = new ArrayList<>();
    for (int i = 1; i < cluster.refusedAtMs.size(); i++) {
      gaps.add(cluster.refusedAtMs.get(i) - cluster.refusedAtMs.get(i - 1));
    }
    assertEquals(List.of(100L, 200L, 400L, 800L, 1_600L, 3_000L, 3_000L), gaps);
    assertEquals(Set.of(1), consumer.missingNodes());
    assertFalse(consumer.commit(List.of(position(one, 1))));
    one.health = Health.UP;
    one.end = 3;
    assertEquals(List.of(2L), runAndPoll());
    assertEquals(1, one.committed);
    assertEquals(Set.of(), consumer.missingNodes());
  }

  @Test
  public void aGroupThatWasDeletedIsNotCreatedAgain() {
    subscribe();
    one.refusals.put(RequestType.POLL, new Failure(Failure.Code.NOT_JOINED, "deleted"));
    one.refusals.put(RequestType.DESCRIBE, new Failure(Failure.Code.UNKNOWN_GROUP, "no group"));
    cluster.run(SETTLE_MS);
    assertPollFails(Kind.UNKNOWN_GROUP);
    assertEquals(1, one.count(RequestType.JOIN));
  }

  @Test
  public void aNewNodeIsReadAndClosingLeavesEveryNode() {
    subscribe();
    FakeNode three = cluster.add(3);
    three.end = 1;
    assertEquals(List.of(0L), runAndPoll());
    consumer.close();
    for (FakeNode node : List.of(one, two, three)) {
      assertEquals(1, node.count(RequestType.LEAVE));
    }
  }

  @Test
  public void theShortestTimeoutDoesNotEndALongPoll() {
    consumer = cluster.consumer(source.withTimeout(Duration.ofSeconds(1))).build();
    subscribe();
    cluster.run(10 * FetchBuffer.QUIET_AFTER_MS);
    assertEquals(1, one.count(RequestType.JOIN));
    assertEquals(Set.of(), consumer.missingNodes());
  }

  @Test
  public void anExpiryIsThrownOnceForAllNodesAndBeforeAnyChange() {
    one.expiry = "missed on 1";
    two.expiry = "missed on 2";
    consumer.subscribe("t");
    consumer.seek(List.of());
    one.end = 1;
    cluster.run(1_000);
    assertEquals("missed on 1; missed on 2", assertPollFails(Kind.STREAM_FAILED));
    assertEquals(List.of(0L), runAndPoll());
    cluster.run(2 * RecurringFailure.REPEAT_MS);
    assertEquals(List.of(), poll());
  }

  @Test
  public void aSeekAnswersAnExpiryAlsoOfANodeThatIsJoinedLater() {
    one.expiry = "missed on 1";
    two.expiry = "missed on 2";
    two.health = Health.DEAD;
    consumer.subscribe("t");
    consumer.seek(List.of(position(one, 0), position(two, 0)));
    two.health = Health.UP;
    assertEquals(List.of(), runAndPoll());
    assertEquals(1, two.count(RequestType.JOIN));
  }

  @Test
  public void aSeekThatFailsDoesNotAnswerAnExpiry() {
    one.expiry = "missed";
    one.refusals.put(RequestType.SEEK, new Failure(Failure.Code.OUT_OF_RANGE, "gone"));
    consumer.subscribe("t");
    assertThrows(WalfeedException.class, consumer::seekToBeginning);
    assertThrows(WalfeedException.class, () -> consumer.seek(position(one, 0)));
    assertEquals("missed", assertPollFails(Kind.STREAM_FAILED));
  }

  @Test
  public void anExpiryDuringAnOutageIsThrownDespiteAnEarlierSeek() {
    subscribe();
    consumer.seekToBeginning();
    two.health = Health.DEAD;
    cluster.run(SETTLE_MS);
    two.health = Health.UP;
    two.expiry = "missed";
    two.end = 1;
    cluster.run(SETTLE_MS);
    assertEquals("missed", assertPollFails(Kind.STREAM_FAILED));
    assertEquals(List.of(0L), poll());
  }

  @Test
  public void anExpiryOutlivesASubscribeThatFails() {
    one.expiry = "missed";
    two.refusals.put(RequestType.JOIN, new Failure(Failure.Code.DENIED, "no"));
    WalfeedException failure = assertThrows(WalfeedException.class, () -> consumer.subscribe("t"));
    assertEquals("no; also, missed", failure.getMessage());
    two.refusals.clear();
    consumer.subscribe("t");
    assertEquals("missed", assertPollFails(Kind.STREAM_FAILED));
  }

  private void removeSecondNode() {
    two.health = Health.DEAD;
    cluster.registered.remove(2);
    cluster.run(SETTLE_MS);
  }

  @Test
  public void aDrainedNodeLeavesQuietlyAlsoIfItsRecordIsLate() {
    subscribe();
    removeSecondNode();
    assertEquals(List.of(), poll());
    assertEquals(Set.of(2), consumer.missingNodes());
    cluster.removals.add(new Replies.RemovedNode(2, true));
    cluster.run(2 * Fetcher.REMOVAL_RECORD_WAIT_MS);
    assertEquals(Set.of(), consumer.missingNodes());
    assertEquals(List.of(), poll());
    assertEquals(1, cluster.fetchers.size());
  }

  @Test
  public void anUndrainedNodeIsReportedOnceAfterAllThatItSent() {
    two.end = 1;
    subscribe();
    cluster.removals.add(new Replies.RemovedNode(2, false));
    removeSecondNode();
    assertEquals(List.of(0L), poll());
    assertEquals(Set.of(2), consumer.missingNodes());
    String message = assertPollFails(Kind.STREAM_FAILED);
    assertTrue(message, message.startsWith("DataNode 2 has left the cluster before group g"));
    assertEquals(Set.of(), consumer.missingNodes());
    one.end = 1;
    cluster.run(2 * RecurringFailure.REPEAT_MS);
    assertEquals(List.of(0L), poll());
  }

  @Test
  public void aNodeThatLeavesNoRecordIsReportedThoughItWasNeverReached() {
    two.health = Health.DEAD;
    subscribe();
    cluster.removals.add(new Replies.RemovedNode(7, true));
    removeSecondNode();
    cluster.run(Fetcher.REMOVAL_RECORD_WAIT_MS);
    assertTrue(assertPollFails(Kind.STREAM_FAILED).contains("with no record"));
  }

  @Test
  public void agentsThatKeepNoHistoryCannotVouchForARemoval() {
    one.edits.put(RequestType.HELLO, hello -> hello.remove("features"));
    subscribe();
    removeSecondNode();
    cluster.run(Fetcher.REMOVAL_RECORD_WAIT_MS);
    assertTrue(assertPollFails(Kind.STREAM_FAILED).contains("with no record"));
    assertEquals(0, one.count(RequestType.HISTORY));
  }

  @Test
  public void aNodeThatAStaleListLeftOutIsReadAgain() {
    subscribe();
    removeSecondNode();
    cluster.registered.add(2);
    two.health = Health.UP;
    two.end = 1;
    cluster.run(2 * Fetcher.REMOVAL_RECORD_WAIT_MS);
    assertEquals(List.of(0L), poll());
  }

  @Test
  public void aStreamIsForgottenOnceItHasEndedAndNotWhileAnotherMemberHasIt() {
    one.end = 1;
    subscribe();
    assertEquals(List.of(0L), poll());
    assertTrue(consumer.commit());
    one.assigned = false;
    cluster.run(SETTLE_MS);
    assertTrue(consumer.commit(List.of(position(one, 1))));
    one.streamExists = false;
    cluster.run(Fetcher.SWEEP_MS + SETTLE_MS);
    assertFalse(consumer.commit(List.of(position(one, 1))));
    assertTrue(consumer.commit());
    long described = one.count(RequestType.DESCRIBE);
    cluster.run(2 * Fetcher.SWEEP_MS);
    assertEquals(described, one.count(RequestType.DESCRIBE));
  }

  @Test
  public void aPauseShowsTheNodeAsMissingAndKeepsTheMembership() {
    subscribe();
    List<Set<Integer>> missingOnThaw = new ArrayList<>();
    two.edits.put(RequestType.POLL, reply -> missingOnThaw.add(consumer.missingNodes()));
    two.health = Health.FROZEN;
    cluster.thawAtMs = cluster.nowMs + 30_000;
    cluster.run(1_000);
    assertEquals(List.of(Set.of(2)), missingOnThaw);
    assertEquals(Set.of(), consumer.missingNodes());
    two.health = Health.UP;
    two.end = 1;
    assertEquals(List.of(0L), runAndPoll());
    assertEquals(1, two.count(RequestType.JOIN));
  }
}
