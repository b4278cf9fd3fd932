package io.walfeed.wal.format;

import io.walfeed.common.DataType;

/** The byte that gives the type of a column or a value: a {@link DataType}, or a null marker. */
final class TypeCodes {
  /** In a row: the value is null, and nothing follows. */
  static final byte UNTYPED_NULL = -2;

  /** In a row: the value is null, and its type follows. */
  static final byte TYPED_NULL = -3;

  private TypeCodes() {}

  static DataType typeOf(byte code) {
    DataType type = DataType.ofCode(code);
    if (type == null) {
      throw new MalformedEntryException("unknown data type " + code);
    }
    return type;
  }
}
