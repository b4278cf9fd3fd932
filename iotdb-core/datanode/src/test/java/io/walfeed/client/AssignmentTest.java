package io.walfeed.client;

import static io.walfeed.client.SimulatedCluster.GROUP;
import static io.walfeed.client.SimulatedCluster.TOPIC;
import static io.walfeed.client.WalfeedException.Kind.OUT_OF_RANGE;
import static io.walfeed.client.WalfeedException.Kind.REFUSED;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.broker.RawClient;
import io.walfeed.client.SimulatedCluster.Origin;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.Test;

/** Manual assignment, resuming from a store, pausing, and what a consumer says of its streams. */
public class AssignmentTest extends SimulatedClusterTestBase {
  private final List<String> heard = new ArrayList<>();
  private final StreamListener listener =
      new StreamListener() {
        @Override
        public void onAssigned(Set<RegionStream> streams) {
          streams.forEach(stream -> heard.add("+" + stream.node() + "/" + stream.region()));
        }

        @Override
        public void onRevoked(Set<RegionStream> streams) {
          streams.forEach(stream -> heard.add("-" + stream.node() + "/" + stream.region()));
        }
      };

  private WalfeedConsumer manual() {
    WalfeedConsumer consumer = cluster.member().manualAssignment().streamListener(listener).build();
    consumer.subscribe(TOPIC);
    return consumer;
  }

  private WalfeedConsumer manual(Origin origin, Position... positions) {
    WalfeedConsumer consumer = manual();
    consumer.assign(Set.of(stream(origin)), List.of(positions));
    return consumer;
  }

  private WalfeedConsumer resumed(FencedStore store) {
    WalfeedConsumer consumer = cluster.member().build();
    consumer.subscribe(TOPIC, store);
    return consumer;
  }

  /** Lets the DataNode delete all of the stream's WAL that the consumer has read. */
  private void commitAndFree(WalfeedConsumer consumer, Origin origin) throws IOException {
    cluster.region(origin).roll();
    cluster.region(origin).deleteOutdatedFiles();
    cluster.write(origin, 1);
    read(consumer);
    assertTrue(consumer.commit());
    read(consumer);
  }

  @Test
  public void aManualConsumerReadsItsStreamsFromTheirPositionsAndNoOther() throws IOException {
    cluster.write(FIRST, 3);
    cluster.write(SECOND, 2);
    WalfeedConsumer consumer = manual();
    assertEquals(List.of(), read(consumer));
    assertEquals(6, consumer.discoverStreams().size());

    consumer.assign(Set.of(stream(FIRST)), List.of());
    List<Change> changes = read(consumer);
    assertEquals(List.of(0, 1, 2), numbers(changes));
    consumer.assign(Set.of(stream(FIRST)), List.of(changes.get(1).position()));
    assertEquals(List.of(1, 2), numbers(read(consumer)));

    consumer.unassign(Set.of(stream(FIRST)));
    cluster.write(FIRST, 1);
    assertEquals(List.of(), read(consumer));
    assertEquals(Map.of(), consumer.positions());
    assertEquals(List.of("+1/1", "+1/1"), heard);
  }

  @Test
  public void aLaterAssignmentFencesTheEarlierOneEvenAcrossACrash() throws IOException {
    cluster.write(FIRST, 2);
    WalfeedConsumer old = manual(FIRST);
    long oldToken = read(old).get(0).position().epoch();
    WalfeedConsumer next = manual();
    long token = next.assign(Set.of(stream(FIRST)), List.of()).get(stream(FIRST));
    assertTrue(token > oldToken);
    cluster.network.takeDown(1);
    cluster.node(1).crash();
    cluster.startNodes();
    cluster.write(FIRST, 1);

    assertFalse(old.commit());
    List<Change> changes = read(next);
    assertEquals(List.of(0, 1, 2), numbers(changes));
    assertEquals(token, changes.get(2).position().epoch());
    assertTrue(assertFails(REFUSED, "region 1 on DataNode 1", () -> read(old)).isFenced());
    assertEquals(List.of(), read(old));
    assertEquals(List.of("+1/1", "+1/1", "-1/1"), heard);
  }

  @Test
  public void aResetFencesAManualConsumerInsteadOfMovingIt() throws IOException {
    WalfeedConsumer consumer = manual(FIRST);
    read(consumer);
    cluster.write(FIRST, 1);
    cluster.admin().reset(TOPIC, GROUP, SeekTarget.end());
    assertTrue(assertFails(REFUSED, "reset", () -> read(consumer)).isFenced());
  }

  @Test
  public void soDoesAnOrdinaryMemberThatCommitsWhileItIsAway() throws IOException {
    WalfeedConsumer consumer = manual(FIRST);
    read(consumer);
    cluster.network.takeDown(1);
    cluster.node(1).stop();
    cluster.startNodes();
    cluster.write(FIRST, 1);
    RawClient stranger = RawClient.joined(cluster.node(1), GROUP, "tail");
    assertEquals(List.of("INSERT"), stranger.drainAndCommit());
    stranger.disconnect();
    assertTrue(assertFails(REFUSED, "read it", () -> read(consumer)).isFenced());
  }

  @Test
  public void tokensGoOnRisingWhenTheGroupIsCreatedAgain() {
    WalfeedConsumer first = manual(FIRST);
    long token = first.assign(Set.of(stream(FIRST)), List.of()).get(stream(FIRST));
    first.close();
    cluster.admin().deleteGroup(TOPIC, GROUP);
    cluster.advance(10);
    assertTrue(manual().assign(Set.of(stream(FIRST)), List.of()).get(stream(FIRST)) > token);
  }

  @Test
  public void aStreamWhoseNodeIsDownIsTakenWhenThatReturns() throws IOException {
    cluster.write(REMOTE, 3);
    Position second = read(manual(REMOTE)).get(1).position();
    cluster.network.takeDown(2);
    cluster.node(2).stop();
    WalfeedConsumer consumer = manual();
    assertEquals(
        Set.of(stream(FIRST)),
        consumer.assign(Set.of(stream(FIRST), stream(REMOTE)), List.of(second)).keySet());
    assertEquals(List.of(), read(consumer));
    cluster.startNodes();
    assertEquals(List.of(1, 2), numbers(read(consumer)));
  }

  @Test
  public void aPositionWhoseChangesAreFreedIsAGapAndAssignsNothing() throws IOException {
    cluster.write(FIRST, 2);
    cluster.write(SECOND, 1);
    WalfeedConsumer first = manual(FIRST);
    Position stale = read(first).get(0).nextPosition();
    commitAndFree(first, FIRST);

    WalfeedConsumer next = manual();
    Set<RegionStream> both = Set.of(stream(FIRST), stream(SECOND));
    assertFails(OUT_OF_RANGE, "region 1 on DataNode 1", () -> next.assign(both, List.of(stale)));
    assertFails(OUT_OF_RANGE, "delete group g", () -> next.assign(both, List.of()));
    assertEquals(List.of(), read(next));
    Set<RegionStream> foreign = Set.of(new RegionStream(1, 1, 5));
    assertFails(OUT_OF_RANGE, "no record", () -> next.assign(foreign, List.of()));
    Set<RegionStream> elsewhere = Set.of(new RegionStream(7, 1, 5));
    assertFails(OUT_OF_RANGE, "no such DataNode", () -> next.assign(elsewhere, List.of()));
  }

  @Test
  public void aStreamThatEndsIsRevokedAndIsAGapOnlyForWhoMissedItsChanges() throws IOException {
    RegionStream stream = stream(FIRST);
    cluster.write(FIRST, 2);
    WalfeedConsumer consumer = manual(FIRST);
    cluster.region(FIRST).drop();
    List<Change> changes = read(consumer);
    consumer.commit();
    read(consumer);
    assertEquals(List.of("+1/1", "-1/1"), heard);
    assertTrue(consumer.discoverStreams().contains(stream));
    Position end = changes.get(1).nextPosition();
    Position early = changes.get(0).nextPosition();
    assertEquals(Map.of(), consumer.assign(Set.of(stream), List.of(end)));
    read(consumer);
    assertEquals(List.of("+1/1", "-1/1", "-1/1"), heard);
    assertFails(OUT_OF_RANGE, "is gone", () -> consumer.assign(Set.of(stream), List.of(early)));
    consumer.close();

    FencedStore store = new FencedStore();
    assertFails(OUT_OF_RANGE, "is gone", () -> resumed(store));
    store.saved.put(stream, end.toString());
    resumed(store).close();
    RegionStream foreign = new RegionStream(1, 1, 5);
    store.saved.put(foreign, Position.of(foreign, 0, 0, 0).toString());
    assertFails(OUT_OF_RANGE, "no record", () -> resumed(store));
  }

  @Test
  public void aGapInOneStreamOfAStoreComesAgainAndStopsNoOther() throws IOException {
    cluster.write(FIRST, 1);
    WalfeedConsumer first = resumed(new FencedStore());
    commitAndFree(first, FIRST);
    first.close();

    cluster.write(SECOND, 2);
    WalfeedConsumer restored = resumed(new FencedStore());
    assertFails(OUT_OF_RANGE, "region 1 on DataNode 1", () -> read(restored));
    assertEquals(List.of(0, 1), numbers(read(restored)));
    assertFails(OUT_OF_RANGE, "region 1 on DataNode 1", () -> read(restored));
  }

  @Test
  public void aGapOnANodeThatWasDownAtTheStartIsReportedWhenItReturns() throws IOException {
    cluster.write(REMOTE, 1);
    WalfeedConsumer first = resumed(new FencedStore());
    cluster.region(REMOTE).drop();
    read(first);
    first.commit();
    read(first);
    first.close();
    cluster.network.takeDown(2);
    cluster.node(2).stop();

    WalfeedConsumer restored = resumed(new FencedStore());
    read(restored);
    cluster.startNodes();
    assertFails(OUT_OF_RANGE, "region 1 on DataNode 2", () -> read(restored));
  }

  @Test
  public void misuseIsRefusedWithItsCause() {
    WalfeedConsumer consumer = manual();
    assertFails(REFUSED, "assigns its streams itself", cluster::subscribe);
    assertFails(REFUSED, "assigns its streams itself", () -> resumed(new FencedStore()));
    assertThrows(IllegalStateException.class, consumer::seekToEnd);
    Position other = Position.of(stream(SECOND), 0, 0, 0);
    assertThrows(
        IllegalArgumentException.class,
        () -> consumer.assign(Set.of(stream(FIRST)), List.of(other)));
    consumer.close();
    assertThrows(
        IllegalStateException.class, () -> cluster.subscribe().assign(Set.of(), List.of()));
    Source source = Source.of("127.0.0.1:1", "root", "root");
    WalfeedConsumer temporary = WalfeedConsumer.builder(source).manualAssignment().build();
    assertThrows(IllegalStateException.class, () -> temporary.subscribe(TOPIC));
  }

  @Test
  public void anOrdinaryMemberHearsOfTheStreamsThatItGainsAndLoses() {
    WalfeedConsumer consumer = cluster.member().name("a").streamListener(listener).build();
    consumer.subscribe(TOPIC);
    read(consumer);
    assertEquals(6, heard.size());
    heard.clear();

    WalfeedConsumer rival = cluster.member().name("b").build();
    rival.subscribe(TOPIC);
    read(consumer);
    rival.close();
    read(consumer);
    assertEquals(List.of("-1/2", "-2/2", "-1/3", "-2/3", "+1/2", "+2/2", "+1/3", "+2/3"), heard);
  }

  @Test
  public void aPausedStreamThatFillsTheBufferIsFetchedNoFurtherAndHoldsUpNoOther()
      throws IOException {
    WalfeedConsumer consumer = cluster.member().fetchAheadBytes(2).build();
    consumer.subscribe(TOPIC);
    read(consumer);
    cluster.write(FIRST, 1);
    cluster.runRound();
    cluster.runRound();
    consumer.pause(Set.of(stream(FIRST)));
    cluster.runRound();
    int inFlight = inFlight(FIRST);
    assertTrue(inFlight > 0);
    cluster.write(FIRST, 20);
    cluster.write(SECOND, 2);

    assertEquals(List.of(0, 1), numbers(read(consumer)));
    assertEquals(inFlight, inFlight(FIRST));
    assertFalse(consumer.streamStatus().get(stream(FIRST)).caughtUp());
    consumer.resume(Set.of(stream(FIRST)));
    List<Change> rest = new ArrayList<>(read(consumer));
    rest.addAll(read(consumer));
    assertEquals(IntStream.range(0, 21).boxed().toList(), numbers(rest));
  }

  private int inFlight(Origin origin) {
    return cluster.admin().status().groups().get(0).streams().stream()
        .filter(progress -> progress.stream().equals(stream(origin)))
        .mapToInt(GroupStatus.Progress::inFlight)
        .sum();
  }

  @Test
  public void theWatermarkStaysAtAnUnreturnedChangeAndMovesOnInAnIdleStream() throws IOException {
    WalfeedConsumer consumer = manual(FIRST);
    read(consumer);
    Instant arrival = cluster.node(1).wall.instant();
    cluster.write(FIRST, 1);
    for (int round = 0; round < 5; round++) {
      cluster.runRound();
    }
    StreamStatus behind = consumer.streamStatus().get(stream(FIRST));
    assertFalse(behind.caughtUp());
    assertEquals(arrival, behind.watermark());

    Position end = read(consumer).get(0).nextPosition();
    assertEquals(
        new StreamStatus(end, true, cluster.node(1).wall.instant()),
        consumer.streamStatus().get(stream(FIRST)));
    cluster.network.takeDown(1);
    read(consumer);
    assertFalse(consumer.streamStatus().get(stream(FIRST)).caughtUp());
  }

  @Test
  public void aCommitJustAfterTheLastChangeFreesTheUnselectedWritesBehindIt() throws IOException {
    WalfeedConsumer consumer = manual(FIRST);
    cluster.write(FIRST, 1);
    cluster.region(FIRST).write(WalFixture.row("root.db.out", 0, 0));
    Position stored = read(consumer).get(0).nextPosition();
    assertTrue(consumer.commit(List.of(stored)));
    read(consumer);
    Position end = consumer.positions().get(stream(FIRST));
    assertTrue(stored.isBefore(end));
    assertEquals(end, consumer.committed().get(stream(FIRST)));

    cluster.region(FIRST).roll();
    cluster.region(FIRST).deleteOutdatedFiles();
    cluster.region(FIRST).write(WalFixture.row("root.db.out", 1, 0));
    read(consumer);
    assertTrue(consumer.commit());
    read(consumer);
    consumer.close();
    assertTrue(stored.logPosition().isBefore(cluster.region(FIRST).log().beginning()));
    cluster.write(FIRST, 1);
    assertEquals(List.of(1), numbers(read(manual(FIRST, stored))));
  }
}
