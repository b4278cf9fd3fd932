package io.walfeed.it.replay;

import static io.walfeed.it.support.Errors.assertMentions;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.BackgroundWrites;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Rows;
import io.walfeed.postgres.PostgresCluster;
import io.walfeed.sandbox.Ports;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.time.Duration;
import org.apache.iotdb.session.Session;
import org.junit.AfterClass;
import org.junit.Before;
import org.junit.BeforeClass;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/**
 * Kills real processes. Afterwards the target must hold what IoTDB acknowledged, and a trigger must
 * have seen no write twice. A gate holds a transaction open, so that the kill lands in the phase
 * meant on any machine.
 */
public class CrashIT {
  private static final int DEVICES = 4;

  private static PostgresCluster postgres;

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database(() -> postgres);
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private final Oracle oracle = Oracle.ofTree();
  private String database;
  private String table;
  private Replays replays;

  @BeforeClass
  public static void startPostgres() throws IOException {
    postgres = PostgresCluster.start("fsync = off");
  }

  @AfterClass
  public static void stopPostgres() {
    postgres.close();
  }

  @Before
  public void createTopic() throws Exception {
    database = iotdb.treeDatabase();
    table = database.substring("root.".length());
    replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    db.audit();
  }

  private void write(int device, long from, long to) throws Exception {
    write(iotdb.tree(), device, from, to);
  }

  private void write(Session session, int device, long from, long to) throws Exception {
    String path = database + ".d" + device;
    Rows.write(session, path, from, to);
    for (long time = from; time < to; time++) {
      oracle.wrote(Oracle.device(path), time, "v", time * 31 + path.hashCode());
    }
  }

  private void assertAllAppliedOnce(long rows, String... flags) throws Exception {
    replays.catchUp(flags);
    oracle.assertHeldBy(db, table);
    replays.assertEqual(rows);
    db.assertNothingAppliedTwice();
    assertEquals(0, db.count("_walfeed.receipts"));
  }

  private void awaitMoreRows(Replays.Child replay) throws Exception {
    long before = db.count(table);
    Await.until("rows arrive", () -> replay.isAlive() && db.count(table) > before + 200);
  }

  @Test
  public void killedDuringTheCopyWhileWritesGoOn() throws Exception {
    int existing = 70_000;
    write(DEVICES, 0, existing);
    Load load = iotdb.closeLater(new Load(existing));
    try (Database.Gate gate = db.gateAt(existing - 1)) {
      Replays.Child replay = replays.start("--copy-existing");
      gate.awaitTransactions(1);
      replay.kill();
    }
    long copied = db.count(table + " WHERE device = '" + database + ".d" + DEVICES + "'");
    assertTrue("" + copied, copied > 0 && copied < existing);

    Replays.Child replay = replays.start("--copy-existing", "--workers", "2");
    replay.awaitOutput("following");
    awaitMoreRows(replay);
    replay.kill();
    assertAllAppliedOnce(existing + load.finish(), "--copy-existing");
  }

  @Test
  public void killedDuringCatchUp() throws Exception {
    replays.catchUp();
    for (int i = 0; i < 600; i++) {
      write(i % DEVICES, 10 * i, 10 * i + 10);
    }
    for (int round = 1; round <= 2; round++) {
      try (Database.Gate gate = db.gateAt(2000 * round)) {
        Replays.Child replay =
            replays.start("--workers", "" + 6 / round, "--batch-writes", "" + 3 * round);
        gate.awaitTransactions(1);
        replay.kill();
      }
      assertTrue(db.count(table) < 6000);
    }
    assertAllAppliedOnce(6000);
  }

  @Test
  public void killedWhileFollowing() throws Exception {
    replays.catchUp();
    Load load = iotdb.closeLater(new Load(0));
    for (String batch : new String[] {"1", "1000"}) {
      Replays.Child replay = replays.start("--batch-writes", batch, "--latest");
      Await.until(
          "it is close behind", () -> replay.isAlive() && db.count(table) > load.rows - 500);
      awaitMoreRows(replay);
      replay.kill();
    }
    long rows = load.finish();
    assertAllAppliedOnce(rows);
    oracle.assertNewestHeldBy(db, table + "_latest");
  }

  @Test
  public void postgresCrashesUnderLoad() throws Exception {
    int port = Ports.claim(folder.getRoot().toPath());
    Replays.Child replay = replays.start("--metrics", "" + port);
    replay.awaitOutput("following");
    Load load = iotdb.closeLater(new Load(0));
    for (int round = 0; round < 2; round++) {
      awaitMoreRows(replay);
      postgres.crash();
      try {
        Await.until(
            "it retries", () -> metrics(port).matches("(?s).*\nwalfeed_replay_retrying\\S+ 1\n.*"));
      } finally {
        postgres.resume();
      }
    }
    long rows = load.finish();
    Await.until("all has arrived", () -> replay.isAlive() && db.count(table) == rows);
    assertFalse(metrics(port).matches("(?s).*\nwalfeed_replay_rows_total\\S+ 0\n.*"));
    replay.stopCleanly();
    assertMentions(replay.output(), "trying again", "rows/s, lag", "Stopped: ");
    assertAllAppliedOnce(rows);
  }

  private static String metrics(int port) throws IOException {
    try (InputStream in =
        URI.create("http://127.0.0.1:" + port + "/metrics").toURL().openStream()) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }

  @Test
  public void aLaterBatchHasCommittedAndAnEarlierOneHasNot() throws Exception {
    int later = 40;
    replays.catchUp();
    write(0, 0, 1);
    for (int device = 1; device <= later; device++) {
      write(device, 1, 2);
    }
    String beyondProgress =
        "_walfeed.receipts r LEFT JOIN _walfeed.progress p USING (node, region, incarnation)"
            + " WHERE p.position IS NULL OR p.position < r.first_position";
    try (Database.Gate gate = db.gateAt(0)) {
      Replays.Child replay = replays.start("--batch-writes", "1");
      gate.awaitTransactions(1);
      // The few devices that share the first one's bucket wait behind it.
      Await.until("later writes commit", () -> db.count(table) > later * 3 / 4);
      replay.kill();
    }
    assertEquals(0, db.count(table + " WHERE time = 'epoch'"));
    assertTrue(db.count(beyondProgress) > 0);
    assertAllAppliedOnce(later + 1, "--workers", "1");
  }

  /** Writes a few rows at a time to each device in turn, never a key twice. */
  private final class Load implements AutoCloseable {
    private final Session session = iotdb.node().session();
    private final BackgroundWrites writes;
    private volatile long rows;

    Load(long firstTime) throws Exception {
      writes =
          new BackgroundWrites(
              Duration.ofMillis(5),
              () -> {
                write(session, (int) (rows / 5 % DEVICES), firstTime + rows, firstTime + rows + 5);
                rows += 5;
              });
    }

    /** Returns the rows written. */
    long finish() throws Exception {
      writes.close();
      return rows;
    }

    @Override
    public void close() throws Exception {
      try (session) {
        finish();
      }
    }
  }
}
