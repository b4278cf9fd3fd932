package io.walfeed.wal.format;

import io.walfeed.common.DataType;

/** The byte that gives the type of a column or a value: a {@link DataType}, or a null marker. */
final class TypeCodes {
  /** In a row: the value is null, and nothing follows. */
  static final byte UNTYPED_NULL = -2;

  /** In a row: the value is null, and its type follows. */
  static final byte TYPED_NULL = -3;

  /**
   * By code, or -1. Finding a row's end needs a width for each value, and this is the fastest way.
   */
  private static final byte[] WIDTHS = new byte[256];

  static {
    for (int code = 0; code < WIDTHS.length; code++) {
      DataType type = DataType.ofCode((byte) code);
      WIDTHS[code] = (byte) (type == null ? -1 : type.width());
    }
  }

  private TypeCodes() {}

  /** See {@link DataType#width}. */
  static int width(byte code) {
    int width = WIDTHS[code & 0xff];
    return width >= 0 ? width : typeOf(code).width();
  }

  static DataType typeOf(byte code) {
    DataType type = DataType.ofCode(code);
    if (type == null) {
      throw new MalformedEntryException("unknown data type " + code);
    }
    return type;
  }
}
