package io.walfeed.wal.format;

import static io.walfeed.wal.format.EntryGrammar.cells;
import static io.walfeed.wal.format.EntryGrammar.count;
import static io.walfeed.wal.format.EntryGrammar.flag;
import static io.walfeed.wal.format.EntryGrammar.schemas;
import static io.walfeed.wal.format.EntryGrammar.string;

/**
 * The rules of {@link EntryGrammar} for table deletes and memtable snapshots.
 *
 * <pre>
 * tableDelete = varint n, (byte 0, long start, long end, vstr table, predicate,
 *                          varint m, vstr column*)*
 * predicate   = 0 | 1, device | 2, vstr tag, varint index | 3, varint n, predicate*
 * snapshot    = 1 | (0 | -1), 52 bytes of statistics, int n, (device, (0, series | 1, aligned))*
 * series      = int n, (str name, schema, lists)*
 * aligned     = int n, schema*, lists
 * lists       = after 0: list; after -1: int n, list[n + 1]
 * list        = byte type, int rows, (long time, cell, [after -1: byte isNull])[rows]
 *             | byte 6, int m, byte type[m], int rows, long time[rows],
 *               (cell, byte isNull)[rows][m], [2.0: 0 | 1, int length, bitmap of deleted rows]
 * device      = 2.0: unsigned varint n, vstr*; 1.3: str
 * vstr        = varint length (-1: null), bytes
 * varint      = zigzag, 7 bits a byte, lowest first
 * </pre>
 *
 * A snapshot says which form it has: 1.3 and 2.0 give the entry different types, and the releases
 * that keep several lists for a series start it with -1. So a file stays readable when IoTDB is
 * upgraded.
 */
final class RareEntryGrammar {
  private static final int STATISTICS_BYTES = 4 + 6 * 8;
  private static final byte SEVERAL_LISTS = -1;
  private static final byte VECTOR = 6;
  private static final int LONGEST_VARINT = 5;

  /** Each AND in a statement adds a level. Host threads have small stacks. */
  private static final int DEEPEST_PREDICATE = 500;

  private RareEntryGrammar() {}

  static long tableDelete(byte[] b, long at, int limit) {
    long left = varCount(b, at, limit);
    long p = varintEnd(b, at, limit);
    for (; left > 0 && p < limit; left--) {
      expect(b, p, limit, (byte) 0, "a table deletion");
      p = predicate(b, varString(b, p + 1 + 2 * Long.BYTES, limit), limit, 0);
      p = varStrings(b, varintEnd(b, p, limit), limit, varCount(b, p, limit));
    }
    return p + left;
  }

  private static long predicate(byte[] b, long at, int limit, int depth) {
    if (at >= limit) {
      return at + 1;
    }
    if (depth > DEEPEST_PREDICATE) {
      throw new MalformedEntryException("a delete's predicate is nested too deeply");
    }
    long p = at + 1;
    return switch (b[(int) at]) {
      case 0 -> p;
      case 1 -> device(b, p, limit);
      case 2 -> varintEnd(b, varString(b, p, limit), limit);
      case 3 -> conjunction(b, p, limit, depth);
      default -> throw new MalformedEntryException("unknown predicate type " + b[(int) at]);
    };
  }

  private static long conjunction(byte[] b, long at, int limit, int depth) {
    long left = varCount(b, at, limit);
    long p = varintEnd(b, at, limit);
    for (; left > 0 && p <= limit; left--) {
      p = predicate(b, p, limit, depth + 1);
    }
    return p + left;
  }

  static long snapshot(byte[] b, long at, int limit, boolean of13) {
    boolean severalLists = at < limit && b[(int) at] == SEVERAL_LISTS;
    if (at >= limit || (!severalLists && flag(b, at, limit))) {
      return at + 1;
    }
    long p = at + 1 + STATISTICS_BYTES;
    long left = count(b, p, limit);
    p += 4;
    for (; left > 0 && p <= limit; left--) {
      p = of13 ? string(b, p, limit) : device(b, p, limit);
      p =
          flag(b, p, limit)
              ? aligned(b, p + 1, limit, severalLists, of13)
              : series(b, p + 1, limit, severalLists);
    }
    return p + left;
  }

  private static long series(byte[] b, long at, int limit, boolean severalLists) {
    long left = count(b, at, limit);
    long p = at + 4;
    int nullFlag = severalLists ? 1 : 0;
    for (; left > 0 && p <= limit; left--) {
      p = schemas(b, string(b, p, limit), limit, 1);
      long lists = severalLists ? 1L + count(b, p, limit) : 1;
      for (p += severalLists ? 4 : 0; lists > 0 && p < limit; lists--) {
        p = cells(b, p + 5, limit, count(b, p + 1, limit), b[(int) p], Long.BYTES, nullFlag);
      }
      p += lists * 5;
    }
    return p + left;
  }

  private static long aligned(byte[] b, long at, int limit, boolean severalLists, boolean of13) {
    long p = schemas(b, at + 4, limit, count(b, at, limit));
    long lists = severalLists ? 1L + count(b, p, limit) : 1;
    for (p += severalLists ? 4 : 0; lists > 0 && p <= limit; lists--) {
      p = alignedList(b, p, limit);
      if (!of13) {
        p += flag(b, p, limit) ? 5L + count(b, p + 1, limit) : 1;
      }
    }
    return p + lists;
  }

  private static long alignedList(byte[] b, long at, int limit) {
    expect(b, at, limit, VECTOR, "an aligned list");
    int columns = count(b, at + 1, limit);
    long types = at + 5;
    long p = types + columns;
    if (p + 4 > limit) {
      return p + 4;
    }
    int rows = count(b, p, limit);
    p += 4 + (long) rows * Long.BYTES;
    for (int column = 0; column < columns && p <= Integer.MAX_VALUE; column++) {
      p = cells(b, p, limit, rows, b[(int) types + column], 0, 1);
    }
    return p;
  }

  private static long device(byte[] b, long at, int limit) {
    return varStrings(b, varintEnd(b, at, limit), limit, unsigned(b, at, limit));
  }

  private static long varStrings(byte[] b, long at, int limit, long count) {
    long p = at;
    long left = count;
    for (; left > 0 && p <= limit; left--) {
      p = varString(b, p, limit);
    }
    return p + left;
  }

  static long varString(byte[] b, long at, int limit) {
    long length = signed(b, at, limit);
    if (length < -1) {
      throw EntryGrammar.negative(length);
    }
    return varintEnd(b, at, limit) + Math.max(length, 0);
  }

  private static long varCount(byte[] b, long at, int limit) {
    long count = signed(b, at, limit);
    if (count < 0) {
      throw EntryGrammar.negative(count);
    }
    return count;
  }

  private static long signed(byte[] b, long at, int limit) {
    long zigzag = unsigned(b, at, limit);
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  /** 0 if the number does not end by the limit. */
  private static long unsigned(byte[] b, long at, int limit) {
    long end = varintEnd(b, at, limit);
    long value = 0;
    for (long p = end - 1; p >= at && end <= limit; p--) {
      value = value << 7 | (b[(int) p] & 0x7f);
    }
    return value;
  }

  static long varintEnd(byte[] b, long at, int limit) {
    long p = at;
    while (p < limit && b[(int) p] < 0) {
      if (++p - at == LONGEST_VARINT) {
        throw new MalformedEntryException("a variable-length number does not end");
      }
    }
    return p + 1;
  }

  private static void expect(byte[] b, long at, int limit, byte code, String what) {
    if (at < limit && b[(int) at] != code) {
      throw new MalformedEntryException("type " + b[(int) at] + " stands for " + what);
    }
  }
}
