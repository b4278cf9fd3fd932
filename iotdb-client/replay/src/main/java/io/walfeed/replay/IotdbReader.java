package io.walfeed.replay;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.apache.thrift.TException;
import org.apache.tsfile.read.common.block.TsBlock;
import org.jspecify.annotations.Nullable;

/** Reads what a topic selects from IoTDB by query. One thread uses it at a time. */
final class IotdbReader implements AutoCloseable {
  private static final int FETCH_ROWS = 2_048;

  /** About 5 MB. IoTDB 2.0.10 sends no answer that is larger than a 64th of its heap. */
  private static final int FETCH_POINTS = 1 << 19;

  private static final String TIME = "time";
  private static final Set<String> BINARY_TYPES = Set.of("TEXT", "STRING", "BLOB");

  /** Takes a device's rows in time order. The last piece may be empty. */
  interface Sink {
    /** Returns whether to go on. */
    boolean accept(Rows rows, boolean last) throws SQLException, InterruptedException;
  }

  /**
   * The columns of a table, or of a device of the tree model.
   *
   * @param time the name of the time column, which a table can choose from 2.0.8
   * @param columns fields, and attributes if the feed has them too
   * @param unbounded those of them that can hold values of any length
   */
  record Shape(String time, List<ColumnId> tags, List<ColumnId> columns, List<ColumnId> unbounded) {
    /** Each column of any length alone, and the others together. */
    List<List<ColumnId>> apart() {
      List<ColumnId> bounded = columns.stream().filter(c -> !unbounded.contains(c)).toList();
      return Stream.concat(Stream.of(bounded), unbounded.stream().map(List::of))
          .filter(group -> !group.isEmpty())
          .toList();
    }
  }

  private final IotdbSessions sessions;
  private final IotdbConnection connection;
  private final Selection selection;

  IotdbReader(IotdbSessions sessions, DataNodes nodes, Selection selection) {
    this.sessions = sessions;
    this.selection = selection;
    connection = sessions.open(nodes.addresses(), selection.tableModel);
  }

  /**
   * IoTDB leaves out of its answers what the user may not read, without a word.
   *
   * @throws ReplayException unless the user can list and read all that the topic selects
   */
  void requireFullView() {
    String user = sessions.user();
    String list =
        "LIST PRIVILEGES OF USER "
            + (selection.tableModel ? Names.quote(user) : backquoteName(user));
    List<Map<String, String>> rows;
    try {
      rows = texts(list, List.of("Privileges"));
    } catch (ReplayException e) {
      // The table dialect of 2.0.1-beta has no privileges, and no such statement.
      if (selection.tableModel && hasStatus(e, TSStatusCode.SQL_PARSE_ERROR)) {
        return;
      }
      throw e;
    }
    List<SourcePrivileges.Grant> held = new ArrayList<>();
    for (Map<String, String> row : rows) {
      String scope = row.getOrDefault("Scope", row.getOrDefault("Path", ""));
      held.add(new SourcePrivileges.Grant(scope, requireNonNull(row.get("Privileges"))));
    }
    List<String> lacking = SourcePrivileges.lacking(selection, held, user);
    if (!lacking.isEmpty()) {
      throw denial(
          String.format(
              "IoTDB hides %s from user %s, who therefore cannot copy or verify them. Run%s: %s",
              selection.tableModel ? "tables" : "series",
              user,
              selection.tableModel ? " in the table dialect" : "",
              String.join("; ", lacking)));
    }
  }

  /**
   * From 2.0.8 IoTDB shows a user only the TTLs at or below the user's grants. The TTL of the root
   * always exists, so the list is whole if it has that.
   *
   * @return why a copy must not erase, or null if the user sees every TTL
   */
  @Nullable ReplayException hiddenTtls() {
    if (selection.tableModel || column("SHOW ALL TTL", "Device").contains("root.**")) {
      return null;
    }
    return denial(
        String.format(
            "IoTDB hides TTLs from user %1$s, who therefore cannot tell a deleted row from an"
                + " expired one. Run: GRANT READ_SCHEMA ON root.** TO USER %1$s",
            sessions.user()));
  }

  private static ReplayException denial(String message) {
    TSStatus status = new TSStatus(TSStatusCode.NO_PERMISSION.getStatusCode());
    return new ReplayException(message, new StatementExecutionException(status));
  }

  static boolean isDenial(ReplayException e) {
    return hasStatus(e, TSStatusCode.NO_PERMISSION);
  }

  private static boolean hasStatus(ReplayException e, TSStatusCode status) {
    return e.getCause() instanceof StatementExecutionException refusal
        && refusal.getStatusCode() == status.getStatusCode();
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
      for (Map<String, String> row : storedTables(database)) {
        TableId table = new TableId(database, requireNonNull(row.get("TableName")));
        addTtl(ttls, TtlHistory.scope(table), row.get("TTL(ms)"));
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
    return column("SHOW DATABASES", "Database").stream()
        .filter(wanted.and(selection::selectsDatabase))
        .toList();
  }

  /** Views, which exist from 2.0.5, are left out, as they are from the feed. */
  private List<Map<String, String>> storedTables(String database) {
    String show = "SHOW TABLES DETAILS FROM " + Names.quote(database);
    return texts(show, List.of("TableName", "TTL(ms)", "Status")).stream()
        .filter(row -> !row.getOrDefault("TableType", "").contains("VIEW"))
        .filter(row -> "USING".equals(row.get("Status")))
        .toList();
  }

  List<TableId> tables(Predicate<String> wantedDatabase) {
    List<TableId> tables = new ArrayList<>();
    for (String database : databases(wantedDatabase)) {
      if (selection.tableModel) {
        storedTables(database).stream()
            .map(row -> requireNonNull(row.get("TableName")))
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
    String time = TIME;
    List<ColumnId> tags = new ArrayList<>();
    List<ColumnId> columns = new ArrayList<>();
    List<ColumnId> unbounded = new ArrayList<>();
    for (List<@Nullable String> row :
        rows("DESCRIBE " + sql(table), List.of("ColumnName", "Category", "DataType"))) {
      String name = requireNonNull(row.get(0));
      String category = requireNonNull(row.get(1));
      if (category.equals("TAG")) {
        tags.add(ColumnId.tag(name));
      } else if (category.equals("TIME")) {
        time = name;
      } else if (category.equals("FIELD") || selection.hasAttributes) {
        columns.add(new ColumnId(ColumnId.Role.valueOf(category), name));
        if (BINARY_TYPES.contains(requireNonNull(row.get(2)))) {
          unbounded.add(columns.get(columns.size() - 1));
        }
      }
    }
    return new Shape(time, tags, columns, unbounded);
  }

  /** Of a device of the tree model. Views are left out, as they are from the feed. */
  Shape shape(Key device) {
    String path = device.path();
    List<ColumnId> columns = new ArrayList<>();
    List<ColumnId> unbounded = new ArrayList<>();
    for (List<@Nullable String> row :
        rows(
            "SHOW TIMESERIES " + sql(path) + ".*", List.of("Timeseries", "ViewType", "DataType"))) {
      List<String> nodes = PathPattern.split(requireNonNull(row.get(0)));
      String measurement = nodes.get(nodes.size() - 1);
      if ("BASE".equals(row.get(1)) && selection.selectsMeasurement(path, measurement)) {
        columns.add(ColumnId.field(measurement));
        if (BINARY_TYPES.contains(requireNonNull(row.get(2)))) {
          unbounded.add(columns.get(columns.size() - 1));
        }
      }
    }
    return new Shape(TIME, List.of(), columns, unbounded);
  }

  List<Key> devices(TableId table, List<ColumnId> tags) {
    if (table.isTree()) {
      // The trunk can itself be a device.
      String trunk = "SHOW DEVICES " + sql(selection.trunkIn(table.database()));
      return Stream.of(trunk, trunk + ".**")
          .flatMap(sql -> column(sql, "Device").stream())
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
    return selection.selectsDatabase(table.database())
        && (!table.isTree() || selection.selectsDevice(device.path()));
  }

  /** Reads a device between two times, both included. */
  void read(TableId table, Key device, Shape shape, long startTime, long endTime, Sink sink)
      throws SQLException, InterruptedException {
    // IoTDB bounds the bytes of a block, but not those of an answer.
    int fetchRows =
        !shape.unbounded.isEmpty()
            ? 1
            : Math.min(FETCH_ROWS, FETCH_POINTS / (shape.columns.size() + 1) + 1);
    String doing = "reading " + table + ", device " + device;
    // IoTDB 2.0.10 closes the connection rather than send a row that is larger than its limit on
    // frames. A single value came in under that limit.
    boolean apart = !shape.unbounded.isEmpty() && sessions.wasCutOff(doing);
    try {
      ResultChunks chunks = new ResultChunks(table, device, shape);
      for (List<ColumnId> columns : apart ? shape.apart() : List.of(shape.columns)) {
        String select = select(table, device, shape, columns, startTime, endTime);
        chunks.add(connection.query(select, fetchRows), columns);
      }
      boolean more = true;
      while (more) {
        Rows rows = chunks.next();
        more = chunks.hasMore();
        more &= sink.accept(rows, !more);
      }
      chunks.close();
    } catch (TException | StatementExecutionException e) {
      throw sessions.failure(doing, e);
    }
  }

  private static String select(
      TableId table, Key device, Shape shape, List<ColumnId> asked, long start, long end) {
    StringJoiner where = new StringJoiner(" AND ", " WHERE ", "").setEmptyValue("");
    String time = shape.time.equals(TIME) ? TIME : Names.quote(shape.time);
    if (start != Long.MIN_VALUE) {
      where.add(time + " >= " + start);
    }
    if (end != Long.MAX_VALUE) {
      where.add(time + " <= " + end);
    }
    Stream<String> names = asked.stream().map(ColumnId::name);
    if (table.isTree()) {
      String columns = names.map(IotdbReader::backquote).collect(joining(", "));
      return "SELECT " + columns + " FROM " + sql(device.path()) + where;
    }
    for (ColumnId tag : shape.tags) {
      where.add(tagIs(Names.quote(tag.name()), device.values().get(tag)));
    }
    String columns = names.map(name -> ", " + Names.quote(name)).collect(joining());
    return "SELECT " + time + columns + " FROM " + sql(table) + where + " ORDER BY " + time;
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

  private List<String> column(String sql, String column) {
    return rows(sql, List.of(column)).stream().map(row -> requireNonNull(row.get(0))).toList();
  }

  /** Of columns that hold text. */
  private List<List<@Nullable String>> rows(String sql, List<String> columns) {
    return query(
        sql,
        columns,
        (result, block, row) -> {
          List<@Nullable String> values = new ArrayList<>();
          columns.forEach(
              name -> values.add(result.text(block, result.names().indexOf(name), row)));
          return values;
        });
  }

  /** Every text that is not null, by its column's name, where releases differ in the columns. */
  private List<Map<String, String>> texts(String sql, List<String> required) {
    return query(
        sql,
        required,
        (result, block, row) -> {
          Map<String, String> values = new HashMap<>();
          for (int i = 0; i < result.names().size(); i++) {
            String text = BINARY_TYPES.contains(result.type(i)) ? result.text(block, i, row) : null;
            if (text != null) {
              values.put(result.names().get(i), text);
            }
          }
          return values;
        });
  }

  private interface RowReader<T> {
    T read(IotdbConnection.Result result, TsBlock block, int row);
  }

  private <T> List<T> query(String sql, List<String> required, RowReader<T> reader) {
    try {
      IotdbConnection.Result result = connection.query(sql, FETCH_ROWS);
      List<T> rows = new ArrayList<>();
      for (TsBlock block = result.next(); block != null; block = result.next()) {
        if (!result.names().containsAll(required)) {
          throw new StatementExecutionException("its columns changed to " + result.names());
        }
        for (int i = 0; i < block.getPositionCount(); i++) {
          rows.add(reader.read(result, block, i));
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
    return backquoteName(PathPattern.unquote(node));
  }

  private static String backquoteName(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  /** Any thread may call it, to end a query that is under way. */
  @Override
  public void close() {
    connection.close();
  }
}
