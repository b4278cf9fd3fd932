package io.walfeed.common;

import org.jspecify.annotations.Nullable;

/** IoTDB's data types, under IoTDB's names, with the code and the width that it stores them in. */
public enum DataType {
  BOOLEAN(0, 1),
  INT32(1, 4),
  INT64(2, 8),
  FLOAT(3, 4),
  DOUBLE(4, 8),
  TEXT(5, DataType.VARIABLE),
  TIMESTAMP(8, 8),
  /** The number yyyymmdd. */
  DATE(9, 4),
  BLOB(10, DataType.VARIABLE),
  STRING(11, DataType.VARIABLE);

  /** The width of the types whose values are an int length and that many bytes. */
  public static final int VARIABLE = 0;

  private static final @Nullable DataType[] BY_CODE = new DataType[Byte.MAX_VALUE + 1];

  static {
    for (DataType type : values()) {
      BY_CODE[type.code] = type;
    }
  }

  private final byte code;
  private final int width;

  DataType(int code, int width) {
    this.code = (byte) code;
    this.width = width;
  }

  /** Null for a code that this release does not know. */
  public static @Nullable DataType ofCode(byte code) {
    return code < 0 ? null : BY_CODE[code];
  }

  public byte code() {
    return code;
  }

  /** The bytes that one value takes, or {@link #VARIABLE}. */
  public int width() {
    return width;
  }

  /** The plain type whose values have the same bytes as this one's. */
  public DataType storedAs() {
    return switch (this) {
      case DATE -> INT32;
      case TIMESTAMP -> INT64;
      case BLOB, STRING -> TEXT;
      default -> this;
    };
  }
}
