package io.walfeed.replay.schema;

import static io.walfeed.common.Identifiers.quote;
import static java.util.Objects.requireNonNullElse;

import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.postgres.AlterTable;
import io.walfeed.replay.postgres.PgColumn;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgTime;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.postgres.ReplicaIdentity;
import io.walfeed.replay.postgres.UnstorableValueException;
import java.sql.SQLException;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** Adds the missing partitions to a table that is partitioned by ranges of its time column. */
record Partitions(PgSession session, TargetTable table, String schema, long lengthMs) {
  private static final long DAY_MS = 86_400_000;
  private static final DateTimeFormatter DAY = DateTimeFormatter.ofPattern("uuuuMMdd", Locale.ROOT);
  private static final DateTimeFormatter MINUTE =
      DateTimeFormatter.ofPattern("uuuuMMdd_HHmm", Locale.ROOT);

  private static final String NAME_IF_PARTITIONED =
      """
      SELECT relname FROM pg_partitioned_table JOIN pg_class c ON c.oid = partrelid
      WHERE partrelid = ?::regclass AND partstrat = 'r' AND partnatts = 1 AND partattrs[0] = ?
        AND partdefid = 0
      """;

  /** PostgreSQL shows a partition's bounds only as text. An open end becomes null. */
  private static final String BOUNDS =
      """
      SELECT %s, %s FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid,
        regexp_match(replace(pg_get_expr(relpartbound, c.oid), '''', ''),
                     'FROM \\((.*)\\) TO \\((.*)\\)') bound
      WHERE inhparent = ?::regclass
      """;

  /** Commits each partition, so that no transaction holds the locks of many. */
  void addFor(List<SourceRows> writes) throws SQLException {
    String parent =
        session.queryFirst(
            NAME_IF_PARTITIONED,
            row -> row.getString(1),
            table.sql(),
            table.time().attribute().number());
    if (parent != null) {
      NavigableMap<Long, Long> ranges = existing();
      for (SourceRows rows : writes) {
        for (int row = rows.from(); row < rows.to(); row++) {
          addFor(rows.times()[row], parent, ranges);
        }
      }
    }
    session.commit();
  }

  /** The end of each partition, which is not included, by its start. Both are IoTDB's times. */
  private NavigableMap<Long, Long> existing() throws SQLException {
    NavigableMap<Long, Long> ranges = new TreeMap<>();
    session.scan(
        BOUNDS.formatted(bound(1, Long.MIN_VALUE), bound(2, Long.MAX_VALUE)),
        row -> ranges.put(row.getLong(1), row.getLong(2)),
        table.sql());
    return ranges;
  }

  private String bound(int index, long open) {
    String text = "bound[" + index + "]";
    String time =
        table.time().type() == PgType.BIGINT
            ? text + "::bigint"
            : PgTime.decodeSql(text + "::timestamptz", table.precision());
    return "CASE WHEN %s ~ 'VALUE|infinity' THEN '%d'::bigint ELSE %s END"
        .formatted(text, open, time);
  }

  /** The new partition is cut short where it would overlap one of another length. */
  private void addFor(long time, String parent, NavigableMap<Long, Long> ranges)
      throws SQLException {
    Map.Entry<Long, Long> before = ranges.floorEntry(time);
    if (before != null && (time < before.getValue() || before.getValue() == Long.MAX_VALUE)) {
      return;
    }
    try {
      PgTime.encode(time, table.time().knownType(), table.precision());
    } catch (UnstorableValueException e) {
      // The row is refused for this, and needs no partition.
      return;
    }
    long length = table.precision().convert(lengthMs, TimeUnit.MILLISECONDS);
    long offset = Math.floorMod(time, length);
    long start = time - offset > time ? Long.MIN_VALUE : time - offset;
    long end = time + (length - offset) < time ? Long.MAX_VALUE : time + (length - offset);
    start = before == null ? start : Math.max(start, before.getValue());
    end = Math.min(end, requireNonNullElse(ranges.higherKey(time), Long.MAX_VALUE));
    create(freeName(parent, start), start, end);
    ranges.put(start, end);
  }

  /** Attaching a table blocks no reader of the parent, as CREATE TABLE ... PARTITION OF would. */
  private void create(String partition, long start, long end) throws SQLException {
    String including = " INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING GENERATED";
    session.execute("CREATE TABLE " + partition + " (LIKE " + table.sql() + including + ")");
    String to = end == Long.MAX_VALUE ? "MAXVALUE" : literal(end);
    String bounds = " FOR VALUES FROM (" + literal(start) + ") TO (" + to + ")";
    AlterTable.alter(session, table.sql(), "ATTACH PARTITION " + partition + bounds);
    ReplicaIdentity.setIfMissing(session, partition);
    session.commit();
  }

  private String literal(long time) throws SQLException {
    if (table.time().type() == PgType.BIGINT) {
      return "'" + time + "'";
    }
    Object timestamp = PgColumn.timestamp(PgTime.lowerBound(time, table.precision()));
    return session.queryStrings("SELECT quote_literal(?::timestamptz)", timestamp).get(0);
  }

  private String freeName(String parent, long start) throws SQLException {
    long startMs = table.precision().toMillis(start);
    DateTimeFormatter format = lengthMs % DAY_MS == 0 && startMs % DAY_MS == 0 ? DAY : MINUTE;
    String name =
        parent + "_" + format.format(Instant.ofEpochMilli(startMs).atZone(ZoneOffset.UTC));
    for (Iterator<String> names = PgNames.candidates(List.of(name), name); ; ) {
      String sql = quote(schema) + "." + quote(names.next());
      if (session.queryLong("SELECT count(to_regclass(?)) + count(to_regtype(?))", sql, sql) == 0) {
        return sql;
      }
    }
  }
}
