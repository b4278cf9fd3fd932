package io.walfeed.it.replay;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * What one target table must hold, given the writes and deletes that IoTDB acknowledged. It uses no
 * class of the product, does not ask IoTDB, and reads the target by plain JDBC. Times are
 * milliseconds, values are compared by their text, and any thread may record.
 */
public final class Oracle {
  private static final int SHOWN = 10;
  private static final Set<String> NO_VALUE = Collections.singleton(null);

  private record Point(List<String> device, String measurement, long time) {}

  private final List<String> keyColumns;

  /** The values that each point may have. Null stands for none. */
  private final Map<Point, Set<String>> allowed = new HashMap<>();

  private Oracle(List<String> keyColumns) {
    this.keyColumns = keyColumns;
  }

  /** For a tree database, where a device is its full path. */
  public static Oracle ofTree() {
    return new Oracle(List.of("device"));
  }

  /** For a table without attributes, where a device is the values of these tags. */
  public static Oracle ofTable(String... tags) {
    return new Oracle(List.of(tags));
  }

  /** A path, or the values of the tags, which may be null. */
  public static List<String> device(String... key) {
    return Arrays.asList(key);
  }

  /** An acknowledged write. A null value changes nothing. */
  public synchronized void wrote(List<String> device, long time, String measurement, Object value) {
    if (value != null) {
      allowed.put(new Point(device, measurement, time), new HashSet<>(Set.of("" + value)));
    }
  }

  /** A write that got no answer, and may or may not have happened. */
  public synchronized void mayHaveWritten(
      List<String> device, long time, String measurement, Object value) {
    if (value != null) {
      allowed
          .computeIfAbsent(new Point(device, measurement, time), any -> new HashSet<>(NO_VALUE))
          .add("" + value);
    }
  }

  public synchronized boolean allows(
      List<String> device, long time, String measurement, Object value) {
    return allowed
        .getOrDefault(new Point(device, measurement, time), NO_VALUE)
        .contains("" + value);
  }

  /** An acknowledged delete. Both times are included. */
  public synchronized void deleted(
      Predicate<List<String>> devices, Predicate<String> measurements, long from, long to) {
    select(devices, measurements, from, to).forEach(allowed::remove);
  }

  /** A delete that got no answer. */
  public synchronized void mayHaveDeleted(
      Predicate<List<String>> devices, Predicate<String> measurements, long from, long to) {
    select(devices, measurements, from, to).forEach(point -> allowed.get(point).add(null));
  }

  private List<Point> select(
      Predicate<List<String>> devices, Predicate<String> measurements, long from, long to) {
    return allowed.keySet().stream()
        .filter(point -> point.time >= from && point.time <= to)
        .filter(point -> devices.test(point.device) && measurements.test(point.measurement))
        .toList();
  }

  public synchronized int points() {
    return allowed.size();
  }

  /** The table, of either layout, holds these points and no others. */
  public void assertHeldBy(Database db, String table) throws SQLException {
    try (Connection connection = db.connect()) {
      assertHeldBy(connection, table);
    }
  }

  public synchronized void assertHeldBy(Connection connection, String table) throws SQLException {
    compare(table, allowed, read(connection, table));
  }

  /** The table holds each series' newest point. Every write and delete must have had an answer. */
  public synchronized void assertNewestHeldBy(Database db, String table) throws SQLException {
    Map<List<Object>, Point> ofSeries = new HashMap<>();
    for (Point point : allowed.keySet()) {
      ofSeries.merge(
          List.of(point.device, point.measurement), point, (a, b) -> a.time > b.time ? a : b);
    }
    Map<Point, Set<String>> newest = new HashMap<>();
    ofSeries.values().forEach(point -> newest.put(point, allowed.get(point)));
    try (Connection connection = db.connect()) {
      compare(table, newest, read(connection, table));
    }
  }

  private static void compare(
      String table, Map<Point, Set<String>> expected, Map<Point, String> found) {
    Set<Point> points = new HashSet<>(expected.keySet());
    points.addAll(found.keySet());
    List<String> differences = new ArrayList<>();
    for (Point point : points) {
      Set<String> values = expected.getOrDefault(point, NO_VALUE);
      if (!values.contains(found.get(point))) {
        differences.add(point + " should be " + values + ", and is " + found.get(point));
      }
    }
    Collections.sort(differences);
    assertTrue(
        "%d of %d points differ in %s:%n%s"
            .formatted(
                differences.size(),
                points.size(),
                table,
                String.join("\n", differences.subList(0, Math.min(SHOWN, differences.size())))),
        differences.isEmpty());
  }

  private Map<Point, String> read(Connection connection, String table) throws SQLException {
    Map<Point, String> found = new HashMap<>();
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("SELECT * FROM " + table)) {
      // JDBC looks a name up whatever its case, and would take "device" for a series "Device".
      Map<String, Integer> columns = new HashMap<>();
      for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
        columns.put(row.getMetaData().getColumnName(i), i);
      }
      boolean narrow = columns.remove("measurement") != null;
      columns.keySet().removeAll(keyColumns);
      columns.keySet().removeAll(List.of("time", "_region", "_stream", "_position"));
      while (row.next()) {
        List<String> device = new ArrayList<>();
        for (String key : keyColumns) {
          device.add(row.getString(key));
        }
        long time = row.getObject("time", OffsetDateTime.class).toInstant().toEpochMilli();
        int before = found.size();
        for (String column : columns.keySet()) {
          Object value = row.getObject(columns.get(column));
          if (value != null) {
            Point point = new Point(device, narrow ? row.getString("measurement") : column, time);
            assertEquals(point + " is there twice", null, found.put(point, "" + value));
          }
        }
        // Only the table model has rows without a value.
        boolean mayBeEmpty = !narrow && !keyColumns.equals(List.of("device"));
        assertTrue(device + " has an empty row at " + time, mayBeEmpty || found.size() > before);
      }
    }
    return found;
  }
}
