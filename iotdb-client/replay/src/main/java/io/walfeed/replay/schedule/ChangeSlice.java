package io.walfeed.replay.schedule;

import io.walfeed.replay.model.ChangeOrigin;
import io.walfeed.replay.model.PointSet;
import io.walfeed.replay.model.SourceRows;
import io.walfeed.replay.model.TableId;
import org.jspecify.annotations.Nullable;

/**
 * The part of one change that falls into some buckets of one table.
 *
 * @param rows all the rows of a write, also those in other buckets; null for a delete
 * @param deleted what a delete or a drop removes; null for a write
 * @param bytes the slice's share of the heap that the change takes
 * @param keepsExisting the write may be older than the target's rows, and must not change any
 */
public record ChangeSlice(
    ChangeOrigin origin,
    TableId table,
    long buckets,
    @Nullable SourceRows rows,
    @Nullable PointSet deleted,
    long bytes,
    StreamTracker.PendingChange change,
    boolean keepsExisting) {
  /** Whether the slice has some of that write's rows, but not all. */
  boolean isPartOf(ChangeOrigin write) {
    return origin.equals(write) && rows != null && rows.buckets() != buckets;
  }
}
