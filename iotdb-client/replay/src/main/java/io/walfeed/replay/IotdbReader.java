package io.walfeed.replay;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.client.Source;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.IoTDBConnectionException;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.iotdb.session.Session;
import org.apache.tsfile.read.common.Field;
import org.apache.tsfile.read.common.RowRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads what a topic selects from IoTDB by query. One thread uses it at a time. */
final class IotdbReader implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(IotdbReader.class);
  private static final int CHUNK_POINTS = 32_768;
  private static final long CHUNK_BYTES = 4 << 20;
  private static final int FETCH_ROWS = 2_048;
  private static final long QUERY_TIMEOUT_MS = TimeUnit.DAYS.toMillis(7);
  private static final Set<Integer> LASTING_FAILURES =
      Stream.of(
              TSStatusCode.SQL_PARSE_ERROR,
              TSStatusCode.SEMANTIC_ERROR,
              TSStatusCode.ILLEGAL_PATH,
              TSStatusCode.NO_PERMISSION)
          .map(TSStatusCode::getStatusCode)
          .collect(Collectors.toUnmodifiableSet());

  /** Takes a device's rows in time order. The last piece may be empty. */
  interface Sink {
    /** Returns whether to go on. */
    boolean accept(Rows rows, boolean last) throws SQLException, InterruptedException;
  }

  /**
   * The columns of a table, or of a device of the tree model.
   *
   * @param columns fields and attributes
   */
  record Shape(List<ColumnId> tags, List<ColumnId> columns) {}

  private final Session session;
  private final Selection selection;

  IotdbReader(Source source, Selection selection) {
    this.selection = selection;
    session =
        new Session.Builder()
            .nodeUrls(
                source.addresses().stream()
                    .map(address -> address.getHostString() + ":" + address.getPort())
                    .collect(Collectors.toCollection(ArrayList::new)))
            .username(source.user())
            .password(source.password())
            .sqlDialect(selection.tableModel ? "table" : "tree")
            .fetchSize(FETCH_ROWS)
            .enableRedirection(false)
            .enableAutoFetch(false)
            .maxRetryCount(0)
            .build();
    try {
      session.open();
    } catch (IoTDBConnectionException e) {
      throw failure("connecting", e);
    }
  }

  List<TableId> tables() {
    List<TableId> tables = new ArrayList<>();
    for (String database : texts("SHOW DATABASES", "Database")) {
      if (!selection.selectsDatabase(database)) {
        continue;
      }
      if (!selection.tableModel) {
        tables.add(TableId.tree(database));
        continue;
      }
      texts("SHOW TABLES FROM " + Names.quote(database), "TableName").stream()
          .filter(selection::selectsTable)
          .forEach(table -> tables.add(new TableId(database, table)));
    }
    return tables;
  }

  /** Of a table of the table model. */
  Shape shape(TableId table) {
    List<ColumnId> tags = new ArrayList<>();
    List<ColumnId> columns = new ArrayList<>();
    for (List<@Nullable String> row :
        rows("DESCRIBE " + sql(table), List.of("ColumnName", "Category"))) {
      String name = requireNonNull(row.get(0));
      switch (requireNonNull(row.get(1))) {
        case "TAG" -> tags.add(ColumnId.tag(name));
        case "FIELD" -> columns.add(ColumnId.field(name));
        case "ATTRIBUTE" -> columns.add(new ColumnId(ColumnId.Role.ATTRIBUTE, name));
        default -> LOG.trace("Column {} is the time", name);
      }
    }
    return new Shape(tags, columns);
  }

  /** Of a device of the tree model. Views are left out, as they are from the feed. */
  Shape shape(Key device) {
    String path = device.path();
    List<ColumnId> columns = new ArrayList<>();
    for (List<@Nullable String> row :
        rows("SHOW TIMESERIES " + sql(path) + ".*", List.of("Timeseries", "ViewType"))) {
      List<String> nodes = PathPattern.split(requireNonNull(row.get(0)));
      String measurement = nodes.get(nodes.size() - 1);
      if ("BASE".equals(row.get(1)) && selection.selectsMeasurement(path, measurement)) {
        columns.add(ColumnId.field(measurement));
      }
    }
    return new Shape(List.of(), columns);
  }

  List<Key> devices(TableId table, List<ColumnId> tags) {
    if (table.isTree()) {
      // A database can itself be a device.
      String database = "SHOW DEVICES " + sql(table.database());
      return Stream.of(database, database + ".**")
          .flatMap(sql -> texts(sql, "Device").stream())
          .filter(selection::selectsDevice)
          .map(Key::device)
          .toList();
    }
    if (tags.isEmpty()) {
      return List.of(new Key(Map.of()));
    }
    List<Key> devices = new ArrayList<>();
    List<String> names = tags.stream().map(ColumnId::name).toList();
    for (List<@Nullable String> row : rows("SHOW DEVICES FROM " + sql(table), names)) {
      Map<ColumnId, String> key = new HashMap<>();
      for (int i = 0; i < row.size(); i++) {
        String value = row.get(i);
        if (value != null) {
          key.put(tags.get(i), value);
        }
      }
      devices.add(new Key(key));
    }
    return devices;
  }

  /** Reads a device between two times, both included. */
  void read(TableId table, Key device, Shape shape, long startTime, long endTime, Sink sink)
      throws SQLException, InterruptedException {
    String sql = select(table, device, shape, startTime, endTime);
    try (SessionDataSet result = session.executeQueryStatement(sql, QUERY_TIMEOUT_MS)) {
      boolean more = true;
      while (more) {
        Rows rows = chunk(result, table, device, shape);
        more = result.hasNext();
        more &= sink.accept(rows, !more);
      }
    } catch (IoTDBConnectionException | StatementExecutionException e) {
      throw failure("reading " + table + ", device " + device, e);
    }
  }

  private static String select(TableId table, Key device, Shape shape, long start, long end) {
    StringJoiner where = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
    if (start != Long.MIN_VALUE) {
      where.add("time >= " + start);
    }
    if (end != Long.MAX_VALUE) {
      where.add("time <= " + end);
    }
    Stream<String> names = shape.columns.stream().map(ColumnId::name);
    if (table.isTree()) {
      String columns = names.map(IotdbReader::backquote).collect(joining(", "));
      return "SELECT " + columns + " FROM " + sql(device.path()) + where;
    }
    for (ColumnId tag : shape.tags) {
      String value = device.values().get(tag);
      String test = value == null ? " IS NULL" : " = '" + value.replace("'", "''") + "'";
      where.add(Names.quote(tag.name()) + test);
    }
    String columns = names.map(name -> ", " + Names.quote(name)).collect(joining());
    return "SELECT time" + columns + " FROM " + sql(table) + where + " ORDER BY time";
  }

  private static Rows chunk(SessionDataSet result, TableId table, Key device, Shape shape)
      throws IoTDBConnectionException, StatementExecutionException {
    int capacity = Math.max(1, CHUNK_POINTS / Math.max(1, shape.columns.size()));
    List<String> names = result.getColumnNames();
    List<Values> columns = new ArrayList<>();
    // Time comes first. A series that was dropped meanwhile has no column.
    for (int i = 1; i < names.size(); i++) {
      ColumnId id =
          table.isTree()
              ? ColumnId.field(names.get(i).substring(device.path().length() + 1))
              : shape.columns.get(i - 1);
      columns.add(new Values(id, ValueType.of(result.getColumnTypes().get(i)), capacity));
    }
    long[] times = new long[capacity];
    int count = 0;
    long bytes = 0;
    while (count < capacity && bytes < CHUNK_BYTES && result.hasNext()) {
      RowRecord record = result.next();
      List<Field> fields = record.getFields();
      times[count] = table.isTree() ? record.getTimestamp() : fields.get(0).getLongV();
      for (int i = 0; i < columns.size(); i++) {
        bytes += set(columns.get(i), count, fields.get(table.isTree() ? i : i + 1));
      }
      count++;
    }
    return Rows.ofDevice(shape.tags, device, Arrays.copyOf(times, count), columns);
  }

  /** Returns the length of a binary value. */
  private static int set(Values column, int row, Field field) {
    if (field.getDataType() == null) {
      return 0;
    }
    switch (column.type) {
      case BOOLEAN -> column.set(row, field.getBoolV() ? 1 : 0);
      case INT32, DATE -> column.set(row, field.getIntV());
      case INT64, TIMESTAMP -> column.set(row, field.getLongV());
      case FLOAT -> column.set(row, Float.floatToRawIntBits(field.getFloatV()));
      case DOUBLE -> column.set(row, Double.doubleToRawLongBits(field.getDoubleV()));
      case TEXT, BLOB -> column.set(row, field.getBinaryV().getValues());
    }
    return column.type.isBinary() ? column.bytes(row).length : 0;
  }

  private List<String> texts(String sql, String column) {
    return rows(sql, List.of(column)).stream().map(row -> requireNonNull(row.get(0))).toList();
  }

  private List<List<@Nullable String>> rows(String sql, List<String> columns) {
    try (SessionDataSet result = session.executeQueryStatement(sql, QUERY_TIMEOUT_MS)) {
      List<List<@Nullable String>> rows = new ArrayList<>();
      SessionDataSet.DataIterator cursor = result.iterator();
      while (cursor.next()) {
        List<@Nullable String> row = new ArrayList<>();
        for (String column : columns) {
          row.add(cursor.isNull(column) ? null : cursor.getString(column));
        }
        rows.add(row);
      }
      return rows;
    } catch (IoTDBConnectionException | StatementExecutionException e) {
      throw failure("running " + sql, e);
    }
  }

  private static String sql(TableId table) {
    return Names.quote(table.database()) + "." + Names.quote(table.table());
  }

  /** Quoting every level keeps keywords and literals from being read as such. */
  private static String sql(String path) {
    Stream<String> levels = PathPattern.split(path).stream().skip(1);
    return levels.map(IotdbReader::backquote).collect(joining(".", "root.", ""));
  }

  private static String backquote(String node) {
    return "`" + PathPattern.unquote(node).replace("`", "``") + "`";
  }

  private static RuntimeException failure(String doing, Exception e) {
    String message = "IoTDB failed while " + doing + ": " + e.getMessage();
    boolean lasting =
        e instanceof StatementExecutionException refusal
            && LASTING_FAILURES.contains(refusal.getStatusCode())
            // Something was dropped since it was listed.
            && !message.contains("not exist");
    return lasting ? new ReplayException(message, e) : new StartOver(message, e);
  }

  @Override
  public void close() {
    try {
      session.close();
    } catch (IoTDBConnectionException e) {
      LOG.debug("Closing a session failed", e);
    }
  }
}
