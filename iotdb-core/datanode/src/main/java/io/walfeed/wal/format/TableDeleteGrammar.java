package io.walfeed.wal.format;

import static io.walfeed.wal.format.FieldGrammar.varCount;
import static io.walfeed.wal.format.FieldGrammar.varString;
import static io.walfeed.wal.format.FieldGrammar.varint;

/**
 * The rules of {@link EntryGrammar} for a delete in the table model.
 *
 * <pre>
 * tableDelete = varint n, (byte 0, long start, long end, vstr table, predicate,
 *                          varint m, vstr column*)*
 * predicate   = 0 | 1, device | 2, vstr tag, varint index | 3, varint n, predicate*
 * </pre>
 */
final class TableDeleteGrammar {
  /** Each AND in a statement adds a level of recursion, and IoTDB's threads have small stacks. */
  private static final int DEEPEST_PREDICATE = 500;

  private TableDeleteGrammar() {}

  static long end(byte[] b, long at, int limit) {
    long left = varCount(b, at, limit);
    long p = varint(b, at, limit);
    for (; left > 0 && p < limit; left--) {
      FieldGrammar.expectType(b, p, limit, (byte) 0, "a table deletion");
      p = predicate(b, varString(b, p + 1 + 2 * Long.BYTES, limit), limit, 0);
      p = FieldGrammar.varStrings(b, varint(b, p, limit), limit, varCount(b, p, limit));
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
      case 1 -> FieldGrammar.device(b, p, limit);
      case 2 -> varint(b, varString(b, p, limit), limit);
      case 3 -> conjunction(b, p, limit, depth);
      default -> throw new MalformedEntryException("unknown predicate type " + b[(int) at]);
    };
  }

  private static long conjunction(byte[] b, long at, int limit, int depth) {
    long left = varCount(b, at, limit);
    long p = varint(b, at, limit);
    for (; left > 0 && p <= limit; left--) {
      p = predicate(b, p, limit, depth + 1);
    }
    return p + left;
  }
}
