package io.walfeed.it.replay;

import static org.junit.Assert.assertEquals;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import io.walfeed.it.support.SharedSandbox;
import io.walfeed.sandbox.Sandbox;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.Rule;
import org.junit.Test;
import org.slf4j.LoggerFactory;

/**
 * Three DataNodes with two replicas, of which the replay's {@code --source} names only the first.
 */
public class ReplayFailoverIT {
  private static Sandbox sandbox;

  @Rule public final Iotdb iotdb = new Iotdb(() -> sandbox);
  @Rule public final Database db = new Database();

  @BeforeClass
  public static void start() {
    sandbox =
        SharedSandbox.builder("failover")
            .dataNodes(3)
            .replicas(2)
            .heap("768m")
            .jvmFlag("-XX:TieredStopAtLevel=1")
            .jvmFlag("-XX:+UseSerialGC")
            .set("heartbeat_interval_in_ms", "250")
            // So that the outage is the same on a slow machine: no replica takes over.
            .set("subscription_consensus_failover_after_in_ms", "10m")
            .start();
  }

  @AfterClass
  public static void stop() {
    sandbox.close();
  }

  @Test
  public void aRetryAndACopyUseTheOtherNodesAndEraseOnlyOnceAllAreBack() throws Exception {
    String database = iotdb.treeDatabase();
    String table = database.substring("root.".length());
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    Replays.Child replay = replays.start("--workers", "2");
    replay.awaitOutput("following");
    Rows.write(iotdb.tree(), database + ".d", 1, 11);
    Await.until("the write arrives", () -> replay.isAlive() && db.count(table) == 10);

    iotdb.node().kill();
    replay.awaitOutput("missing DataNodes");
    db.execute(
        "INSERT INTO %s (device, time, v) VALUES ('%s.d', 'epoch', 1)".formatted(table, database));
    replays.orderRepair(db, database, "");
    // This run notices the loss of its connections at its next write, and the next finds the
    // repair.
    db.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            + " WHERE datname = current_database() AND application_name = 'walfeed'");
    Await.until(
        "the repair has run on the other nodes",
        () -> {
          touch(database);
          return replay.isAlive() && replay.output().contains("until every DataNode is up");
        });
    assertEquals(1, db.count(table + " WHERE time = 'epoch'"));

    iotdb.node().start();
    iotdb.reconnect();
    replay.awaitOutput("Erased ");
    assertEquals(0, db.count(table + " WHERE time = 'epoch'"));
    replay.stopCleanly();
    replays.catchUp();
    replays.assertEqual(10);
  }

  /** Overwrites a point with its own value, unless its region has no leader at the moment. */
  private void touch(String database) throws Exception {
    try (Session session = sandbox.dataNode(2).session()) {
      Rows.write(session, database + ".d", 1, 2);
    } catch (StatementExecutionException | IoTDBConnectionException e) {
      LoggerFactory.getLogger(ReplayFailoverIT.class).debug("The write failed", e);
    }
  }
}
