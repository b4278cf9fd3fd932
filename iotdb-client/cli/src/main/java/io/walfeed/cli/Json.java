package io.walfeed.cli;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import io.walfeed.client.RegionStream;
import java.util.Collection;
import java.util.function.Function;

/** JSON output: one value a line, which is safe on a terminal and exact in every reader. */
final class Json {
  private static final Gson GSON =
      new GsonBuilder().disableHtmlEscaping().serializeNulls().create();
  private static final long MAX_EXACT_IN_DOUBLE = (1L << 53) - 1;

  private Json() {}

  static String line(JsonElement value) {
    // What this escapes can only be inside a string, where the escape means the same.
    return Text.forTerminal(GSON.toJson(value));
  }

  /** A string where a reader that holds numbers as doubles would round it. */
  static JsonPrimitive integer(long value) {
    boolean exact = value >= -MAX_EXACT_IN_DOUBLE && value <= MAX_EXACT_IN_DOUBLE;
    return exact ? new JsonPrimitive(value) : new JsonPrimitive(Long.toString(value));
  }

  static <T> JsonArray array(Collection<T> items, Function<T, JsonElement> convert) {
    JsonArray array = new JsonArray();
    items.forEach(item -> array.add(convert.apply(item)));
    return array;
  }

  static JsonArray strings(Collection<String> items) {
    return array(items, JsonPrimitive::new);
  }

  static JsonObject stream(RegionStream stream, String database) {
    JsonObject json = new JsonObject();
    json.addProperty("database", database);
    json.addProperty("region", stream.region());
    json.addProperty("node", stream.node());
    return json;
  }
}
