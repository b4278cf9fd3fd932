package io.walfeed.replay.write;

import static java.util.Objects.requireNonNull;

import io.walfeed.common.PathPattern;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.TableId;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.schema.TargetCatalog;
import io.walfeed.replay.schema.TargetTable;
import io.walfeed.replay.schema.WhereClause;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Repeats one of the feed's deletes on one table. It removes only what came through the delete's
 * own region, or by backfill, since other regions' changes have no order with it.
 */
record DeleteWriter(
    PgSession session, TableId source, TargetCatalog.Tables tables, PointSet points, int region) {
  /** Returns the number of rows that were removed, or that lost a value. */
  long apply() throws SQLException {
    if (!tables.main().isTree()) {
      return delete(this::matchingTags, points.columns().isEmpty() ? null : points.columns());
    }
    List<PathPattern> patterns = points.paths().stream().map(PathPattern::new).toList();
    boolean exact = patterns.stream().allMatch(pattern -> pattern.exactDevice() != null);
    List<DeviceKey> known = exact ? List.of() : tables.main().devices(session);
    long changed = 0;
    for (PathPattern pattern : patterns) {
      String only = pattern.exactDevice();
      List<String> matched =
          only != null
              ? List.of(only)
              : known.stream().map(DeviceKey::path).filter(pattern::matchesDevice).toList();
      // A mapped table may also have devices of other databases, which have deletes of their own.
      List<String> devices = matched.stream().filter(source::contains).toList();
      Set<String> names = pattern.matchesEveryMeasurement() ? null : matching(pattern, devices);
      changed += delete(on -> inTimeRange(on).in(ColumnId.DEVICE, devices), names);
    }
    return changed;
  }

  private WhereClause inTimeRange(TargetTable on) {
    return new WhereClause(on).between(points.startTime(), points.endTime());
  }

  private WhereClause matchingTags(TargetTable on) {
    WhereClause where = inTimeRange(on);
    points.tags().forEach(tag -> where.is(ColumnId.tag(requireNonNull(tag.name())), tag.value()));
    return where;
  }

  private Set<String> matching(PathPattern pattern, List<String> devices) throws SQLException {
    String exact = pattern.exactMeasurement();
    if (exact != null) {
      return Set.of(exact);
    }
    Set<String> names = new HashSet<>();
    for (String device : devices) {
      names.addAll(tables.main().measurements(session, DeviceKey.device(device)));
    }
    names.removeIf(name -> !pattern.matchesMeasurement(name));
    return names;
  }

  /** Deletes the named measurements of the rows, or the whole rows if the names are null. */
  private long delete(Function<TargetTable, WhereClause> rows, @Nullable Collection<String> names)
      throws SQLException {
    TargetTable table = tables.main();
    String inRegion = "(%1$s = ? OR %1$s IS NULL)".formatted(table.column(ColumnId.REGION).sql());
    Supplier<WhereClause> own = () -> rows.apply(table).and(inRegion, region);
    long changed = 0;
    if (names == null) {
      changed = own.get().delete(session);
    } else {
      List<TargetTable.Column> nulled =
          table.columnsWhere(
              id -> names.contains(id.name()) && id.isValue() && !(id.isField() && table.narrow()));
      if (table.narrow()) {
        changed = own.get().in(ColumnId.MEASUREMENT, names).delete(session);
      } else if (nulled.stream().anyMatch(column -> column.id().isField())) {
        // A row that would be left without any field is removed.
        WhereClause emptied = own.get();
        table.fields().stream()
            .filter(field -> !nulled.contains(field))
            .forEach(kept -> emptied.and(kept.sql() + " IS NULL"));
        changed = emptied.delete(session);
      }
      if (!nulled.isEmpty()) {
        String hasValue = "NOT ROW(" + TargetTable.list(nulled, "") + ") IS NULL";
        changed += own.get().and(hasValue).setNull(session, nulled);
      }
    }
    LatestValues latest = LatestValues.of(session, tables);
    if (latest != null) {
      latest.refresh(
          on -> names == null ? rows.apply(on) : rows.apply(on).in(ColumnId.MEASUREMENT, names));
    }
    return changed;
  }
}
