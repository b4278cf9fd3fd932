package io.walfeed.it.replay;

import io.walfeed.it.support.Await;
import io.walfeed.it.support.Iotdb;
import java.util.Random;
import org.junit.Rule;
import org.junit.Test;

/**
 * Overwrites, nulls and deletes on few keys in two regions, while a replay copies and follows.
 * IoTDB's own answer is the oracle. {@code -Dwalfeed.seed=N} tries other changes.
 */
public class RandomChangesIT {
  private static final int STEPS = 100;
  private static final int DEVICES = 6;
  private static final int TIMES = 12;

  /** Spreads the times over two of IoTDB's partitions. */
  private static final long DAY_MS = 86_400_000;

  @Rule public final Iotdb iotdb = new Iotdb();
  @Rule public final Database db = new Database();

  private final Random random = new Random(Long.getLong("walfeed.seed", 1));

  @Test
  public void treeModel() throws Exception {
    String database = iotdb.treeDatabase();
    for (int device = 0; device < DEVICES; device++) {
      iotdb.treeSql("INSERT INTO %s.d%d(time, a, b) VALUES (0, 0, 0)".formatted(database, device));
    }
    iotdb.treeSql("DELETE FROM " + database + ".**");
    Replays replays = new Replays(iotdb, iotdb.treeTopic("'path'='" + database + ".**'"), db.url());
    converges(
        replays,
        () -> {
          String device = database + ".d" + random.nextInt(DEVICES);
          iotdb.treeSql(
              switch (random.nextInt(24)) {
                case 0 -> "DELETE FROM " + device + ".a WHERE " + period();
                case 1 -> "DELETE FROM " + device + ".* WHERE " + period();
                case 2 -> "DELETE FROM " + database + ".*.b WHERE " + period();
                default ->
                    "INSERT INTO %s(time, a, b) VALUES (%d, %s), (%d, %s)"
                        .formatted(device, time(), values(), time(), values());
              });
        });
  }

  @Test
  public void tableModel() throws Exception {
    String database = iotdb.tableDatabase();
    iotdb.tableSql("CREATE TABLE t (k STRING TAG, a INT32 FIELD, b INT32 FIELD)");
    Replays replays =
        new Replays(iotdb, iotdb.tableTopic("'database'='" + database + "'"), db.url());
    converges(
        replays,
        () -> {
          int choice = random.nextInt(24);
          if (choice > 2) {
            iotdb.tableSql(
                "INSERT INTO t(time, k, a, b) VALUES (%d, %s, %s), (%d, %s, %s)"
                    .formatted(time(), tag(), values(), time(), tag(), values()));
            return;
          }
          // In a memtable that a query has sorted, IoTDB 2.0.1-beta deletes the wrong rows.
          iotdb.tableSql("FLUSH " + database);
          String device = choice == 0 ? "" : "k = " + tag() + " AND ";
          iotdb.tableSql("DELETE FROM t WHERE " + device + period());
        });
  }

  private void converges(Replays replays, Await.Action change) throws Exception {
    // A replay that never copies has no chance to mend a delete that it has misapplied.
    String[] feedOnly = {"--name", "feed", "--schema", "feed", "--layout", "narrow"};
    replays.catchUp(feedOnly);
    make(change);
    Replays.Child replay = replays.start("--copy-existing");
    while (replay.isAlive() && !replay.output().contains("following")) {
      change.run();
      Thread.sleep(10);
    }
    make(change);
    replay.kill();
    make(change);
    replays.catchUp("--batch-writes", "3");
    replays.run(0, "verify");
    replays.catchUp(feedOnly);
    replays.run(0, "verify", "--name", "feed");
  }

  private static void make(Await.Action change) throws Exception {
    for (int i = 0; i < STEPS; i++) {
      change.run();
    }
  }

  private long time() {
    return random.nextInt(TIMES) * DAY_MS;
  }

  private String period() {
    long from = time();
    return "time >= " + from + " AND time <= " + (from + 2 * DAY_MS);
  }

  private String tag() {
    return "'d" + random.nextInt(DEVICES) + "'";
  }

  private String values() {
    int value = random.nextInt(1000);
    return switch (random.nextInt(3)) {
      case 0 -> value + ", null";
      case 1 -> "null, " + value;
      default -> value + ", " + -value;
    };
  }
}
