package io.walfeed.it.faults;

import static io.walfeed.it.faults.FaultSandbox.PREFIX;
import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.NodeInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.RawConsumer;
import io.walfeed.it.support.Rows;
import io.walfeed.official.Message;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.Sandbox;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.iotdb.rpc.subscription.payload.request.PipeSubscribeRequestType;
import org.apache.tsfile.write.record.Tablet;
import org.junit.ClassRule;
import org.junit.FixMethodOrder;
import org.junit.Rule;
import org.junit.Test;
import org.junit.runners.MethodSorters;

/** Memory, timeouts and malformed requests. The names order the tests to need few restarts. */
@FixMethodOrder(MethodSorters.NAME_ASCENDING)
public class LimitsIT {
  private static final Map<String, String> IMPATIENT =
      Map.of(
          PREFIX + "ack_timeout_in_ms", "2000",
          PREFIX + "group_idle_expiry_in_ms", "5000",
          PREFIX + "memory_budget_in_bytes", "4MB");

  @ClassRule public static final FaultSandbox SANDBOX = new FaultSandbox("limits");
  @Rule public final Iotdb iotdb = new Iotdb(SANDBOX);
  private final String group = Names.unique("g");

  @Test
  public void aHungMembersMessageGoesToAnotherAfterTheTimeout() throws Exception {
    SANDBOX.runWith(IMPATIENT);
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    OfficialConsumer hung = join(topic);
    OfficialConsumer heir = iotdb.subscribe(group, topic);
    Cells written = Rows.write(iotdb.tree(), db + ".d", 0, 10);
    List<Message> stale = new Feed().hold(hung, written);

    new Feed().hold(heir, written);
    hung.commitSync(stale);
    heir.close();

    new Feed().drain(hung, written);
  }

  @Test
  public void anEntryLargerThanTheBudgetGetsThrough() throws Exception {
    SANDBOX.runWith(IMPATIENT);
    String db = iotdb.treeDatabase();
    OfficialConsumer consumer = join(iotdb.treeTopic("'path'='" + db + ".**'"));

    iotdb.tree().insertTablet(Rows.blobs(db + ".d", 0, 1, 6 << 20));
    iotdb.tree().insertTablet(Rows.blobs(db + ".d", 1, 2, 1));

    new Feed().drain(consumer, Cells.selectTree(iotdb.tree(), db));
  }

  @Test
  public void anIdleGroupExpiresWithItsWal() throws Exception {
    SANDBOX.runWith(IMPATIENT);
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    OfficialConsumer consumer = join(topic);
    Backlog.write(SANDBOX, iotdb.tree(), db, 0, 2);
    assertTrue(SANDBOX.retainedBytes(db) > 0);
    consumer.close();

    String expiry = group + " of topic " + topic + " has expired";
    Await.until("the group has expired", () -> SANDBOX.node().log().contains(expiry));
    Await.until("its WAL is released", () -> SANDBOX.retained(db).isEmpty());
    OfficialConsumer returned = iotdb.subscribe(group, topic);
    assertRefused(() -> returned.poll(Feed.POLL_MS), "had expired", "are not in its feed");
    new Feed().drain(returned, Rows.write(iotdb.tree(), db + ".e", 0, 5));
  }

  @Test
  public void malformedRequestsAreRefusedAndTheNodeLives() throws Exception {
    SANDBOX.runWith(IMPATIENT);
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    RawConsumer raw =
        iotdb.closeLater(new RawConsumer(iotdb.port())).login(Sandbox.USER, Sandbox.PASSWORD);
    raw.handshake(Names.unique("raw"), "member", Map.of());
    iotdb.closeLater(raw::leave);
    raw.subscribe(topic);

    // Each ends in a count or a length of 2 GB, which would end a DataNode that believed it.
    Map<PipeSubscribeRequestType, List<String>> beginnings =
        Map.of(
            PipeSubscribeRequestType.HANDSHAKE, List.of("", "00000001"),
            PipeSubscribeRequestType.SUBSCRIBE, List.of("", "00000001"),
            PipeSubscribeRequestType.UNSUBSCRIBE, List.of("", "00000001"),
            PipeSubscribeRequestType.POLL, List.of("0000", "000000000001"),
            PipeSubscribeRequestType.COMMIT, List.of("", "000000010000000000000000"));
    beginnings.forEach(
        (type, its) -> {
          for (String beginning : its) {
            byte[] body = HexFormat.of().parseHex(beginning + "7fffff00");
            assertRefused(() -> raw.send(type.getType(), body), "Walfeed");
          }
        });

    new Feed().drain(join(topic), Rows.write(iotdb.tree(), db + ".d", 0, 10));
  }

  /** A consumer counts as a member, and keeps its group from expiring, once it has polled. */
  private OfficialConsumer join(String topic) {
    OfficialConsumer consumer = iotdb.subscribe(group, topic);
    assertEquals(List.of(), consumer.poll(Feed.POLL_MS));
    return consumer;
  }

  @Test
  public void stalledGroupsStarveNeitherAHealthyOneNorTheHeap() throws Exception {
    SANDBOX.runWith(Map.of());
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    List<OfficialConsumer> idle = new ArrayList<>();
    for (int i = 0; i < 50; i++) {
      idle.add(iotdb.subscribe(Names.unique("idle"), topic));
    }
    OfficialConsumer hoarder = iotdb.subscribe(Names.unique("hoarder"), topic);
    OfficialConsumer healthy = iotdb.subscribe(group, topic);

    // 640 MB pass through a heap of 512 MB, so not even one copy can stay in it.
    int rounds = 20;
    int writesPerRound = 128;
    List<Long> received = new ArrayList<>();
    Tablet tablet = Rows.blobs(db + ".d", 0, 1, 256 << 10);
    for (int time = 0; time < rounds * writesPerRound; time++) {
      tablet.addTimestamp(0, time);
      iotdb.tree().insertTablet(tablet);
      int written = time + 1;
      if (written % writesPerRound == 0) {
        hoarder.poll(Feed.POLL_MS);
        Await.until(
            "the healthy group has caught up",
            () -> {
              Feed feed = new Feed();
              feed.pollAndCommit(healthy);
              received.addAll(feed.times(db + ".d"));
              return received.size() >= written;
            });
      }
    }

    assertEquals(Rows.times(0, (long) rounds * writesPerRound), received);
    try (WalfeedAdmin admin = SANDBOX.admin()) {
      NodeInfo.Agent agent = admin.nodes().get(0).agent();
      assertTrue(agent.toString(), agent.memoryBudgetBytes() <= (512 << 20) / 10);
      assertTrue(agent.toString(), agent.memoryBytes() <= agent.memoryBudgetBytes());
    }
    Feed late = new Feed();
    Await.until("an idle group wakes", () -> late.pollAndCommit(idle.get(0)));
    assertEquals(Long.valueOf(0), late.times(db + ".d").get(0));
  }
}
