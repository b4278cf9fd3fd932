package io.walfeed.wal.format;

/** IoTDB's data types, by their stored codes. */
public final class ValueTypes {
  public static final byte BOOLEAN = 0;
  public static final byte INT32 = 1;
  public static final byte INT64 = 2;
  public static final byte FLOAT = 3;
  public static final byte DOUBLE = 4;
  public static final byte TEXT = 5;
  public static final byte TIMESTAMP = 8;
  public static final byte DATE = 9;
  public static final byte BLOB = 10;
  public static final byte STRING = 11;

  /** In a row, in place of a type: a null, and nothing follows. */
  public static final byte UNTYPED_NULL = -2;

  /** In a row, in place of a type: a null, and its type follows. */
  public static final byte TYPED_NULL = -3;

  /** The width of the types whose values are a length and that many bytes. */
  public static final int VARIABLE = 0;

  private static final byte[] WIDTHS = {1, 4, 8, 4, 8, VARIABLE, -1, -1, 8, 4, VARIABLE, VARIABLE};

  private ValueTypes() {}

  /** The bytes that one value takes, or {@link #VARIABLE}. */
  public static int width(byte type) {
    if (type < 0 || type >= WIDTHS.length || WIDTHS[type] < 0) {
      throw new MalformedEntryException("unknown data type " + type);
    }
    return WIDTHS[type];
  }

  /** The plain type whose values are stored as this type's are. */
  public static byte storedAs(byte type) {
    return switch (type) {
      case DATE -> INT32;
      case TIMESTAMP -> INT64;
      case BLOB, STRING -> TEXT;
      default -> type;
    };
  }
}
