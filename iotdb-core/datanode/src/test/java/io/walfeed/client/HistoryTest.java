package io.walfeed.client;

import static io.walfeed.client.ScriptedHistory.rowsOf;
import static io.walfeed.client.SimulatedCluster.GROUP;
import static io.walfeed.client.SimulatedCluster.TOPIC;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.protocol.Event;
import io.walfeed.protocol.HistoryPart;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** The real client and brokers, with history from a script. Its reading has a real thread. */
public class HistoryTest extends SimulatedClusterTestBase {
  @Rule public final Timeout hang = Timeout.seconds(120);
  private final ScriptedHistory history = new ScriptedHistory(40);

  private WalfeedConsumer.Builder builder() {
    // One row a poll, so that a test can stop between any two.
    return cluster.member().fetchAheadBytes(1).historyOpener((scope, clock) -> history);
  }

  private WalfeedConsumer subscribe(WalfeedConsumer.Builder builder) {
    WalfeedConsumer consumer = builder.build();
    consumer.subscribe(TOPIC);
    return consumer;
  }

  private WalfeedConsumer member() {
    return subscribe(builder().fromHistory());
  }

  private List<Change> pollUntil(WalfeedConsumer consumer, Predicate<List<Change>> enough) {
    List<Change> changes = new ArrayList<>();
    for (int poll = 0; !enough.test(changes); poll++) {
      if (poll % 50 == 0) {
        cluster.runRound();
      }
      changes.addAll(consumer.poll(Duration.ZERO));
      Thread.yield();
    }
    return changes;
  }

  private List<Change> take(WalfeedConsumer consumer, int count) {
    return pollUntil(consumer, changes -> changes.size() >= count);
  }

  private List<Change> finish(WalfeedConsumer consumer) {
    return pollUntil(consumer, any -> consumer.historyProgress().finished());
  }

  private static List<Change> both(List<Change> first, List<Change> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  @Test
  public void historyComesWholeBeforeTheFeedAndOnlyOnceForAGroup() throws IOException {
    cluster.write(FIRST, 2);
    WalfeedConsumer consumer = member();
    List<Change> changes = finish(consumer);
    assertEquals(history.all(), rowsOf(changes));
    assertEquals(history.all().size(), changes.size());
    assertEquals(
        new HistoryProgress(true, 40, 40, 120, Duration.ZERO, null), consumer.historyProgress());
    assertEquals(List.of(0, 1), numbers(read(consumer)));
    assertTrue(consumer.commit());
    consumer.close();

    cluster.write(FIRST, 1);
    WalfeedConsumer next = member();
    assertTrue(next.historyProgress().finished());
    assertEquals(List.of(2), numbers(read(next)));
  }

  @Test
  public void aGroupResumesAtItsCommitThroughRestartsOfEveryDataNode() throws IOException {
    WalfeedConsumer first = member();
    List<Change> committed = take(first, 50);
    assertTrue(first.commit());
    take(first, 10);
    first.close();
    for (int node = 1; node <= 2; node++) {
      cluster.network.takeDown(node);
      cluster.node(node).stop();
    }
    cluster.startNodes();

    assertEquals(history.all(), rowsOf(both(committed, finish(member()))));
  }

  @Test
  public void membersShareThePartsAndNoneFollowsUntilTheOthersHaveCommitted() throws IOException {
    for (SimulatedCluster.Origin origin : cluster.origins) {
      cluster.write(origin, 1);
    }
    WalfeedConsumer slow = member();
    WalfeedConsumer fast = member();
    List<Change> early = take(slow, 1);
    List<Change> rest =
        pollUntil(
            fast,
            any ->
                fast.positions().values().stream()
                        .filter(at -> at.logPosition().equals(HistoryPart.END))
                        .count()
                    == HistoryPart.COUNT
                        - slow.positions().keySet().stream()
                            .filter(RegionStream::isHistory)
                            .count());
    assertTrue(fast.commit());
    assertEquals(List.of(), read(fast));

    List<Change> late = finish(slow);
    assertEquals(history.all(), rowsOf(both(early, both(rest, late))));
    assertEquals(List.of(), read(fast));
    assertTrue(slow.commit());
    assertEquals(List.of(), finish(fast));
    slow.close();
    assertEquals(cluster.origins.size(), read(fast).size() + read(fast).size());
  }

  @Test
  public void membersThatCommitOnlyTheirRowsDoNotWaitForEachOtherForEver() {
    List<WalfeedConsumer> members = List.of(member(), member());
    List<Change> changes = new ArrayList<>();
    while (!members.stream().allMatch(one -> one.historyProgress().finished())) {
      cluster.advance(10);
      for (WalfeedConsumer member : members) {
        for (Change change : member.poll(Duration.ZERO)) {
          changes.add(change);
          assertTrue(member.commit(List.of(change.nextPosition())));
        }
      }
    }
    assertEquals(history.all(), rowsOf(changes));
  }

  @Test
  public void historyGoesOnWhenTheDataNodeThatDealsThePartsDies() throws IOException {
    WalfeedConsumer consumer = member();
    List<Change> before = take(consumer, 50);
    cluster.network.takeDown(1);
    cluster.node(1).crash();
    assertEquals(history.all(), rowsOf(both(before, finish(consumer))));
    assertTrue(
        consumer.commit(
            consumer.positions().values().stream().filter(at -> at.stream().isHistory()).toList()));
    consumer.close();
    cluster.heal();
    assertTrue(member().historyProgress().finished());
  }

  @Test
  public void anEvictedMemberStopsAndItsPartGoesToAnother() {
    WalfeedConsumer stuck = member();
    List<Change> before = take(stuck, 2);
    assertTrue(stuck.commit());
    String id = cluster.admin().members().get(0).id();
    cluster.admin().evict(TOPIC, GROUP, id);
    cluster.runRound();

    assertFails(WalfeedException.Kind.REFUSED, "evicted member", () -> stuck.poll(Duration.ZERO));
    assertEquals(history.all(), rowsOf(both(before, finish(member()))));
  }

  @Test
  public void anOutageIsRiddenOutAndARefusalIsThrownAndCanPass() {
    history.failures.add(new QueryException("cut off", new IOException(), true));
    history.failures.add(new QueryException("no such thing", new IOException(), false));
    WalfeedConsumer consumer = member();
    List<Change> before = take(consumer, 2);
    assertTrue(consumer.commit());
    assertFails(WalfeedException.Kind.REFUSED, "no such thing", () -> take(consumer, 1));
    assertEquals(history.all(), rowsOf(both(before, finish(consumer))));
  }

  @Test
  public void aStoredPositionIsSoughtLikeAnyOther() {
    WalfeedConsumer consumer = member();
    List<Change> changes = finish(consumer);
    assertTrue(consumer.commit());
    Change from = changes.get(changes.size() - 2);

    consumer.seek(Position.parse(from.position().toString()));
    assertFalse(consumer.commit(List.of(from.nextPosition())));
    assertEquals(
        rowsOf(changes.subList(changes.size() - 2, changes.size())), rowsOf(finish(consumer)));
  }

  @Test
  public void aStoreIsFencedAndDecidesWhereEachPartGoesOn() {
    Map<RegionStream, Position> stored = new HashMap<>();
    Map<RegionStream, Long> tokens = new HashMap<>();
    PositionStore store =
        new PositionStore() {
          @Override
          public void fence(Map<RegionStream, Long> given) {
            tokens.putAll(given);
          }

          @Override
          public Collection<Position> positions() {
            return stored.values();
          }
        };
    WalfeedConsumer first = builder().fromHistory().build();
    first.subscribe(TOPIC, store);
    List<Change> kept = take(first, 50);
    stored.putAll(first.positions());
    Position last = kept.get(kept.size() - 1).position();
    assertEquals(Long.valueOf(last.epoch()), tokens.get(last.stream()));
    // The group is committed further than the store, as after a restore of the store.
    take(first, 30);
    assertTrue(first.commit());
    first.close();

    WalfeedConsumer second = builder().fromHistory().build();
    second.subscribe(TOPIC, store);
    assertEquals(history.all(), rowsOf(both(kept, finish(second))));
  }

  private WalfeedConsumer assigned(Predicate<RegionStream> wanted, Collection<Position> positions) {
    WalfeedConsumer consumer = subscribe(builder().fromHistory().manualAssignment());
    consumer.assign(
        consumer.discoverStreams().stream().filter(wanted).toList(),
        positions.stream().filter(at -> wanted.test(at.stream())).toList());
    return consumer;
  }

  @Test
  public void assignedPartsAreReadFromTheirPositionsAndHoldBackEveryMembersFeed()
      throws IOException {
    cluster.write(FIRST, 1);
    WalfeedConsumer follower = assigned(stream -> !stream.isHistory(), List.of());
    WalfeedConsumer first = assigned(RegionStream::isHistory, List.of());
    Map<RegionStream, Position> stored = new HashMap<>();
    List<Change> kept = take(first, 50);
    kept.forEach(change -> stored.put(change.stream(), change.nextPosition()));
    take(first, 10);

    WalfeedConsumer second = assigned(RegionStream::isHistory, stored.values());
    assertFalse(first.commit());
    List<Change> rest = finish(second);
    assertEquals(history.all(), rowsOf(both(kept, rest)));
    assertTrue(second.positions().values().stream().allMatch(Position::endsHistory));
    assertEquals(List.of(), read(follower));
    assertTrue(second.commit());
    assertEquals(List.of(0), numbers(read(follower)));

    rest.forEach(change -> stored.put(change.stream(), change.nextPosition()));
    assertTrue(assigned(RegionStream::isHistory, stored.values()).historyProgress().finished());
  }

  private void writeALoadBetweenTwoRows() throws IOException {
    cluster.write(FIRST, 1);
    cluster.region(FIRST).record(Event.ofRegion(Event.Kind.LOAD, "root.db", false));
    cluster.write(FIRST, 1);
  }

  private WalfeedConsumer answering() {
    return subscribe(builder().fetchAheadBytes(4096).answerNotices());
  }

  @Test
  public void aNoticeIsFollowedByItsRowsAndOnlyTheLastLeadsPastIt() throws IOException {
    writeALoadBetweenTwoRows();
    List<Change> changes = take(answering(), 123);

    Notice notice = (Notice) changes.get(1);
    assertEquals(history.all(), rowsOf(changes.subList(2, 122)));
    assertEquals(List.of(0, 1), numbers(List.of(changes.get(0), changes.get(122))));
    changes.subList(1, 121).forEach(one -> assertEquals(notice.position(), one.nextPosition()));
    assertTrue(notice.position().isBefore(changes.get(121).nextPosition()));
  }

  @Test
  public void aCommitInTheMiddleOfAnAnswerDoesNotPassTheNotice() throws IOException {
    writeALoadBetweenTwoRows();
    WalfeedConsumer first = answering();
    Change notice = take(first, 5).get(1);
    assertEquals(notice.position(), first.positions().get(stream(FIRST)));
    assertTrue(first.commit());
    first.close();

    List<Change> again = take(answering(), 122);
    assertEquals(notice.position(), ((Notice) again.get(0)).position());
    assertEquals(history.all(), rowsOf(again));
  }
}
