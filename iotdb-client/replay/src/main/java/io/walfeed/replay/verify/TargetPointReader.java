package io.walfeed.replay.verify;

import static io.walfeed.replay.verify.RangeChecksums.seed;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.model.TimeRange;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.schema.TargetTable;
import io.walfeed.replay.schema.WhereClause;
import io.walfeed.replay.verify.SourceChecksums.OfDevice;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Reads devices' points from the target, in the form in which IoTDB would return them. */
final class TargetPointReader {
  /** PostgreSQL's binary form of a time counts microseconds from here. */
  private static final long EPOCH_MICROS =
      Instant.parse("2000-01-01T00:00:00Z").toEpochMilli() * 1000;

  private final TargetTable table;

  private final List<TargetTable.Column> fields;
  private final long[] seeds;
  private final Map<DeviceKey, RangeChecksums> found = new HashMap<>();

  /** One device's checksums, and the type that each of its series now has in IoTDB. */
  private final class Device {
    final RangeChecksums checksums;
    final Map<String, DataType> types;

    /** By field, in the wide layout. */
    final DataType[] fieldTypes;

    Device(OfDevice source) {
      types = source.types();
      checksums = source.checksums().counterpart();
      fieldTypes =
          fields.stream().map(field -> typeOf(field.id().name(), field)).toArray(DataType[]::new);
      found.put(source.device().key(), checksums);
    }

    DataType typeOf(String name, TargetTable.Column field) {
      return types.getOrDefault(name, field.valueType());
    }
  }

  TargetPointReader(TargetTable table) {
    this.table = table;

    fields = table.fields();
    seeds = fields.stream().mapToLong(f -> seed(f.id().name(), f.valueType())).toArray();
  }

  /** Call it once, with devices of one query. */
  Map<DeviceKey, RangeChecksums> read(PgSession session, List<OfDevice> devices)
      throws SQLException {
    StringJoiner select = new StringJoiner(", ");
    fields.forEach(field -> select.add(expression(field)));
    select.add(expression(table.time()));
    if (table.narrow()) {
      select.add(table.column(ColumnId.MEASUREMENT).sql());
    }
    if (table.isTree() && devices.size() > 1) {
      Map<String, Device> byPath = new HashMap<>();
      devices.forEach(source -> byPath.put(source.device().key().path(), new Device(source)));
      int pathAt = fields.size() + (table.narrow() ? 3 : 2);
      select.add(table.column(ColumnId.DEVICE).sql());
      WhereClause where = inTimes(devices.get(0)).in(ColumnId.DEVICE, byPath.keySet());
      scan(
          session,
          select,
          where,
          row -> add(row, requireNonNull(byPath.get(row.getString(pathAt)))));
      return found;
    }
    for (OfDevice source : devices) {
      Device device = new Device(source);
      scan(session, select, inTimes(source).device(source.device().key()), row -> add(row, device));
    }
    return found;
  }

  private WhereClause inTimes(OfDevice source) {
    TimeRange times = source.times();
    WhereClause where = new WhereClause(table);
    return times.equals(TimeRange.ALL) ? where : where.between(times.first(), times.last());
  }

  private void scan(
      PgSession session, StringJoiner select, WhereClause where, PgSession.RowSink sink)
      throws SQLException {
    session.scanInBinary(
        "SELECT " + select + " FROM " + table.sql() + where, sink, where.parameters());
  }

  /** Each value is converted to the type that its series now has in IoTDB. */
  private void add(ResultSet row, Device device) throws SQLException {
    long time = value(row, fields.size() + 1, table.time());
    for (int i = 0; i < fields.size(); i++) {
      TargetTable.Column field = fields.get(i);
      long value = value(row, i + 1, field);
      if (!row.wasNull()) {
        String name = table.narrow() ? row.getString(fields.size() + 2) : field.id().name();
        DataType type = table.narrow() ? device.typeOf(name, field) : device.fieldTypes[i];
        if (field.isNumeric()) {
          device.checksums.add(seed(name, type), time, fromDecimal(row.getString(i + 1), type));
        } else if (type == field.valueType()) {
          device.checksums.add(table.narrow() ? seed(name, type) : seeds[i], time, value);
        } else {
          OptionalLong converted = convert(value, field.valueType(), type);
          DataType compared = converted.isPresent() ? type : field.valueType();
          device.checksums.add(seed(name, compared), time, converted.orElse(value));
        }
      }
    }
  }

  /** Times and dates are not converted by the replay's code, so that a fault in that shows. */
  private String expression(TargetTable.Column column) {
    if (column.type() == PgType.TIMESTAMPTZ) {
      // extract() computes in decimals, which takes longer than reading the row.
      return "timestamptz_send(" + column.sql() + ")";
    }
    if (column.type() == PgType.DATE) {
      return "to_char(" + column.sql() + ", 'YYYYMMDD')::integer";
    }
    return column.type() == null || column.isNumeric() ? column.sql() + "::text" : column.sql();
  }

  private long value(ResultSet row, int index, TargetTable.Column column) throws SQLException {
    return switch (Objects.requireNonNullElse(column.type(), PgType.TEXT)) {
      case BOOLEAN -> row.getBoolean(index) ? 1 : 0;
      case INTEGER, BIGINT, DATE -> row.getLong(index);
      case TIMESTAMPTZ -> time(row.getBytes(index));
      case REAL -> Float.floatToIntBits(row.getFloat(index));
      case DOUBLE -> Double.doubleToLongBits(row.getDouble(index));
      case TEXT, BYTEA -> {
        byte[] bytes = row.getBytes(index);
        yield bytes == null ? 0 : RangeChecksums.hash(bytes);
      }
    };
  }

  private long time(byte @Nullable [] sent) {
    long micros = sent == null ? 0 : ByteBuffer.wrap(sent).getLong();
    // Each order of the two steps would overflow at one end of the other unit's range.
    return table.precision() == TimeUnit.MILLISECONDS
        ? micros / 1000 + EPOCH_MICROS / 1000
        : table.precision().convert(micros + EPOCH_MICROS, TimeUnit.MICROSECONDS);
  }

  /**
   * What IoTDB returns for an older value once its series' type has been altered; empty if IoTDB
   * has no such conversion. The feed does not carry this, so the target keeps the value as written.
   */
  private static OptionalLong convert(long value, DataType from, DataType to) {
    boolean integral = from == DataType.INT32 || from.storedAs() == DataType.INT64;
    if (from.storedAs() == to.storedAs() && to.width() == DataType.VARIABLE) {
      return OptionalLong.of(value);
    }
    if (to == DataType.TEXT) {
      String text = from == DataType.DATE ? isoDate(value) : ColumnValues.format(value, from);
      return OptionalLong.of(RangeChecksums.hash(text.getBytes(UTF_8)));
    }
    if (integral && to.storedAs() == DataType.INT64) {
      return OptionalLong.of(value);
    }
    if (from == DataType.INT32 && to == DataType.FLOAT) {
      return OptionalLong.of(Float.floatToIntBits((float) value));
    }
    if (to == DataType.DOUBLE && (integral || from == DataType.FLOAT)) {
      double widened = integral ? (double) value : (double) Float.intBitsToFloat((int) value);
      return OptionalLong.of(Double.doubleToLongBits(widened));
    }
    return narrow(value, from, to, integral);
  }

  /** A column may be wider than its series. Then it must hold the very same number. */
  private static OptionalLong narrow(long value, DataType from, DataType to, boolean integral) {
    if (integral && to == DataType.INT32) {
      return OptionalLong.of(value);
    }
    if (!integral && from != DataType.FLOAT && from != DataType.DOUBLE) {
      return OptionalLong.empty();
    }
    double number =
        integral
            ? (double) value
            : from == DataType.FLOAT
                ? Float.intBitsToFloat((int) value)
                : Double.longBitsToDouble(value);
    if (to == DataType.FLOAT && Double.compare((float) number, number) == 0) {
      return OptionalLong.of(Float.floatToIntBits((float) number));
    }
    boolean whole = Double.compare((double) (long) number, number) == 0;
    return whole && (to == DataType.INT32 || to == DataType.INT64)
        ? OptionalLong.of((long) number)
        : OptionalLong.empty();
  }

  /** A numeric has no type of IoTDB's, so it is read as its series' type. */
  private static long fromDecimal(String text, DataType type) {
    if (type == DataType.FLOAT) {
      return Float.floatToIntBits(Float.parseFloat(text));
    }
    if (type == DataType.DOUBLE) {
      return Double.doubleToLongBits(Double.parseDouble(text));
    }
    try {
      return new BigDecimal(text).longValueExact();
    } catch (ArithmeticException | NumberFormatException e) {
      return RangeChecksums.hash(text.getBytes(UTF_8));
    }
  }

  private static String isoDate(long d) {
    return String.format(Locale.ROOT, "%04d-%02d-%02d", d / 10_000, d / 100 % 100, d % 100);
  }
}
