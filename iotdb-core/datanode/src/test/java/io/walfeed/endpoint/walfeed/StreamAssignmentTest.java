package io.walfeed.endpoint.walfeed;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;

import io.walfeed.broker.BrokerTestBase;
import io.walfeed.broker.RawClient;
import io.walfeed.cluster.DataNodeInfo;
import io.walfeed.log.LiveRegion;
import io.walfeed.protocol.Codec;
import io.walfeed.protocol.CursorMemory;
import io.walfeed.protocol.Replies;
import io.walfeed.protocol.RequestType;
import io.walfeed.protocol.Requests;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.Before;
import org.junit.Test;

/** Which member reads which of six regions, and what its polls say of them. */
public class StreamAssignmentTest extends BrokerTestBase {
  private final List<LiveRegion> regions = new ArrayList<>();

  @Before
  public void addRegions() throws IOException {
    regions.add(region);
    for (int i = 2; i <= 6; i++) {
      regions.add(rig.createRegion("root.db"));
    }
  }

  private static List<Integer> regionsOf(RawClient member) {
    member.drain();
    return member.cursors().stream().map(cursor -> cursor.stream().region()).toList();
  }

  @Test
  public void oneDataNodeDealsItsStreamsOutEvenly() {
    RawClient b = RawClient.joined(rig, "g", "b");
    assertEquals(List.of(1, 2, 3, 4, 5, 6), regionsOf(b));
    RawClient a = RawClient.joined(rig, "g", "a");
    assertEquals(List.of(1, 3, 5), regionsOf(a));
    assertEquals(List.of(2, 4, 6), regionsOf(b));
  }

  /** The first release's hash, which the DataNodes of a cluster must share during an upgrade. */
  @Test
  public void inAClusterARegionsNumberAloneChoosesItsMember() {
    rig.host.nodes.add(new DataNodeInfo(2, "127.0.0.1", 6668, "Running"));
    rig.broker()
        .handle(
            rig.broker().connect(), RequestType.HELLO.code(), Codec.encode(new Requests.Empty()));
    RawClient a = RawClient.joined(rig, "g", "a");
    RawClient b = RawClient.joined(rig, "g", "b");
    assertEquals(List.of(List.of(1, 5, 6), List.of(2, 3, 4)), List.of(regionsOf(a), regionsOf(b)));
  }

  @Test
  public void aSilentMembersStreamsAndUncommittedChangesGoToTheOthers() throws IOException {
    RawClient a = RawClient.joined(rig, "g", "a");
    RawClient b = RawClient.joined(rig, "g", "b");
    region.write(SELECTED);
    assertEquals(List.of("INSERT"), a.drain());
    assertEquals(List.of(), b.drain());
    rig.advance(60_001);
    assertEquals(List.of("INSERT"), b.drain());
    assertEquals(6, b.cursors().size());
    assertEquals("it comes again to the member that returns", List.of("INSERT"), a.drain());
  }

  private static Replies.Poll poll(RawClient member, boolean changedOnly) {
    return member.call(
        RequestType.POLL, new Requests.Poll(0, 1 << 20, changedOnly), Replies.Poll.class);
  }

  @Test
  public void aPollSaysNothingOfStreamsThatStandStill() throws IOException {
    RawClient member = join("g");
    assertNull(poll(member, true).othersWatermarkMs());
    assertEquals(List.of(), poll(member, true).cursors());
    regions.get(2).write(OTHER);
    assertEquals(
        List.of(3),
        poll(member, true).cursors().stream().map(cursor -> cursor.stream().region()).toList());
  }

  @Test
  public void theCompletedRepliesEqualFullOnes() throws IOException {
    Random random = new Random(1);
    List<RawClient> members = List.of(join("brief"), join("full"));
    CursorMemory memory = new CursorMemory();
    List<RawClient> rivals = new ArrayList<>();
    for (int step = 0; step < 500; step++) {
      LiveRegion any = regions.get(random.nextInt(regions.size()));
      rig.advance(random.nextInt(20));
      switch (random.nextInt(12)) {
        case 0, 1 -> any.write(SELECTED);
        case 2 -> any.write(OTHER);
        case 3, 4 -> any.accept(SELECTED);
        case 5 -> any.roll();
        case 6 -> members.forEach(RawClient::seekToBeginning);
        case 7 -> {
          rivals.forEach(RawClient::disconnect);
          rivals =
              rivals.isEmpty()
                  ? List.of(
                      RawClient.joined(rig, "brief", "rival"),
                      RawClient.joined(rig, "full", "rival"))
                  : List.of();
        }
        default -> {}
      }
      Replies.Poll brief;
      Replies.Poll full;
      do {
        rig.threads().runTasks();
        brief = poll(members.get(0), true);
        memory.remember(brief);
        full = poll(members.get(1), false);
      } while (!(isCaughtUp(brief) && isCaughtUp(full)));
      assertFalse(full.cursors().isEmpty());
      assertEquals("step " + step, full.cursors(), memory.complete(brief).cursors());
    }
  }

  private static boolean isCaughtUp(Replies.Poll reply) {
    return reply.cursors().stream().allMatch(Replies.Cursor::caughtUp);
  }
}
