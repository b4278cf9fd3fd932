package io.walfeed.endpoint.official;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Reads an untrusted message, checking every length. It does not move the given buffer. */
final class MessageInput {
  private final ByteBuffer buffer;
  private final String what;

  MessageInput(ByteBuffer message, String what) {
    this.buffer = message.slice();
    this.what = what;
  }

  boolean isAtEnd() {
    return !buffer.hasRemaining();
  }

  /** All that has not been read. */
  ByteBuffer rest() {
    return buffer.slice();
  }

  void skip(int bytes) {
    require(bytes).position(buffer.position() + bytes);
  }

  byte readByte() {
    return require(Byte.BYTES).get();
  }

  short readShort() {
    return require(Short.BYTES).getShort();
  }

  int readInt() {
    return require(Integer.BYTES).getInt();
  }

  long readLong() {
    return require(Long.BYTES).getLong();
  }

  /** Reads a count of items, each of which takes at least {@code smallest} bytes. */
  int readCount(int smallest, int most) {
    int count = readInt();
    require((long) count * smallest);
    if (count > most) {
      throw malformed("it lists " + count + " items, and the limit is " + most);
    }
    return count;
  }

  @Nullable String readNullableString() {
    int length = readInt();
    if (length == -1) {
      return null;
    }
    require(length);
    byte[] bytes = new byte[length];
    buffer.get(bytes);
    return new String(bytes, UTF_8);
  }

  String readString() {
    String value = readNullableString();
    if (value == null) {
      throw malformed("a name is null");
    }
    return value;
  }

  IllegalArgumentException malformed(String why) {
    return new IllegalArgumentException("malformed " + what + ": " + why);
  }

  private ByteBuffer require(long bytes) {
    if (bytes < 0 || bytes > buffer.remaining()) {
      throw malformed(bytes + " bytes are wanted where " + buffer.remaining() + " are left");
    }
    return buffer;
  }
}
