package io.walfeed.it.faults;

import static io.walfeed.it.faults.FaultSandbox.PREFIX;
import static io.walfeed.it.support.Errors.assertMentions;
import static io.walfeed.it.support.Errors.assertRefused;
import static org.junit.Assert.assertEquals;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.IotdbInstallation;
import java.util.List;
import java.util.Map;
import org.junit.ClassRule;
import org.junit.FixMethodOrder;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.runners.MethodSorters;

/** Where the agent cannot serve, it says why, and the database runs on. */
@FixMethodOrder(MethodSorters.NAME_ASCENDING)
public class UnfitHostIT {
  @ClassRule public static final FaultSandbox SANDBOX = new FaultSandbox("unfit");
  @ClassRule public static final TemporaryFolder FOLDER = new TemporaryFolder();
  @Rule public final Iotdb iotdb = new Iotdb(SANDBOX);
  private final String group = Names.unique("g");

  @Test
  public void aBadSettingStopsServingButNotRetaining() throws Exception {
    String key = PREFIX + "batch_max_size_in_bytes";
    SANDBOX.runWith(Map.of());
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    iotdb.subscribe(group, topic).close();

    SANDBOX.runWith(Map.of(key, "lots"));
    iotdb.reconnect();
    assertMentions(SANDBOX.node().log(), key);
    assertRefused(() -> iotdb.treeTopic("'path'='" + db + ".**'"), key, "lots");
    iotdb.assertSubscribeRefused(() -> iotdb.subscribe(group, topic), key, "lots");
    if (Host.IOTDB.stockTopics() == IotdbInstallation.StockTopics.ALWAYS) {
      iotdb.topic(iotdb.tree(), "'path'='" + db + ".**'");
    }
    Cells written = Backlog.write(SANDBOX, iotdb.tree(), db, 0, 2);
    Backlog.awaitHostDeletion(SANDBOX, iotdb.tree(), db);

    SANDBOX.runWith(Map.of());
    iotdb.reconnect();
    new Feed().drain(iotdb.subscribe(group, topic), written).assertNoRepeats();
  }

  @Test
  public void aHostWhoseHooksDoNotMatchRunsAsStock() throws Exception {
    SANDBOX.runWith(Map.of());
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    iotdb.subscribe(group, topic).close();

    SANDBOX.node().stop();
    int logStart = SANDBOX.node().log().length();
    SANDBOX.node().jvmFlags(ForeignHost.without("rollLogWriter", FOLDER.newFolder().toPath()));
    SANDBOX.node().start();
    SANDBOX.node().jvmFlags(FaultSandbox.jvmFlags());
    iotdb.reconnect();
    Cells written = Backlog.write(SANDBOX, iotdb.tree(), db, 0, 2);
    Backlog.awaitHostDeletion(SANDBOX, iotdb.tree(), db);
    // Only the agent would refuse this key.
    String attributes = "'path'='" + db + ".**', 'unknown'='1'";
    if (Host.IOTDB.stockTopics() == IotdbInstallation.StockTopics.ALWAYS) {
      String stock = iotdb.treeTopic(attributes);
      try (OfficialConsumer consumer = iotdb.subscribe(Names.unique("g"), stock)) {
        new Feed().drain(consumer, written);
      }
      iotdb.treeSql("DROP TOPIC " + stock);
    } else {
      // An agent that is off must leave the host's switch off too.
      assertRefused(() -> iotdb.treeTopic(attributes), "1912");
      Cells.selectTree(iotdb.tree(), db).assertEquals(written);
    }
    List<String> ours =
        SANDBOX
            .node()
            .log()
            .substring(logStart)
            .lines()
            .filter(l -> l.contains("Walfeed"))
            .toList();
    assertEquals(ours.toString(), 1, ours.size());
    assertMentions(ours.get(0), "rollLogWriter", "stock");

    // What the host deleted meanwhile is reported, not skipped.
    SANDBOX.node().stop();
    SANDBOX.node().start();
    iotdb.reconnect();
    OfficialConsumer consumer = iotdb.subscribe(group, topic);
    assertRefused(() -> consumer.poll(Await.TIMEOUT), db, "reset");
    SANDBOX.resetToEnd(topic, group);
    new Feed().drain(consumer, Rows.write(iotdb.tree(), db + ".e", 0, 5));
  }

  @Test
  public void withoutHardLinksTopicsAreRefused() throws Exception {
    String notAFolder = FOLDER.newFile().toString();
    SANDBOX.runWith(Map.of(PREFIX + "retention_dirs", "disk1/walfeed," + notAFolder));
    String db = iotdb.treeDatabase();
    assertRefused(() -> iotdb.treeTopic("'path'='" + db + ".**'"), "hard links", notAFolder);
    Rows.write(iotdb.tree(), db + ".d", 0, 10).assertEquals(Cells.selectTree(iotdb.tree(), db));
  }
}
