package io.walfeed.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Writes a row that PostgreSQL refused as JSON, with nothing lost. */
final class Rejects {
  private Rejects() {}

  /** The result has only characters that the database can hold. */
  static String toJson(Rows rows, int row, Encoding encoding) {
    JsonObject key = new JsonObject();
    rows.devices()[row]
        .values()
        .forEach(
            (id, value) -> key.addProperty(encoding.escape(id.name()), encoding.escape(value)));
    JsonObject values = new JsonObject();
    for (Values column : rows.columns()) {
      if (column.has(row)) {
        values.add(encoding.escape(column.id.name()), toJson(column, row, encoding));
      }
    }
    JsonObject json = new JsonObject();
    json.add("key", key);
    json.addProperty("time", rows.times()[row]);
    json.add("values", values);
    return json.toString();
  }

  private static JsonObject toJson(Values column, int row, Encoding encoding) {
    JsonObject json = new JsonObject();
    json.addProperty("type", column.type.name());
    String text = text(column, row, encoding);
    if (text != null) {
      json.addProperty("text", text);
    } else {
      json.addProperty("hex", HexFormat.of().formatHex(column.bytes(row)));
    }
    return json;
  }

  /** Null for bytes that PostgreSQL's JSON operators could not return as text. */
  private static @Nullable String text(Values column, int row, Encoding encoding) {
    return switch (column.type) {
      case BOOLEAN -> String.valueOf(column.number(row) != 0);
      case FLOAT -> String.valueOf(Float.intBitsToFloat((int) column.number(row)));
      case DOUBLE -> String.valueOf(Double.longBitsToDouble(column.number(row)));
      case INT32, INT64, TIMESTAMP, DATE -> String.valueOf(column.number(row));
      case BLOB -> null;
      case TEXT -> {
        String text = new String(column.bytes(row), UTF_8);
        boolean intact = Arrays.equals(text.getBytes(UTF_8), column.bytes(row));
        yield intact && encoding.holds(text) ? text : null;
      }
    };
  }
}
