package io.walfeed.replay.write;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.schema.TargetCatalog;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * The tables that one try of a transaction writes: one, unless a mapping spreads its devices over
 * several. After a failure it finds out whether they were the cause.
 */
final class TransactionTables {
  /** One table, with the parts of the transaction that go to it. */
  record Share<T>(TargetCatalog.Tables tables, List<T> parts) {}

  private final PgSession session;
  private final TargetCatalog catalog;
  private final TableId source;
  private final Map<TableId, TargetCatalog.Tables> used = new LinkedHashMap<>();
  private final Map<TableId, List<SourceRows>> written = new HashMap<>();

  TransactionTables(PgSession session, TargetCatalog catalog, TableId source) {
    this.session = session;
    this.catalog = catalog;
    this.source = source;
  }

  /** Begins a transaction on every table that may have rows of the source. */
  Collection<TargetCatalog.Tables> beginDelete() {
    catalog.tablesOf(source).forEach(id -> used.put(id, requireNonNull(catalog.find(id))));
    TargetCatalog.beginWriting(session, used.values());
    return used.values();
  }

  /**
   * Creates what the parts need, and begins a transaction on their tables. No table is made for
   * parts without rows. In the tree model each part is of one device.
   */
  <T> List<Share<T>> beginWrite(
      List<T> parts, Function<T, SourceRows> rowsOf, Function<T, DeviceKey> deviceOf)
      throws SQLException {
    Map<TableId, List<T>> byTable = Map.of(source, parts);
    if (catalog.router.splits(source)) {
      catalog.settle(session, source, parts.stream().map(deviceOf).collect(toSet()));
      byTable = new LinkedHashMap<>();
      for (T part : parts) {
        TableId table = catalog.router.tableOf(source, deviceOf.apply(part));
        byTable.computeIfAbsent(table, any -> new ArrayList<>()).add(part);
      }
    }
    List<Share<T>> shares = new ArrayList<>();
    for (Map.Entry<TableId, List<T>> share : byTable.entrySet()) {
      TableId id = share.getKey();
      List<SourceRows> rows = share.getValue().stream().map(rowsOf).toList();
      if (catalog.find(id) != null || rows.stream().anyMatch(some -> some.size() > 0)) {
        TargetCatalog.Tables tables = catalog.ensureColumns(session, id, rows);
        used.put(id, tables);
        written.put(id, rows);
        shares.add(new Share<>(tables, share.getValue()));
      }
    }
    TargetCatalog.beginWriting(session, used.values());
    return shares;
  }

  /** Call it after the rollback. Returns whether a table had changed since it was read. */
  boolean reloadAfter(SQLException failure) throws SQLException {
    boolean changed = false;
    for (Map.Entry<TableId, TargetCatalog.Tables> table : used.entrySet()) {
      changed |= catalog.reloadAfter(session, table.getKey(), table.getValue(), failure);
    }
    return changed;
  }

  /** A partition is looked for only once a write has failed, so that the others pay nothing. */
  void addPartitions() throws SQLException {
    for (Map.Entry<TableId, List<SourceRows>> table : written.entrySet()) {
      catalog.addPartitions(session, table.getKey(), table.getValue());
    }
  }
}
