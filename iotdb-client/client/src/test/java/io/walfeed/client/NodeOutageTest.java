package io.walfeed.client;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.FakeNode.Health;
import io.walfeed.client.WalfeedException.Kind;
import io.walfeed.common.HostPort;
import io.walfeed.protocol.RequestType;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.junit.Test;

/** DataNodes that are frozen, slow or dead. The times are the fake clock's. */
public class NodeOutageTest {
  private static final long SECONDS_MS = 6_000;

  private final FakeCluster cluster = new FakeCluster();
  private final FakeNode one = cluster.add(1);
  private final FakeNode two = cluster.add(2);
  private final Source source = Source.of("node1", "u", "p");

  private void withinSeconds(Runnable call) {
    long startMs = cluster.nowMs;
    call.run();
    assertTrue((cluster.nowMs - startMs) + " ms", cluster.nowMs - startMs < SECONDS_MS);
  }

  private static String assertUnavailable(Runnable call) {
    WalfeedException failure = assertThrows(WalfeedException.class, call::run);
    assertEquals(failure.getMessage(), Kind.UNAVAILABLE, failure.kind());
    return failure.getMessage();
  }

  @Test
  public void everyAdminCallEndsWithinSecondsWhicheverNodeIsFrozen() {
    for (FakeNode frozen : List.of(one, two)) {
      Set<Integer> missing = Set.of(frozen.id);
      List<Consumer<WalfeedAdmin>> calls =
          List.of(
              admin -> assertEquals(missing, admin.status().missingNodes().keySet()),
              admin -> assertEquals(missing, admin.describe("t").missingNodes()),
              admin -> assertEquals(missing, admin.history("t", "g").missingNodes()),
              admin ->
                  assertEquals(1, admin.nodes().stream().filter(n -> n.agent() != null).count()),
              admin -> assertUnavailable(() -> admin.previewReset("t", "g", SeekTarget.end())),
              admin -> assertUnavailable(() -> admin.reset("t", "g", SeekTarget.end())),
              admin -> assertUnavailable(() -> admin.deleteGroup("t", "g")));
      for (Consumer<WalfeedAdmin> call : calls) {
        WalfeedAdmin admin = cluster.admin(source);
        frozen.health = Health.FROZEN;
        withinSeconds(() -> call.andThen(call).accept(admin));
        frozen.health = Health.UP;
        assertEquals(Set.of(), admin.status().missingNodes().keySet());
      }
    }
    assertEquals(0, one.count(RequestType.DELETE_GROUP) + two.count(RequestType.DELETE_GROUP));
  }

  @Test
  public void aFrozenSeedDoesNotHoldUpASubscribe() {
    one.health = Health.FROZEN;
    WalfeedConsumer consumer = cluster.consumer(Source.of("node1,node2", "u", "p")).build();
    withinSeconds(() -> consumer.subscribe("t"));
    assertEquals(Set.of(1), consumer.missingNodes());
    withinSeconds(consumer::close);
  }

  @Test
  public void noGroupIsCreatedWhileANodeIsFrozen() {
    one.groupExists = false;
    two.health = Health.FROZEN;
    WalfeedConsumer consumer = cluster.consumer(source).build();
    withinSeconds(
        () ->
            assertEquals(
                "DataNode 2 does not answer, and all must be up to create group g",
                assertUnavailable(() -> consumer.subscribe("t"))));
    assertEquals(0, one.count(RequestType.JOIN));
  }

  @Test
  public void aCommitReachesTheOthersAndTheFrozenNodeLater() {
    one.end = 1;
    two.end = 1;
    WalfeedConsumer consumer = cluster.consumer(source).build();
    consumer.subscribe("t");
    consumer.poll(Duration.ZERO);
    cluster.run(100);
    assertEquals(2, consumer.poll(Duration.ZERO).size());
    one.health = Health.FROZEN;
    withinSeconds(() -> assertFalse(consumer.commit() || consumer.commit()));
    assertEquals(List.of(0L, 1L), List.of(one.committed, two.committed));
    one.health = Health.UP;
    cluster.run(Fetcher.DISCOVERY_MS);
    assertEquals(1, one.committed);
  }

  @Test
  public void aSlowRequestToALiveNodeGetsTheWholeTimeout() {
    WalfeedAdmin admin = cluster.admin(source);
    two.delaysMs.put(RequestType.DESCRIBE, 59_500L);
    assertEquals(Set.of(), admin.describe("t").missingNodes());
    two.delaysMs.put(RequestType.DESCRIBE, 60_500L);
    assertEquals(Set.of(2), admin.describe("t").missingNodes());
  }

  @Test
  public void aPauseOfTheOnlyNodeIsSatOutForLonger() {
    cluster.registered.remove(2);
    WalfeedAdmin admin = cluster.admin(source);
    one.health = Health.FROZEN;
    cluster.thawAtMs = cluster.nowMs + 14_000;
    assertEquals(1, admin.status().groups().size());
    cluster.thawAtMs = cluster.nowMs + 30_000;
    assertUnavailable(admin::status);
  }

  @Test
  public void discoveredNodesAreUsedOnceTheOnlySeedHasDied() {
    cluster.admin(source.withTimeout(Duration.ofSeconds(30))).close();
    assertEquals(
        List.of("node1:6667", "node2:6667"),
        source.knownAddresses().stream().map(HostPort::format).toList());
    one.health = Health.DEAD;
    assertEquals(Set.of(1), cluster.admin(source).status().missingNodes().keySet());
    cluster.consumer(source).build().subscribe("t");
    cluster.admin(source).deleteGroup("t", "g");
    assertEquals(1, two.count(RequestType.JOIN));
    assertEquals(1, two.count(RequestType.DELETE_GROUP));
  }

  @Test
  public void aDiscoveredAddressThatAnotherClusterHasTakenIsNotUsed() {
    cluster.admin(source).close();
    one.health = Health.DEAD;
    two.clusterId = "another";
    assertTrue(assertUnavailable(() -> cluster.admin(source)).contains("node1:6667"));
  }

  @Test
  public void aLaterCandidateWinsWhileTheFirstHangsAndTheLateAnswerIsDiscarded() {
    CompletableFuture<String> hanging = new CompletableFuture<>();
    CompletableFuture<String> discarded = new CompletableFuture<>();
    List<CompletableFuture<String>> candidates =
        List.of(hanging, CompletableFuture.completedFuture("second"));
    FanOut fanOut = new FanOut(ClientRuntime.REAL.requests());
    assertEquals("second", fanOut.first(candidates, CompletableFuture::join, discarded::complete));
    hanging.complete("first");
    assertEquals("first", discarded.join());
  }
}
