package io.walfeed.it.faults;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import io.walfeed.it.replay.Database;
import io.walfeed.it.replay.ReplayThroughKills;
import io.walfeed.it.support.Await;
import io.walfeed.it.support.Cells;
import io.walfeed.it.support.Feed;
import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Names;
import io.walfeed.it.support.Rows;
import io.walfeed.official.OfficialConsumer;
import io.walfeed.official.OfficialException;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.session.Session;
import org.junit.ClassRule;
import org.junit.Rule;
import org.junit.Test;

/**
 * Kills the DataNode under load, in turn with {@code wal_mode} ASYNC and SYNC. Three groups read:
 * one is at the tail at each kill and is opened again after it, one has a consumer that reconnects
 * by itself, and one reads nothing until the end. A replay follows overwrites and deletes in
 * another database. {@code -Dwalfeed.kills=100} makes it a soak.
 */
public class KillIT {
  private static final int KILLS = Integer.getInteger("walfeed.kills", 2);
  private static final int KILLS_BETWEEN_COMPARISONS = 5;
  private static final int DEVICES = 4;
  private static final int ROWS_PER_WRITE = 5;

  @ClassRule public static final FaultSandbox SANDBOX = new FaultSandbox("kill");
  @Rule public final Iotdb iotdb = new Iotdb(SANDBOX);

  @Rule public final Database target = new Database();

  private final Random random = new Random(Long.getLong("walfeed.seed", 1));
  private final AtomicLong writes = new AtomicLong();
  private final Feed live = new Feed();
  private final Feed surviving = new Feed();
  private long acknowledgedButLostByHost;
  private ReplayThroughKills replay;

  @Test
  public void everyRowThatSelectReturnsIsDeliveredInOrder() throws Exception {
    SANDBOX.runWith(Map.of());
    String db = iotdb.treeDatabase();
    String topic = iotdb.treeTopic("'path'='" + db + ".**'");
    String absent = Names.unique("absent");
    iotdb.subscribe(absent, topic).close();
    OfficialConsumer survivor =
        iotdb.subscribe(
            iotdb.consumerBuilder("survivor").set("endpointsSyncIntervalMs", 5000L), topic);
    ExecutorService threads = Executors.newCachedThreadPool();
    iotdb.closeLater(threads::shutdownNow);
    threads.submit(() -> consumeUntilInterrupted(survivor));

    replay = new ReplayThroughKills(iotdb, target, random.nextLong());
    OfficialConsumer consumer = openLive(topic);
    for (int kill = 1; kill <= KILLS; kill++) {
      long first = writes.get() * ROWS_PER_WRITE;
      boolean sync = kill % 2 == 0;
      Cells acknowledged = killUnderLoad(db, consumer, threads);
      replay.recordOutcomes(sync);
      SANDBOX.node().set("wal_mode", sync ? "ASYNC" : "SYNC").start();
      iotdb.reconnect();
      consumer = openLive(topic);
      catchUp(db, consumer, first, acknowledged, sync);
      if (kill % KILLS_BETWEEN_COMPARISONS == 0 || kill == KILLS) {
        replay.assertTargetIsRight(target);
      }
      System.out.printf("Kill %d of %d: nothing lost%n", kill, KILLS);
    }

    Cells selected = Cells.selectTree(iotdb.tree(), db);
    Await.until("the survivor is through", () -> surviving.has(live.cells()));
    threads.shutdownNow();
    Feed late = new Feed();
    OfficialConsumer lateConsumer = iotdb.subscribe(absent, topic);
    Await.until(
        "the absent group is through",
        () -> !late.pollAndCommit(lateConsumer) && late.has(selected));
    late.assertNoRepeats();
    // Rows that the host's own recovery dropped may be in the feed, but then in everyone's.
    live.cells().assertEquals(late.cells());
    surviving.cells().assertEquals(late.cells());
    for (Feed feed : List.of(live, surviving, late)) {
      for (int device = 0; device < DEVICES; device++) {
        List<Long> firstArrivals = feed.times(db + ".d" + device).stream().distinct().toList();
        assertEquals(firstArrivals.stream().sorted().toList(), firstArrivals);
      }
    }
    System.out.printf(
        "%d kills: SELECT returns %d rows, and three groups got them all. Repeated to the live"
            + " group: %d. Delivered but not in SELECT: %d. Acknowledged in ASYNC mode but lost by"
            + " the host: %d. The replay was right after %s.%n",
        KILLS,
        selected.size(),
        live.cells().written() - live.cells().size(),
        late.cells().size() - selected.size(),
        acknowledgedButLostByHost,
        replay);
  }

  private OfficialConsumer openLive(String topic) {
    return iotdb.subscribe(iotdb.consumerBuilder("live").consumerId("live"), topic);
  }

  /** Returns what the host acknowledged. */
  private Cells killUnderLoad(String db, OfficialConsumer consumer, ExecutorService threads)
      throws Exception {
    long first = writes.get();
    Session session = SANDBOX.node().session();
    Future<Cells> writer = threads.submit(() -> writeUntilKilled(session, db));
    Session changing = SANDBOX.node().session();
    Future<?> changer = threads.submit(() -> replay.changeUntilKilled(changing));
    Future<?> reader = threads.submit(() -> consumeUntilKilled(consumer));
    long flushAt = first + 100 + random.nextInt(200);
    Await.until("the load is on", () -> writes.get() >= flushAt || writer.isDone());
    if (random.nextBoolean()) {
      iotdb.treeSql("FLUSH " + db);
    }
    long killAt = writes.get() + 100 + random.nextInt(400);
    Await.until("more is written", () -> writes.get() >= killAt || writer.isDone());
    replay.noteWhatIsInTheWal();
    long lastStretch = writes.get() + random.nextInt(30);
    Await.until("a little more is written", () -> writes.get() >= lastStretch || writer.isDone());
    SANDBOX.node().kill();
    Cells acknowledged = writer.get();
    assertTrue(writes.get() >= killAt);
    reader.get();
    changer.get();
    return acknowledged;
  }

  private void catchUp(
      String db, OfficialConsumer consumer, long from, Cells acknowledged, boolean sync)
      throws Exception {
    // A marker behind the crash on every device shows when the consumer has caught up.
    for (int device = 0; device < DEVICES; device++) {
      writeNext(iotdb.tree(), db);
    }
    Cells selected = Cells.selectTree(iotdb.tree(), db, " WHERE time >= " + from);
    Await.until(
        "the consumer has all that SELECT returns",
        () -> live.pollAndCommit(consumer) && live.has(selected));
    if (sync) {
      assertTrue("SYNC leaves no window", live.has(acknowledged));
    } else {
      int stored = selected.size();
      acknowledgedButLostByHost += selected.addAll(acknowledged).size() - stored;
    }
  }

  private Cells writeUntilKilled(Session session, String db) throws Exception {
    Cells acknowledged = new Cells();
    try (session) {
      while (true) {
        acknowledged.addAll(writeNext(session, db));
      }
    } catch (IoTDBConnectionException killed) {
      return acknowledged;
    }
  }

  private Cells writeNext(Session session, String db) throws Exception {
    long write = writes.getAndIncrement();
    long from = write * ROWS_PER_WRITE;
    return Rows.write(session, db + ".d" + write % DEVICES, from, from + ROWS_PER_WRITE);
  }

  private void consumeUntilKilled(OfficialConsumer consumer) {
    try (consumer) {
      while (true) {
        live.pollAndCommit(consumer);
      }
    } catch (OfficialException e) {
      // Any other exception is the agent's, and fails the test.
      if (!e.isConnectionLost()) {
        throw e;
      }
    }
  }

  private Void consumeUntilInterrupted(OfficialConsumer consumer) throws Exception {
    while (!Thread.currentThread().isInterrupted()) {
      Await.until(
          "the node answers a poll",
          () -> {
            try {
              surviving.pollAndCommit(consumer);
              return true;
            } catch (OfficialException nodeIsDown) {
              return false;
            }
          });
    }
    return null;
  }
}
