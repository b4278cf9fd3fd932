package io.walfeed.it.support;

import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.read.common.Field;
import org.apache.tsfile.read.common.RowRecord;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.record.Tablet.ColumnCategory;

/**
 * The test of truth: a feed folded last-write-wins must equal what SELECT returns. A null
 * overwrites nothing, as in IoTDB.
 *
 * <p>A tree series is named by its path, and a table's as {@code table{tag=value, ...}.column}. An
 * attribute belongs to its device and not to a time, so it is kept at {@link #TIMELESS}.
 */
public final class Cells {
  public static final long TIMELESS = Long.MIN_VALUE;

  /** One point of one series. */
  public record Key(String series, long time) {}

  private record Value(TSDataType type, Object value) {
    static Value of(TSDataType type, Object value) {
      return new Value(
          type,
          value instanceof Binary binary
              ? type == TSDataType.BLOB
                  ? Base64.getEncoder().encodeToString(binary.getValues())
                  : binary.toString()
              : value);
    }
  }

  private final Map<Key, Value> cells = new HashMap<>();
  private long written;

  /** Everything under a tree prefix, such as {@code root.db}. */
  public static Cells selectTree(Session session, String prefix)
      throws IoTDBConnectionException, StatementExecutionException {
    return selectTree(session, prefix, "");
  }

  /** The same, with a clause such as {@code " WHERE time > 5"}. */
  public static Cells selectTree(Session session, String prefix, String where)
      throws IoTDBConnectionException, StatementExecutionException {
    if (Host.IOTDB.hasTableModel()) {
      return queryTree(session, "SELECT ** FROM " + prefix + where);
    }
    // 1.3 orders the columns of an answer by a map, which our release of the session ignores.
    Cells cells = new Cells();
    for (String series : Sql.column(session, "SHOW TIMESERIES " + prefix + ".**", "Timeseries")) {
      String belowRoot = series.substring("root.".length());
      cells.addAll(queryTree(session, "SELECT " + belowRoot + " FROM root" + where));
    }
    return cells;
  }

  /** The result of a tree query for raw series. */
  public static Cells queryTree(Session session, String query)
      throws IoTDBConnectionException, StatementExecutionException {
    Cells cells = new Cells();
    try (SessionDataSet result = session.executeQueryStatement(query)) {
      List<String> columns = result.getColumnNames();
      while (result.hasNext()) {
        RowRecord row = result.next();
        for (int i = 0; i < row.getFields().size(); i++) {
          cells.put(columns.get(i + 1), row.getTimestamp(), row.getFields().get(i));
        }
      }
    }
    return cells;
  }

  /** Every table of a database. The session must speak the table dialect. */
  public static Cells selectTables(Session session, String database)
      throws IoTDBConnectionException, StatementExecutionException {
    Cells cells = new Cells();
    for (String table : Sql.column(session, "SHOW TABLES FROM " + database, "TableName")) {
      cells.addTable(session, database, table);
    }
    return cells;
  }

  private void addTable(Session session, String database, String table)
      throws IoTDBConnectionException, StatementExecutionException {
    String name = database + ".\"" + table.replace("\"", "\"\"") + "\"";
    Map<String, String> categories = new HashMap<>();
    for (Map<String, String> column : Sql.rows(session, "DESCRIBE " + name)) {
      categories.put(column.get("ColumnName"), column.get("Category"));
    }
    try (SessionDataSet result = session.executeQueryStatement("SELECT * FROM " + name)) {
      List<String> columns = result.getColumnNames();
      while (result.hasNext()) {
        List<Field> fields = result.next().getFields();
        Map<String, String> tags = new TreeMap<>();
        for (int i = 0; i < columns.size(); i++) {
          if (categories.get(columns.get(i)).equals("TAG") && !isNull(fields.get(i))) {
            tags.put(columns.get(i), fields.get(i).getStringValue());
          }
        }
        long time = fields.get(columns.indexOf("time")).getLongV();
        for (int i = 0; i < columns.size(); i++) {
          String category = categories.get(columns.get(i));
          if (category.equals("FIELD") || category.equals("ATTRIBUTE")) {
            String series = table + tags + "." + columns.get(i);
            put(series, category.equals("FIELD") ? time : TIMELESS, fields.get(i));
          }
        }
      }
    }
  }

  /** Folds in a tablet of either model. */
  public Cells add(Tablet tablet) {
    boolean tree = tablet.getDeviceId().startsWith("root.");
    int columns = tablet.getSchemas().size();
    for (int row = 0; row < tablet.getRowSize(); row++) {
      Map<String, String> tags = new TreeMap<>();
      for (int c = 0; !tree && c < columns; c++) {
        if (tablet.getColumnTypes().get(c) == ColumnCategory.TAG && !tablet.isNull(row, c)) {
          tags.put(name(tablet, c), tablet.getValue(row, c).toString());
        }
      }
      String device = tree ? tablet.getDeviceId() : tablet.getTableName() + tags;
      for (int c = 0; c < columns; c++) {
        ColumnCategory category = tree ? ColumnCategory.FIELD : tablet.getColumnTypes().get(c);
        if (category != ColumnCategory.TAG && !tablet.isNull(row, c)) {
          put(
              device + "." + name(tablet, c),
              category == ColumnCategory.FIELD ? tablet.getTimestamp(row) : TIMELESS,
              tablet.getSchemas().get(c).getType(),
              tablet.getValue(row, c));
        }
      }
    }
    return this;
  }

  /** Values are boxed primitives, {@link LocalDate}, {@link Binary} or, for text, strings. */
  public void put(String series, long time, TSDataType type, Object value) {
    cells.put(new Key(series, time), Value.of(type, value));
    written++;
  }

  public Cells addAll(Cells later) {
    cells.putAll(later.cells);
    written += later.written;
    return this;
  }

  public Cells removeIf(Predicate<Key> unwanted) {
    cells.keySet().removeIf(unwanted);
    return this;
  }

  public Set<Key> keys() {
    return Set.copyOf(cells.keySet());
  }

  public int size() {
    return cells.size();
  }

  /** How many cells were put in all: more than {@link #size} after overwrites or repeats. */
  public long written() {
    return written;
  }

  public boolean containsAll(Cells other) {
    return cells.size() >= other.cells.size()
        && cells.entrySet().containsAll(other.cells.entrySet());
  }

  /** Fails with the first few differences. */
  public void assertEquals(Cells expected) {
    List<String> differences = new ArrayList<>();
    expected.cells.forEach(
        (key, value) -> {
          if (!value.equals(cells.get(key))) {
            differences.add(key + ": expected " + value + ", found " + cells.get(key));
          }
        });
    cells.forEach(
        (key, value) -> {
          if (!expected.cells.containsKey(key)) {
            differences.add(key + ": unexpected " + value);
          }
        });
    if (!differences.isEmpty()) {
      throw new AssertionError(
          "%d cells differ (%d expected, %d found):%n%s"
              .formatted(
                  differences.size(),
                  expected.size(),
                  size(),
                  String.join(
                      "\n",
                      differences.stream()
                          .sorted()
                          .limit(10)
                          .map(line -> line.substring(0, Math.min(line.length(), 300)))
                          .toList())));
    }
  }

  private void put(String series, long time, Field field) {
    if (!isNull(field)) {
      TSDataType type = field.getDataType();
      put(series, time, type, type.isBinary() ? field.getBinaryV() : field.getObjectValue(type));
    }
  }

  private static boolean isNull(Field field) {
    return field == null || field.getDataType() == null;
  }

  private static String name(Tablet tablet, int column) {
    return tablet.getSchemas().get(column).getMeasurementName();
  }
}
