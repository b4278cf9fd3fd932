package io.walfeed.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A message is a version byte and a JSON object. Unknown fields are ignored, so a release may add
 * some without a new version.
 */
public final class VersionedJson {

  private static final int DEEPEST_NESTING = 32;
  private static final int LONGEST_CAUSE = 200;

  private final byte version;
  private final Gson gson;

  private VersionedJson(int version, GsonBuilder builder) {
    this.version = (byte) version;
    this.gson = builder.disableHtmlEscaping().create();
  }

  /** For requests and replies, whose keys are the names of their fields. */
  public static VersionedJson forWire(int version) {
    return new VersionedJson(version, new GsonBuilder());
  }

  /**
   * For a stored format. Each field must name its key with {@link StoredAs}, so that renaming it in
   * the code cannot change what is stored. Enums are refused for the same reason.
   */
  public static VersionedJson forStorage(int version) {
    return new VersionedJson(
        version, new GsonBuilder().setFieldNamingStrategy(VersionedJson::storedKey));
  }

  private static String storedKey(Field field) {
    StoredAs key = field.getAnnotation(StoredAs.class);
    if (key == null || field.getType().isEnum()) {
      throw new IllegalStateException(
          "a stored field needs @StoredAs, and cannot be an enum: " + field);
    }
    return key.value();
  }

  public ByteBuffer encode(Object message) {
    byte[] json = gson.toJson(message).getBytes(UTF_8);
    return ByteBuffer.allocate(1 + json.length).put(version).put(json).flip();
  }

  /**
   * Reads all that remains of the buffer, without moving it.
   *
   * @throws IllegalArgumentException if it is not a message of that type and of our version
   */
  public <T> T decode(ByteBuffer message, Class<T> type) {
    ByteBuffer in = message.duplicate();
    if (!in.hasRemaining()) {
      throw new IllegalArgumentException("the message is empty");
    }
    byte found = in.get();
    if (found != version) {
      throw new IllegalArgumentException(
          "the message has version " + found + ", and this release reads version " + version);
    }
    byte[] json = new byte[in.remaining()];
    in.get(json);
    requireShallow(json, type);
    try {
      T decoded = gson.fromJson(new String(json, UTF_8), type);
      if (decoded != null) {
        return decoded;
      }
    } catch (RuntimeException e) {
      Throwable cause = e.getCause() == null ? e : e.getCause();
      throw malformed(type, String.valueOf(cause.getMessage()), e);
    }
    throw new IllegalArgumentException("the " + type.getSimpleName() + " message is empty");
  }

  /**
   * Deep nesting costs Gson many times the message's size in memory, and its error repeats the
   * whole path.
   */
  private static void requireShallow(byte[] json, Class<?> type) {
    int depth = 0;
    boolean quoted = false;
    for (int at = 0; at < json.length; at++) {
      byte next = json[at];
      if (quoted) {
        at += next == '\\' ? 1 : 0;
        quoted = next != '"';
      } else if (next == '"') {
        quoted = true;
      } else if (next == ']' || next == '}') {
        depth--;
      } else if ((next == '[' || next == '{') && ++depth > DEEPEST_NESTING) {
        throw malformed(type, "it is nested too deeply", null);
      } else if (next == '\'' || next == '/' || next == '#') {
        // The parser would read these as quotes and comments, which hide brackets from this count.
        throw malformed(type, "it is not strict JSON", null);
      }
    }
  }

  private static IllegalArgumentException malformed(
      Class<?> type, String why, @Nullable Throwable cause) {
    String brief = why.length() > LONGEST_CAUSE ? why.substring(0, LONGEST_CAUSE) + " ..." : why;
    return new IllegalArgumentException(
        "malformed " + type.getSimpleName() + " message: " + brief, cause);
  }
}
