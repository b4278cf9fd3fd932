package io.walfeed.replay.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertTrue;

import io.walfeed.common.DataType;
import io.walfeed.replay.model.ColumnId;
import io.walfeed.replay.model.ColumnValues;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.Test;

public class ExactValuesTest {
  private static boolean holds(String column, Object value) {
    DataType type =
        Map.of(
                Integer.class,
                DataType.INT32,
                Long.class,
                DataType.INT64,
                Float.class,
                DataType.FLOAT,
                Double.class,
                DataType.DOUBLE,
                String.class,
                DataType.TEXT)
            .get(value.getClass());
    ColumnValues values =
        new ColumnValues(
            ColumnId.field("v"), column.startsWith("time") ? DataType.TIMESTAMP : type, 1);
    if (value instanceof String text) {
      values.set(0, text.getBytes(UTF_8));
    } else if (value instanceof Float number) {
      values.set(0, Float.floatToRawIntBits(number));
    } else if (value instanceof Double number) {
      values.set(0, Double.doubleToRawLongBits(number));
    } else {
      values.set(0, ((Number) value).longValue());
    }
    return new ExactValues(
            ColumnType.named(column), "v", TimeUnit.MICROSECONDS, PgEncoding.of("UTF8"))
        .holdsEvery(values, 0, 1);
  }

  private static void check(String column, List<?> held, List<?> refused) {
    held.forEach(value -> assertTrue(column + " " + value, holds(column, value)));
    refused.forEach(value -> assertFalse(column + " " + value, holds(column, value)));
  }

  @Test
  public void eachColumnHoldsValuesUpToItsEdge() {
    check("smallint", List.of(32767, -32768L, 3.0), List.of(32768, -32769L, 0.5f));
    check("integer", List.of(-(1L << 31), 7f), List.of(1L << 31, 0x1p31, -0.0, Double.NaN));
    check(
        "bigint",
        List.of(-0x1p63, Integer.MIN_VALUE),
        List.of(0x1p63, 1.5, Float.POSITIVE_INFINITY));
    check("real", List.of(1 << 24, 0.5, -0.0, Double.NaN), List.of((1 << 24) + 1, 0.1, 1e300));
    check(
        "double precision",
        List.of(1L << 53, Long.MIN_VALUE, 0.1f),
        List.of((1L << 53) + 1, Long.MAX_VALUE));
    check(
        "numeric",
        List.of(Long.MAX_VALUE, Double.MIN_VALUE, Double.NEGATIVE_INFINITY),
        List.of(-0.0));
    check(
        "numeric(5,2)",
        List.of(999, -999.99, 0.1f, 0, Float.NaN),
        List.of(1000, 0.125, 999.995, Double.POSITIVE_INFINITY));
    check("numeric(2,-1)", List.of(990), List.of(995, 1000));
    check("character varying(2)", List.of("é😀", ""), List.of("abc", "ab "));
    check("timestamp(3) with time zone", List.of(-1000L), List.of(-1L, 1001L));
  }

  @Test
  public void typesThatPadOrForgetTheZoneAreNotWritten() {
    for (String type :
        List.of("character(3)", "timestamp without time zone", "numeric(3,1)[]", "jsonb")) {
      assertNull(type, ColumnType.named(type));
    }
  }
}
