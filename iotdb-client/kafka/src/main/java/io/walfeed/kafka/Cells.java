package io.walfeed.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.client.Column;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.connect.data.Date;
import org.apache.kafka.connect.data.Schema;
import org.apache.tsfile.enums.TSDataType;
import org.jspecify.annotations.Nullable;

/** Turns IoTDB's types and values into Connect's. */
final class Cells {
  private static final Schema OPTIONAL_DATE = Date.builder().optional().build();
  private static final char REPLACEMENT = 0xFFFD;

  /** As stored: a DATE that is not in the calendar, or text that is not UTF-8. */
  record Raw(Schema schema, Object value) {}

  private Cells() {}

  static Schema schema(TSDataType type) {
    return switch (type) {
      case BOOLEAN -> Schema.OPTIONAL_BOOLEAN_SCHEMA;
      case INT32 -> Schema.OPTIONAL_INT32_SCHEMA;
      case INT64, TIMESTAMP -> Schema.OPTIONAL_INT64_SCHEMA;
      case FLOAT -> Schema.OPTIONAL_FLOAT32_SCHEMA;
      case DOUBLE -> Schema.OPTIONAL_FLOAT64_SCHEMA;
      case DATE -> OPTIONAL_DATE;
      case TEXT, STRING -> Schema.OPTIONAL_STRING_SCHEMA;
      default -> Schema.OPTIONAL_BYTES_SCHEMA;
    };
  }

  /** The value, a {@link Raw}, or null if none was written. Without a schema, a date is text. */
  static @Nullable Object value(Column column, int row, boolean hasSchema) {
    if (column.isNull(row)) {
      return null;
    }
    return switch (column.type()) {
      case DATE -> date(column, row, hasSchema);
      case TEXT, STRING -> text(column, row);
      default -> column.getObject(row);
    };
  }

  private static Object date(Column column, int row, boolean hasSchema) {
    try {
      LocalDate date = column.getDate(row);
      return hasSchema
          ? new java.util.Date(TimeUnit.DAYS.toMillis(date.toEpochDay()))
          : date.toString();
    } catch (DateTimeException e) {
      return new Raw(Schema.OPTIONAL_INT32_SCHEMA, column.getInt(row));
    }
  }

  private static Object text(Column column, int row) {
    String text = column.getString(row);
    if (text.indexOf(REPLACEMENT) < 0) {
      return text;
    }
    byte[] bytes = column.getBytes(row);
    return Arrays.equals(bytes, text.getBytes(UTF_8))
        ? text
        : new Raw(Schema.OPTIONAL_BYTES_SCHEMA, bytes);
  }
}
