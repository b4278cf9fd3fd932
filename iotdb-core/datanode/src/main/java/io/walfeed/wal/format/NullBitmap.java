package io.walfeed.wal.format;

/** IoTDB's bitmap of a column: row i is null if bit {@code i % 8} of byte {@code i / 8} is set. */
public final class NullBitmap {
  private NullBitmap() {}

  public static int bytes(int rows) {
    return rows / 8 + 1;
  }

  public static void setNull(byte[] bytes, int bitmapAt, int row) {
    bytes[bitmapAt + (row >>> 3)] |= (byte) (1 << (row & 7));
  }

  static boolean isNull(byte[] bytes, int bitmapAt, int row) {
    return (bytes[bitmapAt + (row >>> 3)] >> (row & 7) & 1) != 0;
  }
}
