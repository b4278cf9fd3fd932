package io.walfeed.cli.output;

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
public final class Json {
  private static final Gson GSON =
      new GsonBuilder().disableHtmlEscaping().serializeNulls().create();
  private static final long MAX_EXACT_IN_DOUBLE = (1L << 53) - 1;

  private Json() {}

  public static String line(JsonElement value) {
    // Unsafe characters occur only inside JSON strings, where forTerminal's escapes are valid JSON.
    return Text.forTerminal(GSON.toJson(value));
  }

  /** A string where a reader that holds numbers as doubles would round it. */
  public static JsonPrimitive integer(long value) {
    boolean exact = value >= -MAX_EXACT_IN_DOUBLE && value <= MAX_EXACT_IN_DOUBLE;
    return exact ? new JsonPrimitive(value) : new JsonPrimitive(Long.toString(value));
  }

  public static <T> JsonArray array(Collection<T> items, Function<T, JsonElement> convert) {
    JsonArray array = new JsonArray();
    items.forEach(item -> array.add(convert.apply(item)));
    return array;
  }

  public static JsonArray strings(Collection<String> items) {
    return array(items, JsonPrimitive::new);
  }

  public static JsonObject stream(RegionStream stream, String database) {
    JsonObject json = new JsonObject();
    json.addProperty("database", database);
    json.addProperty("region", stream.region());
    json.addProperty("node", stream.node());
    return json;
  }
}
