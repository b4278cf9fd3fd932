package io.walfeed.it.faults;

import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.client.NodeInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.events.Changes;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.RawConsumer;
import io.walfeed.it.support.Rows;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.Sandbox;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.Before;
import org.junit.ClassRule;
import org.junit.Rule;
import org.junit.Test;

/** No topic, request or consumer can stop a DataNode, here one with a heap of 512 MB. */
public class HostSafetyIT {
  private static final int JOIN = 22_002;
  private static final int POLL = 22_003;

  @ClassRule public static final FaultSandbox SANDBOX = new FaultSandbox("safety");
  @Rule public final Iotdb iotdb = new Iotdb(SANDBOX);

  @Before
  public void start() {
    SANDBOX.runWith(Map.of());
  }

  private RawConsumer raw() throws Exception {
    return iotdb.closeLater(new RawConsumer(iotdb.port())).login(Sandbox.USER, Sandbox.PASSWORD);
  }

  private static byte[] message(String json) {
    return ("\1" + json).getBytes(StandardCharsets.UTF_8);
  }

  @Test(timeout = 300_000)
  public void anExpressionThatBacktracksStopsNoWriterAndNoOtherTopic() throws Exception {
    String slow = "([a-z0-9]+_?){1,16}_prod";
    String db = "a".repeat(49);
    Changes byDatabase = new Changes(iotdb, iotdb.tableTopic("'database'='" + slow + "'"));
    Changes byTable = new Changes(iotdb, iotdb.tableTopic("'table'='" + slow + "'"));
    Changes undecided = new Changes(iotdb, iotdb.tableTopic("'database'='(?!x)" + slow + "'"));
    Changes anyCase = new Changes(iotdb, iotdb.tableTopic("'database'='A+', 'table'='A+'"));
    iotdb.tableSql("CREATE DATABASE " + db);
    iotdb.closeLater(() -> iotdb.tableSql("DROP DATABASE " + db));
    for (String table : List.of(db + "." + db, db + ".x_prod")) {
      iotdb.tableSql("CREATE TABLE " + table + " (v INT32 FIELD)");
      iotdb.tableSql("INSERT INTO " + table + " (time, v) VALUES (1, 1)");
    }
    assertEquals(List.of(), byDatabase.next());
    assertEquals(List.of("insert of 1 row into DB.x_prod"), byTable.nextAsText(db));
    assertEquals(List.of("insert of 1 row into DB.DB"), anyCase.nextAsText(db));
    assertRefused(undecided::next, "takes too long to match", "simpler");
  }

  @Test
  public void consumersThatDoNotReadTheirRepliesAreCutOff() throws Exception {
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    List<RawConsumer> stuck = new ArrayList<>();
    for (int i = 0; i < 80; i++) {
      RawConsumer raw = raw();
      String join = "{\"group\":\"g%d\",\"member\":\"m\",\"topics\":[\"%s\"],\"temporary\":true}";
      raw.send(JOIN, message(join.formatted(i, topic)));
      stuck.add(raw);
    }
    OfficialConsumer healthy = iotdb.subscribe(Names.unique("g"), topic);
    // 80 replies of this would not fit into the heap.
    iotdb.tree().insertTablet(Rows.blobs(db + ".d", 0, 1, 7 << 20));
    for (RawConsumer raw : stuck) {
      raw.sendOnly(POLL, message("{\"maxWaitMs\":2000,\"maxBytes\":1000000}"));
    }
    try (WalfeedAdmin admin = SANDBOX.admin()) {
      Await.until(
          "the replies count as memory",
          () -> {
            NodeInfo.Agent agent = admin.nodes().get(0).agent();
            return agent.memoryBytes() > agent.memoryBudgetBytes() / 2;
          });
    }
    new Feed().drain(healthy, Cells.selectTree(iotdb.tree(), db));
    assertTrue(SANDBOX.node().log().contains("has read nothing of its reply"));
  }

  @Test
  public void noRequestReachesTheHostUnchecked() throws Exception {
    RawConsumer anonymous = iotdb.closeLater(new RawConsumer(iotdb.port()));
    // Each claims 2 GB: a poll, the further pieces of a file and of tablets, a commit, a subscribe.
    Map<String, Integer> types =
        Map.of(
            "00000000000106", 2,
            "00010000000000000000", 2,
            "00020000000000000000", 2,
            "000000010000000000000000", 3,
            "0000000106", 5);
    RawConsumer loggedIn = raw();
    // Only a host that always serves subscriptions, and has no table privileges, needs no login.
    boolean open =
        Host.IOTDB.stockTopics() == IotdbInstallation.StockTopics.ALWAYS
            && !Host.IOTDB.hasTablePrivileges();
    types.forEach(
        (beginning, type) -> {
          byte[] body = HexFormat.of().parseHex(beginning + "7fffff00" + "00".repeat(32));
          assertRefused(
              () -> anonymous.send(type, body), open ? "Walfeed: malformed" : "Walfeed: log in");
          assertRefused(() -> loggedIn.send(type, body), "Walfeed: malformed");
        });
    assertTrue(raw().handshake("g", "m".repeat(3 << 20), Map.of()).getMessage().length() < 200);
    Rows.write(iotdb.tree(), iotdb.treeDatabase() + ".d", 0, 1);
  }
}
