package io.walfeed.filter;

import io.walfeed.common.BigEndian;
import io.walfeed.common.DataType;
import java.util.Arrays;

/** How two values compare, as one bit. An operator is the set of those that make it true. */
final class Order {
  /** A text and a number, say. No operator is true of them, negated or not. */
  static final int INCOMPARABLE = 0;

  static final int LESS = 1;
  static final int EQUAL = 2;
  static final int GREATER = 4;

  /** One of them is NaN. As in IoTDB, only {@code !=} is true then. */
  static final int UNORDERED = 8;

  private Order() {}

  static int negate(int operator) {
    return ~operator & (LESS | EQUAL | GREATER | UNORDERED);
  }

  /** The same operator, or outcome, with its sides swapped. */
  static int mirror(int operator) {
    return (operator & (EQUAL | UNORDERED))
        | ((operator & LESS) == 0 ? 0 : GREATER)
        | ((operator & GREATER) == 0 ? 0 : LESS);
  }

  static int ofSign(int sign) {
    return sign < 0 ? LESS : sign > 0 ? GREATER : EQUAL;
  }

  static int of(long value, long other, int ifSame) {
    return value < other ? LESS : value > other ? GREATER : ifSame;
  }

  static int of(double value, double other, int ifSame) {
    if (value < other) {
      return LESS;
    }
    return value > other ? GREATER : value == other ? ifSame : UNORDERED;
  }

  /** Exact, also where the long has more digits than a double. */
  static int ofMixed(long value, double other) {
    int ifSame = other >= 0x1p63 ? LESS : of(value, (long) other, EQUAL);
    return of((double) value, other, ifSame);
  }

  /** Compares a cell of variable width by its bytes, which for UTF-8 is by code point. */
  static int ofText(byte[] bytes, int cell, byte[] other, int from, int to) {
    int start = cell + Integer.BYTES;
    int end = start + BigEndian.getInt(bytes, cell);
    return ofSign(Arrays.compareUnsigned(bytes, start, end, other, from, to));
  }

  /** A cell of any fixed width but FLOAT and DOUBLE. */
  static long integerAt(DataType type, byte[] bytes, int at) {
    return switch (type.width()) {
      case Long.BYTES -> BigEndian.getLong(bytes, at);
      case Integer.BYTES -> BigEndian.getInt(bytes, at);
      default -> bytes[at] == 0 ? 0 : 1;
    };
  }

  static double realAt(DataType type, byte[] bytes, int at) {
    return type == DataType.DOUBLE
        ? Double.longBitsToDouble(BigEndian.getLong(bytes, at))
        : Float.intBitsToFloat(BigEndian.getInt(bytes, at));
  }

  static boolean isReal(DataType type) {
    return type == DataType.DOUBLE || type == DataType.FLOAT;
  }

  static boolean isInteger(DataType type) {
    return type == DataType.INT32 || type == DataType.INT64 || type == DataType.TIMESTAMP;
  }
}
