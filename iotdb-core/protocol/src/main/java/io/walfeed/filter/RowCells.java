package io.walfeed.filter;

import io.walfeed.common.DataType;
import org.jspecify.annotations.Nullable;

/**
 * The rows that an {@link Expression} tests, left where they are. A <i>slot</i> is an index in
 * {@link Expression#names}. A cell is big-endian, and one of variable width starts with its length.
 */
public interface RowCells {
  /** Null if the rows have no such column, which makes it null in each. */
  @Nullable DataType type(int slot);

  boolean isNull(int slot, int row);

  byte[] bytes(int slot);

  /** Where a cell that is not null starts in {@link #bytes}. */
  int at(int slot, int row);

  /** If false, the column may have any value, so every test of it may pass. */
  default boolean isKnown(int slot) {
    return true;
  }
}
