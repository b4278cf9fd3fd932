package io.walfeed.replay.verify;

import static io.walfeed.replay.verify.RangeChecksums.seed;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import io.walfeed.replay.model.DeviceKey;
import io.walfeed.replay.postgres.PgSession;
import io.walfeed.replay.postgres.PgTime;
import io.walfeed.replay.postgres.PgType;
import io.walfeed.replay.schema.TargetTable;
import io.walfeed.replay.schema.WhereClause;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.StringJoiner;

/** Reads a device's points from the target, in the form in which IoTDB would return them. */
record TargetPointReader(TargetTable table, Map<String, DataType> types) {
  /** Each value is converted to the type that its series now has in IoTDB, by {@link #types}. */
  RangeChecksums read(PgSession session, DeviceKey device, long rangeSeconds) throws SQLException {
    RangeChecksums into = new RangeChecksums(rangeSeconds, table.precision());
    List<TargetTable.Column> fields = table.fields();
    StringJoiner select = new StringJoiner(", ");
    fields.forEach(field -> select.add(expression(field)));
    select.add(expression(table.time()));
    if (table.narrow()) {
      select.add(table.column(ColumnId.MEASUREMENT).sql());
    }
    WhereClause where = new WhereClause(table).device(device);
    long[] seeds = fields.stream().mapToLong(f -> seed(f.id().name(), f.valueType())).toArray();
    PgSession.RowSink sink =
        row -> {
          long time = value(row, fields.size() + 1, table.time());
          for (int i = 0; i < fields.size(); i++) {
            TargetTable.Column field = fields.get(i);
            long value = value(row, i + 1, field);
            if (!row.wasNull()) {
              String name = table.narrow() ? row.getString(fields.size() + 2) : field.id().name();
              DataType type = types.getOrDefault(name, field.valueType());
              if (type == field.valueType()) {
                into.add(table.narrow() ? seed(name, type) : seeds[i], time, value);
              } else {
                OptionalLong converted = convert(value, field.valueType(), type);
                DataType compared = converted.isPresent() ? type : field.valueType();
                into.add(seed(name, compared), time, converted.orElse(value));
              }
            }
          }
        };
    session.scan("SELECT " + select + " FROM " + table.sql() + where, sink, where.parameters());
    return into;
  }

  /** PostgreSQL converts times and dates here, so that a fault in the replay's conversion shows. */
  private String expression(TargetTable.Column column) {
    if (column.type() == PgType.TIMESTAMPTZ) {
      return PgTime.decodeSql(column.sql(), table.precision());
    }
    if (column.type() == PgType.DATE) {
      return "to_char(" + column.sql() + ", 'YYYYMMDD')::integer";
    }
    return column.type() == null ? column.sql() + "::text" : column.sql();
  }

  private static long value(ResultSet row, int index, TargetTable.Column column)
      throws SQLException {
    return switch (Objects.requireNonNullElse(column.type(), PgType.TEXT)) {
      case BOOLEAN -> row.getBoolean(index) ? 1 : 0;
      case INTEGER, BIGINT, TIMESTAMPTZ, DATE -> row.getLong(index);
      case REAL -> Float.floatToIntBits(row.getFloat(index));
      case DOUBLE -> Double.doubleToLongBits(row.getDouble(index));
      case TEXT, BYTEA -> {
        byte[] bytes = row.getBytes(index);
        yield bytes == null ? 0 : RangeChecksums.hash(bytes);
      }
    };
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
    return OptionalLong.empty();
  }

  private static String isoDate(long d) {
    return String.format(Locale.ROOT, "%04d-%02d-%02d", d / 10_000, d / 100 % 100, d % 100);
  }
}
