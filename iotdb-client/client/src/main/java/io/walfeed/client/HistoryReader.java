package io.walfeed.client;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads what IoTDB holds of a topic, by query, with the topic's filters. It is for a program that
 * plans the work and keeps the progress itself, as the replay does; others use {@link
 * WalfeedConsumer.Builder#fromHistory}.
 *
 * <p>It is for one thread at a time. Each method may throw a {@link QueryException}.
 */
public final class HistoryReader {
  /** A device of the tree model, or the rows of a table that have the same tags. */
  public static final class Device {
    private final String database;
    private final String target;
    private final Map<String, String> tags;
    private final @Nullable DeviceColumns tableColumns;
    private final long stableHash;

    Device(
        String database,
        String target,
        Map<String, String> tags,
        @Nullable DeviceColumns tableColumns) {
      this.database = database;
      this.target = target;
      this.tags = Map.copyOf(tags);
      this.tableColumns = tableColumns;
      stableHash = HistoryPositions.hash(database, target, tags);
    }

    public String database() {
      return database;
    }

    /** As {@link Insert#target}: the device's path, or the table's name. */
    public String target() {
      return target;
    }

    /** The tags that are not null. */
    public Map<String, String> tags() {
      return tags;
    }

    boolean isTableModel() {
      return tableColumns != null;
    }

    /** Null in the tree model, where each device has its own. */
    @Nullable DeviceColumns tableColumns() {
      return tableColumns;
    }

    long stableHash() {
      return stableHash;
    }

    /** The table, or the database of the tree model. */
    String scope() {
      return isTableModel() ? database + "." + target : database;
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Device that
          && database.equals(that.database)
          && target.equals(that.target)
          && tags.equals(that.tags);
    }

    @Override
    public int hashCode() {
      return Long.hashCode(stableHash);
    }

    @Override
    public String toString() {
      return isTableModel() ? scope() + new TreeMap<>(tags) : target;
    }
  }

  /** Devices of one table that one query can read. */
  public static final class Group {
    private final List<Device> devices;

    /** Those that each of the devices has; null for a device that is read alone. */
    final @Nullable DeviceColumns columns;

    Group(List<Device> devices, @Nullable DeviceColumns columns) {
      this.devices = devices;
      this.columns = columns;
    }

    public static Group of(Device alone) {
      return new Group(List.of(alone), null);
    }

    public List<Device> devices() {
      return Collections.unmodifiableList(devices);
    }
  }

  /** Takes each device's rows in time order. Every device gets a last chunk, which may be empty. */
  public interface Sink<E extends Exception> {
    /** Returns whether to go on. */
    boolean accept(Device device, Insert rows, boolean last) throws E, InterruptedException;
  }

  final SqlConnection connection;
  final TopicSelection selection;
  final SchemaQueries schema;
  private final LongSupplier clockMs;

  /** The connection must have the dialect of the topic's model, and is the caller's to close. */
  public HistoryReader(SqlConnection connection, TopicSelection selection) {
    this(connection, selection, System::currentTimeMillis);
  }

  HistoryReader(SqlConnection connection, TopicSelection selection, LongSupplier clockMs) {
    this.connection = connection;
    this.selection = selection;
    this.clockMs = clockMs;
    schema = new SchemaQueries(connection, selection);
  }

  /**
   * Throws, naming the missing grants, unless the user can list and read the whole topic. IoTDB
   * leaves out what a user may not see, without an error, so ask before and after reading.
   */
  public void requireReadAccess() {
    ReadPrivileges.require(connection, selection);
  }

  /** The databases in which the topic may select something. */
  public List<String> databases() {
    return schema.databases();
  }

  /** The selected tables of a database. In the tree model there is one, whose name is empty. */
  public List<String> tables(String database) {
    return schema.tables(database);
  }

  /** Hands over the selected devices of such a table. The sink must not use this reader. */
  public void scanDevices(String database, String table, Consumer<Device> sink) {
    schema.scanDevices(database, table, sink);
  }

  /**
   * Divides some devices of one table into groups.
   *
   * @param inTable how many devices the table has in all
   */
  public List<Group> plan(List<Device> devices, int inTable) {
    return DeviceGrouping.plan(this, devices, inTable);
  }

  /**
   * Reads the rows between two times, both included, as far as the topic selects those.
   *
   * @return false if the sink stopped it
   */
  public <E extends Exception> boolean read(Group group, long startTime, long endTime, Sink<E> sink)
      throws E, InterruptedException {
    long from = Math.max(startTime, selection.startTime());
    long to = Math.min(endTime, selection.endTime());
    return new DeviceGroupReader(this, group).read(from, to, sink);
  }

  long nowMs() {
    return clockMs.getAsLong();
  }
}
