package io.walfeed.filter;

import io.walfeed.common.DataType;

/**
 * Compares a column with a constant.
 *
 * @param operator see {@link Order}
 */
record Comparison(int slot, int operator, Literal literal) implements Condition {
  @Override
  public long select(RowCells cells, int first, long candidates) {
    DataType type = cells.type(slot);
    if (type == null) {
      return cells.isKnown(slot) ? 0 : candidates;
    }
    byte[] bytes = cells.bytes(slot);
    long passed = 0;
    for (long left = candidates; left != 0; left &= left - 1) {
      int row = first + Long.numberOfTrailingZeros(left);
      if (!cells.isNull(slot, row)
          && (literal.orderOf(type, bytes, cells.at(slot, row)) & operator) != 0) {
        passed |= Long.lowestOneBit(left);
      }
    }
    return passed;
  }
}
