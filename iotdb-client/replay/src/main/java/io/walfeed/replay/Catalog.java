package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import java.sql.SQLException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The target's tables as every worker sees them. They grow as new names appear. */
final class Catalog {
  /** The tables for one {@link TableId}. */
  record Mapped(Table history, @Nullable Table latest, Guard guard) {
    static Mapped of(Table history, @Nullable Table latest) {
      Stream<Table> both = Stream.concat(Stream.of(history), Stream.ofNullable(latest));
      return new Mapped(
          history, latest, Guard.all(both.map(table -> table.definition().guard()).toList()));
    }

    List<Table> tables() {
      return latest == null ? List.of(history) : List.of(history, latest);
    }
  }

  private final Mapper mapper;
  private final boolean narrow;
  private final boolean latest;
  private final Map<TableId, Mapped> tables = new ConcurrentHashMap<>();
  private final Map<TableId, Object> locks = new ConcurrentHashMap<>();

  private Catalog(Store store, Identity identity, boolean latest) {
    mapper = new Mapper(store, identity);
    narrow = identity.narrow();
    this.latest = latest;
  }

  /** Reads what is recorded, and adds tables of latest values where they are wanted and absent. */
  static Catalog load(Link link, Store store, Identity identity, boolean latest)
      throws SQLException {
    Catalog catalog = new Catalog(store, identity, latest);
    for (TableId id : catalog.mapper.recorded(link)) {
      catalog.publish(link, id, requireNonNull(catalog.mapper.read(link, id, false)));
    }
    link.commit();
    return catalog;
  }

  Set<TableId> ids() {
    return Set.copyOf(tables.keySet());
  }

  @Nullable Mapped find(TableId id) {
    return tables.get(id);
  }

  /** As {@link #find}, for a transaction that writes. It cannot commit if the tables change. */
  @Nullable Mapped open(Link link, TableId id) {
    Mapped mapped = tables.get(id);
    return mapped == null ? null : guard(link, mapped);
  }

  private static Mapped guard(Link link, Mapped mapped) {
    for (Table table : mapped.tables()) {
      String problem = table.definition().unwritable();
      if (problem != null) {
        throw new ReplayException(problem);
      }
    }
    link.guard(mapped.guard());
    return mapped;
  }

  /**
   * Catches up with a change to the tables, after a transaction has failed and been rolled back.
   *
   * @return whether there was one, so that the transaction should be tried again
   */
  boolean recover(Link link, TableId id, SQLException failure) throws SQLException {
    Guard used = link.rolledBackGuard();
    if (used == null || Faults.isOutage(failure)) {
      return false;
    }
    synchronized (lock(id)) {
      Mapped mapped = requireNonNull(tables.get(id));
      boolean changed = false;
      for (Table table : mapped.tables()) {
        changed |= !table.definition().isCurrent(link, table.sql());
      }
      if (changed) {
        publish(link, id, requireNonNull(mapper.read(link, id, false)));
      } else if (Faults.is(failure, Faults.NO_REPLICA_IDENTITY)) {
        for (Table table : mapped.tables()) {
          changed |= ReplicaIdentity.repair(link, table.sql());
        }
      }
      link.commit();
      if (changed) {
        // Other workers whose transactions failed the same way find a new guard, and try again too.
        tables.computeIfPresent(id, (same, now) -> Mapped.of(now.history(), now.latest()));
      }
      return changed || used != mapped.guard();
    }
  }

  private Object lock(TableId id) {
    return locks.computeIfAbsent(id, any -> new Object());
  }

  /**
   * Gives these rows their table and columns, as far as there is room. It may wait for other
   * workers' transactions and it commits, so it must be called outside a transaction. The next one
   * is guarded as by {@link #open}.
   */
  Mapped ensure(Link link, TableId id, Collection<Rows> writes) throws SQLException {
    return guard(link, extend(link, id, writes));
  }

  private Mapped extend(Link link, TableId id, Collection<Rows> writes) throws SQLException {
    Mapped mapped = tables.get(id);
    if (mapped != null && missing(mapped.history().columns().keySet(), writes).isEmpty()) {
      return mapped;
    }
    synchronized (lock(id)) {
      mapped = tables.get(id);
      Map<ColumnId, ValueType> wanted = new LinkedHashMap<>();
      if (mapped != null) {
        wanted.putAll(missing(mapped.history().columns().keySet(), writes));
        if (wanted.isEmpty()) {
          return mapped;
        }
      } else {
        Map<ColumnId, ValueType> named = missing(Set.of(), writes);
        wanted.putAll(frame(id, named.keySet(), narrow));
        wanted.putAll(named);
        wanted.put(ColumnId.REGION, ValueType.INT32);
      }
      return publish(link, id, mapper.extend(link, id, false, wanted));
    }
  }

  private Mapped publish(Link link, TableId id, Table history) throws SQLException {
    Table newest = null;
    if (latest) {
      Map<ColumnId, ValueType> wanted = frame(id, history.columns().keySet(), true);
      wanted.put(ColumnId.STREAM, ValueType.TEXT);
      wanted.put(ColumnId.POSITION, ValueType.TEXT);
      newest = mapper.extend(link, id, true, wanted);
    }
    Mapped mapped = Mapped.of(history, newest);
    Mapped before = tables.get(id);
    for (int i = 0; before != null && i < before.tables().size(); i++) {
      mapped.tables().get(i).requireColumnsOf(before.tables().get(i));
    }
    tables.put(id, mapped);
    return mapped;
  }

  /** The key and the time, and the value columns of a table that has one row a point. */
  private static Map<ColumnId, ValueType> frame(TableId id, Set<ColumnId> named, boolean points) {
    Map<ColumnId, ValueType> columns = new LinkedHashMap<>();
    if (id.isTree()) {
      columns.put(ColumnId.DEVICE, ValueType.TEXT);
    }
    for (ColumnId column : named) {
      if (column.role() == ColumnId.Role.TAG) {
        columns.put(column, ValueType.TEXT);
      }
    }
    if (points) {
      columns.put(ColumnId.MEASUREMENT, ValueType.TEXT);
    }
    columns.put(ColumnId.TIME, ValueType.TIMESTAMP);
    if (points) {
      Stream.of(ValueType.values()).forEach(type -> columns.put(type.narrowColumn, type));
    }
    return columns;
  }

  private Map<ColumnId, ValueType> missing(Set<ColumnId> present, Collection<Rows> writes) {
    Map<ColumnId, ValueType> missing = new LinkedHashMap<>();
    for (Rows rows : writes) {
      for (ColumnId tag : rows.tags()) {
        if (!present.contains(tag)) {
          missing.put(tag, ValueType.TEXT);
        }
      }
      for (Values column : rows.columns()) {
        if (!(narrow && column.id.isField()) && !present.contains(column.id)) {
          missing.putIfAbsent(column.id, column.type);
        }
      }
    }
    return missing;
  }
}
