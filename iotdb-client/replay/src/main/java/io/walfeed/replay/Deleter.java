package io.walfeed.replay;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.walfeed.protocol.Event;
import java.sql.SQLException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Repeats one of the feed's deletes on one table, within one transaction. */
final class Deleter {
  private final Link link;
  private final Table table;
  private final @Nullable Latest latest;
  private long changedRows;

  Deleter(Link link, Table table, @Nullable Latest latest) {
    this.link = link;
    this.table = table;
    this.latest = latest;
  }

  /** The names of the fields that the device may have values in. */
  static List<String> measurements(Link link, Table table, Key device) throws SQLException {
    if (!table.narrow()) {
      return table.fields().stream().map(field -> field.id().name()).toList();
    }
    Where where = new Where(table).device(device);
    return link.query(
        String.format(
            "SELECT DISTINCT %s FROM %s%s",
            table.column(ColumnId.MEASUREMENT).sql(), table.sql(), where),
        row -> row.getString(1),
        where.parameters());
  }

  /**
   * Repeats a delete on the rows that came through the region, and on copied ones.
   *
   * @return the number of rows that were removed, or that lost a value
   */
  long apply(Event event, int region) throws SQLException {
    if (!table.columns().containsKey(ColumnId.DEVICE)) {
      Function<Table, Where> rows =
          on -> {
            Where where = new Where(on).between(event.startTime(), event.endTime());
            event.tags().forEach(t -> where.is(ColumnId.tag(requireNonNull(t.name())), t.value()));
            return where;
          };
      delete(rows, event.columns().isEmpty() ? null : event.columns(), region);
      return changedRows;
    }
    List<Key> known = null;
    for (String path : event.paths()) {
      PathPattern pattern = new PathPattern(path);
      String exact = pattern.exactDevice();
      if (exact == null && known == null) {
        known = table.devices(link);
      }
      List<String> devices =
          exact != null
              ? List.of(exact)
              : requireNonNull(known).stream()
                  .map(Key::path)
                  .filter(pattern::matchesDevice)
                  .toList();
      delete(
          on ->
              new Where(on)
                  .in(ColumnId.DEVICE, devices)
                  .between(event.startTime(), event.endTime()),
          pattern.matchesEveryMeasurement() ? null : matching(pattern, devices),
          region);
    }
    return changedRows;
  }

  private Set<String> matching(PathPattern pattern, List<String> devices) throws SQLException {
    String exact = pattern.exactMeasurement();
    if (exact != null) {
      return Set.of(exact);
    }
    Set<String> names = new HashSet<>();
    for (String device : devices) {
      names.addAll(measurements(link, table, Key.device(device)));
    }
    names.removeIf(name -> !pattern.matchesMeasurement(name));
    return names;
  }

  /** Null names stand for whole rows. */
  private void delete(Function<Table, Where> rows, @Nullable Collection<String> names, int region)
      throws SQLException {
    String column = table.column(ColumnId.REGION).sql();
    Supplier<Where> ofRegion =
        () -> rows.apply(table).and("(" + column + " = ? OR " + column + " IS NULL)", region);
    if (names == null) {
      deleteRows(ofRegion.get());
    } else {
      List<Table.Column> erased =
          table.where(
              id ->
                  names.contains(id.name())
                      && (id.role() == ColumnId.Role.ATTRIBUTE
                          || (id.isField() && !table.narrow())));
      if (table.narrow()) {
        deleteRows(ofRegion.get().in(ColumnId.MEASUREMENT, names));
      } else if (erased.stream().anyMatch(field -> field.id().isField())) {
        Where emptied = ofRegion.get();
        table.fields().stream()
            .filter(field -> !erased.contains(field))
            .forEach(kept -> emptied.and(kept.sql() + " IS NULL"));
        deleteRows(emptied);
      }
      setNull(erased, ofRegion.get());
    }
    if (latest != null) {
      latest.refresh(
          on -> names == null ? rows.apply(on) : rows.apply(on).in(ColumnId.MEASUREMENT, names));
    }
  }

  private void deleteRows(Where where) throws SQLException {
    changedRows += link.update("DELETE FROM " + table.sql() + where, where.parameters());
  }

  private void setNull(List<Table.Column> columns, Where where) throws SQLException {
    if (columns.isEmpty()) {
      return;
    }
    where.and("NOT ROW(" + Table.list(columns, "") + ") IS NULL");
    String nulls = columns.stream().map(column -> column.sql() + " = NULL").collect(joining(", "));
    changedRows +=
        link.update("UPDATE " + table.sql() + " SET " + nulls + where, where.parameters());
  }
}
