package io.walfeed.replay;

import static java.util.Objects.requireNonNull;

import io.walfeed.client.TopicInfo;
import io.walfeed.client.WalfeedAdmin;
import io.walfeed.client.WalfeedException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * Compares every point that a topic selects in IoTDB with a replay's tables. It changes neither.
 * Attributes are not points, and are left out. A value that was written before its series' type was
 * altered is converted as IoTDB converts it.
 */
public final class Verifier {
  /**
   * A stretch of time in which one device differs.
   *
   * @param table the IoTDB database, with the table in the table model
   * @param until the end, which is not included
   */
  public record Difference(
      String table,
      String device,
      Instant from,
      Instant until,
      long sourcePoints,
      long targetPoints) {}

  /**
   * What was compared.
   *
   * @param points those in IoTDB
   * @param differences how many were reported
   */
  public record Summary(long devices, long points, long differences) {}

  private final ReadSession session;
  private final Precision precision;
  private final long rangeSeconds;
  private final Consumer<Difference> report;
  private long points;
  private long differences;

  private Verifier(
      ReadSession session, Precision precision, long rangeSeconds, Consumer<Difference> report) {
    this.session = session;
    this.precision = precision;
    this.rangeSeconds = rangeSeconds;
    this.report = report;
  }

  /**
   * Compares by count and hash, for each device and time range. Of the options, the source, topic,
   * target and name count. Writes that only a DataNode that is down holds are not compared.
   *
   * @param range whole seconds, up to 100 years
   * @throws ReplayException if either side cannot be read, or IoTDB hides series from the user
   */
  public static Summary verify(ReplayOptions options, Duration range, Consumer<Difference> report)
      throws InterruptedException {
    if (range.getNano() != 0 || range.toSeconds() < 1 || range.toDays() > 36_525) {
      throw new IllegalArgumentException("the range must be whole seconds, from 1 s to 100 years");
    }
    try (WalfeedAdmin admin = WalfeedAdmin.connect(options.source);
        ReadSession target = new ReadSession(options.target)) {
      TopicInfo topic = admin.describe(options.topic);
      Store store =
          target
              .read(
                  link ->
                      Optional.ofNullable(
                          OwnTables.exist(link) ? Store.find(link, options.name) : null))
              .orElseThrow(() -> noReplay(options));
      Identity identity =
          target
              .read(link -> Optional.ofNullable(store.history(link)))
              .orElseThrow(() -> noReplay(options))
              .identity();
      String conflict =
          identity.conflictWith(Feed.identity(topic, identity.schema(), identity.narrow()));
      if (conflict != null) {
        throw new ReplayException("replay " + options.name + " in this target " + conflict);
      }
      Catalog catalog = target.read(link -> Catalog.load(link, store, identity, false));
      IotdbSessions sessions = new IotdbSessions(options.source, new Counters().waits);
      return new Verifier(target, identity.precision(), range.toSeconds(), report)
          .compare(sessions, DataNodes.of(admin.nodes()), new Selection(topic), catalog);
    } catch (SQLException | WalfeedException | StartOver e) {
      throw new ReplayException(Replay.describe(options, e), Replay.causeOf(e));
    }
  }

  private static ReplayException noReplay(ReplayOptions options) {
    return new ReplayException(
        "PostgreSQL at " + options.target + " has no replay named " + options.name);
  }

  private Summary compare(
      IotdbSessions sessions, DataNodes nodes, Selection selection, Catalog catalog)
      throws SQLException, InterruptedException {
    IotdbReader reader = new IotdbReader(sessions, nodes, selection);
    try {
      reader.requireFullView();
      List<Device> devices =
          Device.list(
              reader,
              catalog.ids(),
              table -> session.read(requireNonNull(catalog.find(table)).history()::devices),
              database -> true,
              table -> true);
      for (Device device : devices) {
        Map<String, ValueType> types = new HashMap<>();
        Tally source;
        try {
          source = tally(reader, device, selection, types);
        } catch (StartOver e) {
          // A row may be too large for one answer, and is then read in parts.
          reader.close();
          reader = new IotdbReader(sessions, nodes, selection);
          source = tally(reader, device, selection, types);
        }
        Catalog.Mapped mapped = catalog.find(device.table());
        Tally target =
            mapped == null
                ? new Tally(1)
                : session.read(link -> tally(link, mapped.history(), device.key(), types));
        compare(device, source, target);
      }
      reader.requireFullView();
      return new Summary(devices.size(), points, differences);
    } finally {
      reader.close();
    }
  }

  /** Also notes the type that IoTDB gives each series. */
  private Tally tally(
      IotdbReader reader, Device device, Selection selection, Map<String, ValueType> types)
      throws SQLException, InterruptedException {
    Tally tally = new Tally(rangeSeconds * precision.perSecond());
    device.read(
        reader,
        selection.startTime,
        selection.endTime,
        (rows, last) -> {
          tally.add(rows);
          rows.columns().forEach(column -> types.put(column.id.name(), column.type));
          return true;
        });
    return tally;
  }

  /** Reports neighbouring ranges that differ as one. */
  private void compare(Device device, Tally source, Tally target) {
    Set<Long> ranges = new TreeSet<>(source.ranges());
    ranges.addAll(target.ranges());
    Difference open = null;
    for (long range : ranges) {
      Tally.Sum expected = source.sum(range);
      Tally.Sum found = target.sum(range);
      points += expected.count();
      if (expected.equals(found)) {
        continue;
      }
      Instant from = Instant.ofEpochSecond(range * rangeSeconds);
      boolean adjoins = open != null && open.until.equals(from);
      if (open != null && !adjoins) {
        report.accept(open);
      }
      Difference earlier = adjoins ? open : null;
      differences += adjoins ? 0 : 1;
      open =
          new Difference(
              device.table().toString(),
              device.key().toString(),
              earlier == null ? from : earlier.from,
              from.plusSeconds(rangeSeconds),
              expected.count() + (earlier == null ? 0 : earlier.sourcePoints),
              found.count() + (earlier == null ? 0 : earlier.targetPoints));
    }
    if (open != null) {
      report.accept(open);
    }
  }

  private Tally tally(Link link, Table table, Key device, Map<String, ValueType> sourceTypes)
      throws SQLException {
    Tally tally = new Tally(rangeSeconds * precision.perSecond());
    List<Table.Column> fields = table.fields();
    StringJoiner select = new StringJoiner(", ");
    fields.forEach(field -> select.add(expression(field)));
    select.add(expression(table.time()));
    if (table.narrow()) {
      select.add(table.column(ColumnId.MEASUREMENT).sql());
    }
    Where where = new Where(table).device(device);
    long[] seeds =
        fields.stream().mapToLong(f -> Tally.seed(f.id().name(), f.valueType())).toArray();
    link.scan(
        "SELECT " + select + " FROM " + table.sql() + where,
        row -> {
          long time = value(row, fields.size() + 1, table.time());
          for (int i = 0; i < fields.size(); i++) {
            long value = value(row, i + 1, fields.get(i));
            if (!row.wasNull()) {
              Table.Column field = fields.get(i);
              String name = table.narrow() ? row.getString(fields.size() + 2) : field.id().name();
              ValueType type = sourceTypes.getOrDefault(name, field.valueType());
              if (type == field.valueType()) {
                tally.add(table.narrow() ? Tally.seed(name, type) : seeds[i], time, value);
              } else {
                OptionalLong converted = AlteredValues.convert(value, field.valueType(), type);
                ValueType compared = converted.isPresent() ? type : field.valueType();
                tally.add(Tally.seed(name, compared), time, converted.orElse(value));
              }
            }
          }
        },
        where.parameters());
    return tally;
  }

  /** Reads by other means than the replay writes, so that a fault in those shows. */
  private String expression(Table.Column column) {
    if (column.type() == PgType.TIMESTAMPTZ) {
      return "(extract(epoch FROM " + column.sql() + ") * " + precision.perSecond() + ")::bigint";
    }
    if (column.type() == PgType.DATE) {
      return "to_char(" + column.sql() + ", 'YYYYMMDD')::integer";
    }
    return column.type() == null ? column.sql() + "::text" : column.sql();
  }

  private static long value(ResultSet row, int index, Table.Column column) throws SQLException {
    return switch (Objects.requireNonNullElse(column.type(), PgType.TEXT)) {
      case BOOLEAN -> row.getBoolean(index) ? 1 : 0;
      case INTEGER, BIGINT, TIMESTAMPTZ, DATE -> row.getLong(index);
      case REAL -> Float.floatToIntBits(row.getFloat(index));
      case DOUBLE -> Double.doubleToLongBits(row.getDouble(index));
      case TEXT, BYTEA -> {
        byte[] bytes = row.getBytes(index);
        yield bytes == null ? 0 : Tally.hash(bytes);
      }
    };
  }
}
