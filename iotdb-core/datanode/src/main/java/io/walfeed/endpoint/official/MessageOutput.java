package io.walfeed.endpoint.official;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Builds a message in IoTDB's encoding. */
public final class MessageOutput {
  private static final int SPARE_BYTES = 128;

  private ByteBuffer buffer = ByteBuffer.allocate(SPARE_BYTES);

  public MessageOutput putByte(int value) {
    reserve(Byte.BYTES).put((byte) value);
    return this;
  }

  public MessageOutput putShort(short value) {
    reserve(Short.BYTES).putShort(value);
    return this;
  }

  public MessageOutput putInt(int value) {
    reserve(Integer.BYTES).putInt(value);
    return this;
  }

  public MessageOutput putLong(long value) {
    reserve(Long.BYTES).putLong(value);
    return this;
  }

  public MessageOutput putString(@Nullable String value) {
    if (value == null) {
      return putInt(-1);
    }
    byte[] bytes = value.getBytes(UTF_8);
    return putInt(bytes.length).putAll(ByteBuffer.wrap(bytes));
  }

  /** Does not move the source. */
  public MessageOutput putAll(ByteBuffer source) {
    reserve(source.remaining()).put(source.duplicate());
    return this;
  }

  public ByteBuffer finish() {
    return buffer.flip();
  }

  private ByteBuffer reserve(int bytes) {
    if (buffer.remaining() < bytes) {
      int capacity = 2 * buffer.position() + bytes + SPARE_BYTES;
      buffer = ByteBuffer.allocate(capacity).put(buffer.flip());
    }
    return buffer;
  }
}
