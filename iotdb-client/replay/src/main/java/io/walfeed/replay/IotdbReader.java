package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.thrift.TException;
import org.apache.tsfile.block.column.Column;
import org.apache.tsfile.read.common.block.TsBlock;
import org.jspecify.annotations.Nullable;

/** Reads what a topic selects from IoTDB by query. One thread uses it at a time. */
final class IotdbReader implements AutoCloseable {
  private static final int FETCH_ROWS = 2_048;
  private static final int FETCH_POINTS = 1 << 20;
  private static final Set<String> BINARY_TYPES = Set.of("TEXT", "STRING", "BLOB");

  /** Takes a device's rows in time order. The last piece may be empty. */
  interface Sink {
    /** Returns whether to go on. */
    boolean accept(Rows rows, boolean last) throws SQLException, InterruptedException;
  }

  /**
   * The columns of a table, or of a device of the tree model.
   *
   * @param columns fields and attributes
   * @param unbounded one of those can hold values of any length
   */
  record Shape(List<ColumnId> tags, List<ColumnId> columns, boolean unbounded) {}

  private final IotdbSessions sessions;
  private final IotdbConnection connection;
  private final Selection selection;

  IotdbReader(IotdbSessions sessions, DataNodes nodes, Selection selection) {
    this.sessions = sessions;
    this.selection = selection;
    connection = sessions.open(nodes.addresses(), selection.tableModel);
  }

  /**
   * IoTDB leaves out of its answers what the user may not read, without a word. Its table model has
   * no privileges.
   *
   * @throws ReplayException unless the user can list and read all that the topic selects
   */
  void requireFullView() {
    if (selection.tableModel) {
      return;
    }
    Set<String> lacking = new TreeSet<>(Set.of("READ_DATA", "READ_SCHEMA"));
    String user = sessions.user();
    String list = "LIST PRIVILEGES OF USER `" + user.replace("`", "``") + "`";
    for (List<@Nullable String> row : rows(list, List.of("Path", "Privileges"))) {
      if (selection.isCoveredBy(requireNonNull(row.get(0)))) {
        // The privilege to write includes that to read.
        lacking.remove(requireNonNull(row.get(1)).replace("WRITE_", "READ_"));
      }
    }
    if (!lacking.isEmpty()) {
      throw new ReplayException(
          String.format(
              "IoTDB hides series from user %1$s, who therefore cannot copy or verify them. Run:"
                  + " GRANT %2$s ON %3$s TO USER %1$s",
              user, String.join(", ", lacking), selection.pathToGrant()),
          new StatementExecutionException(
              new TSStatus(TSStatusCode.NO_PERMISSION.getStatusCode())));
    }
  }

  static boolean isDenial(ReplayException e) {
    return e.getCause() instanceof StatementExecutionException refusal
        && refusal.getStatusCode() == TSStatusCode.NO_PERMISSION.getStatusCode();
  }

  /** The TTLs in milliseconds, by {@link TtlHistory#scope} or by the tree model's path. */
  Map<String, Long> ttls(Predicate<String> wantedDatabase) {
    Map<String, Long> ttls = new HashMap<>();
    if (!selection.tableModel) {
      for (List<@Nullable String> row : rows("SHOW ALL TTL", List.of("Device", "TTL(ms)"))) {
        addTtl(ttls, requireNonNull(row.get(0)), row.get(1));
      }
      return ttls;
    }
    for (String database : databases(wantedDatabase)) {
      for (List<@Nullable String> row :
          rows(showTables(database), List.of("TableName", "TTL(ms)"))) {
        TableId table = new TableId(database, requireNonNull(row.get(0)));
        addTtl(ttls, TtlHistory.scope(table), row.get(1));
      }
    }
    return ttls;
  }

  private static void addTtl(Map<String, Long> ttls, String scope, @Nullable String ttl) {
    if (ttl != null && !ttl.equalsIgnoreCase("INF") && Long.parseLong(ttl) != Long.MAX_VALUE) {
      ttls.put(scope, Long.parseLong(ttl));
    }
  }

  private List<String> databases(Predicate<String> wanted) {
    return texts("SHOW DATABASES", "Database").stream()
        .filter(wanted.and(selection::selectsDatabase))
        .toList();
  }

  private static String showTables(String database) {
    return "SHOW TABLES FROM " + Names.quote(database);
  }

  List<TableId> tables(Predicate<String> wantedDatabase) {
    List<TableId> tables = new ArrayList<>();
    for (String database : databases(wantedDatabase)) {
      if (selection.tableModel) {
        texts(showTables(database), "TableName").stream()
            .filter(selection::selectsTable)
            .forEach(table -> tables.add(new TableId(database, table)));
      } else {
        tables.add(TableId.tree(database));
      }
    }
    return tables;
  }

  /** Of a table of the table model. */
  Shape shape(TableId table) {
    List<ColumnId> tags = new ArrayList<>();
    List<ColumnId> columns = new ArrayList<>();
    boolean unbounded = false;
    for (List<@Nullable String> row :
        rows("DESCRIBE " + sql(table), List.of("ColumnName", "Category", "DataType"))) {
      String name = requireNonNull(row.get(0));
      String category = requireNonNull(row.get(1));
      if (category.equals("TAG")) {
        tags.add(ColumnId.tag(name));
      } else if (!category.equals("TIME")) {
        columns.add(new ColumnId(ColumnId.Role.valueOf(category), name));
        unbounded |= BINARY_TYPES.contains(requireNonNull(row.get(2)));
      }
    }
    return new Shape(tags, columns, unbounded);
  }

  /** Of a device of the tree model. Views are left out, as they are from the feed. */
  Shape shape(Key device) {
    String path = device.path();
    List<ColumnId> columns = new ArrayList<>();
    boolean unbounded = false;
    for (List<@Nullable String> row :
        rows(
            "SHOW TIMESERIES " + sql(path) + ".*", List.of("Timeseries", "ViewType", "DataType"))) {
      List<String> nodes = PathPattern.split(requireNonNull(row.get(0)));
      String measurement = nodes.get(nodes.size() - 1);
      if ("BASE".equals(row.get(1)) && selection.selectsMeasurement(path, measurement)) {
        columns.add(ColumnId.field(measurement));
        unbounded |= BINARY_TYPES.contains(requireNonNull(row.get(2)));
      }
    }
    return new Shape(List.of(), columns, unbounded);
  }

  List<Key> devices(TableId table, List<ColumnId> tags) {
    if (table.isTree()) {
      // The trunk can itself be a device.
      String trunk = "SHOW DEVICES " + sql(selection.trunkIn(table.database()));
      return Stream.of(trunk, trunk + ".**")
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

  /** Whether the topic selects a device that the target has. */
  boolean selects(TableId table, Key device) {
    return !table.isTree() || selection.selectsDevice(device.path());
  }

  /** Reads a device between two times, both included. */
  void read(TableId table, Key device, Shape shape, long startTime, long endTime, Sink sink)
      throws SQLException, InterruptedException {
    // IoTDB bounds the bytes of a block, but not those of an answer.
    int fetchRows =
        shape.unbounded ? 1 : Math.min(FETCH_ROWS, FETCH_POINTS / (shape.columns.size() + 1) + 1);
    try {
      IotdbConnection.Result result =
          connection.query(select(table, device, shape, startTime, endTime), fetchRows);
      ResultChunks chunks = new ResultChunks(result, table, device, shape);
      boolean more = true;
      while (more) {
        Rows rows = chunks.next();
        more = chunks.hasMore();
        more &= sink.accept(rows, !more);
      }
      result.close();
    } catch (TException | StatementExecutionException e) {
      throw sessions.failure("reading " + table + ", device " + device, e);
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
      where.add(tagIs(Names.quote(tag.name()), device.values().get(tag)));
    }
    String columns = names.map(name -> ", " + Names.quote(name)).collect(joining());
    return "SELECT time" + columns + " FROM " + sql(table) + where + " ORDER BY time";
  }

  /** IoTDB turns an equality into a path, in which an asterisk is a wildcard. */
  private static String tagIs(String tag, @Nullable String value) {
    if (value == null) {
      return tag + " IS NULL";
    }
    String literal = "'" + value.replace("'", "''") + "'";
    return value.contains("*")
        ? tag + " >= " + literal + " AND " + tag + " <= " + literal
        : tag + " = " + literal;
  }

  private List<String> texts(String sql, String column) {
    return rows(sql, List.of(column)).stream().map(row -> requireNonNull(row.get(0))).toList();
  }

  /** Of columns that hold text. */
  private List<List<@Nullable String>> rows(String sql, List<String> columns) {
    try {
      IotdbConnection.Result result = connection.query(sql, FETCH_ROWS);
      List<List<@Nullable String>> rows = new ArrayList<>();
      for (TsBlock block = result.next(); block != null; block = result.next()) {
        if (!result.names().containsAll(columns)) {
          throw new StatementExecutionException("its columns changed to " + result.names());
        }
        for (int i = 0; i < block.getPositionCount(); i++) {
          List<@Nullable String> row = new ArrayList<>();
          for (String name : columns) {
            Column column = result.column(block, result.names().indexOf(name));
            row.add(column.isNull(i) ? null : column.getBinary(i).getStringValue(UTF_8));
          }
          rows.add(row);
        }
      }
      result.close();
      return rows;
    } catch (TException | StatementExecutionException e) {
      throw sessions.failure("running " + sql, e);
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

  /** Any thread may call it, to end a query that is under way. */
  @Override
  public void close() {
    connection.close();
  }
}
