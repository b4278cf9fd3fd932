package io.walfeed.wal.format;

import static io.walfeed.wal.format.FieldGrammar.cells;
import static io.walfeed.wal.format.FieldGrammar.count;
import static io.walfeed.wal.format.FieldGrammar.flag;
import static io.walfeed.wal.format.FieldGrammar.schemas;
import static io.walfeed.wal.format.FieldGrammar.string;

/**
 * The rules of {@link EntryGrammar} for a snapshot of a memtable.
 *
 * <pre>
 * snapshot = 1 | (0 | -1), 52 bytes of statistics,
 *            int n, ((2.0: device; 1.3: str), (0, series | 1, aligned))*
 * series   = int n, (str name, schema, lists)*
 * aligned  = int n, schema*, lists
 * lists    = after 0: list; after -1: int n, list[n + 1]
 * list     = byte type, int rows, (long time, cell, [after -1: byte isNull])[rows]
 *          | byte 6, int m, byte type[m], int rows, long time[rows],
 *            (cell, byte isNull)[rows][m], [2.0: 0 | 1, int length, bitmap of deleted rows]
 * </pre>
 *
 * A snapshot says which form it has: 1.3 and 2.0 give the entry different types, and the releases
 * that keep several lists for a series start it with -1. So a file stays readable when IoTDB is
 * upgraded.
 */
final class SnapshotGrammar {
  private static final int STATISTICS_BYTES = 4 + 6 * 8;
  private static final byte SEVERAL_LISTS = -1;
  private static final byte VECTOR = 6;

  private SnapshotGrammar() {}

  static long end(byte[] b, long at, int limit, boolean iotdb13) {
    boolean severalLists = at < limit && b[(int) at] == SEVERAL_LISTS;
    if (at >= limit || (!severalLists && flag(b, at, limit))) {
      return at + 1;
    }
    long p = at + 1 + STATISTICS_BYTES;
    long left = count(b, p, limit);
    p += 4;
    for (; left > 0 && p <= limit; left--) {
      p = iotdb13 ? string(b, p, limit) : FieldGrammar.device(b, p, limit);
      p =
          flag(b, p, limit)
              ? aligned(b, p + 1, limit, severalLists, iotdb13)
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

  private static long aligned(byte[] b, long at, int limit, boolean severalLists, boolean iotdb13) {
    long p = schemas(b, at + 4, limit, count(b, at, limit));
    long lists = severalLists ? 1L + count(b, p, limit) : 1;
    for (p += severalLists ? 4 : 0; lists > 0 && p <= limit; lists--) {
      p = alignedList(b, p, limit);
      if (!iotdb13) {
        p += flag(b, p, limit) ? 5L + count(b, p + 1, limit) : 1;
      }
    }
    return p + lists;
  }

  private static long alignedList(byte[] b, long at, int limit) {
    FieldGrammar.expectType(b, at, limit, VECTOR, "an aligned list");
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
}
