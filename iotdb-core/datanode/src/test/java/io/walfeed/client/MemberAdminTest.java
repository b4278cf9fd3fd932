package io.walfeed.client;

import static io.walfeed.client.SimulatedCluster.GROUP;
import static io.walfeed.client.SimulatedCluster.TOPIC;
import static io.walfeed.client.WalfeedException.Kind.REFUSED;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import io.walfeed.broker.RawClient;
import io.walfeed.protocol.Failure;
import io.walfeed.wal.WalFixture;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.junit.Test;

/** What an operator sees of a group's members and of a reset, and eviction. */
public class MemberAdminTest extends SimulatedClusterTestBase {
  private WalfeedConsumer join(String name) {
    WalfeedConsumer consumer = cluster.member().name(name).build();
    consumer.subscribe(TOPIC);
    return consumer;
  }

  private List<String> ids() {
    return cluster.admin().members().stream().map(GroupMember::id).toList();
  }

  @Test
  public void aMemberShowsItsProcessAndOnlyToWhoMayControlItsGroup() {
    join("a");
    GroupMember member = cluster.admin().members().get(0);
    assertEquals(List.of(member.id()), cluster.admin().status().groups().get(0).members());
    assertEquals(Long.valueOf(ProcessHandle.current().pid()), member.pid());
    assertFalse(member.host().isBlank());
    assertEquals("192.0.2.7", member.address());
    assertEquals(Set.of(1, 2), member.nodes());

    cluster.node(1).host.user = "ann";
    cluster.node(2).host.user = "ann";
    assertEquals(List.of(), ids());
    assertThrows(WalfeedException.class, () -> cluster.admin().evict(TOPIC, GROUP, member.id()));
  }

  @Test
  public void anEvictedMembersUncommittedChangesGoToTheOthersAndItStaysOut() throws IOException {
    WalfeedConsumer stuck = join("a");
    WalfeedConsumer other = join("b");
    cluster.write(FIRST, 2);
    assertEquals(List.of(0, 1), numbers(read(stuck)));
    assertEquals(List.of(), read(other));

    // It is evicted from a DataNode that forgets this, and that it is not told of by the other.
    cluster.network.takeDown(2);
    cluster.node(2).stop();
    assertEquals(Set.of(2), cluster.admin().evict(TOPIC, GROUP, ids().get(0)));
    assertEquals(List.of(0, 1), numbers(read(other)));
    cluster.startNodes();
    read(other);

    assertEquals(6, other.positions().size());
    assertEquals(1, ids().size());
    assertTrue(assertFails(REFUSED, "evicted member a-", () -> read(stuck)).isFenced());
    assertTrue(assertFails(REFUSED, "evicted member a-", () -> read(stuck)).isFenced());
    stuck.close();
  }

  @Test
  public void aClientThatKnowsNoEvictionCannotComeBack() {
    RawClient old = RawClient.joined(cluster.node(1), GROUP, "old");
    cluster.admin().evict(TOPIC, GROUP, "old");
    RawClient.assertRefused(Failure.Code.EVICTED, old::drain);
    RawClient.assertRefused(Failure.Code.EVICTED, () -> old.join("old", List.of()));
    RawClient.assertRefused(
        Failure.Code.EVICTED, () -> RawClient.joined(cluster.node(2), GROUP, "old"));
  }

  @Test
  public void evictingWhatDoesNotExistSaysWhatDoes() {
    join("a");
    WalfeedAdmin admin = cluster.admin();
    assertFails(REFUSED, "no member z; it has a-", () -> admin.evict(TOPIC, GROUP, "z"));
    assertFails(WalfeedException.Kind.UNKNOWN_GROUP, "nope", () -> admin.evict(TOPIC, "nope", "z"));
  }

  private String measure(SeekTarget target) {
    WalfeedAdmin.MoveSize size =
        cluster.admin().measureReset(TOPIC, GROUP, target.only(Set.of(stream(FIRST)))).get(0);
    return size.walBytes() + " B in " + size.time().toSeconds() + " s";
  }

  @Test
  public void aPreviewMeasuresWhatAResetSkipsOrRepeats() throws IOException {
    int rowBytes = WalFixture.row("root.db.in", 0, 0).length;
    assertEquals("0 B in 0 s", measure(SeekTarget.end()));
    cluster.write(FIRST, 2);
    cluster.advance(7_000);
    Instant third = cluster.node(1).wall.instant();
    cluster.write(FIRST, 1);
    cluster.advance(4_000);

    assertEquals(2 * rowBytes + " B in 7 s", measure(SeekTarget.time(third)));
    assertEquals(3 * rowBytes + " B in 11 s", measure(SeekTarget.end()));
    cluster.admin().reset(TOPIC, GROUP, SeekTarget.end());
    assertEquals(rowBytes + " B in 4 s", measure(SeekTarget.time(third)));
  }
}
