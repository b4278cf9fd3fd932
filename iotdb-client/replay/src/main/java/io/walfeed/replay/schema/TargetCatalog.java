package io.walfeed.replay.schema;

import static java.util.Objects.requireNonNull;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.FixedSettings;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.CommitCondition;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.postgres.ReplicaIdentity;
import io.walfeed.replay.postgres.SqlStates;
import io.walfeed.replay.state.NameRegistry;
import io.walfeed.replay.state.StateStore;
import io.walfeed.replay.support.FatalException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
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

  private final int replayId;
  private final FixedSettings settings;
  private final boolean keepsLatest;
  private final Map<TableId, Tables> cache = new ConcurrentHashMap<>();
  private final Map<TableId, Object> locks = new ConcurrentHashMap<>();

  /** Reads the recorded tables, adds tables of latest values if they are wanted, and commits. */
  public TargetCatalog(StateStore store, FixedSettings settings, boolean keepsLatest)
      throws SQLException {
    this.replayId = store.id();
    this.settings = settings;
    this.keepsLatest = keepsLatest;
    SchemaManager schema = schema(store.session());
    for (TableId id : schema.names().tables()) {
      publish(schema, id, schema.read(id, false));
    }
    store.commit();
  }

  private SchemaManager schema(PgSession session) {
    return new SchemaManager(session, new NameRegistry(session, replayId), settings);
  }

  public Set<TableId> ids() {
    return Set.copyOf(cache.keySet());
  }

  public @Nullable Tables find(TableId id) {
    return cache.get(id);
  }

  /** The devices that have rows in one of the tables of {@link #ids}. */
  public List<DeviceKey> devices(PgSession session, TableId id) throws SQLException {
    return requireNonNull(cache.get(id)).main().devices(session);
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

  /** As {@link #find}. The session's transaction then commits only if the tables stay the same. */
  public @Nullable Tables findForWriting(PgSession session, TableId id) {
    Tables tables = cache.get(id);
    return tables == null ? null : beginWriting(session, tables);
  }

  private static Tables beginWriting(PgSession session, Tables tables) {
    for (TargetTable table : tables.all()) {
      if (table.definition().traits().unwritable() != null) {
        throw new FatalException(table.definition().traits().unwritable());
      }
    }
    session.setCommitCondition(tables.unchanged());
    return tables;
  }

  /**
   * Reads the tables again if they have changed, after a transaction failed and was rolled back.
   * Returns whether they had changed, so that the transaction should be repeated.
   */
  public boolean reloadAfter(PgSession session, TableId id, SQLException failure)
      throws SQLException {
    CommitCondition used = session.rolledBackCondition();
    if (used == null || SqlStates.isOutage(failure)) {
      return false;
    }
    synchronized (lock(id)) {
      Tables tables = requireNonNull(cache.get(id));
      boolean changed = false;
      for (TargetTable table : tables.all()) {
        changed |= !table.definition().isCurrent(session, table.sql());
      }
      if (changed) {
        publish(schema(session), id, schema(session).read(id, false));
      } else if (SqlStates.is(failure, SqlStates.NO_REPLICA_IDENTITY)) {
        for (TargetTable table : tables.all()) {
          changed |= ReplicaIdentity.repair(session, table.sql());
        }
      }
      session.commit();
      if (changed) {
        // Other workers that failed for the same reason find a new condition, and so retry too.
        cache.computeIfPresent(id, (same, now) -> Tables.of(now.main(), now.latest()));
      }
      return changed || used != tables.unchanged();
    }
  }

  private Object lock(TableId id) {
    return locks.computeIfAbsent(id, any -> new Object());
  }

  /**
   * As {@link #findForWriting}, after creating the table and the columns that these rows need. Call
   * it outside a transaction: it may wait for other workers' transactions, and it commits.
   */
  public Tables ensureColumns(PgSession session, TableId id, List<SourceRows> writes)
      throws SQLException {
    Tables tables = cache.get(id);
    if (tables == null || !missing(tables.main().columns().keySet(), writes).isEmpty()) {
      synchronized (lock(id)) {
        tables = extend(schema(session), id, writes);
      }
    }
    return beginWriting(session, tables);
  }

  private Tables extend(SchemaManager schema, TableId id, List<SourceRows> writes)
      throws SQLException {
    Tables tables = cache.get(id);
    if (tables != null) {
      Map<ColumnId, DataType> wanted = missing(tables.main().columns().keySet(), writes);
      return wanted.isEmpty() ? tables : publish(schema, id, schema.extend(id, false, wanted));
    }
    Map<ColumnId, DataType> written = missing(Set.of(), writes);
    Map<ColumnId, DataType> wanted = baseColumns(id, written.keySet(), settings.narrow());
    wanted.putAll(written);
    wanted.put(ColumnId.REGION, DataType.INT32);
    return publish(schema, id, schema.extend(id, false, wanted));
  }

  /** Brings the table of latest values in line with the main table, and caches both. */
  private Tables publish(SchemaManager schema, TableId id, TargetTable main) throws SQLException {
    Map<ColumnId, DataType> wanted = baseColumns(id, main.columns().keySet(), true);
    wanted.put(ColumnId.STREAM, DataType.TEXT);
    wanted.put(ColumnId.POSITION, DataType.TEXT);
    Tables tables = Tables.of(main, keepsLatest ? schema.extend(id, true, wanted) : null);
    Tables before = cache.get(id);
    for (int i = 0; before != null && i < before.all().size(); i++) {
      tables.all().get(i).requireColumnsOf(before.all().get(i));
    }
    cache.put(id, tables);
    return tables;
  }

  /** The key with the known tags, the time, and a narrow table's value columns. */
  private static Map<ColumnId, DataType> baseColumns(
      TableId id, Set<ColumnId> known, boolean narrow) {
    Map<ColumnId, DataType> columns = new LinkedHashMap<>();
    if (id.isTree()) {
      columns.put(ColumnId.DEVICE, DataType.TEXT);
    }
    known.stream()
        .filter(column -> column.role() == ColumnId.Role.TAG)
        .forEach(tag -> columns.put(tag, DataType.TEXT));
    if (narrow) {
      columns.put(ColumnId.MEASUREMENT, DataType.TEXT);
    }
    columns.put(ColumnId.TIME, DataType.TIMESTAMP);
    for (PgType type : narrow ? PgType.values() : new PgType[0]) {
      columns.put(ColumnId.valueColumn(type.iotdbType), type.iotdbType);
    }
    return columns;
  }

  @SuppressWarnings("ReferenceEquality")
  private Map<ColumnId, DataType> missing(Set<ColumnId> present, List<SourceRows> writes) {
    Map<ColumnId, DataType> missing = new LinkedHashMap<>();
    List<ColumnValues> seen = null;
    for (SourceRows rows : writes) {
      if (rows.columns() == seen && !seen.isEmpty()) {
        // Writes that share their arrays have the same tags too.
        continue;
      }
      seen = rows.columns();
      for (ColumnId tag : rows.tags()) {
        if (!present.contains(tag)) {
          missing.put(tag, DataType.TEXT);
        }
      }
      for (ColumnValues column : rows.columns()) {
        if (!(settings.narrow() && column.id.isField()) && !present.contains(column.id)) {
          missing.putIfAbsent(column.id, column.type);
        }
      }
    }
    return missing;
  }
}
