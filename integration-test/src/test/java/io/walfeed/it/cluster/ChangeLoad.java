package io.walfeed.it.cluster;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.BackgroundWrites;
import io.walfeed.it.support.Cells;
import io.walfeed.sandbox.DataNode;
import io.walfeed.sandbox.Sandbox;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Appends, overwrites and deletes through whichever DataNode answers, and knows what IoTDB has
 * acknowledged. Every write has a value of its own, greater than all before.
 */
final class ChangeLoad implements AutoCloseable {
  static final String DATABASE = "root.plant";
  private static final int DEVICES = 9;
  private static final int TIMEOUT_MS = 3_000;
  private static final Duration WRITE_EVERY = Duration.ofMillis(20);

  /** A delete of {@code [first, last]} of one series. */
  record Deletion(String series, long first, long last) {}

  /** By their values. */
  final NavigableMap<Long, Cells.Key> acknowledged = new ConcurrentSkipListMap<>();

  final Set<Deletion> deletions = ConcurrentHashMap.newKeySet();

  /** The points of the requests that failed, and so may or may not have been carried out. */
  final Set<Cells.Key> inDoubt = ConcurrentHashMap.newKeySet();

  /** What the acknowledged requests leave. */
  final Map<Cells.Key, Long> expected = new ConcurrentHashMap<>();

  private final List<DataNode> nodes;
  private final Random random = new Random(1);
  private final long[] nextTimes = new long[DEVICES];
  private @Nullable Session session;
  private int turn;
  private long nextValue;

  ChangeLoad(List<DataNode> nodes) {
    this.nodes = nodes;
  }

  /** Returns once each DataNode leads a region, and the replicas have each other's first writes. */
  BackgroundWrites start(Topology topology) throws Exception {
    BackgroundWrites writes = new BackgroundWrites(WRITE_EVERY, this::next);
    try {
      awaitWrites(100);
      topology.awaitBalance();
      // A replica holds its first batch from each DataNode back for 10 s, unless several wait.
      awaitWrites(200);
      return writes;
    } catch (Exception | AssertionError e) {
      writes.close();
      throw e;
    }
  }

  /** Makes one request. After a failure the next goes to another DataNode. */
  synchronized void next() {
    int device = random.nextInt(DEVICES);
    String path = DATABASE + ".d" + device;
    long end = nextTimes[device];
    int dice = end < 20 ? 99 : random.nextInt(100);
    long time = dice < 25 ? end - 1 - random.nextInt(10) : nextTimes[device]++;
    List<Cells.Key> points = new ArrayList<>(List.of(new Cells.Key(path + ".v", time + 1)));
    try {
      if (dice < 3) {
        points.add(new Cells.Key(path + ".v", time));
        session().deleteData(List.of(path + ".v"), time, time + 1);
        deletions.add(new Deletion(path + ".v", time, time + 1));
        points.forEach(expected::remove);
      } else {
        long value = nextValue++;
        session().insertRecord(path, time + 1, List.of("v"), List.of(TSDataType.INT64), value);
        acknowledged.put(value, points.get(0));
        expected.put(points.get(0), value);
      }
    } catch (IoTDBConnectionException | StatementExecutionException e) {
      inDoubt.addAll(points);
      close();
    }
  }

  private Session session() throws IoTDBConnectionException {
    if (session == null) {
      Session opened =
          nodes
              .get(turn++ % nodes.size())
              .sessionBuilder()
              .enableRedirection(false)
              .enableAutoFetch(false)
              .maxRetryCount(0)
              .build();
      opened.open(false, TIMEOUT_MS);
      session = opened;
    }
    return session;
  }

  /** Returns once that many more writes have been acknowledged, by the thread that makes them. */
  void awaitWrites(int count) throws Exception {
    int target = acknowledged.size() + count;
    Await.until("the writes go on", () -> acknowledged.size() >= target);
  }

  /** What that DataNode returns. */
  static Map<Cells.Key, Long> select(DataNode node) throws Exception {
    Map<Cells.Key, Long> points = new HashMap<>();
    try (Session reading = node.session();
        SessionDataSet result =
            reading.executeQueryStatement("SELECT v FROM " + DATABASE + ".* ALIGN BY DEVICE")) {
      for (SessionDataSet.DataIterator row = result.iterator(); row.next(); ) {
        points.put(
            new Cells.Key(row.getString("Device") + ".v", row.getLong("Time")), row.getLong("v"));
      }
    }
    return points;
  }

  /**
   * What IoTDB returns while each DataNode in turn leads no region, so that every replica answers.
   */
  static List<Map<Cells.Key, Long>> selectOnAllReplicas(Sandbox sandbox) throws Exception {
    List<Map<Cells.Key, Long>> answers = new ArrayList<>();
    for (DataNode node : sandbox.dataNodes()) {
      new Topology(sandbox, node).withoutLeaders(node, () -> answers.add(select(node)));
    }
    return answers;
  }

  /** Counts the points, apart from those in doubt, that are not the same on all sides. */
  long differences(List<Map<Cells.Key, Long>> sides) {
    return sides.stream()
        .flatMap(side -> side.keySet().stream())
        .distinct()
        .filter(key -> !inDoubt.contains(key))
        .filter(key -> sides.stream().map(side -> side.get(key)).distinct().count() > 1)
        .count();
  }

  @Override
  public synchronized void close() {
    try {
      if (session != null) {
        session.close();
      }
    } catch (IoTDBConnectionException e) {
      LoggerFactory.getLogger(ChangeLoad.class).debug("Its DataNode has gone", e);
    } finally {
      session = null;
    }
  }
}
