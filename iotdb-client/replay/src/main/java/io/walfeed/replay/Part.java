package io.walfeed.replay;

import io.walfeed.protocol.Event;
import org.jspecify.annotations.Nullable;

/**
 * The share of one change that falls into some buckets of one table.
 *
 * @param rows those of an insert, in all buckets; null for a delete
 * @param event a delete or a drop; null for an insert
 * @param bytes its share of the heap that the change takes
 */
record Part(
    Origin origin,
    TableId table,
    long buckets,
    @Nullable Rows rows,
    @Nullable Event event,
    long bytes,
    Ledger.Entry entry) {

  /** Whether it has some of that write's rows, and not all. */
  boolean isShareOf(Origin write) {
    return origin.equals(write) && rows != null && rows.buckets() != buckets;
  }
}
