package io.walfeed.it.replay;

import io.walfeed.it.support.Iotdb;
import io.walfeed.it.support.Sql;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/**
 * Makes overwrites, nulls, deletes, and rewrites of deleted points, on few keys of a new database.
 * It tells an oracle of each one that IoTDB acknowledges.
 */
abstract class RandomChanges {
  private static final int DEVICES = 6;
  private static final int TIMES = 12;

  /** Spreads the times over two of IoTDB's partitions. */
  private static final long DAY_MS = 86_400_000;

  private static final AtomicInteger NEXT_MARKER = new AtomicInteger(0x7A5C_3E00);

  final Oracle oracle;
  final Iotdb iotdb;
  final Random random;
  String topic;

  /** Its name in PostgreSQL. */
  String table;

  private RandomChanges(Iotdb iotdb, long seed, Oracle oracle) {
    this.iotdb = iotdb;
    this.oracle = oracle;
    random = new Random(seed);
  }

  static RandomChanges ofTree(Iotdb iotdb, long seed) throws Exception {
    return new Tree(iotdb, seed);
  }

  static RandomChanges ofTable(Iotdb iotdb, long seed) throws Exception {
    return new Table(iotdb, seed);
  }

  /** The key of the device with this number. */
  abstract List<String> key(int device);

  /** Inserts rows of time, a and b. It may fill in their nulls. */
  abstract void insert(int device, Long[][] rows) throws Exception;

  /** All that IoTDB returns. */
  abstract List<Map<String, String>> select() throws Exception;

  /** Deletes from this device, and perhaps from others. */
  abstract void delete(int device, long from, long to) throws Exception;

  void make(int steps) throws Exception {
    for (int i = 0; i < steps; i++) {
      int device = random.nextInt(DEVICES);
      long time = time();
      if (random.nextInt(8) > 0) {
        write(device, time);
        continue;
      }
      delete(device, time, time + 2 * DAY_MS);
      if (random.nextBoolean()) {
        write(device, time);
      }
    }
  }

  private void write(int device, long time) throws Exception {
    write(device, row(time), row(time()));
  }

  /** Gives each device a last write, and returns the values, which occur nowhere else. */
  List<Integer> writeMarkers() throws Exception {
    List<Integer> markers = new ArrayList<>();
    for (int device = 0; device < DEVICES; device++) {
      markers.add(NEXT_MARKER.incrementAndGet());
      write(
          device,
          new Long[] {DAY_MS / 2, (long) markers.get(device), null},
          new Long[] {1L, 1L, null});
    }
    return markers;
  }

  private void write(int device, Long[]... rows) throws Exception {
    insert(device, rows);
    for (Long[] row : rows) {
      oracle.wrote(key(device), row[0], "a", row[1]);
      oracle.wrote(key(device), row[0], "b", row[2]);
    }
  }

  private long time() {
    return random.nextInt(TIMES) * DAY_MS;
  }

  private Long[] row(long time) {
    long value = random.nextInt(1000);
    return switch (random.nextInt(3)) {
      case 0 -> new Long[] {time, value, null};
      case 1 -> new Long[] {time, null, value};
      default -> new Long[] {time, value, -value};
    };
  }

  private static String period(long from, long to) {
    return "time >= " + from + " AND time <= " + to;
  }

  private static final class Tree extends RandomChanges {
    private final String database;

    Tree(Iotdb iotdb, long seed) throws Exception {
      super(iotdb, seed, Oracle.ofTree());
      database = iotdb.treeDatabase();
      table = database.substring("root.".length());
      for (int device = 0; device < DEVICES; device++) {
        iotdb.treeSql("CREATE TIMESERIES %s.d%d.a INT32".formatted(database, device));
        iotdb.treeSql("CREATE TIMESERIES %s.d%d.b INT32".formatted(database, device));
      }
      topic = iotdb.treeTopic("'path'='" + database + ".**'");
    }

    @Override
    List<String> key(int device) {
      return Oracle.device(database + ".d" + device);
    }

    @Override
    List<Map<String, String>> select() throws Exception {
      return Sql.rows(iotdb.tree(), "SELECT ** FROM " + database);
    }

    @Override
    void insert(int device, Long[][] rows) throws Exception {
      iotdb.treeSql(
          "INSERT INTO %s(time, a, b) VALUES (%s), (%s)"
              .formatted(key(device).get(0), values(rows[0]), values(rows[1])));
    }

    @Override
    void delete(int device, long from, long to) throws Exception {
      boolean everyDevice = random.nextInt(3) == 0;
      String name = everyDevice ? "b" : random.nextBoolean() ? "a" : "*";
      String path = everyDevice ? database + ".*" : key(device).get(0);
      iotdb.treeSql("DELETE FROM " + path + "." + name + " WHERE " + period(from, to));
      Predicate<String> measurements = name.equals("*") ? any -> true : name::equals;
      oracle.deleted(key -> everyDevice || key.equals(key(device)), measurements, from, to);
    }
  }

  private static final class Table extends RandomChanges {
    private record Cell(int device, long time, int column) {}

    private final String database;
    private final Map<Cell, Integer> writes = new HashMap<>();

    Table(Iotdb iotdb, long seed) throws Exception {
      super(iotdb, seed, Oracle.ofTable("k"));
      database = iotdb.tableDatabase();
      table = "t_" + database;
      iotdb.tableSql("CREATE TABLE " + table + " (k STRING TAG, a INT32 FIELD, b INT32 FIELD)");
      topic = iotdb.tableTopic("'database'='" + database + "'");
    }

    @Override
    List<String> key(int device) {
      return Oracle.device("d" + device);
    }

    @Override
    List<Map<String, String>> select() throws Exception {
      return Sql.rows(iotdb.table(), "SELECT * FROM " + database + "." + table);
    }

    @Override
    void insert(int device, Long[][] rows) throws Exception {
      for (Long[] row : rows) {
        for (int column = 1; column < row.length; column++) {
          // Under a null, a query of IoTDB 2.0.1-beta can return the older of two earlier values.
          Cell cell = new Cell(device, row[0], column);
          if (row[column] != null || writes.getOrDefault(cell, 0) > 1) {
            int count = writes.merge(cell, 1, Integer::sum);
            row[column] = row[column] != null ? row[column] : Long.valueOf(count);
          }
        }
      }
      iotdb.tableSql(
          "INSERT INTO %s.%s(k, time, a, b) VALUES ('d%d', %s), ('d%3$d', %s)"
              .formatted(database, table, device, values(rows[0]), values(rows[1])));
    }

    @Override
    void delete(int device, long from, long to) throws Exception {
      // In a memtable that a query has sorted, IoTDB 2.0.1-beta deletes the wrong rows.
      iotdb.tableSql("USE " + database);
      iotdb.tableSql("FLUSH " + database);
      boolean everyDevice = random.nextInt(3) == 0;
      String tag = everyDevice ? "" : "k = 'd" + device + "' AND ";
      iotdb.tableSql("DELETE FROM " + table + " WHERE " + tag + period(from, to));
      oracle.deleted(key -> everyDevice || key.equals(key(device)), any -> true, from, to);
      writes
          .keySet()
          .removeIf(c -> (everyDevice || c.device == device) && c.time >= from && c.time <= to);
    }
  }

  private static String values(Long[] row) {
    return row[0] + ", " + row[1] + ", " + row[2];
  }
}
