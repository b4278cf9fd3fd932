package io.walfeed.replay.schema;

import static java.util.Objects.requireNonNull;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The columns that a table should have, in order, each with the types that its values have. */
public final class WantedColumns {
  private final Map<ColumnId, List<DataType>> types = new LinkedHashMap<>();

  public WantedColumns add(ColumnId id, DataType type) {
    List<DataType> known = types.computeIfAbsent(id, any -> new ArrayList<>(1));
    if (!known.contains(type)) {
      known.add(type);
    }
    return this;
  }

  Set<ColumnId> ids() {
    return types.keySet();
  }

  List<DataType> typesOf(ColumnId id) {
    return requireNonNull(types.get(id));
  }

  boolean isEmpty() {
    return types.isEmpty();
  }

  /** All that a new main table needs, if these columns are written to it. */
  WantedColumns forMainTable(TableId id, boolean narrow) {
    WantedColumns all = base(id, ids(), narrow);
    types.forEach((column, ofColumn) -> ofColumn.forEach(type -> all.add(column, type)));
    return all.add(ColumnId.REGION, DataType.INT32);
  }

  static WantedColumns forLatestTable(TableId id, Collection<ColumnId> ofMainTable) {
    return base(id, ofMainTable, true)
        .add(ColumnId.STREAM, DataType.TEXT)
        .add(ColumnId.POSITION, DataType.TEXT);
  }

  /** For a table of series in the tree model, or else one of devices with these columns. */
  static WantedColumns forMetadataTable(TableId id, List<ColumnId> tagsAndAttributes) {
    WantedColumns columns = new WantedColumns();
    (id.isTree() ? ColumnId.OF_SERIES : tagsAndAttributes)
        .forEach(c -> columns.add(c, DataType.TEXT));
    return columns;
  }

  /** The key with the known tags and levels, the time, and a narrow table's value columns. */
  private static WantedColumns base(TableId id, Collection<ColumnId> known, boolean narrow) {
    WantedColumns columns = new WantedColumns();
    if (id.isTree()) {
      columns.add(ColumnId.DEVICE, DataType.TEXT);
    }
    known.stream()
        .filter(column -> column.role() == ColumnId.Role.TAG || column.isLevel())
        .forEach(column -> columns.add(column, DataType.TEXT));
    if (narrow) {
      columns.add(ColumnId.MEASUREMENT, DataType.TEXT);
    }
    columns.add(ColumnId.TIME, DataType.TIMESTAMP);
    for (PgType type : narrow ? PgType.values() : new PgType[0]) {
      columns.add(ColumnId.valueColumn(type.iotdbType), type.iotdbType);
    }
    return columns;
  }

  /** What the table lacks for these writes. It is null if it does not exist yet. */
  @SuppressWarnings("ReferenceEquality")
  static WantedColumns missing(
      @Nullable TargetTable table, List<SourceRows> writes, boolean narrow, TableRouter router) {
    WantedColumns missing = new WantedColumns();
    boolean hasLevels = router.routesDevices();
    List<ColumnValues> seen = null;
    for (SourceRows rows : writes) {
      if (hasLevels && rows.size() > 0) {
        missing.addTexts(table, router.levelsOf(rows.devices()[rows.from()]).keySet());
      }
      if (rows.columns() == seen && !seen.isEmpty()) {
        // Writes that share their arrays have the same tags too.
        continue;
      }
      seen = rows.columns();
      missing.addTexts(table, rows.tags());
      for (ColumnValues values : rows.columns()) {
        if (!(narrow && values.id.isField())) {
          missing.addValues(table, values, rows.times().length);
        }
      }
    }
    return missing;
  }

  private void addTexts(@Nullable TargetTable table, Collection<ColumnId> ids) {
    for (ColumnId id : ids) {
      if (table == null || !table.columns().containsKey(id)) {
        add(id, DataType.TEXT);
      }
    }
  }

  private void addValues(@Nullable TargetTable table, ColumnValues values, int rows) {
    TargetTable.Column column = table == null ? null : table.columnFor(values.id, values.type);
    if (table == null || column == null) {
      add(values.id, values.type);
    } else if (column.source().type() != values.type
        && !requireNonNull(column.declared()).holdsAll(values.type)
        && !table.exactValues(column).holdsEvery(values, 0, rows)) {
      // The user chose the column's type for other series than this one.
      add(values.id.forType(values.type), values.type);
    }
  }
}
