package io.walfeed.filter;

import java.util.List;

/**
 * A node of a parsed expression. It tests up to 64 rows at once, as the bits of a long.
 *
 * <p>The parser moves every NOT into the leaves. So a node need only say for which rows it is true:
 * false and SQL's unknown have the same effect from there up.
 */
interface Condition {
  Condition TRUE = (cells, first, candidates) -> candidates;
  Condition FALSE = (cells, first, candidates) -> 0;

  /** Those of the candidates for which it is true. Bit i stands for row {@code first + i}. */
  long select(RowCells cells, int first, long candidates);

  static Condition allOf(List<Condition> terms) {
    Condition[] all = terms.toArray(Condition[]::new);
    if (all.length == 1) {
      return all[0];
    }
    return (cells, first, candidates) -> {
      long left = candidates;
      for (int i = 0; i < all.length && left != 0; i++) {
        left = all[i].select(cells, first, left);
      }
      return left;
    };
  }

  static Condition anyOf(List<Condition> terms) {
    Condition[] all = terms.toArray(Condition[]::new);
    if (all.length == 1) {
      return all[0];
    }
    return (cells, first, candidates) -> {
      long left = candidates;
      for (int i = 0; i < all.length && left != 0; i++) {
        left &= ~all[i].select(cells, first, left);
      }
      return candidates & ~left;
    };
  }

  /** IS NULL, or IS NOT NULL. */
  static Condition nullTest(int slot, boolean wantsNull) {
    return (cells, first, candidates) -> {
      if (!cells.isKnown(slot)) {
        return candidates;
      }
      long values = cells.type(slot) == null ? 0 : withValues(cells, slot, first, candidates);
      return wantsNull ? candidates & ~values : values;
    };
  }

  private static long withValues(RowCells cells, int slot, int first, long candidates) {
    long found = 0;
    for (long left = candidates; left != 0; left &= left - 1) {
      int bit = Long.numberOfTrailingZeros(left);
      found |= cells.isNull(slot, first + bit) ? 0 : 1L << bit;
    }
    return found;
  }
}
