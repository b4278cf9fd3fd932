package io.walfeed.it.hosts;

import static org.junit.Assert.assertEquals;
import static org.junit.Assume.assumeTrue;

import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Host;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.RawConsumer;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.sandbox.IotdbInstallation;
import io.walfeed.sandbox.Sandbox;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;

/**
 * IoTDB is upgraded to the distribution under test while groups have unread WAL. It starts as the
 * build's, or as {@code -Dwalfeed.upgradeFrom=HOME}.
 */
public class HostUpgradeIT {
  private Sandbox sandbox;

  @Rule public final Iotdb iotdb = new Iotdb(() -> sandbox);

  @After
  public void stop() {
    if (sandbox != null) {
      sandbox.close();
    }
  }

  @Test
  public void groupsGoOnWhereTheyWere() throws Exception {
    String from = System.getProperty("walfeed.upgradeFrom");
    IotdbInstallation before =
        from == null ? IotdbInstallation.ofTheBuild() : IotdbInstallation.at(Path.of(from));
    assumeTrue(
        "There is no later IoTDB to upgrade to",
        Host.IOTDB.home().isPresent() && (Host.IOTDB.hasTableModel() || !before.hasTableModel()));
    sandbox =
        SharedSandbox.builder("upgrade")
            .set("default_data_region_group_num_per_database", "1")
            .distribution(before)
            .start();
    String device = "root.plant.d";
    iotdb.treeSql("CREATE TOPIC t WITH ('mode'='incremental', 'path'='root.plant.**')");
    OwnClient ours = OwnClient.ofRoot(iotdb, "ours", "t");
    OfficialConsumer theirs = iotdb.subscribe("theirs", "t");
    new Feed().drain(theirs, Rows.write(iotdb.tree(), device, 0, 1));
    assertEquals(List.of(device + "@0"), ours.take(1));
    ours.close();
    theirs.close();
    // IoTDB keeps a consumer that died, with the attributes of its release.
    try (RawConsumer dead = new RawConsumer(iotdb.port()).login(Sandbox.USER, Sandbox.PASSWORD)) {
      dead.handshake("theirs", "dead", Map.of());
      dead.subscribe("t");
    }
    Cells unread = Rows.write(iotdb.tree(), device, 1, 3);
    iotdb.treeSql("FLUSH");
    iotdb.treeSql("DELETE FROM " + device + ".* WHERE time = 1");
    unread.addAll(Rows.write(iotdb.tree(), device, 3, 4));
    if (before.hasTableModel()) {
      leaveATableUnread();
    }

    sandbox.restartOn(Host.IOTDB);
    iotdb.reconnect();
    unread.addAll(Rows.write(iotdb.tree(), device, 4, 5));

    assertEquals(
        List.of(device + "@1", device + "@2", "Delete", device + "@3", device + "@4"),
        OwnClient.ofRoot(iotdb, "ours", "t").take(5));
    new Feed().drain(iotdb.subscribe("theirs", "t"), unread).cells().assertEquals(unread);
    if (before.hasTableModel()) {
      iotdb.tableSql("INSERT INTO office.rooms (time, k, v) VALUES (3, 'a', 3)");
      assertEquals(
          List.of("rooms@1", "Delete", "rooms@2", "rooms@3"),
          OwnClient.ofRoot(iotdb, "ours", "tables").take(4));
    }
  }

  private void leaveATableUnread() throws Exception {
    iotdb.tableSql("CREATE DATABASE office");
    iotdb.tableSql("CREATE TABLE office.rooms (k STRING TAG, v INT32 FIELD)");
    iotdb.tableSql("CREATE TOPIC tables WITH ('mode'='incremental', 'database'='office')");
    OwnClient.ofRoot(iotdb, "ours", "tables").close();
    iotdb.tableSql("USE office");
    iotdb.tableSql("INSERT INTO rooms (time, k, v) VALUES (1, 'a', 1)");
    iotdb.tableSql("DELETE FROM rooms WHERE k = 'a'");
    iotdb.tableSql("INSERT INTO rooms (time, k, v) VALUES (2, 'a', 2)");
  }
}
