package io.walfeed.wal.format;

import static io.walfeed.common.BigEndian.getInt;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.walfeed.common.DataType;

/**
 * The fields that several kinds of entry share. {@link EntryGrammar} says how a rule is called.
 *
 * <pre>
 * str    = int length (-1: null), bytes
 * cell   = 1, 4 or 8 bytes by type, or (int length, bytes)
 * schema = str name, byte type, byte encoding, byte compressor, int n, (str key, str value)*
 * varint = zigzag, 7 bits a byte, lowest first
 * vstr   = varint length (-1: null), bytes
 * device = unsigned varint n, vstr*
 * </pre>
 */
public final class FieldGrammar {
  /** From a schema's type to its end, if it has no properties. */
  static final int SCHEMA_AFTER_NAME = 7;

  static final int SMALLEST_SCHEMA = Integer.BYTES + SCHEMA_AFTER_NAME;
  private static final int LONGEST_VARINT = 5;

  private FieldGrammar() {}

  /** The end of a string that is known to be whole and not null. */
  public static int endOfName(byte[] b, int at) {
    return at + Integer.BYTES + getInt(b, at);
  }

  /** The text of a string that is known to be whole. A null gives the empty text. */
  public static String text(byte[] b, int at) {
    return new String(b, at + Integer.BYTES, Math.max(0, getInt(b, at)), UTF_8);
  }

  static long string(byte[] b, long at, int limit) {
    if (at + 4 > limit) {
      return at + 4;
    }
    int length = getInt(b, (int) at);
    if (length < -1) {
      throw negative(length);
    }
    return at + 4 + Math.max(length, 0);
  }

  /** A count, and that many groups of strings. */
  static long strings(byte[] b, long at, int limit, int perGroup) {
    long left = (long) count(b, at, limit) * perGroup;
    long p = at + 4;
    for (; left > 0 && p <= limit; left--) {
      p = string(b, p, limit);
    }
    return p + left * 4;
  }

  /** Cells of one type, each with that many other bytes before and after it. */
  static long cells(byte[] b, long at, int limit, int count, byte type, int before, int after) {
    int width = TypeCodes.width(type);
    if (width != DataType.VARIABLE) {
      return at + (long) count * (before + width + after);
    }
    int smallest = before + 4 + after;
    long p = at;
    long left = count;
    for (; left > 0 && p <= limit; left--) {
      p += (long) smallest + count(b, p + before, limit);
    }
    return p + left * smallest;
  }

  static long schemas(byte[] b, long at, int limit, int count) {
    long p = at;
    int left = count;
    // A fast path, as this loop is most of a row's cost and nearly no schema has properties.
    for (; left > 0; left--) {
      long end = plainSchema(b, p, limit);
      if (end < 0) {
        break;
      }
      p = end;
    }
    for (; left > 0 && p <= limit; left--) {
      p = strings(b, string(b, p, limit) + 3, limit, 2);
    }
    return p + (long) left * SMALLEST_SCHEMA;
  }

  /** The end of a schema that is whole and has no properties; otherwise -1. */
  static long plainSchema(byte[] b, long at, int limit) {
    if (at + SMALLEST_SCHEMA > limit) {
      return -1;
    }
    int name = getInt(b, (int) at);
    long end = at + SMALLEST_SCHEMA + name;
    return name < 0 || end > limit || getInt(b, (int) end - 4) != 0 ? -1 : end;
  }

  /** The count or length at {@code at}; 0 if it lies beyond the limit. */
  static int count(byte[] b, long at, int limit) {
    int count = at + 4 > limit ? 0 : getInt(b, (int) at);
    if (count < 0) {
      throw negative(count);
    }
    return count;
  }

  /** The flag at {@code at}; false if it lies beyond the limit. */
  static boolean flag(byte[] b, long at, int limit) {
    if (at >= limit) {
      return false;
    }
    byte flag = b[(int) at];
    if (flag != 0 && flag != 1) {
      throw new MalformedEntryException("a flag is " + flag + ", not 0 or 1");
    }
    return flag == 1;
  }

  static void expectType(byte[] b, long at, int limit, byte type, String what) {
    if (at < limit && b[(int) at] != type) {
      throw new MalformedEntryException(what + " has type " + b[(int) at] + ", not " + type);
    }
  }

  static long device(byte[] b, long at, int limit) {
    return varStrings(b, varint(b, at, limit), limit, unsignedValue(b, at, limit));
  }

  static long varStrings(byte[] b, long at, int limit, long count) {
    long p = at;
    long left = count;
    for (; left > 0 && p <= limit; left--) {
      p = varString(b, p, limit);
    }
    return p + left;
  }

  static long varString(byte[] b, long at, int limit) {
    return varint(b, at, limit) + Math.max(requireAtLeast(-1, signedValue(b, at, limit)), 0);
  }

  /** As {@link #count}, for a varint. */
  static long varCount(byte[] b, long at, int limit) {
    return requireAtLeast(0, signedValue(b, at, limit));
  }

  static long varint(byte[] b, long at, int limit) {
    long p = at;
    while (p < limit && b[(int) p] < 0) {
      if (++p - at == LONGEST_VARINT) {
        throw new MalformedEntryException("a varint is longer than " + LONGEST_VARINT + " bytes");
      }
    }
    return p + 1;
  }

  private static long signedValue(byte[] b, long at, int limit) {
    long zigzag = unsignedValue(b, at, limit);
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  /** 0 if the varint does not end by the limit. */
  private static long unsignedValue(byte[] b, long at, int limit) {
    long end = varint(b, at, limit);
    long value = 0;
    for (long p = end - 1; p >= at && end <= limit; p--) {
      value = value << 7 | (b[(int) p] & 0x7f);
    }
    return value;
  }

  private static long requireAtLeast(int least, long length) {
    if (length < least) {
      throw negative(length);
    }
    return length;
  }

  private static MalformedEntryException negative(long length) {
    return new MalformedEntryException("a length is negative: " + length);
  }
}
