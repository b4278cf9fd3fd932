package io.walfeed.common;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Numbers in byte arrays. Each {@code put} returns the index after what it wrote. */
public final class BigEndian {
  private static final int FEW_BYTES = 32;
  private static final VarHandle SHORT = view(short[].class);
  private static final VarHandle INT = view(int[].class);
  private static final VarHandle LONG = view(long[].class);

  private BigEndian() {}

  private static VarHandle view(Class<?> arrayType) {
    return MethodHandles.byteArrayViewVarHandle(arrayType, ByteOrder.BIG_ENDIAN);
  }

  public static short getShort(byte[] bytes, int at) {
    return (short) SHORT.get(bytes, at);
  }

  public static int getInt(byte[] bytes, int at) {
    return (int) INT.get(bytes, at);
  }

  public static long getLong(byte[] bytes, int at) {
    return (long) LONG.get(bytes, at);
  }

  public static int putInt(byte[] bytes, int at, int value) {
    INT.set(bytes, at, value);
    return at + Integer.BYTES;
  }

  public static int putLong(byte[] bytes, int at, long value) {
    LONG.set(bytes, at, value);
    return at + Long.BYTES;
  }

  public static int putBytes(byte[] bytes, int at, byte[] source, int from, int length) {
    System.arraycopy(source, from, bytes, at, length);
    return at + length;
  }

  /**
   * As {@link #putBytes}, but several times faster for a few bytes. It may overwrite up to 32 bytes
   * at {@code at} whatever the length, so it suits only what is written from front to back.
   */
  public static int putFewBytes(byte[] bytes, int at, byte[] source, int from, int length) {
    if (length > FEW_BYTES || at > bytes.length - FEW_BYTES || from > source.length - FEW_BYTES) {
      return putBytes(bytes, at, source, from, length);
    }
    putLong(bytes, at, getLong(source, from));
    putLong(bytes, at + 8, getLong(source, from + 8));
    if (length > 16) {
      putLong(bytes, at + 16, getLong(source, from + 16));
      putLong(bytes, at + 24, getLong(source, from + 24));
    }
    return at + length;
  }
}
