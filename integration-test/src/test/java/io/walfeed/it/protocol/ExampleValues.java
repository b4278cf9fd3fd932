package io.walfeed.it.protocol;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertTrue;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Compares the page's examples with real messages. Where a real stream, position or epoch differs
 * from the example's, the example's stands for the real one from then on.
 */
final class ExampleValues {
  /** Only the types of these are compared. */
  private static final Pattern VARYING =
      Pattern.compile(
          "agentVersion|clusterId|nodeId|nodes|features|resources|iotdb|createdMs|watermarkMs|distance"
              + "|nowMs|deliveredBytes|retainedBytes");

  private final String page;
  private final Map<JsonElement, JsonElement> real = new HashMap<>();

  ExampleValues(String page) {
    this.page = page;
  }

  private static boolean standsForAnother(String key, JsonElement value) {
    return key.equals("epoch")
        || (value instanceof JsonObject object
            && (object.has("incarnation") || object.has("offset")));
  }

  JsonElement withRealValues(String key, JsonElement example) {
    if (standsForAnother(key, example)) {
      return Objects.requireNonNull(real.get(example), "no reply has had " + example);
    }
    if (example instanceof JsonArray array) {
      JsonArray copy = new JsonArray();
      array.forEach(element -> copy.add(withRealValues(key, element)));
      return copy;
    }
    if (example instanceof JsonObject object) {
      JsonObject copy = new JsonObject();
      object.asMap().forEach((name, value) -> copy.add(name, withRealValues(name, value)));
      return copy;
    }
    return example;
  }

  void assertMatches(String key, JsonElement example, JsonElement actual, boolean exactly) {
    assertNotNull("the reply lacks " + key, actual);
    boolean exact = exactly && !VARYING.matcher(key).matches();
    if (standsForAnother(key, example)) {
      assertEquals(
          key, real.computeIfAbsent(example, first -> actual).toString(), actual.toString());
    } else if (example instanceof JsonObject object) {
      JsonObject found = actual.getAsJsonObject();
      object.asMap().forEach((name, value) -> assertMatches(name, value, found.get(name), exact));
      for (String name : key.equals("attributes") ? Set.<String>of() : found.keySet()) {
        assertTrue(
            "the page does not explain " + name,
            object.has(name) || page.contains("`" + name + "`"));
      }
    } else if (example instanceof JsonArray array) {
      // The sandbox has other tests' groups too.
      List<JsonElement> found = new ArrayList<>(actual.getAsJsonArray().asList());
      found.removeIf(
          one ->
              one instanceof JsonObject object
                  && object.has("topic")
                  && !page.contains(object.get("topic").toString()));
      assertTrue(
          key + ": " + found, exact ? array.size() == found.size() : array.size() <= found.size());
      for (int i = 0; i < array.size(); i++) {
        assertMatches(key, array.get(i), found.get(i), exact);
      }
    } else if (exact) {
      assertEquals(key, example.toString(), actual.toString());
    } else {
      assertEquals(
          key, example.getAsJsonPrimitive().isString(), actual.getAsJsonPrimitive().isString());
    }
  }
}
