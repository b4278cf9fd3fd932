package io.walfeed.client;

import static io.walfeed.client.Answers.arrivals;
import static io.walfeed.client.Answers.at;
import static io.walfeed.client.Answers.from;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.protocol.Replies;
import java.util.List;
import java.util.Set;
import org.junit.Test;

public class FetchBufferTest {
  private static final RegionStream A = new RegionStream(1, 10, 0);
  private static final RegionStream B = new RegionStream(1, 11, 0);

  private final FetchBuffer buffer = new FetchBuffer(3 * Answers.WEIGHT, null);

  private static Position parsed(long offset) {
    return new Position(A, at(offset), Position.NO_EPOCH);
  }

  private void seek(long offset, long epoch) {
    buffer.seekDone(new Replies.Move(A.id(), "root.db", at(0), at(offset), epoch));
  }

  @Test
  public void thePositionPassesFilteredDataButNeverAChangeNotReturned() {
    from(1).changes(A, 5, 1, 2).behind(A, 40).into(buffer, 0);
    assertEquals(parsed(5), buffer.positions().get(A));
    buffer.take(0);
    assertEquals(parsed(40), buffer.positions().get(A));
    from(1).behind(A, 50).into(buffer, 0);
    assertEquals(parsed(50), buffer.positions().get(A));
  }

  @Test
  public void fetchingStopsWhenFullAndResumesAfterATake() {
    from(1).changes(A, 0, 1, 2).into(buffer, 0);
    assertEquals(Answers.WEIGHT, buffer.nextPoll(1, 0).maxBytes());
    from(1).changes(A, 2, 3, 4).into(buffer, 0);
    assertEquals(0, buffer.nextPoll(1, 0).maxBytes());
    buffer.take(0);
    assertEquals(3 * Answers.WEIGHT, buffer.nextPoll(1, 0).maxBytes());
  }

  @Test
  public void aPollEndsWithTheChangeThatReachesFourMebibytesReceived() {
    from(1).changes(A, 0, new long[6_000]).into(buffer, 0);
    // A change has 744 bytes, and 5,638 of them are the fewest that reach 4,194,304.
    assertEquals(5_638, buffer.take(0).size());
    assertEquals(parsed(5_638), buffer.positions().get(A));
    assertEquals(362, buffer.take(0).size());
  }

  @Test
  public void aReconnectRepeatsNothing() {
    from(1).changes(A, 0, 1, 2).into(buffer, 0);
    buffer.take(0);
    from(1).changes(A, 2, 3).into(buffer, 0);
    buffer.nodeDown(1, new WalfeedException(Kind.UNAVAILABLE, "down"));
    assertEquals(Set.of(1), buffer.missingNodes());
    from(1).changes(A, 0, 1).into(buffer, 0);
    from(1).changes(A, 1, 2, 3, 4).into(buffer, 0);
    assertEquals(List.of(3L, 4L), arrivals(buffer.take(0)));
  }

  @Test
  public void whatWasDroppedForAnotherMemberIsAcceptedWhenTheStreamReturns() {
    from(1).changes(A, 0, 1).into(buffer, 0);
    buffer.take(0);
    from(1).changes(A, 1, 2).into(buffer, 0);
    from(1).into(buffer, 0);
    assertEquals(List.of(), buffer.take(0));
    assertEquals(Set.of(), buffer.positions().keySet());
    assertEquals(List.of(parsed(1)), buffer.returned());
    from(1).changes(A, 0, 1, 2).into(buffer, 0);
    assertEquals(List.of(2L), arrivals(buffer.take(0)));
  }

  @Test
  public void nothingFromBeforeASeekEscapes() {
    from(1).changes(A, 5, 6).into(buffer, 0);
    FetchBuffer.Fetched underWay = from(1).changes(A, 6, 7).askedAt(buffer.seekCount());
    seek(0, 1);
    buffer.accept(underWay, 0);
    assertEquals(List.of(), buffer.take(0));
    assertEquals(parsed(0), buffer.positions().get(A));
    from(1).epoch(1).changes(A, 0, 1).into(buffer, 0);
    assertEquals(List.of(1L), arrivals(buffer.take(0)));
  }

  @Test
  public void changesThatOvertakeTheAnswerToTheirSeekAreKept() {
    from(1).changes(A, 5, 6).into(buffer, 0);
    from(1).epoch(1).changes(A, 0, 1).into(buffer, 0);
    seek(0, 1);
    assertEquals(List.of(1L), arrivals(buffer.take(0)));
  }

  @Test
  public void anOperatorsResetIsFollowedAndVoidsOlderCommits() {
    from(1).changes(A, 5, 6).into(buffer, 0);
    Position old = buffer.take(0).get(0).nextPosition();
    from(1).changes(A, 6, 7).into(buffer, 0);
    from(1).epoch(3).behind(A, 2).into(buffer, 0);
    assertEquals(List.of(), buffer.take(0));
    assertFalse(buffer.commit(List.of(old)));
    assertEquals(List.of(), buffer.unsentCommits(1));
    assertTrue(buffer.commit(List.of(parsed(2))));
    assertEquals(3, buffer.unsentCommits(1).get(0).epoch());
  }

  @Test
  public void aCommitIsKeptUntilItsNodeAnswersAndIsNotSentTwice() {
    from(1).behind(A, 9).into(buffer, 0);
    buffer.commit(List.of(parsed(7), parsed(4)));
    Position sent = buffer.unsentCommits(1).get(0);
    assertEquals(parsed(7), sent);
    buffer.commit(List.of(parsed(8)));
    buffer.commitAnswered(sent, true);
    assertEquals(List.of(parsed(8)), buffer.unsentCommits(1));
    buffer.commitAnswered(buffer.unsentCommits(1).get(0), true);
    buffer.commit(List.of(parsed(8)));
    assertEquals(List.of(), buffer.unsentCommits(1));
  }

  @Test
  public void aDeferredSeekHoldsItsStreamBack() {
    buffer.deferSeek(parsed(2));
    from(1).changes(A, 5, 6).changes(B, 0, 9).into(buffer, 0);
    assertEquals(List.of(9L), arrivals(buffer.take(0)));
    assertEquals(List.of(parsed(2)), buffer.deferredSeeks(1));
    seek(2, 1);
    from(1).epoch(1).changes(A, 2, 3).into(buffer, 0);
    assertEquals(List.of(3L), arrivals(buffer.take(0)));
  }

  @Test
  public void aFailureComesAfterItsDataAndLetsOtherStreamsGoOn() {
    from(1).changes(A, 0, 1).failed(A, 1).into(buffer, 0);
    assertEquals(List.of(1L), arrivals(buffer.take(0)));
    from(1).failed(A, 1).changes(B, 0, 2).into(buffer, 0);
    WalfeedException failure = assertThrows(WalfeedException.class, () -> buffer.take(0));
    assertEquals(Kind.STREAM_FAILED, failure.kind());
    assertTrue(failure.getMessage().contains("file 3 is lost"));
    assertEquals(List.of(2L), arrivals(buffer.take(1)));
    assertThrows(WalfeedException.class, () -> buffer.take(RecurringFailure.REPEAT_MS));
    seek(9, 1);
    assertEquals(List.of(), buffer.take(3 * RecurringFailure.REPEAT_MS));
  }

  @Test
  public void aRefusalComesAfterTheNodesDataAndEndsWithItsNextAnswer() {
    from(1).changes(A, 0, 1).into(buffer, 0);
    buffer.nodeDown(1, new WalfeedException(Kind.DENIED, "no"));
    assertEquals(List.of(1L), arrivals(buffer.take(0)));
    assertEquals(Kind.DENIED, assertThrows(WalfeedException.class, () -> buffer.take(0)).kind());
    from(1).behind(A, 1).into(buffer, 0);
    assertEquals(List.of(), buffer.take(RecurringFailure.REPEAT_MS));
  }

  @Test
  public void aNodeThatRefusesIsMissingButNotDown() {
    buffer.nodeDown(1, new WalfeedException(Kind.DENIED, "no"));
    assertEquals(Set.of(1), buffer.missingNodes());
    assertEquals(Set.of(), buffer.downNodes());
    buffer.nodeDown(1, new WalfeedException(Kind.UNAVAILABLE, "down"));
    assertEquals(Set.of(1), buffer.downNodes());
  }

  @Test
  public void aCommitThatACrashUndidIsSentAgain() {
    from(1).behind(A, 9).into(buffer, 0);
    buffer.commit(List.of(parsed(9)));
    buffer.commitAnswered(buffer.unsentCommits(1).get(0), true);
    rejoin(9, 0);
    rejoin(4, 1);
    assertEquals(List.of(), buffer.unsentCommits(1));
    rejoin(4, 0);
    assertEquals(List.of(parsed(9)), buffer.unsentCommits(1));
  }

  private void rejoin(long committed, long epoch) {
    buffer.joined(
        1,
        List.of(new Replies.Stream(A.id(), "root.db", at(0), at(9), false, at(committed), epoch)));
  }

  @Test
  public void aRemovedNodeYieldsWhatItSentAndIsOwedNoCommit() {
    from(1).changes(A, 0, 1).into(buffer, 0);
    buffer.nodeDown(1, null);
    buffer.nodeRemoved(1);
    assertEquals(List.of(1L), arrivals(buffer.take(0)));
    assertEquals(Set.of(), buffer.missingNodes());
    assertEquals(List.of(), buffer.returned());
    assertFalse(buffer.commit(List.of(parsed(1))));
    assertEquals(List.of(), buffer.unsentCommits(1));
  }

  @Test
  public void aSeekIsMadeAgainIfItsFirstChangesWereDroppedForAnEarlierOne() {
    buffer.deferSeek(parsed(7));
    from(1).epoch(1).changes(A, 0, 1).into(buffer, 0);
    seek(0, 1);
    assertEquals(List.of(parsed(0)), buffer.deferredSeeks(1));
    seek(0, 2);
    from(1).epoch(2).changes(A, 0, 1).into(buffer, 0);
    assertEquals(List.of(1L), arrivals(buffer.take(0)));
  }

  @Test
  public void aQuietNodeIsAskedLessOftenUnlessARegionHasReplicas() {
    long later = FetchBuffer.QUIET_AFTER_MS;
    from(1).behind(A, 0).into(buffer, 0);
    assertEquals(FetchBuffer.IDLE_WAIT_MS, buffer.nextPoll(1, later - 1).maxWaitMs());
    assertEquals(FetchBuffer.QUIET_WAIT_MS, buffer.nextPoll(1, later).maxWaitMs());
    from(1).changes(A, 0, 1).into(buffer, later);
    buffer.take(later);
    assertEquals(FetchBuffer.IDLE_WAIT_MS, buffer.nextPoll(1, later).maxWaitMs());
    from(2).behind(new RegionStream(2, A.region(), 0), 0).into(buffer, later);
    assertEquals(FetchBuffer.IDLE_WAIT_MS, buffer.nextPoll(1, 9 * later).maxWaitMs());
  }
}
