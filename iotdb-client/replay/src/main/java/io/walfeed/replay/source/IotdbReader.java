package io.walfeed.replay.source;

import static io.walfeed.replay.source.IotdbConnector.translated;
import static java.util.Objects.requireNonNull;

import io.walfeed.client.HistoryReader;
import io.walfeed.client.QueryException;
import io.walfeed.client.SqlConnection;
import io.walfeed.client.TopicSelection;
import io.walfeed.common.Identifiers;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.support.FatalException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iotdb.common.rpc.thrift.TSStatus;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.rpc.TSStatusCode;
import org.jspecify.annotations.Nullable;

/**
 * Reads a topic's devices, rows and TTLs by query, in the replay's terms. For one thread at a time.
 */
public final class IotdbReader implements AutoCloseable {
  /** Looks up the devices that the target has in a table. */
  public interface TargetDevices<E extends Exception> {
    List<DeviceKey> of(TableId table) throws E;
  }

  /** Takes each device's rows in time order. Every device gets a last chunk, which may be empty. */
  public interface Sink<E extends Exception> {
    /** Returns whether to go on. */
    boolean accept(SourceDevice device, SourceRows rows, boolean last)
        throws E, InterruptedException;
  }

  private final SqlConnection connection;
  private final TopicSelection selection;
  private final HistoryReader history;
  private final String user;

  IotdbReader(SqlConnection connection, TopicSelection selection, String user) {
    this.connection = connection;
    this.selection = selection;
    this.user = user;
    history = new HistoryReader(connection, selection);
  }

  public TopicSelection selection() {
    return selection;
  }

  /** See {@link HistoryReader#requireReadAccess}. */
  public void requireReadAccess() {
    try {
      history.requireReadAccess();
    } catch (QueryException e) {
      throw IotdbConnector.translate(e);
    }
  }

  /**
   * Returns the error for a backfill that has to erase, or null if the user sees every TTL. From
   * 2.0.8 IoTDB shows only the TTLs at or below the user's grants. The root always has a TTL, so a
   * list with that one is complete.
   */
  public @Nullable FatalException checkTtlsVisible() {
    if (selection.tableModel()
        || query("SHOW ALL TTL", "Device").stream()
            .anyMatch(row -> row.get("Device").equals("root.**"))) {
      return null;
    }
    String message =
        "IoTDB hides TTLs from user %1$s, who therefore cannot tell a deleted row from an expired"
            + " one. Run: GRANT READ_SCHEMA ON root.** TO USER %1$s";
    TSStatus status = new TSStatus(TSStatusCode.NO_PERMISSION.getStatusCode());
    return new FatalException(message.formatted(user), new StatementExecutionException(status));
  }

  /** The TTLs in milliseconds, by tree model path or by {@link TableId#quoted}. */
  public Map<String, Long> ttls(Predicate<String> wantedDatabase) {
    Map<String, Long> ttls = new HashMap<>();
    if (!selection.tableModel()) {
      query("SHOW ALL TTL", "Device", "TTL(ms)")
          .forEach(row -> addTtl(ttls, row.get("Device"), row));
      return ttls;
    }
    for (String database : databases(wantedDatabase)) {
      String show = "SHOW TABLES DETAILS FROM " + Identifiers.quote(database);
      for (SqlConnection.Row row : query(show, "TableName", "TTL(ms)")) {
        addTtl(ttls, new TableId(database, row.get("TableName")).quoted(), row);
      }
    }
    return ttls;
  }

  private static void addTtl(Map<String, Long> ttls, String scope, SqlConnection.Row row) {
    String ttl = row.find("TTL(ms)");
    if (ttl != null && !ttl.equalsIgnoreCase("INF") && Long.parseLong(ttl) != Long.MAX_VALUE) {
      ttls.put(scope, Long.parseLong(ttl));
    }
  }

  private List<String> databases(Predicate<String> wanted) {
    return translated(history::databases).stream().filter(wanted).toList();
  }

  /**
   * The selected devices that IoTDB or the target has. In each table, those of IoTDB come first.
   *
   * @param scope limits the list, unless its database or table is empty
   */
  public <E extends Exception> List<SourceDevice> devices(
      TableId scope, Set<TableId> targetTables, TargetDevices<E> target) throws E {
    Predicate<String> inScope = name -> scope.database().isEmpty() || scope.database().equals(name);
    Set<TableId> tables = tables(inScope);
    Set<TableId> iotdbTables = Set.copyOf(tables);
    targetTables.stream().filter(table -> inScope.test(table.database())).forEach(tables::add);
    tables.removeIf(table -> !scope.table().isEmpty() && !scope.table().equals(table.table()));
    List<SourceDevice> devices = new ArrayList<>();
    for (TableId table : tables) {
      Map<DeviceKey, SourceDevice> found =
          iotdbTables.contains(table) ? devicesOf(table) : new LinkedHashMap<>();
      for (DeviceKey key : targetTables.contains(table) ? target.of(table) : List.<DeviceKey>of()) {
        if (translated(() -> selects(table, key))) {
          found.putIfAbsent(key, new SourceDevice(table, key, null));
        }
      }
      devices.addAll(found.values());
    }
    return devices;
  }

  /** The selected tables of IoTDB. A database of the tree model counts as one. */
  Set<TableId> tables(Predicate<String> wantedDatabase) {
    Set<TableId> tables = new LinkedHashSet<>();
    for (String database : databases(wantedDatabase)) {
      translated(() -> history.tables(database))
          .forEach(table -> tables.add(new TableId(database, table)));
    }
    return tables;
  }

  Map<DeviceKey, SourceDevice> devicesOf(TableId table) {
    return translated(() -> listDevices(table));
  }

  private Map<DeviceKey, SourceDevice> listDevices(TableId table) {
    Map<DeviceKey, SourceDevice> found = new LinkedHashMap<>();
    history.scanDevices(
        table.database(),
        table.table(),
        listed -> {
          SourceDevice device = SourceDevice.of(table, listed);
          found.putIfAbsent(device.key(), device);
        });
    return found;
  }

  /** The target also has what the topic selected before it was altered. */
  private boolean selects(TableId table, DeviceKey device) {
    if (!selection.selectsDatabase(table.database())) {
      return false;
    }
    if (table.isTree()) {
      return selection.selectsDevice(device.path());
    }
    Map<String, String> tags = new HashMap<>();
    device.values().forEach((id, value) -> tags.put(id.name(), value));
    return selection.selectsTable(table.table()) && selection.selectsTags(tags);
  }

  List<HistoryReader.Group> plan(List<HistoryReader.Device> devices, int inTable) {
    return translated(() -> history.plan(devices, inTable));
  }

  /** Reads the rows between two times, both included. */
  public <E extends Exception> void read(
      DeviceGroup group, long startTime, long endTime, Sink<E> sink)
      throws E, InterruptedException {
    HistoryReader.Group inIotdb = group.inIotdb();
    if (inIotdb == null) {
      SourceDevice device = group.devices().get(0);
      sink.accept(
          device, SourceRows.ofDevice(List.of(), device.key(), new long[0], List.of()), true);
      return;
    }
    Map<HistoryReader.@Nullable Device, SourceDevice> devices = new HashMap<>();
    group.devices().forEach(device -> devices.put(device.inIotdb(), device));
    HistoryReader.Sink<E> converting =
        (read, rows, last) -> {
          SourceDevice device = requireNonNull(devices.get(read));
          return sink.accept(
              device, new RowArrays(rows, rows.rowCount()).append(rows, device.key()), last);
        };
    try {
      history.read(inIotdb, startTime, endTime, converting);
    } catch (QueryException e) {
      throw IotdbConnector.translate(e);
    }
  }

  /** The result of a SHOW, LIST or DESCRIBE. */
  List<SqlConnection.Row> query(String sql, String... requiredColumns) {
    return translated(() -> connection.query(sql, requiredColumns));
  }

  /** As {@link #query}, row by row. */
  void scan(String sql, Consumer<SqlConnection.Row> sink, String... requiredColumns) {
    try {
      connection.scan(sql, sink, requiredColumns);
    } catch (QueryException e) {
      throw IotdbConnector.translate(e);
    }
  }

  /** Any thread may call this, to end a running query. */
  @Override
  public void close() {
    connection.close();
  }
}
