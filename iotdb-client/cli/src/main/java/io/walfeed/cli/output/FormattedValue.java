package io.walfeed.cli.output;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonPrimitive;
import io.walfeed.client.Column;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.HexFormat;
import java.util.Locale;
import org.apache.tsfile.enums.TSDataType;

/** A value that is not null, as text from which it can be read back exactly. */
record FormattedValue(TSDataType type, String text) {
  static FormattedValue of(Column column, int row) {
    TSDataType type = column.type();
    return switch (type) {
      case BOOLEAN -> new FormattedValue(type, Boolean.toString(column.getBoolean(row)));
      case INT32 -> new FormattedValue(type, Integer.toString(column.getInt(row)));
      case INT64, TIMESTAMP -> new FormattedValue(type, Long.toString(column.getLong(row)));
      case FLOAT -> new FormattedValue(type, Float.toString(column.getFloat(row)));
      case DOUBLE -> new FormattedValue(type, Double.toString(column.getDouble(row)));
      case DATE -> date(column.getInt(row));
      case BLOB -> blob(column.getBytes(row));
      default -> text(type, column.getBytes(row));
    };
  }

  /** From the digits, since IoTDB also stores dates that are not in the calendar. */
  static FormattedValue date(int digits) {
    return new FormattedValue(
        TSDataType.DATE,
        digits < 0
            ? Integer.toString(digits)
            : String.format(
                Locale.ROOT, "%04d-%02d-%02d", digits / 10_000, digits / 100 % 100, digits % 100));
  }

  static FormattedValue blob(byte[] bytes) {
    return new FormattedValue(TSDataType.BLOB, "0x" + HexFormat.of().formatHex(bytes));
  }

  /** IoTDB does not check that text is UTF-8. What is not is shown as a blob. */
  static FormattedValue text(TSDataType type, byte[] bytes) {
    try {
      return new FormattedValue(type, UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString());
    } catch (CharacterCodingException e) {
      return blob(bytes);
    }
  }

  boolean isText() {
    return type == TSDataType.TEXT || type == TSDataType.STRING;
  }

  JsonElement json() {
    return switch (type) {
      case BOOLEAN -> new JsonPrimitive(Boolean.valueOf(text));
      case INT32, INT64, TIMESTAMP -> Json.integer(Long.parseLong(text));
      case FLOAT -> real(Float.valueOf(text));
      case DOUBLE -> real(Double.valueOf(text));
      default -> new JsonPrimitive(text);
    };
  }

  private JsonPrimitive real(Number value) {
    return Double.isFinite(value.doubleValue())
        ? new JsonPrimitive(value)
        : new JsonPrimitive(text);
  }
}
