package io.walfeed.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A message is a version byte and a JSON object. Unknown fields are ignored, so a release may add
 * some without a new version.
 */
public final class Codec {
  public static final byte VERSION = 1;

  private static final int DEEPEST_NESTING = 32;
  private static final int LONGEST_CAUSE = 200;
  private static final Gson GSON = new GsonBuilder().disableHtmlEscaping().create();

  private Codec() {}

  public static ByteBuffer encode(Object message) {
    byte[] json = GSON.toJson(message).getBytes(UTF_8);
    return ByteBuffer.allocate(1 + json.length).put(VERSION).put(json).flip();
  }

  /**
   * Reads all that remains of the buffer, without moving it.
   *
   * @throws IllegalArgumentException if it is not a message of that type and of our version
   */
  public static <T> T decode(ByteBuffer message, Class<T> type) {
    ByteBuffer in = message.duplicate();
    if (!in.hasRemaining()) {
      throw new IllegalArgumentException("the message is empty");
    }
    byte version = in.get();
    if (version != VERSION) {
      throw new IllegalArgumentException(
          "the message has version " + version + ", and this release reads version " + VERSION);
    }
    byte[] json = new byte[in.remaining()];
    in.get(json);
    requireShallow(json, type);
    try {
      T decoded = GSON.fromJson(new String(json, UTF_8), type);
      if (decoded != null) {
        return decoded;
      }
    } catch (RuntimeException e) {
      Throwable cause = e.getCause() == null ? e : e.getCause();
      throw malformed(type, String.valueOf(cause.getMessage()), e);
    }
    throw new IllegalArgumentException("the " + type.getSimpleName() + " message is empty");
  }

  /** The parser takes many times a message's size to follow deep nesting, and quotes all of it. */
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
