package io.walfeed.replay.schema;

import static java.util.Objects.requireNonNull;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.model.TableOptions;
import io.walfeed.replay.postgres.CommitCondition;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.ReplicaIdentity;
import io.walfeed.replay.postgres.SqlStates;
import io.walfeed.replay.state.NameRegistry;
import io.walfeed.replay.state.NameRegistry.TableKind;
import io.walfeed.replay.state.NameRegistry.TableName;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.state.StoredRoutes;
import io.walfeed.replay.support.FatalException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The cache of the target's tables that all workers share. They grow as new names appear. */
public final class TargetCatalog {
  /** The table for one {@link TableId}, and its table of latest values if there is one. */
  public record Tables(TargetTable main, @Nullable TargetTable latest, CommitCondition unchanged) {
    static Tables of(TargetTable main, @Nullable TargetTable latest) {
      Stream<TargetTable> both = Stream.concat(Stream.of(main), Stream.ofNullable(latest));
      List<CommitCondition> conditions = both.map(t -> t.definition().unchanged()).toList();
      return new Tables(main, latest, CommitCondition.allOf(conditions));
    }

    List<TargetTable> all() {
      return latest == null ? List.of(main) : List.of(main, latest);
    }
  }

  public final TableOptions options;
  public final TableRouter router;
  private final int replayId;
  private final FixedSettings settings;
  private final boolean keepsLatest;
  private final TableRouter.Templates templates;
  private final Consumer<String> log;
  private final Map<TableId, Tables> cache = new ConcurrentHashMap<>();
  private final Map<TableId, Object> locks = new ConcurrentHashMap<>();

  /** Reads the recorded tables, adds tables of latest values if they are wanted, and commits. */
  public TargetCatalog(
      StateStore store,
      FixedSettings settings,
      boolean keepsLatest,
      TableRouter.Templates templates,
      Consumer<String> log)
      throws SQLException {
    this.replayId = store.id();
    this.settings = settings;
    this.keepsLatest = keepsLatest;
    this.templates = templates;
    this.log = log;
    options = store.options();
    router = new TableRouter(options.mapping());
    router.load(new StoredRoutes(store.session(), replayId));
    SchemaManager schema = schema(store.session());
    for (TableId id : schema.names().tables()) {
      publish(schema, id, schema.read(id, TableKind.MAIN));
    }
    store.commit();
  }

  /** For a command that writes no rows, and so needs no new device's template. */
  public static TargetCatalog forReading(StateStore store, FixedSettings settings)
      throws SQLException {
    return new TargetCatalog(store, settings, false, (database, device) -> "", line -> {});
  }

  private SchemaManager schema(PgSession session) {
    NameRegistry names = new NameRegistry(session, replayId);
    return new SchemaManager(
        names, new TablePlanner(session, names, settings, options), router, log);
  }

  /** The tables and databases of IoTDB that the target may have rows of. */
  public Set<TableId> ids() {
    Set<TableId> sources = new HashSet<>(router.databases());
    cache.keySet().stream().filter(id -> !id.isMapped()).forEach(sources::add);
    return sources;
  }

  /** The existing tables that may have rows of one of the {@link #ids}. */
  public List<TableId> tablesOf(TableId source) {
    if (!router.splits(source)) {
      return cache.containsKey(source) ? List.of(source) : List.of();
    }
    return cache.keySet().stream().filter(id -> id.isMapped() || id.equals(source)).toList();
  }

  public List<Tables> all() {
    return List.copyOf(cache.values());
  }

  /** Fixes the table of each of these tree model devices. Call it outside a transaction. */
  public void settle(PgSession session, TableId source, Collection<DeviceKey> devices)
      throws SQLException {
    router.settle(new StoredRoutes(session, replayId), source, devices, templates);
  }

  public @Nullable Tables find(TableId id) {
    return cache.get(id);
  }

  /** The devices of one of the {@link #ids} that have rows. */
  public List<DeviceKey> devices(PgSession session, TableId source) throws SQLException {
    List<DeviceKey> devices = new ArrayList<>();
    for (TableId id : tablesOf(source)) {
      requireNonNull(cache.get(id)).main().devices(session).stream()
          .filter(device -> !id.isMapped() || source.contains(device.path()))
          .forEach(devices::add);
    }
    return devices;
  }

  /** The quoted names of all ATTRIBUTE columns, with their tables. */
  public List<String> attributeColumns() {
    List<String> names = new ArrayList<>();
    for (Tables tables : cache.values()) {
      List<TargetTable.Column> all = tables.main.columnsWhere(id -> id.isValue() && !id.isField());
      all.forEach(column -> names.add(tables.main.sql() + "." + column.sql()));
    }
    return names.stream().sorted().toList();
  }

  /** The session's transaction will commit only if the tables stay the same. */
  public static void beginWriting(PgSession session, Collection<Tables> written) {
    List<CommitCondition> conditions = new ArrayList<>();
    for (Tables tables : written) {
      for (TargetTable table : tables.all()) {
        if (table.definition().traits().unwritable() != null) {
          throw new FatalException(table.definition().traits().unwritable());
        }
      }
      conditions.add(tables.unchanged());
    }
    if (!conditions.isEmpty()) {
      session.setCommitCondition(
          conditions.size() == 1 ? conditions.get(0) : CommitCondition.allOf(conditions));
    }
  }

  /**
   * Reads the tables again if they have changed, after a transaction that used them failed and was
   * rolled back. Returns whether they had changed, so that the transaction should be repeated.
   */
  @SuppressWarnings("ReferenceEquality")
  public boolean reloadAfter(PgSession session, TableId id, Tables used, SQLException failure)
      throws SQLException {
    if (SqlStates.isOutage(failure) && !SqlStates.is(failure, SqlStates.PROTOCOL_VIOLATION)) {
      return false;
    }
    synchronized (lock(id)) {
      Tables tables = requireNonNull(cache.get(id));
      boolean changed = false;
      for (TargetTable table : tables.all()) {
        changed |= !table.definition().isCurrent(session, table.sql());
      }
      if (changed) {
        publish(schema(session), id, schema(session).read(id, TableKind.MAIN));
      } else if (SqlStates.is(failure, SqlStates.NO_REPLICA_IDENTITY)) {
        for (TargetTable table : tables.all()) {
          changed |= ReplicaIdentity.repair(session, table.sql());
        }
      }
      session.commit();
      if (changed) {
        // Other workers that failed for the same reason find new tables, and so retry too.
        cache.computeIfPresent(id, (same, now) -> Tables.of(now.main(), now.latest()));
      }
      return changed || used != tables;
    }
  }

  /** Makes the partitions that the rows lack, if that was asked for. It commits. */
  public void addPartitions(PgSession session, TableId id, List<SourceRows> writes)
      throws SQLException {
    synchronized (lock(id)) {
      TargetTable table = requireNonNull(cache.get(id)).main();
      new Partitions(session, table, settings.schema(), options.partitionMs()).addFor(writes);
    }
  }

  /**
   * Creates or extends the table of devices or series that goes with a table, and commits. Null if
   * there is none, and it would have no column.
   */
  public @Nullable TargetTable metadataTable(
      PgSession session, TableId id, List<ColumnId> tagsAndAttributes) throws SQLException {
    SchemaManager schema = schema(session);
    WantedColumns wanted = WantedColumns.forMetadataTable(id, tagsAndAttributes);
    TableName known = schema.planner().find(id, TableKind.METADATA);
    if (wanted.isEmpty() && (known == null || !schema.planner().exists(known.name()))) {
      session.commit();
      return null;
    }
    return schema.extend(id, TableKind.METADATA, wanted);
  }

  private Object lock(TableId id) {
    return locks.computeIfAbsent(id, any -> new Object());
  }

  /**
   * Creates the table and the columns that these rows need. Call it outside a transaction: it may
   * wait for other workers' transactions, and it commits.
   */
  public Tables ensureColumns(PgSession session, TableId id, List<SourceRows> writes)
      throws SQLException {
    Tables tables = cache.get(id);
    if (tables != null && missing(tables, writes).isEmpty()) {
      return tables;
    }
    synchronized (lock(id)) {
      // Only once the user's columns are known can their values be tried in them.
      extend(schema(session), id, writes);
      return extend(schema(session), id, writes);
    }
  }

  private WantedColumns missing(@Nullable Tables tables, List<SourceRows> writes) {
    TargetTable main = tables == null ? null : tables.main();
    return WantedColumns.missing(main, writes, settings.narrow(), router);
  }

  private Tables extend(SchemaManager schema, TableId id, List<SourceRows> writes)
      throws SQLException {
    Tables tables = cache.get(id);
    WantedColumns wanted = missing(tables, writes);
    if (tables == null) {
      wanted = wanted.forMainTable(id, settings.narrow());
    } else if (wanted.isEmpty()) {
      return tables;
    }
    return publish(schema, id, schema.extend(id, TableKind.MAIN, wanted));
  }

  /** Brings the table of latest values in line with the main table, and caches both. */
  private Tables publish(SchemaManager schema, TableId id, TargetTable main) throws SQLException {
    WantedColumns wanted = WantedColumns.forLatestTable(id, main.columns().keySet());
    Tables tables =
        Tables.of(main, keepsLatest ? schema.extend(id, TableKind.LATEST, wanted) : null);
    Tables before = cache.get(id);
    for (int i = 0; before != null && i < before.all().size(); i++) {
      tables.all().get(i).requireColumnsOf(before.all().get(i));
    }
    cache.put(id, tables);
    return tables;
  }
}
