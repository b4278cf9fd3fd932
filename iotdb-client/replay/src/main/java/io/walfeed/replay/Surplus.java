package io.walfeed.replay;

import static java.util.stream.Collectors.joining;

import io.walfeed.replay.ErasePolicy.Verdict;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the points that the target has and a copy's chunk lacks, erases those that a policy allows,
 * and counts them all. It works within one transaction.
 */
final class Surplus {
  private static final int PAGE_POINTS = 262_144;
  private static final int PAGE_TIMES = 16_384;
  private static final int NARROW_PAGE_TIMES = 1_024;

  /**
   * Where the target holds a measurement's values.
   *
   * @param column null in the narrow layout. A series that changed its type can have several.
   */
  private record Slot(String measurement, Table.@Nullable Column column) {}

  /** The target's values at one time. */
  private record Held(long time, List<Slot> slots) {}

  private final Link link;
  private final Table table;
  private final Applier.Chunk chunk;
  private final ErasePolicy policy;
  private final List<Table.Column> fields;
  private final Map<String, Values> returned = new HashMap<>();
  private final long[] counts = new long[Verdict.values().length];
  private final List<Long> rowsToErase = new ArrayList<>();
  private final Map<Slot, List<Long>> pointsToErase = new LinkedHashMap<>();

  Surplus(Link link, Table table, Applier.Chunk chunk, ErasePolicy policy) {
    this.link = link;
    this.table = table;
    this.chunk = chunk;
    this.policy = policy;
    fields = table.fields();
    for (Values column : chunk.rows().columns()) {
      if (column.id.isField()) {
        returned.put(column.id.name(), column);
      }
    }
  }

  SurplusCount resolve() throws SQLException {
    int limit =
        table.narrow()
            ? NARROW_PAGE_TIMES
            : Math.min(PAGE_TIMES, PAGE_POINTS / (fields.size() + 1) + 1);
    long from = chunk.startTime();
    while (true) {
      List<Held> page = page(from, limit);
      page.forEach(this::judge);
      erase();
      if (page.size() < limit || page.get(limit - 1).time >= chunk.endTime()) {
        return new SurplusCount(
            counts[Verdict.ERASE.ordinal()],
            counts[Verdict.PAST_TTL.ordinal()],
            counts[Verdict.UNEXPLAINED.ordinal()],
            counts[Verdict.REPLICA_MISSING.ordinal()]);
      }
      from = page.get(limit - 1).time + 1;
    }
  }

  private List<Held> page(long from, int limit) throws SQLException {
    String time = "t." + table.time().sql();
    Where where = new Where(table).device(chunk.device()).between(from, chunk.endTime());
    String number = time;
    if (table.time().type() != PgType.BIGINT) {
      number = "(extract(epoch FROM " + time + ") * " + table.precision().perSecond() + ")::bigint";
      where.and("isfinite(" + time + ")");
    }
    String held =
        table.narrow()
            ? "array_agg(" + table.column(ColumnId.MEASUREMENT).sql() + "::text)"
            : fields.stream()
                .map(field -> field.sql() + " IS NOT NULL")
                .collect(joining(", ", "ARRAY[", "]::boolean[]"));
    return link.query(
        String.format(
            "SELECT %s, %s FROM %s t%s%s ORDER BY %s LIMIT %s",
            number,
            held,
            table.sql(),
            where,
            table.narrow() ? " GROUP BY " + time : "",
            time,
            limit),
        this::held,
        where.parameters());
  }

  private Held held(ResultSet row) throws SQLException {
    Object[] array = (Object[]) row.getArray(2).getArray();
    List<Slot> slots = new ArrayList<>();
    for (int i = 0; i < array.length; i++) {
      if (array[i] instanceof String name) {
        slots.add(new Slot(name, null));
      } else if (Boolean.TRUE.equals(array[i])) {
        slots.add(new Slot(fields.get(i).id().name(), fields.get(i)));
      }
    }
    return new Held(row.getLong(1), slots);
  }

  private void judge(Held held) {
    int row = Arrays.binarySearch(chunk.rows().times(), held.time);
    if (held.slots.isEmpty() && row < 0) {
      Verdict verdict = policy.judge(null, held.time);
      counts[verdict.ordinal()]++;
      if (verdict == Verdict.ERASE) {
        rowsToErase.add(held.time);
      }
      return;
    }
    List<Slot> erased = new ArrayList<>();
    Verdict kept = Verdict.UNSELECTED;
    for (Slot slot : held.slots) {
      if (isReturned(slot, row)) {
        continue;
      }
      Verdict verdict = policy.judge(slot.measurement, held.time);
      if (verdict == Verdict.ERASE) {
        erased.add(slot);
      } else if (table.narrow()) {
        counts[verdict.ordinal()]++;
      } else if (verdict.compareTo(kept) > 0) {
        kept = verdict;
      }
    }
    counts[kept.ordinal()]++;
    counts[Verdict.ERASE.ordinal()] += table.narrow() ? erased.size() : Math.min(1, erased.size());
    if (row < 0 && erased.size() == held.slots.size()) {
      rowsToErase.add(held.time);
    } else {
      erased.forEach(
          slot -> pointsToErase.computeIfAbsent(slot, any -> new ArrayList<>()).add(held.time));
    }
  }

  /** If it is returned with another type, writing the chunk replaces it. */
  private boolean isReturned(Slot slot, int row) {
    Values values = returned.get(slot.measurement);
    return values != null && row >= 0 && values.has(row);
  }

  private void erase() throws SQLException {
    if (!rowsToErase.isEmpty()) {
      update("DELETE FROM " + table.sql(), at(rowsToErase));
    }
    for (Map.Entry<Slot, List<Long>> points : pointsToErase.entrySet()) {
      Where where = at(points.getValue());
      Slot slot = points.getKey();
      if (slot.column == null) {
        update("DELETE FROM " + table.sql(), where.is(ColumnId.MEASUREMENT, slot.measurement));
      } else {
        update("UPDATE " + table.sql() + " SET " + slot.column.sql() + " = NULL", where);
      }
    }
    rowsToErase.clear();
    pointsToErase.clear();
  }

  private void update(String statement, Where where) throws SQLException {
    link.updateInBulk(statement + where, List.of(where.parameters()));
  }

  private Where at(List<Long> times) throws UnholdableException {
    Cells cells = new Cells(table.time().knownType());
    for (int i = 0; i < times.size(); i++) {
      cells.set(i, ValueType.encode(times.get(i), cells.type, table.precision()));
    }
    return new Where(table)
        .device(chunk.device())
        .and(
            table.time().sql() + " = ANY (" + cells.placeholder() + ")",
            cells.toArray(times.size()));
  }
}
