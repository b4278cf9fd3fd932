package io.walfeed.it.replay;

import io.walfeed.client.WalfeedAdmin;
import io.walfeed.it.support.Iotdb;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.read.common.RowRecord;

/**
 * Overwrites and deletes on few keys while the DataNode is being killed, and a replay that follows
 * them. The target is compared with what IoTDB acknowledged.
 */
public final class ReplayThroughKills {
  private static final int DEVICES = 4;
  private static final int TIMES = 500;

  /** Tells the oracle of one statement, which certainly lasted or may have. */
  private interface Outcome {
    void record(boolean certain);
  }

  private record Range(List<String> device, long from, long to) {}

  private final Oracle oracle = Oracle.ofTree();
  private final Random random;
  private final String database;
  private final Replays replays;
  private final List<Outcome> unrecorded = new ArrayList<>();
  private final List<Range> deletesUnderWay = new ArrayList<>();
  private final Iotdb iotdb;
  private Range lastDelete;
  private final AtomicInteger acknowledged = new AtomicInteger();
  private Replays.Child replay;
  private int inWalFile;
  private int writes;
  private int deletes;
  private int uncovered;

  public ReplayThroughKills(Iotdb iotdb, Database target, long seed) throws Exception {
    this.iotdb = iotdb;
    random = new Random(seed);
    database = iotdb.treeDatabase();
    for (int device = 0; device < DEVICES; device++) {
      iotdb.treeSql("CREATE TIMESERIES %s.d%d.v INT32".formatted(database, device));
    }
    replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), target.url());
    replays.catchUp();
    start();
  }

  /** A replay that cannot reach IoTDB at its start exits, so the next kill must wait for it. */
  private void start() throws Exception {
    replay = replays.start();
    replay.awaitOutput("following");
  }

  public Void changeUntilKilled(Session session) throws Exception {
    try (session) {
      while (true) {
        session.executeNonQueryStatement(nextStatement());
        acknowledged.incrementAndGet();
      }
    } catch (IoTDBConnectionException killed) {
      return null;
    }
  }

  private String nextStatement() {
    List<String> device = Oracle.device(database + ".d" + random.nextInt(DEVICES));
    long time = random.nextInt(TIMES);
    if (random.nextInt(10) == 0) {
      deletes++;
      Predicate<List<String>> named = device::equals;
      unrecorded.add(
          certain -> {
            if (certain) {
              oracle.deleted(named, any -> true, time, time + 5);
            } else {
              oracle.mayHaveDeleted(named, any -> true, time, time + 5);
            }
          });
      lastDelete = new Range(device, time, time + 5);
      return "DELETE FROM %s.v WHERE time >= %d AND time <= %d"
          .formatted(device.get(0), time, time + 5);
    }
    lastDelete = null;
    int value = ++writes;
    unrecorded.add(
        certain -> {
          if (certain) {
            oracle.wrote(device, time, "v", value);
          } else {
            oracle.mayHaveWritten(device, time, "v", value);
          }
        });
    return "INSERT INTO %s (time, v) VALUES (%d, %d)".formatted(device.get(0), time, value);
  }

  /** Describing a topic waits until the WAL files have every write that was acknowledged. */
  public void noteWhatIsInTheWal() {
    int before = acknowledged.get();
    try (WalfeedAdmin admin = replays.admin()) {
      admin.describe(replays.topic());
    }
    inWalFile = before;
  }

  /** After a kill. In ASYNC mode, IoTDB may have lost what it acknowledged last. */
  public void recordOutcomes(boolean sync) {
    int certain = sync ? acknowledged.get() : inWalFile;
    for (int i = 0; i < unrecorded.size(); i++) {
      unrecorded.get(i).record(i < certain);
    }
    if (lastDelete != null) {
      deletesUnderWay.add(lastDelete);
    }
    unrecorded.clear();
    acknowledged.set(0);
    inWalFile = 0;
  }

  /** Kills the replay too, lets another catch up, compares, and starts it again. */
  public void assertTargetIsRight(Database target) throws Exception {
    replay.kill();
    String output = replay.output() + replays.catchUp();
    for (Range range : deletesUnderWay) {
      allowWhatIotdbHas(range);
    }
    deletesUnderWay.clear();
    try {
      oracle.assertHeldBy(target, database.substring("root.".length()));
    } catch (AssertionError e) {
      throw new AssertionError(e.getMessage() + "\nIoTDB has " + everyPoint() + "\n" + output, e);
    }
    start();
  }

  /**
   * A delete that a kill cut short is a notice, so its range is made equal to IoTDB. That may have
   * lost a later write in its recovery, or have applied the delete to only some of its files.
   */
  private void allowWhatIotdbHas(Range range) throws Exception {
    oracle.mayHaveDeleted(range.device::equals, any -> true, range.from, range.to);
    for (Map.Entry<Long, Integer> point : select(range).entrySet()) {
      if (!oracle.allows(range.device, point.getKey(), "v", point.getValue())) {
        uncovered++;
        System.out.println("After a kill during the delete of " + range + ", IoTDB has " + point);
        oracle.mayHaveWritten(range.device, point.getKey(), "v", point.getValue());
      }
    }
  }

  private Map<String, Map<Long, Integer>> everyPoint() throws Exception {
    Map<String, Map<Long, Integer>> points = new TreeMap<>();
    for (int device = 0; device < DEVICES; device++) {
      points.put(
          "d" + device, select(new Range(Oracle.device(database + ".d" + device), 0, TIMES)));
    }
    return points;
  }

  private Map<Long, Integer> select(Range range) throws Exception {
    Map<Long, Integer> values = new TreeMap<>();
    String query =
        "SELECT v FROM %s WHERE time >= %d AND time <= %d"
            .formatted(range.device.get(0), range.from, range.to);
    try (SessionDataSet result = iotdb.tree().executeQueryStatement(query)) {
      while (result.hasNext()) {
        RowRecord row = result.next();
        values.put(row.getTimestamp(), row.getFields().get(0).getIntV());
      }
    }
    return values;
  }

  @Override
  public String toString() {
    return "%d writes and %d deletes on %d points, of which IoTDB showed %d with an overwritten value"
        .formatted(writes, deletes, DEVICES * TIMES, uncovered);
  }
}
