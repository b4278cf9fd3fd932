package io.walfeed.protocol;

import io.walfeed.common.VersionedJson;
import java.nio.ByteBuffer;

/**
 * Encodes requests and replies, each as a {@link VersionedJson} message. Nothing is stored with it.
 */
public final class Codec {
  public static final byte VERSION = 1;

  private static final VersionedJson WIRE = VersionedJson.forWire(VERSION);

  private Codec() {}

  public static ByteBuffer encode(Object message) {
    return WIRE.encode(message);
  }

  /** See {@link VersionedJson#decode}. */
  public static <T> T decode(ByteBuffer message, Class<T> type) {
    return WIRE.decode(message, type);
  }
}
