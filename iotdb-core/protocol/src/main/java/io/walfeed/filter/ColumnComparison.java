package io.walfeed.filter;

import io.walfeed.common.BigEndian;
import io.walfeed.common.DataType;

/**
 * Compares two columns of a row.
 *
 * @param operator see {@link Order}
 */
record ColumnComparison(int slot, int operator, int otherSlot) implements Condition {
  @Override
  public long select(RowCells cells, int first, long candidates) {
    DataType type = cells.type(slot);
    DataType otherType = cells.type(otherSlot);
    if (type == null || otherType == null) {
      return cells.isKnown(slot) && cells.isKnown(otherSlot) ? 0 : candidates;
    }
    long passed = 0;
    for (long left = candidates; left != 0; left &= left - 1) {
      int row = first + Long.numberOfTrailingZeros(left);
      if (!cells.isNull(slot, row)
          && !cells.isNull(otherSlot, row)
          && (order(cells, row, type, otherType) & operator) != 0) {
        passed |= Long.lowestOneBit(left);
      }
    }
    return passed;
  }

  private int order(RowCells cells, int row, DataType type, DataType otherType) {
    byte[] bytes = cells.bytes(slot);
    byte[] other = cells.bytes(otherSlot);
    int at = cells.at(slot, row);
    int otherAt = cells.at(otherSlot, row);
    if (type.width() == DataType.VARIABLE && otherType.width() == DataType.VARIABLE) {
      int from = otherAt + Integer.BYTES;
      return Order.ofText(bytes, at, other, from, from + BigEndian.getInt(other, otherAt));
    }
    if (Order.isReal(type) && Order.isReal(otherType)) {
      return Order.of(
          Order.realAt(type, bytes, at), Order.realAt(otherType, other, otherAt), Order.EQUAL);
    }
    if (Order.isInteger(type) && Order.isReal(otherType)) {
      return Order.ofMixed(
          Order.integerAt(type, bytes, at), Order.realAt(otherType, other, otherAt));
    }
    if (Order.isReal(type) && Order.isInteger(otherType)) {
      return Order.mirror(
          Order.ofMixed(Order.integerAt(otherType, other, otherAt), Order.realAt(type, bytes, at)));
    }
    return type == otherType || (Order.isInteger(type) && Order.isInteger(otherType))
        ? Order.of(
            Order.integerAt(type, bytes, at),
            Order.integerAt(otherType, other, otherAt),
            Order.EQUAL)
        : Order.INCOMPARABLE;
  }
}
