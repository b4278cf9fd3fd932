package io.walfeed.replay.write;

import static java.util.stream.Collectors.joining;

import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.postgres.PgColumn;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgTime;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.postgres.UnstorableValueException;
import io.walfeed.replay.schema.TargetTable;
import io.walfeed.replay.schema.WhereClause;
import io.walfeed.replay.write.ErasePolicy.Decision;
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
 * Finds the points that the target has and a backfill's chunk lacks, erases those that the policy
 * allows, and counts them all. It works within one transaction.
 */
final class ExtraRowEraser {
  private static final int PAGE_POINTS = 262_144;
  private static final int PAGE_TIMES = 16_384;
  private static final int NARROW_PAGE_TIMES = 1_024;

  /** A value in the target. A row without any has one point with neither name nor column. */
  private record TargetPoint(@Nullable String measurement, TargetTable.@Nullable Column column) {}

  /** The values that the target has at one time. */
  private record TargetRow(long time, List<TargetPoint> points) {}

  private final PgSession session;
  private final TargetTable table;
  private final TransactionWriter.Chunk chunk;
  private final ErasePolicy policy;
  private final List<TargetTable.Column> fields;
  private final Map<String, ColumnValues> returned = new HashMap<>();
  private final long[] counts = new long[Decision.values().length];
  private final List<Long> rowsToErase = new ArrayList<>();
  private final Map<TargetPoint, List<Long>> pointsToErase = new LinkedHashMap<>();

  ExtraRowEraser(
      PgSession session, TargetTable table, TransactionWriter.Chunk chunk, ErasePolicy policy) {
    this.session = session;
    this.table = table;
    this.chunk = chunk;
    this.policy = policy;
    fields = table.fields();
    chunk.rows().fields().forEach(field -> returned.put(field.id.name(), field));
  }

  EraseCounts run() throws SQLException {
    int wideLimit = Math.min(PAGE_TIMES, PAGE_POINTS / (fields.size() + 1) + 1);
    int limit = table.narrow() ? NARROW_PAGE_TIMES : wideLimit;
    long from = chunk.startTime();
    while (true) {
      List<TargetRow> page = readPage(from, limit);
      page.forEach(this::classify);
      erase();
      if (page.size() < limit || page.get(limit - 1).time >= chunk.endTime()) {
        return new EraseCounts(
            counts[Decision.ERASE.ordinal()],
            counts[Decision.PAST_TTL.ordinal()],
            counts[Decision.UNEXPLAINED.ordinal()],
            counts[Decision.REPLICA_MISSING.ordinal()]);
      }
      from = page.get(limit - 1).time + 1;
    }
  }

  private List<TargetRow> readPage(long from, int limit) throws SQLException {
    String time = "t." + table.time().sql();
    WhereClause where =
        new WhereClause(table).device(chunk.device()).between(from, chunk.endTime());
    String number = time;
    if (table.time().type() != PgType.BIGINT) {
      number = PgTime.decodeSql(time, table.precision());
      where.and("isfinite(" + time + ")");
    }
    String found =
        table.narrow()
            ? "array_agg(" + table.column(ColumnId.MEASUREMENT).sql() + "::text)"
            : fields.stream()
                .map(field -> field.sql() + " IS NOT NULL")
                .collect(joining(", ", "ARRAY[", "]::boolean[]"));
    String select = "SELECT " + number + ", " + found + " FROM " + table.sql() + " t" + where;
    String order = (table.narrow() ? " GROUP BY " + time : "") + " ORDER BY " + time;
    return session.query(select + order + " LIMIT " + limit, this::readRow, where.parameters());
  }

  private TargetRow readRow(ResultSet row) throws SQLException {
    Object[] array = (Object[]) row.getArray(2).getArray();
    List<TargetPoint> points = new ArrayList<>();
    for (int i = 0; i < array.length; i++) {
      if (array[i] instanceof String name) {
        points.add(new TargetPoint(name, null));
      } else if (Boolean.TRUE.equals(array[i])) {
        points.add(new TargetPoint(fields.get(i).id().name(), fields.get(i)));
      }
    }
    return new TargetRow(
        row.getLong(1), points.isEmpty() ? List.of(new TargetPoint(null, null)) : points);
  }

  private void classify(TargetRow found) {
    int row = Arrays.binarySearch(chunk.rows().times(), found.time);

    List<TargetPoint> erased = new ArrayList<>();
    Decision kept = Decision.UNSELECTED;
    for (TargetPoint point : found.points) {
      // A point that is returned with another type counts too: writing the chunk replaces it.
      ColumnValues values = returned.get(point.measurement);
      if (row >= 0 && (point.measurement == null || (values != null && values.has(row)))) {
        continue;
      }
      Decision decision = policy.decide(point.measurement, found.time);
      if (decision == Decision.ERASE) {
        erased.add(point);
      } else if (table.narrow()) {
        counts[decision.ordinal()]++;
      } else if (decision.compareTo(kept) > 0) {
        kept = decision;
      }
    }
    counts[kept.ordinal()]++;
    counts[Decision.ERASE.ordinal()] += table.narrow() ? erased.size() : Math.min(1, erased.size());
    if (row < 0 && erased.size() == found.points.size()) {
      rowsToErase.add(found.time);
    } else {
      erased.forEach(
          point -> pointsToErase.computeIfAbsent(point, any -> new ArrayList<>()).add(found.time));
    }
  }

  private void erase() throws SQLException {
    if (!rowsToErase.isEmpty()) {
      at(rowsToErase).delete(session);
    }
    for (Map.Entry<TargetPoint, List<Long>> entry : pointsToErase.entrySet()) {
      WhereClause where = at(entry.getValue());
      TargetPoint point = entry.getKey();
      if (point.column == null) { // The narrow layout has a row for each point.
        where.is(ColumnId.MEASUREMENT, point.measurement).delete(session);
      } else {
        where.setNull(session, List.of(point.column));
      }
    }
    rowsToErase.clear();
    pointsToErase.clear();
  }

  private WhereClause at(List<Long> times) throws UnstorableValueException {
    PgColumn array = new PgColumn(table.time().knownType());
    for (int i = 0; i < times.size(); i++) {
      array.set(i, PgTime.encode(times.get(i), array.type, table.precision()));
    }
    String inTimes = table.time().sql() + " = ANY (" + array.placeholder() + ")";
    return new WhereClause(table).device(chunk.device()).and(inTimes, array.toArray(times.size()));
  }
}
